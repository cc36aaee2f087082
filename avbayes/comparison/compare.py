"""The main job."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from avbayes.bayes.defaults import settle
from avbayes.bayes.fitted import warn_unless_converged
from avbayes.bayes.nuts import Sampler
from avbayes.bayes.options import Options, describes_options
from avbayes.comparison.disagreement import explain
from avbayes.comparison.duration import expected_seconds
from avbayes.comparison.fit import sample_fit
from avbayes.comparison.result import Comparison
from avbayes.comparison.storage import Store
from avbayes.cores import result_of, single_threaded_blas, threads, usable_cores
from avbayes.data.dataset import MODALITIES, cell_table, is_unordered, modality_of
from avbayes.data.mcgurk_design import is_identification, is_incongruent
from avbayes.design.hierarchy import Hierarchy, require_trials
from avbayes.design.identifiability import unidentified
from avbayes.design.questions import models_for
from avbayes.design.specification import Specification
from avbayes.errors import InputError, require_flags
from avbayes.frequentist.crossvalidate import (
    HOW_TO_ALIGN,
    crossvalidate_specified,
    fittable_alone,
    unequal_ends,
)
from avbayes.io.folder import OutputFolder, holds_out
from avbayes.io.read import read
from avbayes.models.catalogue import Models
from avbayes.models.continua import SCALE
from avbayes.models.declaration import Model
from avbayes.progress import say, say_if_long
from avbayes.scoring.loo import score
from avbayes.scoring.targets import require_possible, score_target


@describes_options
@holds_out
@single_threaded_blas
def compare(
    data: Any,
    models: Models = None,
    *,
    target: str | Sequence[str] = (),
    least_squares: bool = True,
    out: str | Path | None = None,
    overwrite: bool = False,
    cores: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Comparison:
    """Fit models as hierarchies and by least squares, and compare how well they predict.

    Parameters
    ----------
    data
        A data set, or anything that `read` takes.
    models
        Names or declarations. By default those that suit the design: the five of Andersen (2015)
        for ordered responses, those of Bayesian causal inference if the data have a `report`
        column, and models with several dimensions for unordered responses.
    target
        What to hold out besides single cells: "subject" for a new subject, "audiovisual" for the
        audiovisual cells given only the unimodal ones, or both. Each adds a table to `.targets`.
    least_squares
        Whether to run the paper's cross-validation too.
    out
        A folder in which to keep each model as it finishes, and then the whole result. Run again
        with the same data and options, it reuses the finished models.
    overwrite
        Replace other results in `out`.
    cores
        How many to use; all by default. It changes no number.
    progress
        Show progress on stderr.
    **options
        See below. A term in `by`, or a prior, applies to the models that have its parameter.

    Returns
    -------
    Comparison
        Print it for the table and the answer; `report` makes a page of it.
    """
    data, chosen = read(data), Options.of(options)
    require_flags(least_squares=least_squares)
    require_trials(data)
    if len(models_for(models, data)[0]) > 1 and "audiovisual" not in modality_of(data):
        raise InputError("The data have no audiovisual cells, so integration cannot be compared.")
    data, models, specifications, chosen, notes = settle(data, models, chosen)
    targets = tuple(dict.fromkeys(t for t in np.atleast_1d(target).tolist() if t != "cell"))
    if is_unordered(data) and is_identification(data) and not is_incongruent(data).any():
        targets = tuple(dict.fromkeys([*targets, "audiovisual"]))  # the question that these ask
    for name in targets:
        require_possible(name, data)
    plain: list[Specification] = []
    if least_squares:
        plain, left_out = _for_least_squares(models, specifications, data, chosen)
        notes += left_out
    names = [model.name for model in models]
    store = None
    if out is not None:
        store = Store(OutputFolder(out, overwrite), data, chosen, names, targets, bool(plain))
    kept = {s.name: store.finished(s.name, s.to_json()) for s in specifications} if store else {}
    unfitted = [each for each in specifications if kept.get(each.name) is None]
    seconds = expected_seconds(unfitted, plain, data, chosen, targets, usable_cores(cores))
    say_if_long("Unless a fit needs longer runs, this comparison", seconds, progress)

    def complete(fit: xr.DataTree) -> None:
        groups = set(fit.children)
        if "scores" not in groups:
            fit["scores"] = xr.DataTree(score(fit, cores=cores, progress=progress))
        for name in targets:
            if f"scores_{name}" not in groups:
                scores = score_target(fit, name, cores=cores, progress=progress)
                fit[f"scores_{name}"] = xr.DataTree(scores)
        if store and groups != set(fit.children):
            store.keep(fit)

    fits: dict[str, xr.DataTree] = {}
    # Scoring and saving often use one core only, so the next piece of work goes on meanwhile.
    with threads(1) as start:
        completing: list[Future[None]] = []
        for specification in specifications:
            if (fit := kept.get(specification.name)) is None:
                sampler = Sampler(Hierarchy(specification, data), show=progress)
                fit = sample_fit(sampler, chosen, cores)
            else:
                say(f"Reusing {specification.name} from {out}", progress)
                if any(f"scores_{name}" not in fit.children for name in targets):
                    # Here, because Ctrl-C cannot stop a compilation in a thread.
                    Sampler(Hierarchy(specification, data), show=progress).compiled()
            warn_unless_converged(fit)
            fits[specification.name] = fit
            completing.append(start(complete, fit))
            for future in completing:
                if future.done() or usable_cores(cores) == 1:
                    result_of(future)  # a failure ends the run here
        validation = None
        if plain:
            validation = crossvalidate_specified(
                plain, data, seed=chosen.seed, cores=cores, progress=progress
            )
        for future in completing:
            result_of(future)

    if fractional := fits[names[0]].attrs["fractional_cells"]:
        notes.append(
            f"{fractional} cells have fractional counts, which the likelihood took as they are."
        )
    result = Comparison(data, fits, validation, chosen, targets, tuple(notes))
    result = replace(result, notes=(*notes, *explain(result, models, cores)))
    if store:
        result.finish(store)
    return result


def _for_least_squares(
    models: Sequence[Model],
    hierarchical: Sequence[Specification],
    data: xr.Dataset,
    options: Options,
) -> tuple[list[Specification], list[str]]:
    """The models that the paper's protocol can take, and a note on each that it cannot."""
    plain, notes = fittable_alone(options.specify_plain(models, data))
    cells = cell_table(data)
    for each in list(plain):
        if each.is_spatial:
            reason = "its space belongs to all subjects"
        elif any(each.design.axis(m).named for m in MODALITIES) and unidentified(each, cells):
            reason = "one subject's cells cannot identify it"
        else:
            continue
        plain.remove(each)
        notes.append(f"Least squares leaves out {each.label}: {reason}.")
    if ends := unequal_ends(data):
        for each in (
            each for each in hierarchical if any(b.name == SCALE.name for b in each.blocks)
        ):
            plain = [other for other in plain if other.name != each.name]
            notes.append(
                f"{ends}. Least squares leaves out {each.label}, which depends on how they are "
                f"aligned. {HOW_TO_ALIGN}"
            )
    return plain, notes
