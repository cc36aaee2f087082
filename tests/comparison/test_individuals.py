import pickle
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.special import expit, logsumexp
from scipy.stats import binom, norm, ttest_1samp
from support import AS_GIVEN

import avbayes as avb
from avbayes.bayes.options import Options
from avbayes.comparison.optimality import POPULATION, can_test_optimality, population_mean
from avbayes.models import normalise
from avbayes.plots.individuals import plot_individuals
from avbayes.report.individuals import applies, section
from avbayes.scoring.evidence import subject_evidence
from avbayes.scoring.loo import score
from avbayes.study.fitting import SAMPLING, light_fit


def compared(data, models, **options):
    options = Options(**SAMPLING | AS_GIVEN | options)
    fits = {each.name: light_fit(each, data, options) for each in options.specify(models, data)}
    for fit in fits.values():
        fit["scores"] = xr.DataTree(score(fit, refits=False, cores=1))
    return avb.Comparison(data, fits, None, options)


@pytest.fixture(scope="module")
def mixed():
    """Eight optimal listeners, then four who follow the FLMP."""
    data, other = (avb.simulate(model, 12, 60, seed=1) for model in ("early_mle", "flmp"))
    data["counts"].values[8 * 35 :] = other["counts"].values[8 * 35 :]
    names = np.repeat([f"<b>${number}$" for number in range(12, 0, -1)], 35)
    return compared(data.assign_coords(subject=("cell", names)), "early_mle,flmp")


def test_evidence_matches_quadrature():
    """With one parameter, population and subject can both be integrated on a grid."""
    coin = avb.Model("coin", [avb.Parameter("bias")], lambda p, _: normalise([0.0, p.bias]))
    data = avb.simulate(coin, 12, 20, seed=2, auditory=[1], visual=[1], spread={"bias": 0.7})
    found = subject_evidence(compared(data, coin, lapse=False, draws=1500).fits["coin"])

    bias, mean, sd = np.linspace(-5, 5, 501), np.linspace(-2, 2, 81), np.linspace(0.03, 2.5, 60)
    counts = data["counts"].to_numpy()[:, 1].reshape(12, 3, 1)
    likelihood = binom.pmf(counts, 20, expit(bias)).prod(axis=1)
    each = np.log(0.02 * norm.pdf(bias, mean[:, None, None], sd[:, None]) @ likelihood.T + 1e-300)
    joint = each.sum(axis=-1) + norm.logpdf(mean)[:, None] + norm.logpdf(sd, scale=0.5)
    exact = logsumexp(joint) - logsumexp(joint[..., None] - each, axis=(0, 1))
    assert (abs(found["log_evidence"] - exact) < 0.02 + 4 * found["error"]).all()
    assert found["error"].median() < 0.08


def test_a_mixture_is_told_apart(mixed):
    found = avb.individual_differences(mixed)
    assert found.membership.idxmax(axis=1).tolist() == ["early_mle"] * 8 + ["flmp"] * 4
    np.testing.assert_allclose(found.membership.sum(axis=1), 1)
    flmp = found.shares.set_index("model").loc["flmp"]
    assert 0.01 < flmp["lower"] < 1 / 3 < flmp["upper"]
    assert found.optimality.empty


def test_subject_scores_are_sums_over_their_cells(mixed):
    table = avb.individual_differences(mixed).subjects.set_index(["subject", "model"])
    early, flmp = (mixed.scores[m]["elpd_loo"].to_numpy()[:35] for m in ("early_mle", "flmp"))
    expected = [flmp.sum(), flmp.std(ddof=1), (flmp - early).sum(), (flmp - early).std(ddof=1)]
    row = table.loc[("<b>$12$", "flmp"), ["elpd", "se", "elpd_diff", "dse"]]
    np.testing.assert_allclose(row, expected * np.sqrt([1, 35, 1, 35]))


def test_the_section_keeps_text_as_text_and_is_empty_without_a_question(mixed):
    page = section(avb.individual_differences(mixed), "")
    assert "&lt;b&gt;$12$" in page and "<b>" not in page and page.count("<img") == 1
    assert applies(mixed) and not applies(avb.Comparison.of(mixed.fits["flmp"]))


def test_a_model_keeps_its_colour_wherever_its_share_ranks(mixed):
    found = avb.individual_differences(mixed)
    lines = avb.plots.plot_calibration(mixed).lines
    expected = {model: lines[rank].get_color() for rank, model in enumerate(mixed.table["model"])}
    for shares in (found.shares, found.shares[::-1]):
        bars = plot_individuals(replace(found, shares=shares))[0].patches
        colours = [to_hex(bar.get_facecolor()) for bar in bars]
        assert colours == [to_hex(expected[model]) for model in shares["model"]]


def test_the_result_survives_a_pickle_and_draws_itself(mixed):
    found = avb.individual_differences(mixed)
    copy = pickle.loads(pickle.dumps(found))
    assert repr(copy) == repr(found)
    shares, _ = copy.plot(Figure().subplots(2))
    np.testing.assert_allclose([bar.get_width() for bar in shares.patches], found.shares["share"])


def test_mistakes_are_named(mixed):
    with pytest.raises(avb.InputError, match="has early_mle, flmp"):
        avb.individual_differences(mixed, "weighted")
    with pytest.raises(avb.InputError, match="result of compare"):
        avb.individual_differences(mixed.fits["flmp"])


def test_optimality_is_judged_in_each_group():
    by = {"weight_auditory": "group"}
    data, truth = avb.simulate(
        "weighted",
        12,
        100,
        seed=3,
        groups=["ear", "optimal"],
        by=by,
        population={"weight_auditory": {"ear": 0.85, "optimal": 0.5}},
        spread={"weight_auditory": 0.1, "sigma_auditory": 0.05, "sigma_visual": 0.05},
        return_truth=True,
    )
    result = compared(data, "weighted", by=by)
    table = avb.individual_differences(result).optimality
    groups, each = table[table["subject"] == POPULATION], table[table["subject"] != POPULATION]
    assert groups["at"].tolist() == ["group=ear", "group=optimal"]
    assert groups["excludes_zero"].tolist() == [True, False]
    optimal = 1 / (1 + (truth["sigma_auditory"] / truth["sigma_visual"]) ** 2)
    np.testing.assert_allclose(each["difference"], truth["weight_auditory"] - optimal, atol=0.13)
    assert "group=ear" in section(avb.individual_differences(result), "")


def test_known_gaps_give_students_interval():
    gaps = np.random.default_rng(0).normal(0.1, 0.2, 6)
    draws = xr.DataArray(gaps, dims="subject").expand_dims(chain=2, draw=50_000)
    found = population_mean(draws, np.random.default_rng(0)).quantile([0.025, 0.975])
    np.testing.assert_allclose(found, ttest_1samp(gaps, 0).confidence_interval(), atol=0.005)


def test_named_stimuli_with_two_responses_cannot_test_optimality():
    data = avb.simulate("weighted", 3, seed=1, auditory=["b", "d"], visual=["b", "d"])
    assert not can_test_optimality(compared(data, "weighted", attempts=1).fits["weighted"])
