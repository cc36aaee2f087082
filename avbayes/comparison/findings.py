"""The researcher's questions, answered from the scores and the predictive check."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.bayes.fitted import Fitted
from avbayes.comparison.labels import name_of
from avbayes.comparison.optimality import POPULATION, can_test_optimality, weight_gaps
from avbayes.models.bci import INFERRING
from avbayes.models.catalogue import CATALOGUE, CAUSAL_MODELS
from avbayes.scoring.predictive import ALARM, PredictiveCheck
from avbayes.scoring.ranking import critical_value, is_clear, lead_needed, rank

UNDECIDED = "undecided"
NEGLIGIBLE_WEIGHT = 0.05  # a gap between two weights that no theory hangs on
_WHEN = {"early": "before", "late": "after"}


class Finding(NamedTuple):
    """A row of `findings`. `lower` and `upper` are the 95% interval of `estimate`."""

    question: str
    answer: str
    evidence: str
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


class _Lead(NamedTuple):
    """Of one model over another; negative where it trails."""

    elpd: float
    error: float
    units: int

    @property
    def clear(self) -> bool:
        return bool(is_clear(abs(self.elpd), self.error, self.units))

    @property
    def numbers(self) -> tuple[float, float, float]:
        margin = critical_value(self.units) * self.error
        return self.elpd, self.elpd - margin, self.elpd + margin

    @property
    def falls_short(self) -> str:
        return f"where a clear lead would take {lead_needed(self.error, self.units):.1f}"

    def __str__(self) -> str:
        return f"{abs(self.elpd):.1f} elpd (standard error {self.error:.1f})"


class _Contest:
    def __init__(self, fits: Mapping[str, xr.DataTree], untrusted: Collection[str]) -> None:
        self.fits, self.untrusted = fits, untrusted
        self.pointwise = {name: fit["scores"]["elpd_loo"] for name, fit in fits.items()}
        self.order = rank(self.pointwise)["model"].tolist()
        self.labels = {name: name_of(fit) for name, fit in fits.items()}

    def at(self, stage: str) -> list[str]:
        """The models of that stage, best first."""
        return [name for name in self.order if _stage_of(self.fits[name]) == stage]

    def lead(self, first: str, second: str) -> _Lead:
        difference = self.pointwise[first] - self.pointwise[second]
        parts = difference.to_series().groupby(difference["subject"].to_numpy()).sum()
        if len(parts) == 1:  # one subject's cells are all that there is to vary
            parts = difference.to_series()
        return _Lead(parts.sum(), np.sqrt(len(parts)) * parts.std(), len(parts))

    def doubt(self, *models: str) -> str:
        doubted = [self.labels[name] for name in models if name in self.untrusted]
        return f"{' and '.join(doubted)} cannot be trusted" if doubted else ""


def _stage_of(fit: xr.DataTree) -> str | None:
    specification = Fitted(fit).specification
    if fit.attrs["format_version"] == 1 and specification.name in CATALOGUE:
        return CATALOGUE[specification.name].stage
    return specification.stage


def findings(
    fits: Mapping[str, xr.DataTree], untrusted: Collection[str], check: PredictiveCheck
) -> pd.DataFrame:
    """A row each for stage, weights and fit. `check` is that of the best-scoring model.

    Among models of causal inference alone, causes and strategy take the place of the first two.
    """
    contest, rows = _Contest(fits, untrusted), []
    if fits.keys() & {*CAUSAL_MODELS}:
        rows.append(_causes(contest))
    if len(fits.keys() & {*CAUSAL_MODELS[: len(INFERRING)]}) > 1:
        rows.append(_strategy(contest))
    if not rows or contest.at("late") or {"early_mle", "weighted"} <= fits.keys():
        rows += [stage := _stage(contest), _weights(contest, stage)]
    for index, row in enumerate(rows):
        if check.misfits and row.answer != UNDECIDED:
            evidence = f"{row.evidence} But even the best model misfits, so this is no conclusion."
            rows[index] = row._replace(answer=UNDECIDED, evidence=evidence)
    return pd.DataFrame([*rows, _fit(contest, check)])


def _choice(
    contest: _Contest, question: str, opening: str, sides: Mapping[str, tuple[str, str]]
) -> Finding:
    """The side whose best model clearly leads all of the others'.

    `sides` has, for each model, its answer and that answer in words.
    """
    order, labels = [name for name in contest.order if name in sides], contest.labels
    if not (rivals := [name for name in order if sides[name] != sides[order[0]]]):
        rival = next(name for name in sides if sides[name] != sides[order[0]])
        evidence = f"{opening} was not tested: that needs a rival, such as {rival}."
        return Finding(question, UNDECIDED, evidence)
    close = [rival for rival in rivals if not contest.lead(order[0], rival).clear]
    lead = contest.lead(order[0], behind := (close or rivals)[0])
    how = f"{labels[order[0]]} leads {labels[behind]} by {lead}"
    answer, evidence = UNDECIDED, f"{opening} is open: {how}, {lead.falls_short}."
    if doubt := contest.doubt(order[0], *rivals):
        evidence = f"{opening} is open: {doubt}."
    elif not close:
        answer, evidence = sides[order[0]][0], f"The data favour {sides[order[0]][1]}: {how}."
    return Finding(question, answer, evidence, *lead.numbers)


def _causes(contest: _Contest) -> Finding:
    inferred = ("inferred", "binding the cues only when they seem to have one source")
    sides = {f"bci_{strategy}": inferred for strategy in INFERRING}
    sides["bci_fusion"] = ("fused", "fusing the cues whatever their conflict")
    sides["bci_segregation"] = ("segregated", "keeping the cues apart")
    finding = _choice(contest, "causes", "Whether binding depends on the conflict", sides)
    for name in (name for name in contest.order if sides.get(name) == inferred):
        draws = contest.fits[name]["posterior"].get("p_common_population")
        if draws is not None and draws.ndim == 2 and name not in contest.untrusted:
            median, lower, upper = np.quantile(draws, [0.5, 0.025, 0.975])
            prior = (
                f" In {contest.labels[name]}, the median subject expects one source with "
                f"probability {median:.2f} (95% interval {lower:.2f} to {upper:.2f})."
            )
            return finding._replace(evidence=finding.evidence + prior)
    return finding


def _strategy(contest: _Contest) -> Finding:
    sides = {f"bci_{name}": (name, f"{name} as the way to decide") for name in INFERRING}
    return _choice(contest, "strategy", "How the two accounts of a trial make one response", sides)


def _stage(contest: _Contest) -> Finding:
    """A stage is named only if its best model is clearly ahead of every model of the other."""
    early, late, labels = contest.at("early"), contest.at("late"), contest.labels
    if not early or not late:
        needs = "an early model and a late one, such as early_mle and flmp"
        evidence = f"When the cues are combined was not tested: that needs {needs}."
        return Finding("stage", UNDECIDED, evidence)
    lead, best = contest.lead(early[0], late[0]), contest.order[0]
    stage, ahead, rivals = ("early", early[0], late) if lead.elpd > 0 else ("late", late[0], early)
    close = [rival for rival in rivals if not contest.lead(ahead, rival).clear]
    margin = contest.lead(ahead, behind := (close or rivals)[0])
    how = f"{labels[ahead]} leads {labels[behind]} by {margin}"
    answer = UNDECIDED
    opening = "Whether the cues are combined before or after they are categorised is open"
    if doubt := contest.doubt(early[0], late[0]):
        evidence = f"{opening}: {doubt}."
    elif close:
        evidence = f"{opening}: {how}, {margin.falls_short}."
    elif best != ahead and contest.lead(best, ahead).clear:
        evidence = f"{opening}: {how}, but {labels[best]} predicts clearly better than both."
    else:
        answer = stage
        evidence = f"The data favour combining the cues {_WHEN[stage]} they are categorised: {how}."
    return Finding("stage", answer, evidence, *lead.numbers)


def _weights(contest: _Contest, stage: Finding) -> Finding:
    """Early MLE ties each weight to that subject's sigmas, and the weighted model does not.

    With the scale estimated both have a free mean weight, so they differ in that tie alone.
    """
    opening = "Whether the weights follow reliability"
    if not {"early_mle", "weighted"} <= contest.fits.keys():
        needs = "the models early_mle and weighted"
        return Finding("weights", UNDECIDED, f"{opening} was not tested: that needs {needs}.")
    lead, weighted = contest.lead("early_mle", "weighted"), contest.fits["weighted"]
    gaps = (
        weight_gaps(weighted)
        if can_test_optimality(weighted)
        else pd.DataFrame(columns=["subject"])
    )
    means = gaps[gaps["subject"] == POPULATION].to_dict("records")
    far = [m["lower"] > NEGLIGIBLE_WEIGHT or m["upper"] < -NEGLIGIBLE_WEIGHT for m in means]
    near = [max(-m["lower"], m["upper"]) < NEGLIGIBLE_WEIGHT for m in means]
    how = f"weights tied to the sigmas predict {'better' if lead.elpd > 0 else 'worse'} than free "
    how += f"ones by {lead}"
    answer = UNDECIDED
    if stage.answer == "late":
        return Finding("weights", answer, "Cues that are combined late have no such weights.")
    if doubt := contest.doubt("early_mle", "weighted"):
        evidence = f"{opening} is open: {doubt}."
    elif stage.estimate < 0:
        evidence = f"{opening} is open, since a late model scores higher; {how}."
    elif (lead.clear and lead.elpd < 0) or any(far):
        answer, evidence = "depart", f"The weights depart from reliability: {how}."
    elif lead.clear or (means and all(near)):
        answer, evidence = "consistent", f"The weights are consistent with reliability: {how}."
    else:
        evidence = f"{opening} is open: {how}, {lead.falls_short}."
    return Finding(
        "weights", answer, f"{evidence} {_on_mean_weight(weighted, means)}".strip(), *lead.numbers
    )


def _on_mean_weight(weighted: xr.DataTree, means: list[dict]) -> str:
    if not can_test_optimality(weighted):
        return ""
    if not means:
        return "The mean weight cannot tell, as the scale between the continua is not known."
    worst = max(means, key=lambda mean: abs(mean["difference"]))
    place = f" at {worst['at']}, where it is furthest off" if len(means) > 1 else ""
    basis = "measured by the shared response boundaries"
    if Fitted(weighted).scale_is_stated:
        basis = "that you stated"
    return (
        f"The ear's mean weight minus the optimal one is {worst['difference']:+.2f} "
        f"({worst['lower']:+.2f} to {worst['upper']:+.2f}){place}; that rests on the scale between "
        f"the continua {basis}."
    )


def _fit(contest: _Contest, check: PredictiveCheck) -> Finding:
    overall, label = check.modalities.iloc[0], contest.labels[contest.order[0]]
    p = "p < 0.002" if overall["misfit_p"] < 0.002 else f"p = {overall['misfit_p']:.2g}"
    how = f"the counts stray from it {overall['misfit']:.1f} times as far as it expects ({p})"
    if check.misfits:
        evidence = f"{label} misfits, so it is no account of how these listeners integrate: {how}."
        return Finding("fit", "misfit", evidence, overall["misfit"])
    passes = "only just passes" if overall["misfit_p"] < 5 * ALARM else "passes"
    evidence = f"{label} {passes} the check of fit, which fails below p = {ALARM}: {how}."
    return Finding("fit", "adequate", evidence, overall["misfit"])
