"""The comparison's tables, and what may be concluded from them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import xarray as xr
from arviz_stats import compare as arviz_compare

from avbayes.bayes.fitted import diagnostics_of
from avbayes.data.notes import series
from avbayes.scoring.loo import Waic, as_elpd
from avbayes.scoring.ranking import critical_value, is_clear, rank


def _ranked(scores: Mapping[str, xr.Dataset], name: str) -> pd.DataFrame:
    subjects = next(iter(scores.values()))["subject"].to_numpy()
    table = rank({model: each[name] for model, each in scores.items()}, subjects)
    return table.rename(columns={"dse_grouped": "dse_subject"})


def comparison_table(fits: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """A row per scored fit, best first, unrounded."""
    scores = {model: fit["scores"].to_dataset() for model, fit in fits.items()}
    elpd = {model: as_elpd(each) for model, each in scores.items()}
    with warnings.catch_warnings(action="ignore"):  # its cautions are columns here
        weights = arviz_compare(elpd, round_to="none")["weight"]
    rows = []
    for row in _ranked(scores, "elpd_loo").to_dict("records"):
        model = row["model"]
        own, waic, diagnostics = scores[model], Waic.of(scores[model]), diagnostics_of(fits[model])
        rows.append(
            {
                "model": model,
                "elpd_loo": row["elpd"],
                "se": row["se"],
                "p_loo": elpd[model].p,
                "elpd_diff": row["elpd_diff"],
                "dse": row["dse"],
                "weight": weights[model],
                "elpd_waic": waic.elpd,
                "p_waic": waic.p,
                "refitted_cells": int(own["refitted"].sum()),
                "unreliable_cells": int((~own["reliable"]).sum()),
                **vars(diagnostics),
                "converged": diagnostics.converged,
                "dse_subject": row["dse_subject"],
                "se_waic": waic.se,
                "waic_unreliable_cells": waic.unreliable_cells,
            }
        )
    return pd.DataFrame(rows)


def target_table(fits: Mapping[str, xr.DataTree], target: str) -> pd.DataFrame:
    """The same for a held-out subject, or audiovisual cells held out together."""
    scores = {model: fit[f"scores_{target}"].to_dataset() for model, fit in fits.items()}
    table = _ranked(scores, "elpd")
    return table.assign(
        unreliable=[int((~scores[model]["reliable"]).sum()) for model in table["model"]],
        converged=[bool(fits[model].attrs["converged"]) for model in table["model"]],
    )


@dataclass(frozen=True)
class Verdict:
    """What the leave-one-out scores support.

    Attributes
    ----------
    best
        The model with the highest score.
    tied
        Models that trail it by less than 4, or by less than `critical` standard errors.
    ruled_out
        Models that trail it clearly.
    untrusted
        Models that have not converged, or have cells whose score is unreliable.
    critical
        The two-sided 95% point of Student's t over subjects; with one subject, over cells.
    """

    best: str
    tied: tuple[str, ...]
    untrusted: tuple[str, ...]
    critical: float
    text: str
    ruled_out: tuple[str, ...] = ()

    @property
    def winner(self) -> str | None:
        """`best`, if it can be trusted and is clearly ahead of every other model."""
        return None if self.tied or self.best in self.untrusted else self.best

    def __str__(self) -> str:
        return self.text


def deciding_error(subjects: int) -> str:
    """The column that a lead is judged by. One subject's cells are all that there is to vary."""
    return "dse_subject" if subjects > 1 else "dse"


def verdict(table: pd.DataFrame, labels: Mapping[str, str], subjects: int, cells: int) -> Verdict:
    errors, units = table[deciding_error(subjects)], subjects if subjects > 1 else cells
    clear = is_clear(-table["elpd_diff"], errors, units)
    best, *tied = table["model"][~clear]
    untrusted = tuple(table["model"][~table["converged"] | (table["unreliable_cells"] > 0)])
    ruled_out = tuple(m for m in table["model"][clear] if not {m, best}.intersection(untrusted))
    if best in untrusted:
        text = f"No model is named: {labels[best]} scores highest, but its score cannot be trusted."
    elif len(table) == 1:
        text = f"Only {labels[best]} was fitted."
    else:
        lead = (
            f"{-table['elpd_diff'][1]:.1f} elpd ahead of {labels[table['model'][1]]} (standard "
            f"error {errors[1]:.1f} over {'subjects' if subjects > 1 else 'cells'})"
        )
        text = f"{labels[best]} predicts best, {lead}."
        if tied:
            rivals = series((labels[model] for model in tied), "or")
            text = f"These data cannot tell {labels[best]} from {rivals}. "
            text += f"{labels[best]} scores highest, {lead}."
        if ruled_out:
            text += f" Ruled out: {', '.join(labels[model] for model in ruled_out)}."
    for row in table.to_dict("records"):
        if not row["converged"]:
            text += f" {labels[row['model']]} has NOT CONVERGED."
        elif count := row["unreliable_cells"]:
            text += (
                f" The score of {labels[row['model']]} is unreliable in {count} of {cells} cells."
            )
    return Verdict(best, tuple(tied), untrusted, critical_value(units), text, ruled_out)
