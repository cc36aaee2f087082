"""The answer in plain words. Every sentence is computed from the result."""

import numpy as np
import pandas as pd

from avbayes.bayes.options import LIKELIHOODS
from avbayes.comparison.labels import name_of
from avbayes.comparison.result import Comparison
from avbayes.comparison.table import deciding_error, verdict
from avbayes.data.notes import plural, series
from avbayes.plots import layout
from avbayes.plots.errors import p_value
from avbayes.report.wording import interval, predictive_p, stimuli_in_words

TARGETS = {
    "subject": "Predicting a new subject",
    "audiovisual": "Predicting the audiovisual cells from the unimodal cells alone",
}
_MOST_CONTRASTS = 4


def answer(result: Comparison) -> list[str]:
    """Paragraphs: the verdict, the findings, other criteria, the fit, other targets, contrasts."""
    answers = result.findings.set_index("question")["evidence"]
    paragraphs = [
        [result.ranking.text, *_size_of_lead(result)],
        *([evidence] for evidence in answers.drop("fit") if len(result.fits) > 1),
        [_waic(result), *_least_squares(result)] if len(result.fits) > 1 else [],
        [answers["fit"], *_worst_miss(result), _dispersion(result)],
        [_target(result, name, table) for name, table in result.targets.items()],
        _contrasts(result),
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _size_of_lead(result: Comparison) -> list[str]:
    if len(result.fits) < 2 or result.verdict.winner is None:
        return []
    ratio = np.exp(-result.table["elpd_diff"][1] / result.data.sizes["cell"])
    gain = f"{100 * (ratio - 1):.2g}% more probable than"
    if ratio >= 2:
        gain = f"{ratio:.1f} times as probable as"
    return [f"On average, the best model finds an unseen cell's count {gain} the next best does."]


def _opinion(result: Comparison, criterion: str, model: str, name: str) -> str:
    if model == result.verdict.best:
        return f"{criterion} agrees with leave-one-out (LOO), and puts {name} first"
    if model in result.verdict.tied:
        return f"{criterion} puts {name} first, which leave-one-out (LOO) does not rule out"
    return f"{criterion} disagrees with leave-one-out (LOO), and puts {name} first"


def _waic(result: Comparison) -> str:
    first = result.table.loc[result.table["elpd_waic"].idxmax()]
    opinion = _opinion(result, "WAIC", first["model"], name_of(result.fits[first["model"]]))
    if not (count := int(first["waic_unreliable_cells"])):
        return f"{opinion}."
    return f"{opinion}, though its approximation fails in {plural(count, 'cell')} of that model."


def _least_squares(result: Comparison) -> list[str]:
    if (validation := result.crossvalidation) is None:
        return ["Least-squares validation was not run."]
    errors = validation.summary.set_index("model")["validation_rmse"]
    first, best = errors.index[0], result.verdict.best
    if len(errors) < 2 or best not in errors:
        return ["Least-squares validation had to leave out too many of these models to compare."]
    rival = errors.index[1] if first == best else best
    tests = validation.statistics.query(
        "test == 'two_tailed_t' and model_a == @first and model_b == @rival"
    )
    test = "".join(f"; two-tailed {p_value(p)}" for p in tests["p"].dropna())
    opinion = _opinion(result, "Least-squares validation", first, result.labels[first])
    return [
        f"{opinion.replace(' leave-one-out (LOO)', ' LOO')} (RMSE {errors[first]:.4f}, against "
        f"{errors[rival]:.4f} for {result.labels[rival]}{test})."
    ]


def _worst_miss(result: Comparison) -> list[str]:
    check = result.checks[result.verdict.best]
    if not check.misfits:
        return []
    worst = check.stimuli.loc[[check.stimuli["residual"].abs().idxmax()]]
    varied = [column for column in layout.varied_conditions(result.data) if column in worst]
    row, (stimulus,) = worst.iloc[0], stimuli_in_words(worst, varied)
    return [
        f"The model is furthest off at {stimulus}, where it predicts {row['predicted']:.1%} "
        f"“{row['response']}” and {row['observed']:.1%} were observed."
    ]


def _dispersion(result: Comparison) -> str:
    check = result.checks[result.verdict.best]
    overall = check.modalities.iloc[0]
    evidence = f"dispersion {overall['dispersion']:.2f}, {predictive_p(overall['dispersion_p'])}"
    if not check.overdispersed:
        return f"Single cells show no clear excess of scatter around the model ({evidence})."
    remedy = (
        ""
        if LIKELIHOODS[result.options.likelihood]
        else "; the beta-binomial likelihood allows for that"
    )
    return (
        f"Single cells scatter more than the model predicts ({evidence}), so its intervals are "
        f"probably too narrow{remedy}."
    )


def _target(result: Comparison, name: str, table: pd.DataFrame) -> str:
    subjects = len(np.unique(result.data["subject"]))
    held = result.fits[result.verdict.best][f"scores_{name}"]["elpd"].size
    found = verdict(
        table.rename(columns={"unreliable": "unreliable_cells"}), result.labels, subjects, held
    )
    best = name_of(result.fits[found.best])
    if found.best in found.untrusted:
        return f"{TARGETS[name]}: {best} scores highest, but that score cannot be trusted."
    if len(table) == 1:
        return f"{TARGETS[name]}: {best} scores {table['elpd'][0]:.1f} elpd."
    error = table[deciding_error(subjects)][1]
    lead = f"{best} leads by {-table['elpd_diff'][1]:.1f} elpd (standard error {error:.1f})"
    rivals = series((name_of(result.fits[model]) for model in found.tied), "or")
    return f"{TARGETS[name]}: {lead}{rivals and f', too little to tell it from {rivals}'}."


def contrasted_model(result: Comparison) -> str | None:
    """The best model in which a parameter varies with a condition."""
    varying = set(result.contrasts["model"])
    return next((model for model in result.table["model"] if model in varying), None)


def _contrasts(result: Comparison) -> list[str]:
    if (model := contrasted_model(result)) is None:
        return []
    own = result.contrasts[result.contrasts["model"] == model]
    clear = own[own["excludes_zero"]]
    told = [
        f"{row.parameter}{row.at and f' at {row.at}'} differs by "
        f"{interval(row.difference, row.lower, row.upper)} ({row.column}: "
        f"{layout.text(row.level)} minus {layout.text(row.reference)})"
        for row in clear.itertuples()
    ]
    if len(told) > _MOST_CONTRASTS:
        columns = clear.groupby("parameter", sort=False)["column"].unique()
        told = [f"{name} differs with {series(found)}" for name, found in columns.items()]
    name, contrasts = name_of(result.fits[model]), plural(len(own), "contrast")
    if clear.empty:
        return [
            f"In {name}, no parameter clearly differs between groups or conditions: every 95% "
            f"interval includes zero ({contrasts}). That does not show that there is no difference."
        ]
    return [
        f"In {name}, the 95% interval excludes zero for {len(clear)} of {contrasts} between groups "
        f"or conditions: {'; '.join(told)}."
    ]
