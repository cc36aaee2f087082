"""Leave-one-out and WAIC scores of each cell."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO

from avbayes.bayes.fitted import Fitted
from avbayes.bayes.nuts import Sampler, refitting_sampler
from avbayes.bayes.pointwise import batches
from avbayes.cores import single_threaded_blas, usable_cores
from avbayes.scoring.means import log_mean_exp
from avbayes.scoring.ranking import error_of_sum
from avbayes.scoring.refits import GOOD_ERROR, MAX_ERROR, refit

MAX_WAIC_VARIANCE = 0.4  # Vehtari, Gelman & Gabry (2017)
# Short of failing, PSIS is too kind past either of these, by enough to add up over cells.
DOUBTFUL_K, DOUBTFUL_P_LOO = 0.5, 1.0


def good_k(draws: int) -> float:
    """The largest Pareto k at which importance sampling is trusted, as in ArviZ."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def _waic_terms(log_likelihood: np.ndarray) -> dict[str, np.ndarray]:
    """From (cell, draw)."""
    lppd, variance = log_mean_exp(log_likelihood), log_likelihood.var(axis=1, ddof=1)
    return {"lppd": lppd, "elpd_waic": lppd - variance, "p_waic": variance}


def _by_cell(
    fitted: Fitted, terms: Callable[[np.ndarray], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    pointwise, cells = fitted.pointwise(), len(fitted.hierarchy.cells)
    parts = [terms(pointwise.log_likelihood(batch)) for batch in batches(cells, fitted.size)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _from_draws(log_likelihood: np.ndarray) -> dict[str, np.ndarray]:
    """Scores that need no refit, from (cell, draw)."""
    # A saturated cell's weights are all equal: there is no tail to smooth, and no need to.
    lowest = np.partition(log_likelihood, 4, axis=1)[:, :5]
    varied = np.ptp(lowest, axis=1) > 1e-10
    elpd, pareto_k = -log_mean_exp(-log_likelihood), np.zeros(len(log_likelihood))
    if varied.any():
        with np.errstate(all="ignore"):
            log_weights, pareto_k[varied] = array_stats.psislw(log_likelihood[varied])
        elpd[varied] = log_mean_exp(log_weights + log_likelihood[varied]) + np.log(
            log_weights.shape[1]
        )
    return {
        "elpd_loo": elpd,
        "elpd_psis": elpd.copy(),
        "pareto_k": np.nan_to_num(pareto_k, nan=np.inf, posinf=np.inf),
        **_waic_terms(log_likelihood),
    }


@single_threaded_blas
def score(
    fit: xr.DataTree,
    *,
    refits: bool = True,
    cores: int | None = None,
    progress: bool = False,
    sampler: Sampler | None = None,
) -> xr.Dataset:
    """For each cell: elpd_loo, elpd_waic, p_waic, lppd, and how far elpd_loo can be trusted.

    ``elpd_psis`` and ``pareto_k`` are those of plain PSIS. Where that fails or is in doubt the cell
    is ``refitted``, with Monte Carlo error ``refit_error``, and ``reliable`` if that is small.
    Only a model with the user's own terms needs its `sampler` given.
    """
    fitted = Fitted(fit)
    scores, cells = _by_cell(fitted, _from_draws), len(fitted.hierarchy.cells)
    high, error = scores["pareto_k"] > good_k(fitted.size), np.full(cells, np.nan)
    penalty = scores["lppd"] - scores["elpd_psis"]
    doubtful = high | (scores["pareto_k"] > DOUBTFUL_K) | (penalty > DOUBTFUL_P_LOO)
    # Where lengthening could not bring the chains together, nobody can use a finer score.
    refits &= not (fitted.diagnostics.is_stuck and fitted.sampling["thin"] > 1)
    refitted = high & refits
    if refits and doubtful.any():
        chosen = np.flatnonzero(doubtful)
        sampler = sampler or refitting_sampler(fitted, progress)
        elpd, within = refit(fitted, sampler, chosen, usable_cores(cores), insist=high[chosen])
        refitted[chosen] |= within <= GOOD_ERROR
        used = refitted[chosen]
        scores["elpd_loo"][refitted], error[refitted] = elpd[used], within[used]
    scores |= {
        "refitted": refitted,
        "refit_error": error,
        "reliable": ~high | (error <= MAX_ERROR),
    }
    coords = fitted.hierarchy.data["trials"].coords
    attrs = {"draws": fitted.size, "converged": fit.attrs["converged"]}
    return xr.Dataset({k: ("cell", v) for k, v in scores.items()}, coords, attrs)


def standard_error(pointwise: xr.DataArray) -> float:
    """Of the sum over cells."""
    return float(error_of_sum(pointwise.to_numpy()[None], ddof=1)[0])


def as_elpd(scores: xr.Dataset) -> ELPDDataLOO:
    """The scores as ArviZ holds them; a reliably refitted cell counts as k = 0."""
    pointwise, draws = scores["elpd_loo"], int(scores.attrs["draws"])
    return ELPDDataLOO(
        elpd=float(pointwise.sum()),
        se=standard_error(pointwise),
        p=float((scores["lppd"] - pointwise).sum()),
        n_samples=draws,
        n_data_points=pointwise.size,
        scale="log",
        warning=not scores["reliable"].all() or scores.attrs.get("converged") == 0,
        good_k=good_k(draws),
        elpd_i=pointwise,
        pareto_k=scores["pareto_k"].where(~(scores["refitted"] & scores["reliable"]), 0.0),
        p_loo_i=scores["lppd"] - pointwise,
    )


def loo(fit: xr.DataTree, *, cores: int | None = None, progress: bool = True) -> ELPDDataLOO:
    """Leave-one-cell-out elpd: ArviZ's PSIS, with refits for the cells where that fails.

    The result goes into `arviz.compare` and `arviz.plot_khat`.

    Parameters
    ----------
    fit
        From `fit`, or one of a comparison's `.fits`.
    cores
        How many to use; all by default. It changes no number.
    progress
        Show progress on stderr.
    """
    if isinstance(fit, xr.DataTree) and "scores" in fit.children:
        return as_elpd(fit["scores"].to_dataset())
    return as_elpd(score(fit, cores=cores, progress=progress))


@dataclass(frozen=True)
class Waic:
    """WAIC on the scale of elpd. It is not to be trusted if there are `unreliable_cells`."""

    elpd: float
    se: float
    p: float
    unreliable_cells: int

    @classmethod
    def of(cls, scores: xr.Dataset) -> "Waic":
        pointwise, penalty = scores["elpd_waic"], scores["p_waic"]
        unreliable = int((penalty > MAX_WAIC_VARIANCE).sum())
        return cls(
            float(pointwise.sum()), standard_error(pointwise), float(penalty.sum()), unreliable
        )


def waic(fit: xr.DataTree) -> Waic:
    """The widely applicable information criterion, with its standard error and reliability.

    Parameters
    ----------
    fit
        From `fit`, or one of a comparison's `.fits`.
    """
    if isinstance(fit, xr.DataTree) and "scores" in fit.children:
        return Waic.of(fit["scores"].to_dataset())
    terms = _by_cell(Fitted(fit), _waic_terms)
    return Waic.of(xr.Dataset({name: ("cell", values) for name, values in terms.items()}))
