"""Rank models by their pointwise log predictive densities, and judge whether a lead is clear."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

SMALLEST_DIFFERENCE = 4  # below this the models predict alike, whatever the standard error says


def rank(pointwise: Mapping[str, ArrayLike], groups: ArrayLike | None = None) -> pd.DataFrame:
    """One row per model, best first, unrounded.

    Parameters
    ----------
    pointwise
        For each model, the log predictive density of the same observations in the same order.
    groups
        For each observation, the unit it belongs to, such as a subject or a token.

    Returns
    -------
    DataFrame
        ``model``, ``elpd``, ``se``, ``elpd_diff`` (the model's score minus the best one, so never
        positive) and ``dse``, all as in `arviz.compare`. These errors treat the observations as
        independent; ``dse_grouped`` treats only the groups so, and is NaN without two groups.
    """
    scores = np.stack([np.asarray(values, dtype=float).ravel() for values in pointwise.values()])
    elpd = scores.sum(axis=1)
    order = np.argsort(-elpd, kind="stable")
    differences = scores - scores[order[0]]
    labels = np.zeros(scores.shape[1]) if groups is None else np.asarray(groups).ravel()
    codes = pd.factorize(labels, use_na_sentinel=False)[0]
    by_group = np.stack([np.bincount(codes, weights=row) for row in differences])
    table = pd.DataFrame(
        {
            "model": list(pointwise),
            "elpd": elpd,
            "se": error_of_sum(scores, ddof=1),
            "elpd_diff": differences.sum(axis=1),
            "dse": error_of_sum(differences, ddof=0),  # ArviZ's choice, kept so that both agree
            "dse_grouped": error_of_sum(by_group, ddof=1),
        }
    )
    return table.iloc[order].reset_index(drop=True)


def error_of_sum(terms: np.ndarray, ddof: int) -> np.ndarray:
    """The standard error of each row's sum, taking its terms as independent."""
    n = terms.shape[1]
    return np.sqrt(n * terms.var(axis=1, ddof=ddof)) if n > ddof else np.full(len(terms), np.nan)


def critical_value(units: int) -> float:
    """The two-sided 95% point of Student's t, for an error taken over so many units."""
    return float(stdtrit(units - 1, 0.975))


def lead_needed(error: ArrayLike, units: int) -> np.ndarray:
    """What a lead in elpd must exceed, given its standard error over so many independent units."""
    return np.maximum(SMALLEST_DIFFERENCE, critical_value(units) * np.asarray(error))


def is_clear(lead: ArrayLike, error: ArrayLike, units: int) -> np.ndarray:
    return np.asarray(lead) > lead_needed(error, units)


def clear_winner(pointwise: Mapping[str, ArrayLike], groups: ArrayLike) -> str | None:
    """The model that is clearly ahead of every other, if one is. The arguments are `rank`'s.

    Errors are taken over the groups, or over the observations if there is only one group.
    """
    table, labels = rank(pointwise, groups), np.ravel(groups)
    errors, units = table["dse_grouped"], len(np.unique(labels))
    if units == 1:
        errors, units = table["dse"], len(labels)
    behind = is_clear(-table["elpd_diff"], errors, units)
    return table["model"][0] if behind[1:].all() else None
