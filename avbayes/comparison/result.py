"""What `compare` returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.utils import ELPDDataLOO

from avbayes.bayes.contrasts import contrasts, direction_in_words
from avbayes.bayes.estimates import correlations
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.options import Options
from avbayes.comparison.findings import findings
from avbayes.comparison.storage import Store
from avbayes.comparison.table import (
    Verdict,
    comparison_table,
    deciding_error,
    target_table,
    verdict,
)
from avbayes.cores import in_threads, usable_cores
from avbayes.display import Displayed, Part, simulated_label
from avbayes.frequentist.result import CrossValidation
from avbayes.io.folder import OutputFolder
from avbayes.scoring.evidence import subject_evidence
from avbayes.scoring.loo import as_elpd, score
from avbayes.scoring.predictive import PredictiveCheck, predictive_check

_CONTRASTS_SHOWN = 12
_QUESTIONS = {
    "subject": "Predicting a new subject:",
    "audiovisual": "Predicting audiovisual cells from unimodal cells alone:",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Several models fitted to one data set, by Bayes and by least squares.

    Attributes
    ----------
    fits
        By model, the tree from `fit`, with each cell's LOO and WAIC in a further group `scores`.
    crossvalidation
        The paper's least-squares protocol; None if it was skipped.
    further_targets
        What was held out besides single cells; see `targets`.
    notes
        What bears on how the numbers should be read.
    """

    data: xr.Dataset
    fits: dict[str, xr.DataTree]
    crossvalidation: CrossValidation | None
    options: Options
    further_targets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    _checks: dict[str, PredictiveCheck] = field(default_factory=dict, init=False)
    _evidence: dict[str, xr.Dataset] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, fit: xr.DataTree) -> "Comparison":
        """One fit as a comparison, so that it can have a report."""
        fitted, scored = Fitted(fit), fit.copy()
        if "scores" not in fit.children:
            scored["scores"] = xr.DataTree(score(fit))
        notes = tuple(fit.attrs.get("notes", "").splitlines())
        return cls(
            fitted.hierarchy.data, {fit.attrs["model"]: scored}, None, fitted.options, (), notes
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per model, best first, unrounded."""
        return comparison_table(self.fits)

    @property
    def scores(self) -> dict[str, xr.Dataset]:
        """By model, each cell's scores."""
        return {model: fit["scores"].to_dataset() for model, fit in self.fits.items()}

    @property
    def elpd(self) -> dict[str, ELPDDataLOO]:
        """What `arviz.compare` takes, with the refitted cells in place."""
        return {model: as_elpd(scores) for model, scores in self.scores.items()}

    @property
    def targets(self) -> dict[str, pd.DataFrame]:
        """A table for each further target."""
        return {target: target_table(self.fits, target) for target in self.further_targets}

    @property
    def labels(self) -> dict[str, str]:
        return {model: fit.attrs["label"] for model, fit in self.fits.items()}

    @cached_property
    def ranking(self) -> Verdict:
        """The verdict on prediction alone, without the `findings`."""
        subjects = len(np.unique(self.data["subject"]))
        return verdict(self.table, self.labels, subjects, self.data.sizes["cell"])

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The `answer` to each `question` (stage, weights, fit), with the `evidence` in words.

        `estimate`, `lower` and `upper` are the lead in elpd of the best early model over the best
        late one, that of early MLE over the weighted model, and the best model's misfit. For
        causes and strategy, in causal inference, they are the lead over the closest rival.
        """
        return findings(self.fits, self.ranking.untrusted, self._check(self.ranking.best))

    @property
    def verdict(self) -> Verdict:
        answers = self.findings["evidence"]
        if len(self.fits) == 1:
            answers = answers[self.findings["question"] == "fit"]
        return replace(self.ranking, text="\n".join([self.ranking.text, *answers]))

    def _check(self, model: str) -> PredictiveCheck:
        if model not in self._checks:
            self._checks[model] = predictive_check(self.fits[model])
        return self._checks[model]

    @property
    def checks(self) -> dict[str, PredictiveCheck]:
        """By model, the posterior predictive check."""
        missing = [model for model in self.fits if model not in self._checks]
        in_threads(self._check, missing, usable_cores(None))
        return {model: self._checks[model] for model in self.fits}

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """Every model's differences between groups and conditions; empty without `by`."""
        tables = {model: contrasts(fit) for model, fit in self.fits.items()}
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Every model's correlations across subjects; empty without `correlated`."""
        tables = {model: correlations(fit) for model, fit in self.fits.items()}
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    def evidence(self, model: str) -> xr.Dataset:
        """How probable each subject's counts are under a model; it takes refits, done once."""
        if model not in self._evidence:
            self._evidence[model] = subject_evidence(self.fits[model], usable_cores(None))
        return self._evidence[model]

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write everything as netCDF, JSON and CSV, for `load` to open.

        A folder that holds other results is refused unless `overwrite` is set.
        """
        with OutputFolder(folder, overwrite).held() as out:
            contents = (self.fits, self.further_targets, self.crossvalidation is not None)
            store = Store(out, self.data, self.options, *contents)
            store.keep_all(self.fits)
            self.finish(store)

    def finish(self, store: Store) -> None:
        """Complete a folder that already keeps the fits."""
        tables = {f"comparison_{target}": table for target, table in self.targets.items()}
        tables |= {"comparison": self.table, "findings": self.findings}
        if len(self.contrasts):
            tables["contrasts"] = self.contrasts
        if len(self.correlations):
            tables["correlations"] = self.correlations
        store.finish(tables, self.crossvalidation, self.notes)

    def _parts(self) -> list[Part]:
        simulated = self.data.attrs.get("simulated", "")
        parts: list[Part] = [*simulated_label(simulated)]
        parts += [self._readable_table(), *self.verdict.text.splitlines()]
        if self.table["waic_unreliable_cells"].any():
            parts.append("* WAIC is unreliable for this model; go by elpd_loo.")
        for target, table in self.targets.items():
            parts += [_QUESTIONS[target], table.round(1)]
        if len(own := self.contrasts[self.contrasts["model"] == self.verdict.best]):
            title = f"Contrasts in {self.labels[self.verdict.best]}, with 95% intervals:"
            shown = own.drop(columns=["model", "excludes_zero"]).round(3)[:_CONTRASTS_SHOWN]
            direction = own["probability_of_direction"].map(direction_in_words)
            parts += [title, shown.assign(probability_of_direction=direction)]
            if left := len(own) - len(shown):
                parts.append(f"{left} more are in .contrasts and contrasts.csv.")
        if len(own := self.correlations[self.correlations["model"] == self.verdict.best]):
            title = f"Correlations in {self.labels[self.verdict.best]}, with 95% intervals:"
            parts += [title, own.drop(columns="model").round(2)]
        return parts + [f"Note: {note}" for note in self.notes]

    def _readable_table(self) -> pd.DataFrame:
        table = self.table
        error = deciding_error(len(np.unique(self.data["subject"])))
        shown = table[["model", "elpd_loo", "se", "elpd_diff", error, "p_loo"]].round(1)
        shown["elpd_diff"] += 0  # turns -0.0 into 0.0
        flags = np.where(table["waic_unreliable_cells"] > 0, "*", " ")
        shown["elpd_waic"] = table["elpd_waic"].map("{:.1f}".format) + flags
        if self.crossvalidation is not None:
            errors = self.crossvalidation.summary.set_index("model")["validation_rmse"]
            shown["validation_rmse"] = table["model"].map(errors).map("{:.4f}".format, "ignore")
            shown["validation_rmse"] = shown["validation_rmse"].fillna("left out")
        trouble = [~table["converged"], table["unreliable_cells"] > 0]
        shown["status"] = np.select(trouble, ["NOT CONVERGED", "UNRELIABLE"], "ok")
        return shown
