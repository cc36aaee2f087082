"""Causal inference from simulated reports to findings, figures and the report."""

import comparisons
import numpy as np
import pandas as pd
import pytest
from observer import pointing
from scipy.special import ndtr

import avbayes as avb
from avbayes.errors import AvbayesWarning
from avbayes.frequentist import fitting
from avbayes.frequentist.multistart import QuickScoutedSearch, ScoutedSearch, Search
from avbayes.plots import style
from avbayes.plots.conflict import bias
from avbayes.plots.precision import sigmas
from avbayes.plots.replicas import Replicas

PLACES = [-20, -10, 0, 10, 20]
SENSES = {"sigma_auditory": 8, "sigma_visual": 4, "prior_mean": 3, "prior_sigma": 15}


def test_a_recovery_study_asks_the_questions_and_finds_the_strategy():
    design = {"auditory": [-2, 0, 2], "visual": [-2, 0, 2], "responses": [-2, 0, 2]}
    study = {"replications": 1, "criterion": "rmse", "draws": 100, "cores": 1, "progress": False}
    models = ["bci_fusion", "bci_segregation"]
    found = avb.recover(models, 3, 40, reports="auditory,visual", **design, **study)
    np.testing.assert_array_equal(found.matrix("rmse").loc[models, models], np.eye(2))


def test_the_observer_is_recovered_from_estimates_and_unity_judgements():
    result = comparisons.causal()
    assert result.table["model"][0] == "bci_averaging"
    assert result.findings["question"].tolist() == ["causes", "fit"]
    assert result.notes[0] == "Early MLE is left out: it does not predict unity judgements."
    for name, truth in comparisons.OBSERVER.items():
        draws = result.fits["bci_averaging"]["posterior"][name]
        assert (abs(draws.mean(["chain", "draw"]) - truth) < 4 * draws.std(["chain", "draw"])).all()
    assert result.fits["bci_averaging"]["posterior"]["p_common"].std() < 0.1


def test_tables_have_only_the_responses_that_were_on_offer():
    result = comparisons.causal()
    with pytest.warns(AvbayesWarning, match="NOT CONVERGED"):
        predicted = avb.predict(result.fits["bci_averaging"])
    for table in (
        result.checks["bci_averaging"].stimuli,
        predicted,
    ):
        assert (table["response"] == np.where(table["report"] == "unity", "same", "right")).all()


def test_the_report_draws_the_conflict_and_says_what_was_fitted():
    page = comparisons.page(comparisons.causal)
    for words in (
        "When the cues conflict",
        "judged to belong together",
        "optimal sigmas",
        "Wozny, D. R.",
    ):
        assert words in page
    assert "used p_common for that judgement alone" in page


def test_the_unity_figure_shows_the_proportions():
    result = comparisons.causal()
    rows = avb.plain_table(result.data).query("report == 'unity'")
    sums = rows.pivot_table("count", rows["visual"] - rows["auditory"], "response", "sum")
    with style.detached():
        points = avb.plots.plot_unity(result).lines[-1].get_xydata()
    np.testing.assert_allclose(points, np.c_[sums.index, sums["same"] / sums.sum(axis=1)])


def test_bias_and_sigmas_of_a_fusing_observer_are_those_of_its_weights():
    replicas = Replicas(comparisons.causal().fits["bci_averaging"])
    heard, seen = (replicas.cells[name].to_numpy() for name in ("auditory", "visual"))
    means = np.where(
        np.isnan(seen), heard, np.where(np.isnan(heard), seen, 0.2 * heard + 0.8 * seen)
    )
    sigma = np.where(np.isnan(seen), 20, np.where(np.isnan(heard), 10, 80**0.5))
    replicas.trials = np.full((1, len(means)), 1e4)
    replicas.sums = replicas.trials * ndtr(means / sigma)
    report, _, cells = next(replicas.paired())
    disparities, (found,) = bias(replicas, report, cells)
    np.testing.assert_allclose(found, 0.8 * disparities, atol=0.05)
    for _, optimal, (observed,) in sigmas(replicas):
        assert (optimal, observed) == pytest.approx((80**0.5, 80**0.5), rel=0.001)


@pytest.mark.parametrize("search", [ScoutedSearch, QuickScoutedSearch])
def test_least_squares_counts_only_the_responses_on_offer_and_scouts_lose_nothing(
    monkeypatch, search
):
    monkeypatch.setattr(fitting, "search_for", lambda *_: search)
    data = comparisons.causal().data
    data = data.isel(cell=data["subject"] == "simulated_01")
    settings = {"starts": 10, "progress": False}
    scouted = avb.crossvalidate(data, "bci_segregation", **settings)
    errors = (scouted.predictions["fitted"][0] - scouted.predictions["observed"]).to_numpy()
    assert scouted.table["rmse"].item() == pytest.approx(np.sqrt((errors.max(axis=1) ** 2).mean()))
    changed = data.copy(deep=True)
    changed["counts"][20] = changed["counts"][20, [1, 0, 3, 2]].to_numpy()
    left_out = avb.crossvalidate(changed, "bci_segregation", **settings).predictions["left_out"]
    np.testing.assert_array_equal(left_out[0, 20], scouted.predictions["left_out"][0, 20])
    monkeypatch.setattr(fitting, "search_for", lambda *_: Search)
    thorough = avb.crossvalidate(data, "bci_segregation", **settings)
    pd.testing.assert_frame_equal(scouted.table, thorough.table, rtol=1e-3)


def test_the_bin_width_changes_no_conclusion():
    trials = pointing(
        "fusion", SENSES | {"p_common": 0.5, "response_sigma": 3}, PLACES, 100, ["auditory"]
    )
    leads, estimates = [], []
    for width in (6, 3):
        result = avb.crossvalidate(
            avb.read(trials, bin_width=width),
            "bci_fusion,bci_segregation",
            objective="likelihood",
            fixed={"response_sigma": 3},
            starts=5,
            progress=False,
            sensitivity=False,
        )
        leads.append(result.table["nll"].diff()[1])
        estimates.append(
            result.parameters.query("model == 'bci_fusion'").set_index("parameter")["value"]
        )
    assert min(leads) > 500
    pd.testing.assert_series_equal(*estimates, atol=0.5)  # degrees, of a range of 40
    assert estimates[1]["sigma_auditory"] / estimates[1]["sigma_visual"] == pytest.approx(
        2, rel=0.05
    )
