"""Fitting a model to every subject, in full and with each cell left out in turn."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from avbayes.cores import heeding_ctrl_c, result_of, threads, usable_cores
from avbayes.data.dataset import cell_table
from avbayes.design.specification import Specification, offered_formulas
from avbayes.engine.expression import exp, ordered
from avbayes.engine.kernel import evaluate
from avbayes.frequentist.coordinates import Coordinates, Starts
from avbayes.frequentist.multistart import Optima, QuickScoutedSearch, ScoutedSearch, Search
from avbayes.frequentist.objectives import Objective
from avbayes.frequentist.staged_cost import Part, StagedCost, compile_stages, link
from avbayes.progress import progress, say_if_long

DISAGREEMENT = 0.01  # equally good fits that differ by more leave a prediction undetermined
_FITS_PER_TASK = 20_000
_CELLS_PER_TASK, _FEWEST_FOLDS = 4_000_000, 16  # a large design's folds are shared out
_TASKS_AHEAD = 1000
_PLAIN = 40  # operations in a formula like those of the paper's models
_SECONDS_PER_CELL = 1e-7  # of such a model, for each start of each fold
_COSTLY = 200  # operations in a cell's formula, per response
_FEW_CELLS, _MANY_CELLS = 24, 50  # of one subject


class Task(NamedTuple):
    """Cells that share no parameter with the rest, for subjects who saw the same stimuli."""

    cost: StagedCost
    cells: np.ndarray  # (subject, cell): positions in the data
    coordinates: np.ndarray
    folds: np.ndarray  # numbered as in `Fits`


class ModelFit:
    """One model's fits, which fill up as its tasks are done.

    Attributes
    ----------
    points
        (subject, coordinate): each subject's fit to all their cells.
    fold_points
        (cell, coordinate): the fit that left the cell out; NaN where that cannot matter.
    left_out
        (cell, response): that fit's log probabilities for the cell.
    undetermined
        (cell): whether equally good fits disagree about that prediction.
    """

    def __init__(self, specification: Specification, data: xr.Dataset, objective: Objective):
        self.cells = cells = cell_table(data)
        self.specification, self.coordinates = specification, Coordinates(specification)
        self.subjects, self.subject_names = pd.factorize(cells["subject"])
        self.observed = objective.observe(data)
        self.points = np.zeros((len(self.subject_names), self.coordinates.size))
        self.fold_points = np.full((len(cells), self.coordinates.size), np.nan)
        self.left_out = np.empty(data["counts"].shape)
        self.undetermined = np.zeros(len(cells), bool)
        self._groups = specification.group(cells)
        self._inputs = [self.coordinates.inputs(group) for group in self._groups]
        self._stages = [
            compile_stages(specification.formulas[group.kind], inputs, objective)
            for group, inputs in zip(self._groups, self._inputs, strict=True)
        ]
        self._kind, self._place = np.empty((2, len(cells)), int)
        for kind, group in enumerate(self._groups):
            self._kind[group.cells], self._place[group.cells] = kind, np.arange(len(group.cells))
        self.designs = _designs(specification, cells, self.subjects)

    def predict(self, values: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Log probabilities (..., cell, response) from `values` (..., cell, value)."""
        shape = (*values.shape[:-2], len(cells))
        values = np.broadcast_to(values, (*shape, values.shape[-1]))
        result = np.empty((*shape, self.left_out.shape[1]))
        for kind, own, places in self._by_kind(cells):
            group = self._groups[kind]
            inputs = {slot: values[..., own, index[places]] for slot, index in group.slots.items()}
            inputs |= {name: levels[places] for name, levels in group.levels.items()}
            outputs = evaluate(self.specification.formulas[group.kind], inputs)
            result[..., own, :] = np.moveaxis(outputs, 0, -1)
        return result

    def mean_squared_errors(
        self, values: np.ndarray, cells: np.ndarray, observed: np.ndarray
    ) -> np.ndarray:
        """For each row of `values`, against the proportions `observed` (cell, response)."""
        first = 1 if observed.shape[1] == 2 else 0  # two responses have the same error
        columns, total = np.ascontiguousarray(values.T), np.zeros(len(values))
        for kind, own, places in self._by_kind(cells):
            group = self._groups[kind]
            inputs = {slot: columns[index[places]] for slot, index in group.slots.items()}
            inputs |= {name: levels[places, None] for name, levels in group.levels.items()}
            offered = offered_formulas(self.specification.formulas[group.kind])
            responses = list(offered)[first:]
            errors = evaluate([exp(offered[k]) for k in responses], inputs)
            errors -= observed[np.ix_(own, responses)].T[..., None]
            total += np.einsum("rcv,rcv->v", errors, errors) / len(responses)
        return total / len(cells)

    def fold_values(self) -> np.ndarray:
        """(cell, value): the fit that left each cell out."""
        unaffected = np.isnan(self.fold_points)
        points = np.where(unaffected, self.points[self.subjects], self.fold_points)
        return self.coordinates.values(points)

    def tasks(self, starts: int) -> Iterator[Task]:
        for design in self.designs:
            for own, coordinates in self._separable(design[0]):
                cost = self._link(design[0, own], coordinates)
                batch = max(1, _FITS_PER_TASK // (starts * (len(own) + 1)))
                step = max(_FEWEST_FOLDS, _CELLS_PER_TASK // (starts * len(own)))
                if search_for(self.specification, len(own)) is not Search:
                    batch, step = 1, len(own) + 1
                for first in range(0, len(design), batch):
                    cells = design[first : first + batch, own]
                    folds = np.arange(cells.size + len(cells))
                    for start in range(0, len(folds), step):
                        yield Task(cost, cells, coordinates, folds[start : start + step])

    def search(self, task: Task) -> Search:
        search = search_for(self.specification, task.cells.shape[1])
        return search(task.cost, np.ascontiguousarray(self.observed[task.cells]), task.folds)

    def record(self, task: Task, optima: Optima) -> int:
        """Keep a task's fits, and return how many cells they left out."""
        cell_of_fold = np.pad(task.cells, ((0, 0), (0, 1)), constant_values=-1).ravel()
        is_whole = cell_of_fold[task.folds] < 0
        left_out = cell_of_fold[task.folds[~is_whole]]
        subjects = self.subjects[cell_of_fold[task.folds[is_whole] - 1]]
        self.points[np.ix_(subjects, task.coordinates)] = optima.chosen.points[is_whole]
        self.fold_points[np.ix_(left_out, task.coordinates)] = optima.chosen.points[~is_whole]
        cells = cell_of_fold[np.hstack([task.folds, optima.tied.folds])]
        points = np.zeros((len(cells), self.coordinates.size))
        points[:, task.coordinates] = np.vstack([optima.chosen.points, optima.tied.points])
        cells, points = cells[cells >= 0], points[cells >= 0]
        predicted = self.predict(self.coordinates.values(points), cells)
        self.left_out[left_out] = predicted[: len(left_out)]
        distance = np.abs(np.exp(predicted) - np.exp(self.left_out[cells])).max(axis=1)
        self.undetermined[cells[distance > DISAGREEMENT]] = True
        return len(left_out)

    def _by_kind(self, cells: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each kind among `cells`, its positions there, and its positions in its group."""
        for kind in range(len(self._groups)):
            if len(own := np.flatnonzero(self._kind[cells] == kind)):
                yield kind, own, self._place[cells[own]]

    def _separable(self, cells: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Sets of cells and coordinates that have nothing to do with the others."""
        uses = np.zeros((len(cells), self.coordinates.size), bool)
        for kind, own, places in self._by_kind(cells):
            for index in self._inputs[kind].free.values():
                uses[own, index[places]] = True
        links = sparse.csr_array(uses)
        graph = sparse.block_array([[None, links], [links.T, None]])
        labels = connected_components(graph, directed=False)[1][: len(cells)]
        for label in np.unique(labels):
            members = labels == label
            yield np.flatnonzero(members), np.flatnonzero(uses[members].any(axis=0))

    def _link(self, cells: np.ndarray, coordinates: np.ndarray) -> StagedCost:
        parts = []
        for kind, own, places in self._by_kind(cells):
            inputs = self._inputs[kind]
            free = {n: np.searchsorted(coordinates, i[places]) for n, i in inputs.free.items()}
            fixed = {name: column[places] for name, column in inputs.fixed.items()}
            parts.append(Part(self._stages[kind], own, free, fixed))
        return link(parts, len(coordinates), self.observed.shape[1])


def _designs(
    specification: Specification, cells: pd.DataFrame, subjects: np.ndarray
) -> list[np.ndarray]:
    """For each set of subjects who saw the same stimuli, their cells (subject, stimulus)."""
    stimuli = cells.groupby(specification.stimulus_columns, dropna=False).ngroup().to_numpy()
    order = np.lexsort((stimuli, subjects))
    designs: dict[bytes, list[np.ndarray]] = {}
    for own in np.split(order, np.cumsum(np.bincount(subjects))[:-1]):
        designs.setdefault(stimuli[own].tobytes(), []).append(own)
    return [np.array(rows) for rows in designs.values()]


def is_costly(specification: Specification) -> bool:
    """A model that integrates numerically costs a hundred times more than the others."""
    operations = max(len(ordered(each)) / len(each) for each in specification.formulas.values())
    return operations >= _COSTLY


def search_for(specification: Specification, cells: int) -> type[Search]:
    """Folds share their random starts where those would otherwise take minutes, or hours."""
    if cells > _MANY_CELLS and (specification.design.reports or is_costly(specification)):
        return QuickScoutedSearch
    return ScoutedSearch if cells > _FEW_CELLS and is_costly(specification) else Search


def relative_cost(specification: Specification) -> float:
    """How many times the work of the paper's models one cell takes."""
    return max(1, max(len(ordered(each)) for each in specification.formulas.values()) / _PLAIN)


def expected_seconds(
    specifications: Sequence[Specification], data: xr.Dataset, cores: int, starts: int = 100
) -> float:
    """Roughly. Each cell is left out in turn, so it grows with the square of a subject's cells."""
    cells = np.unique(data["subject"], return_counts=True)[1].astype(float)
    effort = 0.0
    for each in specifications:
        descents = search_for(each, int(cells.max())).descents(cells, starts)
        effort += relative_cost(each) * (descents * cells).sum()
    return _SECONDS_PER_CELL * effort / cores


def _run(fit: ModelFit, task: Task, starts: Starts) -> Optima:
    return fit.search(task).run(starts.of(task.coordinates))


@heeding_ctrl_c()
def fit_models(
    specifications: Sequence[Specification],
    data: xr.Dataset,
    objective: Objective,
    *,
    starts: int = 100,
    cores: int | None = None,
    show_progress: bool = False,
    start_seed: int = 0,
) -> list[ModelFit]:
    """Run every fold of every model and subject on a pool of threads."""
    cores, label = usable_cores(cores), f"Cross-validating by {objective.label}"
    say_if_long(label, expected_seconds(specifications, data, cores, starts), show_progress)
    fits, total, done = [], len(specifications) * data.sizes["cell"], 0
    jobs: deque[tuple[ModelFit, Task, Future[Optima]]] = deque()
    with progress(label, total, show_progress) as report, threads(cores) as start:

        def record_oldest() -> None:
            nonlocal done
            fit, task, job = jobs.popleft()
            done += fit.record(task, result_of(job))
            report(done)

        for specification in specifications:
            fit = ModelFit(specification, data, objective)
            fits.append(fit)
            points = fit.coordinates.starts(starts, np.random.default_rng(start_seed))
            for task in fit.tasks(starts):
                if not jobs:  # here, because Ctrl-C cannot stop a compilation in a thread
                    fit.search(task).compile(len(task.coordinates))
                jobs.append((fit, task, start(_run, fit, task, points)))
                if len(jobs) > _TASKS_AHEAD:
                    record_oldest()
        while jobs:
            record_oldest()
    return fits
