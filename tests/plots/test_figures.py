"""What every figure promises."""

import comparisons
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import avbayes as avb
from avbayes.plots import style

NEEDS_LEAST_SQUARES = {"plot_errors", "plot_shrinkage"}
OF_IDENTIFICATION = {"plot_space", "plot_susceptibility", "plot_accuracy", "plot_listener_accuracy"}
INAPPLICABLE = {
    "continua": {*OF_IDENTIFICATION, "plot_contrasts", "plot_unity"},
    "mcgurk": {
        "plot_responses",
        "plot_bias",
        "plot_unity",
        "plot_sigmas",
        "plot_weights",
        "plot_spacing",
        "plot_space",
        "plot_listener_accuracy",
        *NEEDS_LEAST_SQUARES,
    },
    "single": {
        *OF_IDENTIFICATION,
        "plot_unity",
        "plot_contrasts",
        "plot_weights",
        "plot_difference",
    },
}
OF_THE_FIT = set(avb.plots.__all__) - {
    "plot_data",
    "plot_errors",
    "plot_susceptibility",
    "plot_accuracy",
}


def draw(name, result, *arguments, **options):
    with style.detached():
        subject = result.data if name == "plot_data" else result
        return np.ravel(getattr(avb.plots, name)(subject, *arguments, **options))


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("case", INAPPLICABLE)
@pytest.mark.parametrize("name", avb.plots.__all__)
def test_a_figure_carries_its_cautions_or_says_why_it_does_not_apply(case, name):
    result, before = getattr(comparisons, case)(), matplotlib.rcParams.copy()
    if name in INAPPLICABLE[case]:
        with pytest.raises(avb.InputError):
            draw(name, result)
        return
    text = words(draw(name, result)[0].figure)
    assert "Simulated data" in text
    assert ("NOT CONVERGED" in text) == (case != "continua" and name in OF_THE_FIT)
    assert "$" not in text.replace(r"\$", "")
    assert matplotlib.rcParams.copy() == before


def test_the_callers_axes_are_used_and_nothing_else_is_made():
    result, before = comparisons.continua(), pyplot.get_fignums()
    figure = Figure()
    axes = figure.subplots(1, 4)
    assert list(avb.plots.plot_predictive(result, axes=axes[:3])) == list(axes[:3])
    assert avb.plots.plot_weights(result, ax=axes[3]) is axes[3]
    assert pyplot.get_fignums() == before
    assert not figure.texts
    assert "Simulated data" in words(axes[3])
    with pytest.raises(avb.InputError, match="needs 3 axes, not 2"):
        avb.plots.plot_predictive(result, axes=axes[:2])


def test_a_single_fit_serves_as_a_result():
    fit = comparisons.continua().fits["weighted"]
    for name in ("plot_predictive", "plot_parameters", "plot_weights", "plot_fusion"):
        assert "Weighted" in words(draw(name, fit)[0].figure)
    with pytest.raises(avb.InputError, match="result of compare"):
        draw("plot_comparison", fit)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("plot_predictive", {"model": "flmp"}, "no model 'flmp'; it has early_mle"),
        ("plot_predictive", {"subject": "nobody"}, "no subject 'nobody'"),
        ("plot_parameters", {"parameters": "binding"}, "has no binding"),
        ("plot_fusion", {"stimulus": {"auditory": 9}}, "auditory = 9"),
        ("plot_difference", {"first": "weighted", "second": "weighted"}, "two models"),
    ],
)
def test_mistakes_are_named(name, options, message):
    with pytest.raises(avb.InputError, match=message):
        draw(name, comparisons.continua(), **options)


def test_a_subjects_points_are_their_proportions():
    result, subject = comparisons.continua(), comparisons.AWKWARD[2]
    data = result.data
    own = data.isel(cell=(data["subject"] == subject) & data["visual"].isnull())
    expected = np.c_[own["auditory"], own["counts"][:, 1] / own["trials"]]
    for name in ("plot_data", "plot_predictive"):
        ax = draw(name, result, subject=subject)[0]
        np.testing.assert_allclose(ax.lines[-1].get_xydata(), expected)
    ax.figure.draw_without_rendering()  # as mathematics, this subject's name would not parse


def test_shrinkage_compares_thresholds_in_the_levels_own_numbers():
    result = comparisons.continua()
    panels = {ax.get_title("left"): ax for ax in draw("plot_shrinkage", result, "early_mle")}
    assert "threshold_auditory" not in panels
    drawn = np.concatenate([line.get_ydata() for line in panels["crossover_auditory"].lines[1:]])
    medians = result.fits["early_mle"]["posterior"]["crossover_auditory"].median(["chain", "draw"])
    np.testing.assert_allclose(np.sort(drawn), np.sort(medians.to_numpy().ravel()))


def test_error_bars_are_the_means_over_subjects():
    result = comparisons.continua()
    (ax,) = draw("plot_errors", result)
    labels = [tick.get_text().split("\n")[0] for tick in ax.get_xticklabels()]
    table = result.crossvalidation.table
    means = table.groupby(table["model"].map(result.labels)).mean(numeric_only=True).loc[labels]
    for bars, name in zip(
        ax.containers, ("rmse", "corrected_rmse", "validation_rmse"), strict=True
    ):
        np.testing.assert_allclose(bars.datavalues, means[name])


def test_the_maps_put_each_stimulus_in_its_place():
    result = comparisons.continua()
    data, scores = result.data, result.scores
    stimuli, _ = draw("plot_difference", result, "early_mle", "auditory_only")
    image = stimuli.images[0].get_array()
    lead = scores["early_mle"]["elpd_loo"] - scores["auditory_only"]["elpd_loo"]
    assert image[5, 1] == pytest.approx(lead[(data["visual"] == 5) & (data["auditory"] == 1)].sum())
    assert image.sum() == pytest.approx(lead.sum())
    # A model that ignores the face gives too few high responses when the face is high.
    residuals = draw("plot_residuals", result, "auditory_only")[0].images[0].get_array()
    assert residuals[5, 2] > 2 > -2 > residuals[1, 4]
    assert residuals.mask[0, 0]


def test_groups_get_their_own_runs_and_populations():
    result = comparisons.mcgurk()
    (ax,) = draw("plot_parameters", result, "joint_prior", "sigma_visual")
    groups = [tick.get_text() for tick in ax.get_xticklabels()]
    medians = result.fits["joint_prior"]["posterior"]["sigma_visual_population"]
    expected = medians.median(["chain", "draw"]).sel(group=groups)
    assert sorted(groups) == ["=patient", "control"]
    np.testing.assert_allclose([line.get_ydata()[0] for line in ax.lines[1::2]], expected)


@pytest.mark.parametrize(
    "design",
    [
        {"auditory": [10, 20, 40], "visual": ["open", "shut"]},
        {"auditory": ["B", "G"], "visual": [1, 2, 3], "responses": ["b", "d", "g"]},
        {"responses": ["a", "b", "c", "d", "e"]},
        {"groups": ["young", "old"]},
        {"auditory": range(30), "visual": range(12)},
    ],
)
def test_every_stimulus_and_response_is_drawn_once(design):
    data = avb.simulate("flmp", 2, 5, seed=0, **design)
    with style.detached():
        axes = avb.plots.plot_data(data)
    responses = data.sizes["response"]
    stimuli = data.sizes["cell"] // (1 if "groups" in design else 2)
    points = sum(len(line.get_xdata()) for ax in axes for line in ax.lines)
    assert points == stimuli * (1 if responses == 2 else responses)
