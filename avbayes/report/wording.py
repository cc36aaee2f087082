"""Numbers and stimuli as the report's sentences and tables give them."""

import numpy as np
import pandas as pd

from avbayes.data.dataset import MODALITIES
from avbayes.data.notes import series
from avbayes.plots.layout import text


def interval(median: float, lower: float, upper: float) -> str:
    """With as many decimals as show two digits of the interval's width."""
    width = upper - lower
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 0, 8)) if 0 < width < np.inf else 2
    return "{1:z.{0}f} [{2:z.{0}f}, {3:z.{0}f}]".format(decimals, median, lower, upper)


def predictive_p(p: float) -> str:
    """A share of replications, which is never known to be exactly zero."""
    return "p < 0.01" if p < 0.01 else f"p = {p:.2f}"


def stimuli_in_words(rows: pd.DataFrame, varied: list[str]) -> list[str]:
    """Such as "auditory B, visual G and timing sync", or "auditory 2 alone"."""
    described = []
    for row in rows[[*MODALITIES, *varied]].to_dict("records"):
        words = [f"{name} {text(value)}" for name, value in row.items() if text(value)]
        if not all(text(row[name]) for name in MODALITIES):
            words[0] += " alone"
        described.append(series(words))
    return described
