"""Showing a result in a terminal or notebook."""

from html import escape

import pandas as pd

type Part = str | pd.DataFrame


def simulated_label(origin: str) -> list[str]:
    """The sentence that marks simulated data; none for real data, whose `origin` is empty."""
    return [f"Simulated data ({origin})."] if origin else []


class Displayed:
    """A result that shows itself as the sentences and tables that its `_parts` gives."""

    def _parts(self) -> list[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        parts = self._parts()
        return "\n\n".join(p if isinstance(p, str) else p.to_string(index=False) for p in parts)

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(index=False)
            for part in self._parts()
        )
