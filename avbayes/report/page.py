"""The shell of a report: one HTML file that needs no network and no other file."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from avbayes.plots.style import detached
from avbayes.version import __version__

type Format = str | Callable[[Any], str]  # such as ".1f", or a function that writes the value

_DOTS_PER_INCH, _PIXELS_PER_INCH = 144, 118  # as stored, and as shown
_FIGURE = Markup(
    '<figure><img src="data:image/png;base64,{}" width="{}" height="{}" alt="{}">'
    "<figcaption>{}</figcaption></figure>"
)


def figure(draw: Callable[[], Any], alt: str, caption: str) -> Markup:
    """Embed a figure.

    Parameters
    ----------
    draw
        Draws it and returns the figure, its axes or an array of them. It is called outside pyplot.
    alt, caption
        What the figure shows, for those who cannot see it, and how to read it. Both are escaped.
    """
    with detached():
        drawn = draw()
    whole = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure
    whole.set(dpi=_DOTS_PER_INCH, facecolor="white")
    image = io.BytesIO()
    canvas = FigureCanvasAgg(whole)  # savefig would draw everything twice
    canvas.print_png(image, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    width, height = np.rint(whole.get_size_inches() * _PIXELS_PER_INCH).astype(int)
    encoded = base64.b64encode(image.getvalue()).decode("ascii")
    return _FIGURE.format(encoded, width, height, alt, caption)


def table(
    frame: pd.DataFrame,
    caption: str = "",
    formats: Mapping[str, Format] | None = None,
    default: str = ".3g",
) -> Markup:
    """Embed a table without its index; all text is escaped and missing values become dashes.

    `formats` is by column, such as ``{"elpd": ".1f"}``, and `default` is for any other float.
    """
    specs = [(formats or {}).get(name, default) for name in frame.columns]
    rows = [
        [cell(value, spec) for value, spec in zip(row, specs, strict=True)]
        for row in frame.itertuples(index=False)
    ]
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    template = _environment().get_template("table.html")
    return Markup(template.render(caption=caption, names=frame.columns, numeric=numeric, rows=rows))


def cell(value: Any, spec: Format) -> str:
    """A value as a table shows it."""
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if callable(spec):
        return spec(value)
    return format(value, spec) if isinstance(value, float | np.floating) else str(value)


def render(template: str, title: str, **context: Any) -> str:
    """Fill a template. A whole page extends ``base.html`` and fills its block ``content``."""
    return _environment().get_template(template).render(title=title, **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("avbayes.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, table=table)
    return environment
