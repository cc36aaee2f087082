"""The report's tables, each defined once for the page, for CSV and for LaTeX."""

import json
from dataclasses import dataclass

import pandas as pd

from avbayes.bayes.contrasts import direction_in_words
from avbayes.bayes.estimates import added_estimates, population_estimates, subject_estimates
from avbayes.comparison.labels import name_of
from avbayes.comparison.result import Comparison
from avbayes.plots import layout, results
from avbayes.report.answer import TARGETS
from avbayes.report.page import Format
from avbayes.report.wording import interval
from avbayes.scoring.predictive import p_in_words

MOST_SUBJECT_ROWS = 20_000

# The title and format of the columns that a reader is shown.
COLUMNS: dict[str, tuple[str, Format]] = {
    "label": ("Model", ""),
    "elpd_loo": ("elpd (LOO)", ".1f"),
    "elpd": ("elpd", ".1f"),
    "se": ("SE", ".1f"),
    "elpd_diff": ("Difference", "z.1f"),
    "dse_subject": ("SE by subject", ".1f"),
    "dse": ("SE by cell", ".1f"),
    "weight": ("Stacking weight", ".2f"),
    "elpd_waic": ("elpd (WAIC)", ".1f"),
    "unreliable": ("Unreliable scores", ""),
    "free_parameters": ("Parameters", ""),
    "rmse": ("RMSE", ".4f"),
    "corrected_rmse": ("Corrected RMSE", ".4f"),
    "validation_rmse": ("Validation RMSE", ".4f"),
    "validation_rmse_sd": ("its SD", ".4f"),
    "undetermined_folds": ("Undetermined folds", ""),
    "label_a": ("Lower error", ""),
    "label_b": ("Higher error", ""),
    "subjects": ("Subjects for each", ""),
    "statistic": ("t", ".2f"),
    "p": ("p (two-tailed)", ".2g"),
    "modality": ("Cells", ""),
    "dispersion": ("Dispersion", ".2f"),
    "dispersion_p": ("p (dispersion)", p_in_words),
    "misfit": ("Misfit", ".2f"),
    "misfit_p": ("p (misfit)", p_in_words),
    "subject": ("Subject", ""),
    "parameter": ("Parameter", ""),
    "at": ("At", ""),
    "question": ("Question", ""),
    "answer": ("Answer", ""),
    "evidence": ("Evidence", ""),
    "pair": ("Parameters correlated", ""),
    "quantity": ("Quantity", ""),
    "contrast": ("Contrast", ""),
    "estimate": ("Median [95% interval]", ""),
    "probability_of_direction": ("Probability of direction", direction_in_words),
    "divergences": ("Divergences", ""),
    "max_rhat": ("Highest R-hat", ".3f"),
    "min_ess": ("Lowest ESS", ".0f"),
    "attempts": ("Runs", ""),
    "p_loo": ("p_loo", ".1f"),
    "refitted_cells": ("Refitted", ""),
    "unreliable_cells": ("Unreliable LOO", ""),
    "waic_unreliable_cells": ("Unreliable WAIC", ""),
}
FORMATS = dict(COLUMNS.values())


@dataclass(frozen=True)
class Table:
    """An unrounded `frame`, and the `columns` of it that a reader is shown."""

    caption: str
    frame: pd.DataFrame
    columns: str

    def readable(self, **where: object) -> pd.DataFrame:
        """The shown columns under their titles, in the rows that have the values given."""
        frame = self.frame
        for name, value in where.items():
            frame = frame[frame[name] == value]
        names = [name for name in self.columns.split() if name not in where]
        names = [name for name in names if frame[name].replace("", None).notna().any()]
        return frame[names].rename(columns={name: COLUMNS[name][0] for name in names})


def tables(result: Comparison) -> dict[str, Table]:
    """By name. A `label` says where a fit has not converged or its LOO is unreliable."""
    fits = results.ranked_fits(result)
    names = {model: name_of(fit) for model, fit in fits.items()}

    def labelled(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.assign(label=frame["model"].map(names))
        return frame[["model", "label", *frame.columns.drop(["model", "label"])]]

    def stacked(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
        return labelled(pd.concat(parts, names=["model"]).reset_index("model"))

    found = {
        "comparison": Table(
            "Prediction of held-out cells, best model first",
            labelled(result.table),
            "label elpd_loo se elpd_diff dse_subject dse weight elpd_waic",
        )
    }
    found["findings"] = Table("Findings", result.findings, "question answer evidence")
    for name, table in result.targets.items():
        found[f"comparison_{name}"] = Table(
            TARGETS[name], labelled(table), "label elpd se elpd_diff dse_subject unreliable"
        )
    found |= _least_squares(result)
    found["checks"] = Table(
        "Posterior predictive checks",
        stacked({model: result.checks[model].modalities for model in fits}),
        "label modality dispersion dispersion_p misfit misfit_p",
    )
    found["population"] = Table(
        "Population parameters",
        _with_estimates(stacked({m: population_estimates(fit) for m, fit in fits.items()})),
        "label parameter at quantity estimate",
    )
    subjects, caption = _subjects(result)
    found["subjects"] = Table(caption, stacked(subjects), "")
    if len(contrasts := result.contrasts):
        described = [
            f"{row.column}: {layout.text(row.level)} minus {layout.text(row.reference)}"
            for row in contrasts.itertuples()
        ]
        found["contrasts"] = Table(
            "Differences in population medians",
            _with_estimates(labelled(contrasts.assign(contrast=described)), "difference"),
            "label parameter at contrast estimate probability_of_direction",
        )
    if len(result.correlations):
        found["correlations"] = Table(
            "Correlations across subjects",
            _with_estimates(labelled(result.correlations)),
            "label pair estimate",
        )
    added = {model: added_estimates(fit) for model, fit in fits.items()}
    if any(map(len, added.values())):
        found["added"] = Table(
            "Your own terms", _with_estimates(stacked(added)), "label parameter at estimate"
        )
    found["diagnostics"] = Table(
        "Diagnostics of the sampler, and counts of cells whose score needed care",
        labelled(_diagnostics(result)),
        "label divergences max_rhat min_ess attempts p_loo refitted_cells "
        "unreliable_cells waic_unreliable_cells",
    )
    return found


def _with_estimates(frame: pd.DataFrame, middle: str = "median") -> pd.DataFrame:
    return frame.assign(estimate=list(map(interval, frame[middle], frame["lower"], frame["upper"])))


def _least_squares(result: Comparison) -> dict[str, Table]:
    if (validation := result.crossvalidation) is None:
        return {}
    found = {
        "least_squares": Table(
            "Least-squares errors, averaged over subjects",
            validation.summary,
            "label free_parameters rmse corrected_rmse validation_rmse validation_rmse_sd "
            "undetermined_folds",
        )
    }
    tests = validation.statistics.query("test == 'two_tailed_t'").dropna(subset="p")
    if len(tests):
        found["least_squares_tests"] = Table(
            "Paired t-tests on validation RMSE, not corrected for their number",
            tests.drop(columns=["df2", "epsilon", "note"]).assign(
                label_a=tests["model_a"].map(validation.labels),
                label_b=tests["model_b"].map(validation.labels),
                subjects=[f"{row.favour_a} to {row.favour_b}" for row in tests.itertuples()],
            ),
            "label_a label_b subjects statistic p",
        )
    return found


def _subjects(result: Comparison) -> tuple[dict[str, pd.DataFrame], str]:
    """The best models' estimates, up to a number of rows, and a caption that owns up to that."""
    parts: dict[str, pd.DataFrame] = {}
    room, caption = MOST_SUBJECT_ROWS, "Subjects' parameters"
    for model, fit in results.ranked_fits(result).items():
        rows = subject_estimates(fit)
        if len(rows) > room:
            kept = (
                f"best {len(parts)} of {len(result.fits)} models"
                if parts
                else f"first {room:,} rows"
            )
            return parts or {model: rows[:room]}, f"{caption} (only the {kept})"
        parts[model], room = rows, room - len(rows)
    return parts, caption


def _diagnostics(result: Comparison) -> pd.DataFrame:
    table = result.table
    attempts = [json.loads(result.fits[m].attrs["sampling"])["attempts"] for m in table["model"]]
    kept = "model|converged|divergences|max_rhat|min_ess|p_loo|_cells"
    return table.filter(regex=f"({kept})$").assign(attempts=attempts)
