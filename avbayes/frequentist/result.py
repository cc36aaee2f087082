"""The result of the paper's protocol, which needs neither the data nor the models."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.display import Displayed, simulated_label
from avbayes.errors import InputError
from avbayes.files import to_csv
from avbayes.frequentist.objectives import OBJECTIVES
from avbayes.io.folder import MANIFEST, OutputFolder

FILES = {
    "table": "least_squares.csv",
    "parameters": "parameters.csv",
    "statistics": "statistics.csv",
}
JOB_FILE = "crossval.json"  # says which command wrote them
_SETTINGS = ("labels", "notes", "objective", "expected_rmse", "simulated")


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Displayed):
    """Per-subject fits of several models, cross-validated and compared.

    Attributes
    ----------
    table
        A row for each model and subject: `rmse`, `corrected_rmse`, `validation_rmse`, `nll` (at
        the fit; NaN without trials), `undetermined_folds`, `cells`, `free_parameters` and
        `sensitivity` (NaN if skipped).
    parameters
        `model`, `subject`, `parameter`, `at` (its level, response or condition, if it has
        several values) and `value`, in the user's units.
    statistics
        A row for each `test` on the validation errors: "anova", "two_tailed_t", "one_sided_t".
    predictions
        The data's cells with `observed` (cell, response), `fitted` and `left_out` (model, cell,
        response) proportions, and `undetermined` (model, cell).
    expected_rmse
        The mean RMSE that binomial noise alone would give; NaN without trials.
    labels
        Each model's name in figures and sentences.
    notes
        What bears on how the numbers should be read.
    objective
        "least_squares" or "likelihood".
    simulated
        How the data were simulated; empty for real data.
    """

    table: pd.DataFrame
    parameters: pd.DataFrame
    statistics: pd.DataFrame
    predictions: xr.Dataset
    expected_rmse: float
    labels: dict[str, str]
    notes: list[str]
    objective: str
    simulated: str

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each model, best first: means over subjects, and their `_sd` between them."""
        groups = self.table.groupby("model", sort=False)
        columns = {"free_parameters": groups["free_parameters"].max()}
        for name in ("rmse", "corrected_rmse", "validation_rmse"):
            columns |= {name: groups[name].mean(), f"{name}_sd": groups[name].std()}
        columns |= {name: groups[name].mean() for name in ("nll", "sensitivity")}
        columns["undetermined_folds"] = groups["undetermined_folds"].sum()
        summary = pd.DataFrame(columns).sort_values("validation_rmse", kind="stable").reset_index()
        summary.insert(1, "label", summary["model"].map(self.labels))
        return summary

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The three tables, by the names of their files without ".csv"."""
        return {Path(file).stem: getattr(self, name) for name, file in FILES.items()}

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write least_squares.csv, parameters.csv and statistics.csv.

        A folder that holds other results is refused unless `overwrite` is set.
        """
        with OutputFolder(folder, overwrite).held() as out:
            texts = {file: to_csv(getattr(self, name)) for name, file in FILES.items()}
            if changed := {file: t for file, t in texts.items() if not out.holds(file, t)}:
                claim_tables(out, changed)
                out.remove([JOB_FILE])
                for file, text in changed.items():
                    out.write_text(file, text)

    def to_datatree(self) -> xr.DataTree:
        """Everything, in a form that netCDF stores and `from_datatree` takes."""
        settings = json.dumps({name: getattr(self, name) for name in _SETTINGS})
        nodes = {name: _to_dataset(getattr(self, name)) for name in FILES}
        root = xr.Dataset(attrs={"settings": settings})
        return xr.DataTree.from_dict({"/": root, "predictions": self.predictions, **nodes})

    @classmethod
    def from_datatree(cls, tree: xr.DataTree) -> "CrossValidation":
        """The inverse of `to_datatree`."""
        return cls(
            **{name: _to_frame(tree.children[name].to_dataset(inherit=False)) for name in FILES},
            predictions=tree.children["predictions"].to_dataset(inherit=False).load(),
            **json.loads(tree.attrs["settings"]),
        )

    def _parts(self) -> list[str | pd.DataFrame]:
        subjects = self.table["subject"].nunique()
        title = (
            f"Leave-one-stimulus-out cross-validation by {OBJECTIVES[self.objective].label}: "
            + (f"means of {subjects} subjects." if subjects > 1 else "one subject.")
        )
        parts = [" ".join([title, *simulated_label(self.simulated)]), self._readable_summary()]
        if np.isfinite(self.expected_rmse):
            parts.append(f"Binomial noise alone would give an RMSE of {self.expected_rmse:.4f}.")
        return [*parts, *self._readable_tests(), *(f"Note: {note}" for note in self.notes)]

    def _readable_summary(self) -> pd.DataFrame:
        summary = self.summary
        shown = {
            "label": ("Model", ""),
            "free_parameters": ("Parameters", "d"),
            "rmse": ("RMSE", ".4f"),
            "corrected_rmse": ("Corrected", ".4f"),
            "validation_rmse": ("Validation", ".4f"),
            "validation_rmse_sd": ("(SD)", ".4f"),
            "sensitivity": ("Sensitivity", ".4f"),
            "undetermined_folds": ("Undetermined folds", "d"),
        } | ({"nll": ("NLL", ".2f")} if self.objective == "likelihood" else {})
        return pd.DataFrame(
            {
                title: _formatted(summary[name], spec)
                for name, (title, spec) in shown.items()
                if summary[name].notna().any()
            }
        )

    def _readable_tests(self) -> list[str | pd.DataFrame]:
        if self.statistics.empty:
            return []
        anova = self.statistics.iloc[0]
        if anova["note"]:
            return [f"No ANOVA or t-tests: {anova['note']}."]
        pairs, ranks = (
            self.statistics[self.statistics["test"] == test].set_index(["model_a", "model_b"])
            for test in ("two_tailed_t", "one_sided_t")
        )
        table = {
            "Lower error": [self.labels[a] for a, _ in pairs.index],
            "Higher error": [self.labels[b] for _, b in pairs.index],
            "Subjects": [f"{row.favour_a}:{row.favour_b}" for row in pairs.itertuples()],
            "t": _formatted(pairs["statistic"], ".2f"),
            "p two-tailed": _formatted(pairs["p"], ".2g"),
            "p one-sided": _formatted(ranks["p"].reindex(pairs.index), ".2g"),
        }
        sentence = (
            "Repeated-measures ANOVA on validation RMSE, Greenhouse-Geisser corrected: "
            "F({df1:.1f}, {df2:.1f}) = {statistic:.1f}, p = {p:.2g}."
        )
        return [sentence.format_map(anova), pd.DataFrame(table)]


def claim_tables(folder: OutputFolder, files: Collection[str], same_job: bool = False) -> None:
    """Refuse a folder in which writing these tables would spoil other results."""
    if folder.present([MANIFEST]):
        raise InputError(f"{folder.path} holds the results of avbayes compare. Choose another.")
    folder.adopt(JOB_FILE, FILES.values())
    folder.reserve(files)
    if not same_job:
        folder.claim(files)


def _formatted(column: pd.Series, spec: str) -> list[str]:
    return ["-" if pd.isna(value) else format(value, spec) for value in column]


def _to_dataset(table: pd.DataFrame) -> xr.Dataset:
    columns = {}
    for name, column in table.items():
        stored = float if pd.api.types.is_numeric_dtype(column) else str
        values = np.array(column.astype(stored).tolist(), stored)
        columns[name] = ("row", values, {"pandas_dtype": str(column.dtype)})
    return xr.Dataset(columns)


def _to_frame(dataset: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: pd.Series(column.to_numpy()).astype(column.attrs["pandas_dtype"])
            for name, column in dataset.items()
        }
    )
