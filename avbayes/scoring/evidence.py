"""How probable all of one subject's counts are under a model, given only other subjects.

The population is refitted without the subject, whose coefficients are then integrated over it.
That is the score for predicting a new subject. It is also what population shares need: a sum of
leave-one-cell-out scores predicts each cell from the subject's other cells, so a flexible model
pays too little for its freedom and collects a false minority.
"""

import itertools

import numpy as np
import xarray as xr
from scipy.stats import multivariate_t

from avbayes.bayes.attempts import MAX_DIVERGENT, Settings
from avbayes.bayes.centring import Centring
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.nuts import refitting_sampler
from avbayes.bayes.pointwise import subject_likelihood
from avbayes.cores import checkpoint, in_threads
from avbayes.design.hierarchy import Hierarchy
from avbayes.design.population import Draws, Moments
from avbayes.models.observation import log_arrangements
from avbayes.progress import progress
from avbayes.scoring.means import log_mean_and_error
from avbayes.scoring.refits import bridge

MAX_ERROR = 0.5  # the Monte Carlo error of a score that counts as reliable
_POINTS = 6  # of a subject's coefficients, for each draw of the population
_IMPOSSIBLE = -1e4  # a log ratio that counts as zero, and keeps the bridge's search finite
_FREEDOM = 8  # Student's t, so that proposals reach further than the posterior's draws have
_SUBJECT_DRAWS = 2000
_LONGER = 5  # times the draws, for folds whose first result is imprecise


def subject_evidence(fit: xr.DataTree, cores: int = 1, show: bool = False) -> xr.Dataset:
    """Each subject's ``log_evidence`` under a fitted model, and its Monte Carlo ``error``.

    The more subjects there are, the less the population needs each, so more are left out at once.
    """
    fitted = Fitted(fit)
    count = len(fitted.hierarchy.subjects)
    folds = min(count, max(4, 150 // count))
    rng = fitted.options.rng(fitted.specification.name, "evidence")
    first = Settings(1, 300, 70, 0.85, max_depth=fitted.half_depth)
    found = held_out_subjects(fitted, folds, first, rng, cores, show)
    return found[["elpd", "error"]].rename(elpd="log_evidence")


def held_out_subjects(
    fitted: Fitted, folds: int, first: Settings, rng: np.random.Generator, cores: int, show: bool
) -> xr.Dataset:
    """Each subject's ``elpd``, its Monte Carlo ``error``, and whether that is ``reliable``."""
    hierarchy, sampler = fitted.hierarchy, refitting_sampler(fitted, show)
    full = fitted.draws(_SUBJECT_DRAWS)
    centring = sampler.coordinates(full)
    # Dealt out in the order of their groups, so that no fold takes a whole group.
    order = np.lexsort(hierarchy.population.codes.T)
    elpd, error = np.empty((2, len(order)))
    longer = Settings(first.chains, _LONGER * first.draws, first.tune, target_accept=0.97)
    label = f"Refitting {fitted.specification.name} without subjects"
    finished, streams = itertools.count(1), rng.spawn(folds)

    def run_fold(fold: int) -> None:
        held = waiting = order[fold::folds]
        weights, stream = 1.0 - np.isin(hierarchy.subject_of_cell, held), streams[fold]
        for settings in (first, longer):
            run = sampler.sample(centring.without(held), settings, stream, 1, weights)
            for subject in waiting:
                checkpoint()
                integral = _Integral(hierarchy, centring, full, subject)
                elpd[subject], error[subject] = integral.under(
                    run.draws.moments, len(held) == 1, stream
                )
            if run.divergent_share > MAX_DIVERGENT:
                error[waiting] = np.inf
            waiting = waiting[~(error[waiting] <= MAX_ERROR)]
            # A fit that has not converged is marked already; more effort would not mend it.
            if not len(waiting) or not fitted.diagnostics.converged:
                break
        report(next(finished))

    sampler.compiled()
    with progress(label, folds, show) as report:
        in_threads(run_fold, range(folds), cores)
    scores = {"elpd": elpd, "error": error, "reliable": error <= MAX_ERROR}
    return xr.Dataset(
        {name: ("subject", values) for name, values in scores.items()},
        {"subject": hierarchy.subjects},
    )


class _Integral:
    """Over one subject's coefficients, with a proposal for them given each population.

    The proposal is a t distribution in the sampler's scores, around their regression on the
    subject's means. It is fitted to half of the full fit's draws, or it would flatter the rest.
    """

    def __init__(self, hierarchy: Hierarchy, centring: Centring, full: Draws, subject: int) -> None:
        self.population, self.centring, self.subject = hierarchy.population, centring, subject
        self.likelihood = subject_likelihood(hierarchy, subject)
        own_cells = hierarchy.counts[hierarchy.subject_of_cell == subject]
        self.constant = log_arrangements(own_cells).sum()
        own = full.coefficients[:, :, subject, self.population.varying]
        half = own.shape[1] // 2
        self.rest = full.moments.at(np.s_[:, half:]), own[:, half:]

        moments = full.moments.at(np.s_[:, :half]).pooled()
        centre, scale = centring.of_subject(self.population, moments, subject)
        scores, means = (np.concatenate(own[:, :half]) - centre) / scale, self._means(moments)
        self.origin, self.unit = means.mean(axis=0), means.std(axis=0) + 1e-12
        inputs = self._inputs(moments)
        ridge = inputs.shape[1] * np.eye(inputs.shape[1])
        self.slopes = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ scores)
        residuals, width = scores - inputs @ self.slopes, scores.shape[1]
        covariance = (residuals.T @ residuals + width * np.eye(width)) / len(scores)
        self.scatter = multivariate_t(shape=covariance, df=_FREEDOM) if width else None

    def _means(self, moments: Moments) -> np.ndarray:
        return self.population.means(moments.effects, [self.subject])[:, 0]

    def _inputs(self, moments: Moments) -> np.ndarray:
        standard = (self._means(moments) - self.origin) / self.unit
        return np.c_[np.ones(len(standard)), standard]

    def _proposal(self, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        centre, scale = self.centring.of_subject(self.population, moments, self.subject)
        return centre + scale * (self._inputs(moments) @ self.slopes), scale

    def _log_weights(self, moments: Moments, points: np.ndarray) -> np.ndarray:
        """Likelihood times population density over proposal, at (point, draw, coefficient)."""
        coefficients = np.tile(self._means(moments), (len(points), 1, 1))
        coefficients[..., self.population.varying] = points
        with np.errstate(over="ignore", invalid="ignore"):
            found = self.likelihood(coefficients).reshape(points.shape[:2]) + self.constant
        if self.scatter is not None:
            centre, scale = self._proposal(moments)
            found += self.population.log_density(moments, self.subject, points)
            found -= self.scatter.logpdf((points - centre) / scale) - np.log(scale).sum(axis=1)
        return np.fmax(found, np.nanmax(found) + _IMPOSSIBLE)

    def under(self, others: Moments, alone: bool, rng: np.random.Generator) -> tuple[float, float]:
        """The log marginal likelihood under draws of the population, and its error.

        If the subject `alone` was left out of those, the full fit is the other end of a bridge,
        which is far more precise where a few subjects leave the population uncertain.
        """
        chains, draws = len(others.effects), others.pooled()
        centre, scale = self._proposal(draws)
        points = np.tile(centre, (_POINTS, 1, 1))
        if self.scatter is not None:
            points += scale * self.scatter.rvs(points.shape[:2], rng).reshape(points.shape)
        # A draw's points stand side by side, so that their dependence counts in the error.
        proposed = self._log_weights(draws, points).T.reshape(1, chains, -1)
        if not alone:
            mean, error = log_mean_and_error(proposed)
            return mean.item(), error.item()
        moments, own = self.rest
        posterior = self._log_weights(moments.pooled(), np.concatenate(own)[None])
        mean, variance = bridge(proposed, posterior.reshape(1, *own.shape[:2]))
        return mean.item(), np.sqrt(variance).item()
