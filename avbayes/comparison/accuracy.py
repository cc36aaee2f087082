"""Identifying congruent speech in noise: accuracy, audiovisual gain, and what the models expect."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.comparison.labels import name_of
from avbayes.comparison.mcgurk import wide
from avbayes.comparison.result import Comparison
from avbayes.data.dataset import MODALITIES, cell_table, in_order, modality_of, present
from avbayes.data.mcgurk_design import correct_responses, crossed_conditions, is_identification
from avbayes.data.rates import difference, mean_rate
from avbayes.display import Displayed, Part, simulated_label
from avbayes.errors import InputError
from avbayes.io.read import read

_INTERVAL = [0.025, 0.975]


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Displayed):
    """Shares of correct responses, as means over subjects with 95% intervals.

    Attributes
    ----------
    conditions
        The columns that tell the rows apart, such as the noise level and the group.
    observed
        A row per condition and `measure`: auditory, visual, audiovisual, and the gain, which is
        audiovisual minus auditory.
    predicted
        A row per model and condition: the audiovisual accuracy of these subjects, as predicted by
        a fit to their unimodal cells alone, beside the `observed` one. Empty without a comparison.
    listeners
        The same for each subject.
    """

    conditions: list[str]
    observed: pd.DataFrame
    predicted: pd.DataFrame
    listeners: pd.DataFrame
    simulated: str

    @property
    def predicted_wide(self) -> pd.DataFrame:
        """A row per condition and a column per model, to read."""
        return wide(self.predicted[[*self.conditions, "label", "rate", "lower", "upper"]], "label")

    def _parts(self) -> list[Part]:
        parts: list[Part] = [*simulated_label(self.simulated)]
        parts += ["Percent correct, with 95% intervals:", wide(self.observed, "measure")]
        if len(self.predicted):
            title = "Audiovisual accuracy, as predicted from the unimodal cells alone:"
            parts += [title, self.predicted_wide]
        return parts


def accuracy(source: Any) -> Accuracy:
    """Accuracy and audiovisual gain in each condition, and what each model predicts for them.

    Parameters
    ----------
    source
        The result of `compare` or, without predictions, anything that `read` takes. Congruent
        stimuli that are named after responses must have been heard, seen, and both.

    Returns
    -------
    Accuracy
        Tables `observed`, `predicted` and `listeners`.
    """
    result = source if isinstance(source, Comparison) else None
    data = result.data if result else read(source)
    if not is_identification(data):
        raise InputError(
            "Accuracy takes numbers of trials, and stimuli that are named after the responses and "
            "were presented by ear, by eye, and congruently by both."
        )
    correct = correct_responses(data)
    cells = cell_table(data).assign(
        count=data["counts"].to_numpy()[np.arange(len(correct)), correct],
        trials=data["trials"].to_numpy(),
    )
    kinds = modality_of(data)
    parts = {kind: cells[(kinds == kind) & (correct >= 0)] for kind in (*MODALITIES, "audiovisual")}
    varied = crossed_conditions(data, parts["audiovisual"])
    both = in_order(parts["audiovisual"], varied, data) if varied else parts["audiovisual"]
    groups = both.groupby(varied, sort=False, dropna=False) if varied else [((), both)]
    fits = [result.fits[name] for name in result.table["model"]] if result else []
    fits = [fit for fit in fits if "correct" in fit.children.get("scores_audiovisual", ())]

    observed, predicted, listeners = [], [], []
    for levels, own in groups:
        at = dict(zip(varied, levels, strict=True))
        observed += [at | row for row in _observed(parts, own, at)]
        for fit in fits:
            named = {"model": fit.attrs["model"], "label": name_of(fit), **at}
            overall, each = _predicted(fit, own)
            predicted.append(named | overall)
            listeners += [named | row for row in each]
    return Accuracy(
        varied,
        pd.DataFrame(observed).astype({"subjects": int}),
        pd.DataFrame(predicted),
        pd.DataFrame(listeners),
        data.attrs.get("simulated", ""),
    )


def _by_subject(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("subject", sort=False)[["count", "trials"]].sum()


def _observed(parts: dict[str, pd.DataFrame], own: pd.DataFrame, at: dict) -> list[dict]:
    """A unimodal cell counts where it agrees with the condition, or that says nothing of it."""
    sums = {}
    for kind in MODALITIES:
        rows = parts[kind]
        for name, level in at.items():
            if rows[name][present(rows[name])].nunique() > 1:
                rows = rows[rows[name] == level]
        sums[kind] = _by_subject(rows)
    sums["audiovisual"] = _by_subject(own)
    found = [{"measure": kind, **mean_rate(each)} for kind, each in sums.items() if len(each)]
    if len(sums["auditory"]):
        rates = {kind: each["count"] / each["trials"] for kind, each in sums.items()}
        gain = difference(rates["audiovisual"], rates["auditory"])
        kept = {name: gain[name] for name in ("subjects", "lower", "upper")}
        found.append({"measure": "gain", "rate": gain["difference"], **kept})
    return found


def _predicted(fit: xr.DataTree, own: pd.DataFrame) -> tuple[dict, list[dict]]:
    """For the mean over subjects, and for each."""
    hits = fit["scores_audiovisual"]["correct"].sel(cell=own.index).to_numpy()
    sums = _by_subject(own)
    draws = pd.DataFrame(hits).groupby(own["subject"].to_numpy(), sort=False).sum().to_numpy()
    draws = draws / sums["trials"].to_numpy()[:, None]
    observed = sums["count"] / sums["trials"]

    def row(rates: np.ndarray, seen: float) -> dict:
        lower, upper = np.quantile(rates, _INTERVAL)
        return {"rate": rates.mean(), "lower": lower, "upper": upper, "observed": seen}

    each = [
        {"subject": s, **row(rates, observed[s])}
        for s, rates in zip(sums.index, draws, strict=True)
    ]
    return row(draws.mean(axis=0), observed.mean()), each
