"""The best fit of every fold, from many starts.

Nothing passes from one fold to another, so a left-out cell cannot influence its fold.
"""

import time
from typing import NamedTuple

import numpy as np

from avbayes.cores import checkpoint
from avbayes.frequentist.coordinates import Starts
from avbayes.frequentist.levenberg_marquardt import (
    COST,
    DAMPING,
    POINT,
    PROGRESS,
    compiled,
    descend,
)
from avbayes.frequentist.numba_vectors import LANES
from avbayes.frequentist.staged_cost import StagedCost

TIE = 1e-7  # fits whose costs differ by less are equally good
TIE_BREAK = 1e-12  # times the squared length of the point: too small to beat a better fit
_RIVAL = 1.3  # another minimum within this factor of the best marks a rugged landscape
_STEPS, _ROUNDS = 5, 100
_SAME_POINT = 0.2
_PATIENCE = 100.0  # rounds at its present pace in which a fit must become a rival
_FARTHEST_RESTART = 12.0
_STUCK = 1e12  # damping at which no step is left
_BRIEF = 0.05  # seconds; compiled code cannot be interrupted, so it gets little at a time


class Fits(NamedTuple):
    """Fits in order of fold, which is ``subject * (cells + 1) + left-out cell``.

    Each subject's last fold leaves out no cell.
    """

    folds: np.ndarray
    state: np.ndarray

    @classmethod
    def at(cls, folds: np.ndarray, points: np.ndarray) -> "Fits":
        """Fits that start from `points`: (start, coordinate), or that for each fold."""
        state = np.zeros((len(folds), points.shape[-2], POINT + points.shape[-1]))
        state[..., POINT:] = points
        return cls(np.repeat(folds, points.shape[-2]), state.reshape(-1, state.shape[-1]))

    @property
    def points(self) -> np.ndarray:
        return self.state[:, POINT:]

    def take(self, chosen: np.ndarray) -> "Fits":
        return Fits(self.folds[chosen], self.state[chosen])

    def join(self, *others: "Fits") -> "Fits":
        joined = Fits(*map(np.concatenate, zip(self, *others, strict=True)))
        return joined.take(np.argsort(joined.folds, kind="stable"))

    def excess(self) -> np.ndarray:
        """Each fit's cost above the lowest of its fold."""
        lowest = np.full(self.folds.max(initial=0) + 1, np.inf)
        np.minimum.at(lowest, self.folds, self.state[:, COST])
        return self.state[:, COST] - lowest[self.folds]

    def best(self) -> "Fits":
        lowest = np.flatnonzero(self.excess() == 0)
        return self.take(lowest[np.unique(self.folds[lowest], return_index=True)[1]])


class Optima(NamedTuple):
    chosen: Fits  # one for each fold
    tied: Fits  # others that are as good


@compiled
def _worth_continuing(
    folds: np.ndarray, state: np.ndarray, lowest: np.ndarray, same: float
) -> np.ndarray:
    """Drop fits that have joined a better one, or are too slow to come near their fold's best."""
    keep, leaders, count = np.empty(len(state), np.bool_), np.empty(len(state), np.int64), 0
    for fit in range(len(state)):
        if state[fit, COST] < lowest[folds[fit]]:
            lowest[folds[fit]] = state[fit, COST]
    for fit in range(len(state)):
        if fit and folds[fit] != folds[fit - 1]:
            count = 0
        hope = state[fit, COST] - _PATIENCE * state[fit, PROGRESS]
        keep[fit] = state[fit, COST] < np.inf and not hope > _RIVAL * lowest[folds[fit]] + TIE
        if not keep[fit]:
            continue
        for place in range(count):
            other, distance = leaders[place], 0.0
            for i in range(POINT, state.shape[1]):
                distance += (state[fit, i] - state[other, i]) * (state[fit, i] - state[other, i])
                if distance >= same * same:
                    break
            else:
                if state[fit, COST] >= state[other, COST]:
                    keep[fit] = False
                else:
                    keep[other], leaders[place] = False, fit
                break
        else:
            leaders[count] = fit
            count += 1
    return keep


class Search:
    """Minimises one cost in some folds of a few subjects' (subject, cell, observation)."""

    def __init__(self, cost: StagedCost, observed: np.ndarray, folds: np.ndarray) -> None:
        self._cost, self._observed, self._folds = cost, observed, folds
        self._at_once = LANES

    @classmethod
    def descents(cls, cells: np.ndarray, starts: int) -> np.ndarray:
        """Roughly how many it takes for subjects with so many `cells`."""
        return starts * cells

    def compile(self, size: int) -> None:
        """Have Numba compile the search, with a fit of `size` coordinates that ends at once."""
        self._minimise(Fits.at(self._folds[:1], np.full((1, size), np.nan)))

    def run(self, starts: Starts) -> Optima:
        found = self.minima(starts)
        tied = found.take(found.excess() <= TIE)
        return Optima(self._least_extreme(tied), tied)

    def minima(self, starts: Starts) -> Fits:
        """Those of each fold that could be its best."""
        found = self._explore(Fits.at(self._folds, starts.first), starts)
        excess = found.excess()
        rivals = (excess > 1e3 * TIE) & (excess < (1 - 1 / _RIVAL) * found.state[:, COST])
        if len(rugged := np.unique(found.folds[rivals])):
            known = found.best()
            known = known.take(np.isin(known.folds, rugged))
            found = found.join(self._explore(known.join(Fits.at(rugged, starts.more)), starts))
        return found

    def _explore(self, fits: Fits, starts: Starts) -> Fits:
        """Descend, then try steeper versions of the best: their basins are narrow."""
        found = self._minimise(fits)
        best = found.best()
        steeper = best.points[:, None] * starts.stretch + starts.shift
        steeper = steeper.clip(-_FARTHEST_RESTART, _FARTHEST_RESTART)
        return found.join(self._minimise(best.join(Fits.at(best.folds, steeper))))

    def _least_extreme(self, tied: Fits) -> Fits:
        """Minimise with the tie-breaking penalty, which is too faint to move a fit far by itself.

        So the fits are first drawn in by a stronger one, which is then let go step by step.
        """
        drawn = tied
        for penalty in (1e-4, 1e-6, 1e-8, 1e-10):
            drawn = self._minimise(drawn, penalty, tolerance=penalty * 1e-3, damping=penalty)
        both = drawn.join(tied.best())
        return self._minimise(both, tolerance=1e-15, damping=1e-10, same=0.0).best()

    def _minimise(
        self,
        fits: Fits,
        penalty: float = TIE_BREAK,
        tolerance: float = 1e-9,
        damping: float = 0.1,
        same: float = _SAME_POINT,
    ) -> Fits:
        """Descend in rounds until every fit has settled or been dropped."""
        fits, settled = Fits(fits.folds, fits.state.copy()), []
        fits.state[:, DAMPING] = damping
        work, lowest = self._cost.workspace(), np.full(self._folds.max() + 1, np.inf)
        for _ in range(_ROUNDS):
            self._descend(fits, work, penalty)
            fits = fits.take(_worth_continuing(*fits, lowest, same))
            done = (fits.state[:, PROGRESS] < tolerance) | ~(fits.state[:, DAMPING] < _STUCK)
            settled.append(fits.take(done))
            fits = fits.take(~done)
            if not len(fits.folds):
                break
        return fits.join(*settled)

    def _descend(self, fits: Fits, work: np.ndarray, penalty: float) -> None:
        """One round, in place. No fit affects another, so the size of the pieces changes none."""
        calls, offsets, data, _ = self._cost
        start = 0
        while start < len(fits.folds):
            checkpoint()
            piece, began = slice(start, start + self._at_once), time.perf_counter()
            folds, state = fits.folds[piece], fits.state[piece]
            descend(calls, offsets, data, work, self._observed, folds, state, penalty, _STEPS)
            start += len(folds)
            if len(folds) == self._at_once and time.perf_counter() - began < _BRIEF:
                self._at_once *= 2


class ScoutedSearch(Search):
    """For one subject. All starts go to a few scouts, fits that each lack a part of the cells, and
    a fold goes on from the best minima of the scouts that lacked its cell."""

    DEALS, PARTS, KEPT = 2, 5, 12  # the cells are dealt into parts so many times

    @classmethod
    def descents(cls, cells: np.ndarray, starts: int) -> np.ndarray:
        return starts * (cls.DEALS * cls.PARTS + 1) + cls.DEALS * cls.KEPT * cells

    def minima(self, starts: Starts) -> Fits:
        return self._explore(self._scout(starts), starts)

    def _scout(self, starts: Starts) -> Fits:
        """Where each fold begins."""
        cells, rng = self._observed.shape[1], np.random.default_rng(0)
        deals = [rng.permutation(cells) % self.PARTS for _ in range(self.DEALS)]
        served = [np.flatnonzero(deal == part) for deal in deals for part in range(self.PARTS)]
        served.append(np.array([cells]))  # the fold that lacks nothing
        seen = np.array([~np.isin(np.arange(cells), folds) for folds in served])
        scouts = np.arange(len(served)) * (cells + 1) + cells
        found = Search(self._cost, self._observed * seen[..., None], scouts).minima(starts)
        begun = []
        for scout, folds in zip(scouts, served, strict=True):
            own = found.take(found.folds == scout)
            distinct = np.unique(np.rint(own.excess() / (1e3 * TIE)), return_index=True)[1]
            begun.append(Fits.at(folds, own.points[distinct[: self.KEPT]]))
        return Fits.join(*begun)


class QuickScoutedSearch(ScoutedSearch):
    """For so many cells that the folds, and not the scouts, would take most of the time."""

    DEALS, KEPT = 1, 3

    def minima(self, starts: Starts) -> Fits:
        return self._minimise(self._scout(starts), damping=1e-3)
