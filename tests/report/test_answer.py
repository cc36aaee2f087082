"""The sentences follow the numbers."""

from dataclasses import replace

import comparisons
import pytest

import avbayes as avb
from avbayes.data.notes import series
from avbayes.report.answer import answer
from avbayes.report.methods import methods
from avbayes.report.wording import interval


def among(*models, least_squares=False):
    result = comparisons.continua()
    validation = result.crossvalidation if least_squares else None
    return replace(result, fits={m: result.fits[m] for m in models}, crossvalidation=validation)


def test_a_close_race_names_no_winner():
    text = " ".join(answer(comparisons.continua()))
    assert "cannot tell" in text
    assert "predicts best" not in text
    assert "passes the check of fit" in text


def test_a_clear_lead_is_given_with_its_size():
    result = among("early_mle", "auditory_only")
    first, *_, second, _ = answer(result)
    lead = -result.table["elpd_diff"][1]
    assert f"Early MLE predicts best, {lead:.1f} elpd" in first
    assert f"{2.718282 ** (lead / 137):.1f} times as probable" in first
    assert "WAIC agrees" in second
    assert "Least-squares validation was not run" in second


@pytest.mark.parametrize(
    ("favoured", "words"),
    [("early_mle", "agrees with"), ("weighted", "not rule out"), ("auditory_only", "disagrees")],
)
def test_least_squares_may_disagree(favoured, words):
    result = comparisons.continua()
    table = result.crossvalidation.table.copy()
    table.loc[table["model"] == favoured, "validation_rmse"] = 0.001
    changed = replace(result, crossvalidation=replace(result.crossvalidation, table=table))
    sentence = answer(changed)[3].partition("Least-squares validation")[2]
    assert words in sentence
    assert f"{result.labels[favoured]} first" in sentence


def test_a_wrong_model_is_said_to_misfit():
    text = answer(among("auditory_only"))[-1]
    assert "Auditory only misfits" in text
    assert "The model is furthest off at auditory" in text


def test_contrasts_and_targets_carry_their_caution():
    text = answer(comparisons.mcgurk())[-1]
    assert "In Joint prior (NOT CONVERGED)" in text
    assert "sigma_auditory differs by -" in text
    assert "cannot be trusted" in answer(comparisons.single())[-1]


def test_the_methods_say_what_was_done_and_cite_only_that():
    paragraphs, references = methods(comparisons.mcgurk())
    text, cited = " ".join(paragraphs), " ".join(references)
    for fact in (
        *("simulated response counts of 4 subjects", "Dirichlet-multinomial", "seed 0"),
        *("2 chains of 60 kept draws", "sigma_auditory by noise", "did NOT meet"),
        "the logit of binding, Normal(0, 2) and HalfNormal(1)",
    ):
        assert fact in text
    assert "least squares" not in text
    assert "Ernst" in cited
    assert "Andersen, T. S. (2015)" not in cited
    assert "(user-defined)" in methods(comparisons.single())[0][0]


def test_wording():
    assert interval(1502.34, 1502.11, 1502.58) == "1502.34 [1502.11, 1502.58]"
    assert interval(-0.01, -12, 30) == "0 [-12, 30]"
    assert [series("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_a_misfit_is_repeated_beside_the_parameters(tmp_path):
    warning = "Its parameters may be biased"
    assert warning in avb.report(among("auditory_only"), tmp_path).read_text(encoding="utf-8")
    assert warning not in comparisons.page(comparisons.continua)
