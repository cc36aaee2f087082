"""Who follows which model, and how common each model is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.comparison.labels import name_of
from avbayes.comparison.optimality import COLUMNS, POPULATION, can_test_optimality, weight_gaps
from avbayes.comparison.result import Comparison
from avbayes.comparison.shares import Shares, estimate_shares
from avbayes.cores import single_threaded_blas
from avbayes.display import Displayed, Part, simulated_label
from avbayes.errors import InputError

FEW_SUBJECTS = 10
_MAX_EVIDENCE_ERROR = 0.5
_MOST_TOLD = 3


@dataclass(frozen=True, eq=False, repr=False)
class Individuals(Displayed):
    """What `individual_differences` found. Intervals are equal-tailed and hold 95%.

    Attributes
    ----------
    shares
        A row per model, commonest first: its `share` of the population (the posterior mean), the
        expected number of `followers` among these subjects, and the probability that it is the
        commonest (`exceedance`), also allowing that none may be (`protected_exceedance`).
        `best_elpd` counts the subjects it predicts best, which noise alone can make many.
    subjects
        A row per subject and model: `elpd` with its `se`, the difference from that subject's best
        model with its `dse`, the `log_evidence`, and the `probability` of following the model.
    optimality
        The weighted model's auditory weight minus the reliability weight, as the population's
        mean and for each subject. Unless the scale between the continua is known there is no mean,
        and subjects are judged against the average one.
        It is empty if the comparison has no model that can tell.
    omnibus_risk
        The probability that all models are equally common.
    """

    shares: pd.DataFrame
    subjects: pd.DataFrame
    optimality: pd.DataFrame
    omnibus_risk: float
    labels: dict[str, str]
    notes: tuple[str, ...]
    simulated: str

    @property
    def membership(self) -> pd.DataFrame:
        """Subjects by models: the probability that the one follows the other."""
        table = self.subjects.pivot_table("probability", "subject", "model", sort=False)
        return table[self.shares["model"]]

    @property
    def findings(self) -> list[str]:
        """The result in sentences."""
        return [*self._on_shares(), *self._on_optimality()]

    def _on_shares(self) -> list[str]:
        if len(self.shares) < 2:
            return []
        first, *others = self.shares.to_dict("records")
        minorities = [row for row in others if row["lower"] >= 0.01]
        told = [
            f"{self.labels[row['model']]} {row['share']:.0%} "
            f"({row['lower']:.0%} to {row['upper']:.0%})"
            for row in (first, *minorities)
        ]
        text = f"Estimated share of the population: {'; '.join(told)}."
        if len(minorities) < len(others):
            most = max(row["upper"] for row in others if row not in minorities)
            text += f" Any other model may have no followers, or as many as {most:.0%}."
        return [
            f"{text} The probability that {self.labels[first['model']]} is the commonest (its "
            f"protected exceedance) is {first['protected_exceedance']:.2f}."
        ]

    def _on_optimality(self) -> list[str]:
        if self.optimality.empty:
            return []
        overall = self.optimality["subject"] == POPULATION
        typical, each = self.optimality[overall], self.optimality[~overall]
        if typical.empty:
            return [
                "The scale between the continua is not known, so the mean weight cannot be judged. "
                f"On the scale that makes the average subject optimal, {_departures(each)}"
            ]
        told = [
            f"{row['difference']:+.3f} ({row['lower']:+.3f} to {row['upper']:+.3f})"
            + (f" at {row['at']}" if row["at"] else "")
            for row in typical.to_dict("records")
        ]
        text = "; ".join(told)
        if not 0 < len(told) <= _MOST_TOLD:
            text = f"clearly not zero in {typical['excludes_zero'].sum()} of {len(told)} conditions"
        return [
            f"On average, the fitted auditory weight minus the optimal one is {text}; that rests "
            f"on the scale between the continua. Beside it, {_departures(each)}"
        ]

    def _parts(self) -> list[Part]:
        parts: list[Part] = [*simulated_label(self.simulated)]
        if len(self.shares) > 1:
            parts.append(self.shares.round(3))
        return [*parts, *self.findings, *(f"Note: {note}" for note in self.notes)]


@single_threaded_blas
def estimate_individuals(
    result: Comparison, models: str | Sequence[str] | None = None
) -> Individuals:
    """The work behind `individual_differences`."""
    if (count := len(np.unique(result.data["subject"]))) < 2:
        raise InputError("Individual differences need two or more subjects.")
    models = models.split(",") if isinstance(models, str) else models
    names = list(dict.fromkeys(result.fits if models is None else map(str.strip, models)))
    if not names or set(names) - result.fits.keys():
        raise InputError(f"The comparison has {', '.join(result.fits)}; choose among those.")

    evidence = xr.concat([result.evidence(name) for name in names], "model")
    log_evidence = evidence["log_evidence"].to_numpy().T
    shares = estimate_shares(log_evidence, result.options.rng("shares"))
    subjects = subject_elpd({name: result.scores[name] for name in names}).assign(
        log_evidence=log_evidence.ravel(),
        evidence_mc_error=evidence["error"].to_numpy().T.ravel(),
        probability=shares.membership.ravel(),
    )
    wins = subjects["model"][subjects["elpd_diff"] == 0].value_counts()
    weighted = next(filter(can_test_optimality, result.fits.values()), None)
    notes = [
        f"{fit.attrs['label']} has NOT CONVERGED; do not rely on these numbers."
        for name, fit in result.fits.items()
        if not fit.attrs["converged"] and (name in names or fit is weighted)
    ]
    if rough := subjects["subject"][
        ~(subjects["evidence_mc_error"] < _MAX_EVIDENCE_ERROR)
    ].nunique():
        notes.append(f"For {rough} subjects the evidence under some model is imprecise.")
    if count < FEW_SUBJECTS and len(names) > 1:
        notes.append(f"With {count} subjects the shares depend much on the priors.")
    return Individuals(
        _share_table(shares, wins.reindex(names, fill_value=0)),
        subjects,
        pd.DataFrame(columns=COLUMNS) if weighted is None else weight_gaps(weighted),
        shares.omnibus_risk,
        {name: name_of(result.fits[name]) for name in result.table["model"] if name in names},
        tuple(notes),
        result.data.attrs.get("simulated", ""),
    )


def _share_table(shares: Shares, wins: pd.Series) -> pd.DataFrame:
    lower, upper = np.quantile(shares.draws, [0.025, 0.975], axis=0)
    columns = {
        "model": wins.index,
        "share": shares.draws.mean(axis=0),
        "lower": lower,
        "upper": upper,
        "followers": shares.membership.sum(axis=0),
        "exceedance": shares.exceedance,
        "protected_exceedance": shares.protected_exceedance,
        "best_elpd": wins.to_numpy(),
    }
    return pd.DataFrame(columns).sort_values("share", ascending=False, ignore_index=True)


def _departures(each: pd.DataFrame) -> str:
    return (
        f"{(each['lower'] > 0).sum()} of {len(each)} intervals for single subjects lie above zero "
        f"(too much weight on the ear) and {(each['upper'] < 0).sum()} below."
    )


def subject_elpd(scores: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Sums over each subject's cells, with standard errors over those cells."""
    subjects = pd.Index(next(iter(scores.values()))["subject"].to_numpy(), name="subject")
    cells, reliable = (
        pd.DataFrame({model: each[name].to_numpy() for model, each in scores.items()}, subjects)
        for name in ("elpd_loo", "reliable")
    )
    own = cells.groupby("subject", sort=False)
    best = own.transform("sum").to_numpy().argmax(axis=1)
    behind = cells.sub(cells.to_numpy()[np.arange(len(cells)), best], axis=0).groupby(
        "subject", sort=False
    )
    columns = {
        "elpd": own.sum(),
        "se": own.std() * np.sqrt(own.count()),
        "elpd_diff": behind.sum(),
        "dse": behind.std() * np.sqrt(own.count()),
        "unreliable_cells": (~reliable).groupby("subject", sort=False).sum(),
    }
    long = pd.DataFrame({name: table.stack() for name, table in columns.items()})
    return long.rename_axis(["subject", "model"]).reset_index()
