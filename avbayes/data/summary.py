"""A data set in a few sentences and small tables."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc, chndtr

from avbayes.data import limits
from avbayes.data.dataset import (
    MODALITIES,
    cell_table,
    conditions,
    modality_of,
    ordered_values,
    present,
    proportions,
    stated_order,
)
from avbayes.data.notes import listed, plural
from avbayes.data.reports import categories_of, without_unity
from avbayes.data.text import natural
from avbayes.data.trends import CLEAR, seem_swapped, subject_trends, weighted_counts
from avbayes.display import simulated_label

_GUESSING_P, _GUESSING_Z = 0.01, 2.5
_LISTENING = 0.2  # chi-square per trial; of two responses, the variance that the stimuli explain
_MOST_BIAS = 0.2  # above an even share, for a guesser's favourite response


@dataclass(frozen=True)
class Summary:
    """What a data set holds.

    Attributes
    ----------
    sentences
        Subjects, levels, conditions, trials, gaps and suspected listeners, in plain text.
    subjects
        A row per subject: ``cells``, ``trials``, ``gaps``, the z score of the trend with each
        numbered modality, and ``suspicion`` (empty for most).
    stimuli
        A row per stimulus and condition: its ``subjects``, ``trials`` and the mean proportion of
        each response.
    gaps
        A row for each stimulus that a subject lacks and others have.
    """

    sentences: tuple[str, ...]
    subjects: pd.DataFrame
    stimuli: pd.DataFrame
    gaps: pd.DataFrame

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _repr_html_(self) -> str:
        return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in self.sentences)}</ul>"


def summarize(data: xr.Dataset) -> Summary:
    """Describe a data set: subjects, levels, trials, gaps, and who guesses or swapped keys.

    Parameters
    ----------
    data
        A data set from `avbayes.read`. Suspected subjects are named, never excluded.
    """
    cells = cell_table(data)
    within = [
        n for n in conditions(data) if cells.groupby("subject")[n].nunique(dropna=False).max() > 1
    ]
    design = cells[["subject", *MODALITIES, *within]]
    gaps = _gaps(design)
    by_subject = data["trials"].to_series().groupby(cells["subject"].to_numpy(), sort=False)
    subjects = pd.DataFrame({"cells": by_subject.size(), "trials": by_subject.sum(min_count=1)})
    stimuli = len(design.drop(columns="subject").drop_duplicates())
    subjects["gaps"] = stimuli - subjects["cells"]
    trends = subject_trends(data)
    subjects = subjects.join(trends.add_prefix("trend_")).assign(
        suspicion=_suspicions(data, trends)
    )
    subjects = subjects.rename_axis("subject").reset_index()
    sentences = (*_contents(data, design), *_gap_sentences(design, subjects), *_suspects(subjects))
    return Summary(sentences, subjects, _stimuli(data, design), gaps)


def _stimuli(data: xr.Dataset, design: pd.DataFrame) -> pd.DataFrame:
    keys = [design[name] for name in design if name != "subject"]
    shares = pd.DataFrame(proportions(data), columns=data["response"].to_numpy())
    trials = pd.Series(data["trials"].to_numpy()).groupby(keys, dropna=False, sort=False)
    means = shares.add_prefix("proportion_").groupby(keys, dropna=False, sort=False).mean()
    return means.assign(
        subjects=trials.size().to_numpy(), trials=trials.sum(min_count=1).to_numpy()
    ).reset_index()


def _gaps(design: pd.DataFrame) -> pd.DataFrame:
    subjects = design[["subject"]].drop_duplicates()
    stimuli = design.drop(columns="subject").drop_duplicates()
    # Where every subject has stimuli of their own, the full crossing is huge and says nothing.
    subjects = subjects.head(max(1, limits.CELLS // len(stimuli)))
    full = subjects.merge(stimuli, how="cross").merge(design, how="left", indicator="_found")
    return full[full.pop("_found") == "left_only"].reset_index(drop=True)


def _suspicions(data: xr.Dataset, trends: pd.DataFrame) -> pd.Series:
    """A guesser is like chance, and has trials enough to show that they are unlike a listener."""
    data = without_unity(data) if categories_of(data) else data
    counts = pd.DataFrame(weighted_counts(data))
    subject = data["subject"].to_numpy()
    totals = counts.groupby(subject).transform("sum")
    expected = totals.mul(counts.sum(axis=1) / totals.sum(axis=1), axis=0)
    chi_square = ((counts - expected) ** 2 / expected).sum(axis=1).groupby(subject).sum()
    used = (counts.groupby(subject).sum() > 0).sum(axis=1)
    freedom = (counts.groupby(subject).size() - 1) * (used - 1)
    sums = counts.groupby(subject).sum()
    trials = sums.sum(axis=1)
    flat = chdtrc(freedom, chi_square) > _GUESSING_P
    flat &= chndtr(chi_square, freedom, _LISTENING * trials) < _GUESSING_P
    # Someone who is nearly always right is flat too.
    flat &= sums.max(axis=1) / trials <= 1 / used + _MOST_BIAS
    verdicts = {
        "always gives one response": used.reindex(trends.index) == 1,
        "seems to have swapped keys": seem_swapped(trends),
        "runs against the group in one modality": (trends < -CLEAR).any(axis=1),
        "seems to guess": flat.reindex(trends.index, fill_value=False)
        & ~(trends.abs() > _GUESSING_Z).any(axis=1),
    }
    return pd.Series(np.select(list(verdicts.values()), list(verdicts), ""), trends.index)


def _values(data: xr.Dataset, name: str) -> str:
    values = ordered_values(data, name)
    ordered = values[present(values)].tolist()
    if values.dtype.kind != "f" and name not in stated_order(data):
        ordered.sort(key=natural)
    shown = (f"{value:.6g}" if isinstance(value, float) else value for value in ordered)
    return listed(shown, most=15, quoted=False) or "none"


def _contents(data: xr.Dataset, design: pd.DataFrame) -> list[str]:
    ids = design["subject"].unique()
    lines = simulated_label(data.attrs.get("simulated", ""))
    lines.append(f"{plural(len(ids), 'subject')}: {listed(ids, most=5, quoted=False)}.")
    for name in MODALITIES:
        kind = "levels" if data[name].dtype.kind == "f" else "stimuli (named)"
        lines.append(f"{name.capitalize()} {kind}: {_values(data, name)}.")
    for name in conditions(data):
        scope = "within" if name in design else "between"
        lines.append(f"Condition {name} ({scope} subjects): {_values(data, name)}.")
    kinds = modality_of(design.drop(columns="subject").drop_duplicates())
    parts = ", ".join(f"{(kinds == kind).sum()} {kind}" for kind in (*MODALITIES, "audiovisual"))
    lines.append(f"Stimuli: {parts}; {plural(len(design), 'cell')} in all.")
    trials = data["trials"].to_numpy()
    if np.isnan(trials).any():
        return [*lines, "Trials: unknown."]
    span = " to ".join(dict.fromkeys(f"{n:g}" for n in (trials.min(), trials.max())))
    return [*lines, f"Trials: {span} per cell, {trials.sum():,.0f} in all."]


def _gap_sentences(design: pd.DataFrame, subjects: pd.DataFrame) -> list[str]:
    lines = []
    lacking = subjects[subjects["gaps"] > 0]
    if len(lacking):
        who = listed(
            (f"{s} ({n})" for s, n in lacking[["subject", "gaps"]].to_numpy()), quoted=False
        )
        lines.append(
            f"Gaps: {plural(lacking['gaps'].sum(), 'cell')} that other subjects have: {who}."
        )
    pairs = design[list(MODALITIES)].drop_duplicates()
    heard, seen = (pairs[name][present(pairs[name])].nunique() for name in MODALITIES)
    if unused := heard * seen - (modality_of(pairs) == "audiovisual").sum():
        lines.append(f"Gaps: nobody has {unused} of the {heard * seen} audiovisual pairs.")
    return lines or ["No gaps."]


def _suspects(subjects: pd.DataFrame) -> list[str]:
    suspects = subjects[subjects["suspicion"] != ""].groupby("suspicion")["subject"]
    return [f"{str(why).capitalize()}: {listed(ids, 20, quoted=False)}." for why, ids in suspects]
