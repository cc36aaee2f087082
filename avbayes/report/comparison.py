"""The report on a comparison."""

from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from avbayes.bayes import diagnostics
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.nuts import refitting_sampler
from avbayes.comparison.individuals import estimate_individuals
from avbayes.comparison.load import load, reported_at
from avbayes.comparison.result import Comparison
from avbayes.cores import result_of, single_threaded_blas, threads
from avbayes.data.summary import summarize
from avbayes.errors import InputError
from avbayes.io.folder import REPORT, write_page
from avbayes.plots import layout
from avbayes.report import identification, individuals, page
from avbayes.report.answer import answer, contrasted_model
from avbayes.report.export import downloads
from avbayes.report.figures import Figures
from avbayes.report.gallery import gallery
from avbayes.report.methods import methods
from avbayes.report.parameters import population_table, subject_table
from avbayes.report.tables import FORMATS, tables
from avbayes.scoring import loo, predictive

_LIMITS = {
    "rhat": diagnostics.MAX_RHAT,
    "ess": diagnostics.MIN_ESS,
    "alarm": predictive.ALARM,
    "waic": loo.MAX_WAIC_VARIANCE,
}


@single_threaded_blas
def write_report(
    result: Comparison | xr.DataTree | str | Path, path: str | Path | None = None
) -> Path:
    """Write the report on a comparison or a fit, or on a saved one.

    `path` is a file, or a folder to hold report.html; by default the folder that was given, or
    the current one.
    """
    folder = Path()
    if isinstance(result, str | Path):
        folder, result = Path(result), load(result)
        folder = folder if folder.is_dir() else Path()
    if isinstance(result, xr.DataTree):
        result = Comparison.of(result)
    if not isinstance(result, Comparison):
        raise InputError(
            "A report takes the result of compare or fit, or the place where it is saved."
        )
    target = folder if path is None else Path(path)
    target = target / REPORT if target.is_dir() else target
    write_page(target, lambda: _page(reported_at(target, result)))
    return target


def _page(result: Comparison) -> str:
    render = partial(page.render, "comparison.html", "How were ear and eye combined?")
    if not individuals.applies(result):
        return render(individuals=None, **_content(result))
    for fit in result.fits.values():  # here, because Ctrl-C cannot stop a compilation in a thread
        refitting_sampler(Fitted(fit)).compiled()
    # Only one thread can draw figures, so the refits for this section run beside those above it.
    with threads(1) as start:
        found = start(estimate_individuals, result)
        return render(
            individuals=lambda caveat: individuals.section(result_of(found), caveat),
            **_content(result),
        )


def _content(result: Comparison) -> dict[str, object]:
    data, figures, found = result.data, Figures(result), tables(result)
    simulated, subjects = data.attrs.get("simulated", ""), len(np.unique(data["subject"]))
    within = layout.varied_conditions(data, between=False)
    paragraphs, references = methods(result)
    described, further = identification.sections(result)
    found |= further
    population, estimates = found["population"].frame, found["subjects"].frame
    blocks = [block for fit in result.fits.values() for block in Fitted(fit).specification.blocks]
    return {
        "result": result,
        "names": figures.names,
        "best": figures.best,
        "simulated": simulated,
        "subjects": subjects,
        "summary": summarize(data).sentences,
        "answer": answer(result),
        "identification": described,
        "figures": figures,
        "tables": found,
        "formats": FORMATS,
        "limits": _LIMITS,
        "galleries": {m: gallery(c, within) for m, c in result.checks.items() if subjects > 1},
        "populations": {m: population_table(rows) for m, rows in population.groupby("model")},
        "estimates": subject_table(estimates[estimates["model"] == figures.best]),
        "guesses_are_odds": any(b.name == "guess_bias" and b.parameter.responses for b in blocks),
        "contrasted": contrasted_model(result),
        "methods": paragraphs,
        "references": references,
        "downloads": {name: downloads(name, table, simulated) for name, table in found.items()},
    }
