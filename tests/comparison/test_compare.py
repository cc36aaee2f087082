import arviz as az
import comparisons
import numpy as np
import pandas as pd
import pytest
from support import ROUGH, table_of

import avbayes as avb
from avbayes.comparison.table import verdict
from avbayes.errors import AvbayesWarning


@pytest.fixture(scope="module")
def result():
    data = avb.simulate("flmp", 6, seed=0)
    return avb.compare(data, "early_mle,flmp,late_mle", progress=False)


def test_the_generating_rule_wins(result):
    """With its spacing estimated, late MLE is nearly the FLMP."""
    assert result.verdict.ruled_out == ("early_mle",)
    assert "Simulated data" in repr(result)
    assert "after they are categorised" in result._repr_html_()


def test_arviz_gives_the_corrected_numbers(result):
    ours, theirs = result.table.set_index("model"), az.compare(result.elpd, round_to="none")
    assert ours["refitted_cells"].sum() > 0
    assert list(ours.index) == list(theirs.index)
    columns = ["se", "elpd_diff", "dse", "weight"]
    np.testing.assert_allclose(
        ours[["elpd_loo", "p_loo", *columns]], theirs[["elpd", "p", *columns]].astype(float)
    )


def test_the_error_over_subjects_treats_only_subjects_as_independent(result):
    best, second = (result.scores[model]["elpd_loo"] for model in result.table["model"][:2])
    by_subject = (second - best).groupby("subject").sum()
    assert result.table["dse_subject"][1] == pytest.approx(np.sqrt(6) * by_subject.std(ddof=1))


def test_one_subject_is_shown_the_error_over_cells():
    header = repr(comparisons.single()).split("elpd_diff")[1].split()
    assert header[0] == "dse"


def test_a_models_numbers_do_not_depend_on_its_company(result):
    alone = avb.compare(result.data, "late_mle", least_squares=False, progress=False)
    assert alone.scores["late_mle"].equals(result.scores["late_mle"])


def test_an_unconverged_model_is_marked_and_not_named(result):
    with pytest.warns(AvbayesWarning, match="NOT CONVERGED"):
        rough = avb.compare(result.data, "early_mle,flmp", least_squares=False, **ROUGH)
    assert rough.verdict.winner is None
    assert rough.verdict.text.startswith("No model is named")
    assert not rough.table["converged"].any()
    assert all(elpd.warning for elpd in rough.elpd.values())


@pytest.mark.parametrize(
    ("lead", "dse", "dse_subject", "winner"),
    [(30, 2, 5, "a"), (30, 2, 20, None), (3, 0.1, 0.1, None)],
)
def test_the_verdict_goes_by_the_error_over_subjects(lead, dse, dse_subject, winner):
    table = pd.DataFrame(
        {"model": ["a", "b"], "elpd_diff": [0, -lead], "dse": dse, "dse_subject": dse_subject}
    ).assign(converged=True, unreliable_cells=0)
    found = verdict(table, {"a": "A", "b": "B"}, subjects=10, cells=350)
    assert found.winner == winner
    assert ("cannot tell A from B" in found.text) == (winner is None)


def test_unequal_trials_missing_cells_and_odd_units():
    levels = {"auditory": [800, 950, 1400], "visual": [0, 0.1, 0.5, 1]}
    rows = [table_of(avb.simulate("late_mle", 3, n, seed=0, **levels)) for n in (6, 40)]
    table = pd.concat([rows[0][::2], rows[1][1::2]]).drop([1, 8, 30])
    result = avb.compare(table, "late_mle,flmp", progress=False)
    assert result.table["converged"].all()
    assert result.elpd["flmp"].n_data_points == len(table)
    assert 800 < result.fits["late_mle"]["posterior"]["threshold_auditory"].median() < 1400


def test_the_real_observers_meet_the_standards(dtu):
    result = avb.compare(dtu, least_squares=False, progress=False)
    assert result.table["converged"].all()
    assert not result.table["unreliable_cells"].any()
    plain = result.scores["no_integration"]["elpd_psis"].sum()
    assert result.elpd["no_integration"].elpd < plain  # which is too kind to a flexible model


def test_one_real_observer_meets_the_standards(shared_data):
    data = avb.read(shared_data / "dtu" / "DataSub1.txt", trials=24)
    table = avb.compare(data, least_squares=False, progress=False).table
    assert table["converged"].all()
    assert not table["unreliable_cells"].any()
