"""Differences between groups and conditions."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.bayes.fitted import Fitted
from avbayes.bayes.naming import SAMPLE
from avbayes.errors import InputError

COLUMNS = (
    *("parameter", "column", "level", "reference", "at", "difference", "lower", "upper"),
    *("probability_of_direction", "excludes_zero", "converged"),
)


def contrasts(fit: xr.DataTree, interval: float = 0.95) -> pd.DataFrame:
    """How population medians differ between each two levels of each `by` column.

    Parameters
    ----------
    fit
        From `fit`, or one of a comparison's `.fits`.
    interval
        The probability that each interval holds.

    Returns
    -------
    DataFrame
        `difference` is the median at `level` minus that at `reference`, in the user's units, with
        an equal-tailed interval; `at` fixes the parameter's other dimensions. For a column of
        numbers the levels are its lowest and highest value. Derived quantities, such as early
        MLE's weight, are included.
    """
    if not 0 < interval < 1:
        raise InputError(f"interval is a probability such as 0.95, not {interval}.")
    fitted = Fitted(fit)
    terms = {b.dimension(t.column): t for b in fitted.specification.blocks for t in b.terms}
    rows = []
    for name, medians in fitted.posterior.data_vars.items():
        parameter = str(name).removesuffix("_population")
        if parameter == name or parameter.startswith("slope_"):
            continue
        for column in (str(dim) for dim in medians.dims if dim in terms):
            levels = medians[column].to_numpy().tolist()
            levels = [levels[0], levels[-1]] if terms[column].linear else levels
            for reference, level in combinations(levels, 2):
                differences = medians.sel({column: level}) - medians.sel({column: reference})
                rows += [
                    (
                        parameter,
                        terms[column].column,
                        level,
                        reference,
                        *summary,
                        fitted.diagnostics.converged,
                    )
                    for summary in _summaries(differences, interval)
                ]
    return pd.DataFrame(rows, columns=COLUMNS)


def direction_in_words(probability: float) -> str:
    """A share of draws, which cannot show certainty."""
    return "> 0.999" if probability > 0.999 else f"{probability:.3f}"


def _summaries(differences: xr.DataArray, interval: float) -> list[tuple[object, ...]]:
    others = [dim for dim in differences.dims if dim not in SAMPLE]
    summaries: list[tuple[object, ...]] = []
    for index in np.ndindex(*(differences.sizes[dim] for dim in others)):
        draws = differences.isel(dict(zip(others, index, strict=True)))
        median, lower, upper = np.quantile(draws, [0.5, (1 - interval) / 2, (1 + interval) / 2])
        direction = max(float((draws > 0).mean()), float((draws < 0).mean()))
        at = ", ".join(f"{dim} = {draws[dim].item()}" for dim in others)
        summaries.append((at, median, lower, upper, direction, bool(lower > 0 or upper < 0)))
    return summaries
