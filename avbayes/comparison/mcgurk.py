"""The table that every McGurk paper has. It describes the counts, and needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.data.dataset import MODALITIES, cell_table, in_order, modality_of, present
from avbayes.data.influence import varies_within
from avbayes.data.mcgurk_design import (
    PERCEPTS,
    can_fuse,
    crossed_conditions,
    is_incongruent,
    percept_counts,
    recording_column,
)
from avbayes.data.rates import difference, exact_interval, mean_rate, mean_rates
from avbayes.design.hierarchy import require_trials
from avbayes.design.sharing import names_in
from avbayes.display import Displayed, Part, simulated_label
from avbayes.errors import InputError
from avbayes.io.read import read

_CONTRAST = ["column", "level", "reference", "percept", "level_rate", "reference_rate"]
_DIFFERENCE = ["subjects", "difference", "lower", "upper", "t", "p"]


@dataclass(frozen=True, eq=False, repr=False)
class McGurk(Displayed):
    """How often each `percept` was reported: auditory, visual, fused or other.

    Rates are means over subjects, with 95% intervals. All but `stimuli` are about the McGurk
    stimuli: those that have a fused response or, if none has, all incongruent ones. If only some
    of them occur in every condition, those are taken.

    Attributes
    ----------
    stimuli
        A row per audiovisual stimulus, condition and percept.
    subjects
        A row per subject, condition and percept, with the interval for that subject's trials.
    conditions
        A row per condition and percept.
    contrasts
        For each two levels of a condition, on the stimuli that both have: the `difference`, by a
        paired t-test within subjects and Welch's between them. It holds for these recordings.
    susceptibility
        A row per subject: the rate of the `illusion`, which is "fused", or else "not auditory".
    """

    stimuli: pd.DataFrame
    subjects: pd.DataFrame
    conditions: pd.DataFrame
    contrasts: pd.DataFrame
    susceptibility: pd.DataFrame
    illusion: str
    simulated: str

    @property
    def summary(self) -> str:
        """The susceptibility in a sentence."""
        rates = self.susceptibility["rate"]
        overall = mean_rate(self.susceptibility)
        spread = f", and single subjects range from {rates.min():.0%} to {rates.max():.0%}"
        return (
            f"On McGurk stimuli, {overall['rate']:.1%} of responses were {self.illusion} (95% "
            f"interval {overall['lower']:.1%} to {overall['upper']:.1%})"
            f"{spread if len(rates) > 1 else ''}."
        )

    @property
    def readable_contrasts(self) -> pd.DataFrame:
        """The contrasts in percentage points."""
        rows = self.contrasts.rename(columns={"difference": "rate"})
        named = [f"{r.column}: {r.level} minus {r.reference}" for r in rows.itertuples()]
        return wide(rows.assign(contrast=named)[["contrast", "percept", "rate", "lower", "upper"]])

    def _parts(self) -> list[Part]:
        parts: list[Part] = [*simulated_label(self.simulated)]
        parts += [self.summary, "Percent of responses, with 95% intervals:", wide(self.stimuli)]
        return [*parts, "Contrasts:", self.readable_contrasts] if len(self.contrasts) else parts


def _with_interval(rate: float, lower: float, upper: float) -> str:
    """A difference has no interval where it is the same for all subjects."""
    return f"{rate:z.0f}" if np.isnan(lower) else f"{rate:z.0f} [{lower:z.0f}, {upper:z.0f}]"


def wide(rows: pd.DataFrame, across: str = "percept") -> pd.DataFrame:
    """A column for each percept, with text such as "76 [70, 82]"."""
    keys = list(rows.columns[: rows.columns.get_loc(across)])
    percent = (100 * rows[["rate", "lower", "upper"]]).to_numpy()
    rows = rows.assign(text=[_with_interval(*each) for each in percent])
    place = rows.groupby(keys, sort=False, dropna=False).ngroup() if keys else 0
    table = rows.assign(place=place).pivot(index="place", columns=across, values="text")
    labels = rows[keys].drop_duplicates(ignore_index=True) if keys else pd.DataFrame(index=[0])
    return labels.join(table[rows[across].unique()].add_suffix(", %"))


def has_mcgurk_stimuli(data: xr.Dataset) -> bool:
    return bool((is_incongruent(data) | can_fuse(data)).any()) and bool(
        data["trials"].notnull().all()
    )


def mcgurk(data: Any, *, fused: str | Sequence[str] = ()) -> McGurk:
    """Count auditory, visual, fused and other responses by stimulus, subject and condition.

    Parameters
    ----------
    data
        A data set, or anything that `read` takes, whose stimuli are named after responses.
    fused
        The responses that count as fused. By default those between a heard consonant and one seen
        further back, with the heard voicing ("da" and "tha" for "ba" on "ga"); for other labels in
        a stated order, those between the two.

    Returns
    -------
    McGurk
        Tables `stimuli`, `subjects`, `conditions`, `contrasts` and `susceptibility`.
    """
    data = read(data)
    require_trials(data)
    if not has_mcgurk_stimuli(data):
        raise InputError(
            "A McGurk table takes incongruent stimuli that are named after the responses, such as "
            "auditory ba and visual ga."
        )
    fused, cells = names_in("fused", fused), cell_table(data)
    fusing = can_fuse(data, fused)
    cells["trials"] = data["trials"].to_numpy()
    cells["(McGurk)"] = fusing if fusing.any() else is_incongruent(data)
    counts = zip(PERCEPTS, percept_counts(data, fused).T, strict=True)
    parts = [cells.assign(percept=name, count=count) for name, count in counts]
    rows = pd.concat(part[modality_of(data) == "audiovisual"] for part in parts)
    recordings = list(filter(None, [recording_column(data)]))
    stimulus, varied = [*MODALITIES, *recordings], crossed_conditions(data, rows)
    rows = in_order(rows, [*stimulus, *varied], data)
    own = _in_every_condition(rows[rows["(McGurk)"]], stimulus, varied)
    varied_there = [name for name in varied if own[name].nunique() > 1]
    own = in_order(own, varied_there, data) if varied_there else own
    illusion = own["percept"] == "fused" if fusing.any() else own["percept"] != "auditory"
    illusions = own.assign(count=own["count"] * illusion, trials=own["trials"] / len(PERCEPTS))
    return McGurk(
        mean_rates(rows, [*stimulus, *varied, "percept"]),
        _by_subject(own, [*varied_there, "percept"]),
        mean_rates(own, [*varied_there, "percept"]),
        pd.DataFrame(_contrasts(own, stimulus, varied_there), columns=_CONTRAST + _DIFFERENCE),
        _by_subject(illusions, []),
        "fused" if fusing.any() else "not auditory",
        data.attrs.get("simulated", ""),
    )


def _in_every_condition(rows: pd.DataFrame, stimulus: list[str], varied: list[str]) -> pd.DataFrame:
    """Or a condition would seem to differ because it has other stimuli. All, if none is in each."""
    for name in varied:
        levels = rows.groupby(stimulus, dropna=False)[name].transform("nunique")
        if (in_each := levels == rows[name].nunique()).any():
            rows = rows[in_each]
    return rows


def _by_subject(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = rows.groupby(["subject", *keys], sort=False, dropna=False)
    table = groups[["count", "trials"]].sum().reset_index()
    rate = (table["count"] / table["trials"]).to_numpy()
    lower, upper = exact_interval(rate, table["trials"].to_numpy())
    table = table.assign(rate=rate, lower=lower, upper=upper)
    return table.iloc[np.argsort(pd.factorize(table["subject"])[0], kind="stable")].reset_index(
        drop=True
    )


def _contrasts(rows: pd.DataFrame, stimulus: list[str], varied: list[str]) -> Iterator[dict]:
    within = [name for name in varied if varies_within(rows, name, ["subject"])]
    for column in varied:
        strata = [*stimulus, *(name for name in within if name != column)]
        for reference, level in combinations(rows[column][present(rows[column])].unique(), 2):
            pair = rows[rows[column].isin([reference, level])]
            pair = pair[pair.groupby(strata, dropna=False)[column].transform("nunique") == 2]
            sums = pair.groupby(["percept", column, "subject"])[["count", "trials"]].sum()
            rates = sums["count"] / sums["trials"]
            for percept in PERCEPTS if len(pair) else ():
                own = rates[percept][level], rates[percept][reference]
                known = (column, level, reference, percept, own[0].mean(), own[1].mean())
                yield dict(zip(_CONTRAST, known, strict=True)) | difference(*own)
