"""Recovering spaces, disparities and items' effects from simulated listeners."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from support import AS_GIVEN

import avbayes as avb

SHORT = {"chains": 2, "draws": 150, "tune": 150, "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*NOT CONVERGED")


def test_disparities_and_a_group_difference_are_recovered_from_different_recordings():
    """The patients fuse less readily, but saw the stronger recordings, so their rates hide it."""
    rng, disparity = np.random.default_rng(0), np.linspace(-1.8, 1.8, 9)
    rows = []
    for group, threshold, seen in (("control", 0.6, range(3, 9)), ("patient", -0.6, range(6))):
        for subject in range(16):
            own, noise = rng.normal(threshold, 0.5), np.exp(rng.normal(0, 0.2))
            for movie in seen:
                fused = rng.binomial(12, ndtr((own - disparity[movie]) / noise))
                keys = (f"simulated_{group}{subject}", group, f"m{movie}", "ba", "ga")
                rows += [
                    (*keys, "da", fused),
                    (*keys, "ba", 11 - min(fused, 11)),
                    (*keys, "ga", int(fused < 12)),
                ]
    names = ["subject", "group", "movie", "auditory", "visual", "response", "count"]
    by = {"disparity_threshold": "group"}
    result = avb.compare(pd.DataFrame(rows, columns=names), by=by, **SHORT, **AS_GIVEN)
    assert list(result.fits) == ["noisy_encoding"]
    found = result.fits["noisy_encoding"]["posterior"]["disparity_item"]
    found = (found - found.mean("movie")).stack(sample=("chain", "draw"))
    assert (abs(found.mean("sample") - disparity) < 4.5 * found.std("sample")).all()
    assert np.corrcoef(found.mean("sample"), disparity)[0, 1] > 0.97
    contrast = result.contrasts.set_index("parameter").loc["disparity_threshold"]
    assert contrast["upper"] < 0
    assert abs(contrast["difference"] + 1.2) < contrast["upper"] - contrast["lower"]
    assert ("> 0.999" in repr(result)) == (contrast["probability_of_direction"] > 0.999)


def test_a_contrast_between_recordings_includes_their_variation():
    """Each condition has its own four talkers, who differ much more than the conditions do."""
    rng, levels = np.random.default_rng(0), np.arange(1, 6)
    shifts = dict(zip("abcdefgh", [-1, 1, -0.5, 0.5] * 2, strict=True))
    rows = [
        (f"simulated_{s}", level, None, talker, "clear" if talker < "e" else "noisy", count, 20)
        for s in range(6)
        for talker, shift in shifts.items()
        for level, count in zip(levels, rng.binomial(20, ndtr(levels - 3 + shift)), strict=True)
    ]
    names = ["subject", "auditory", "visual", "talker", "noise", "count", "trials"]
    table, options = pd.DataFrame(rows, columns=names), {**SHORT, **AS_GIVEN}
    options["by"] = {"threshold_auditory": "noise"}
    widths = []
    for treatment in ({"items": "talker"}, {"ignore": "talker"}):
        (row,) = avb.contrasts(avb.fit(table, "early_mle", **options, **treatment)).itertuples()
        widths.append(row.upper - row.lower)
    assert widths[0] > 2.5 * widths[1]


def test_the_eye_is_found_to_carry_place_and_the_ear_voicing():
    stops, noise = list("BDGKPT"), {"auditory": [0.7, 0.25], "visual": [0.3, 1.2]}
    population = {f"sigma_{name}": sigmas for name, sigmas in noise.items()}
    stimuli = {"auditory": stops, "visual": stops, "responses": stops}
    features = {"place": "B+P,D+T,G+K", "voicing": "P+T+K,B+D+G"}
    data = avb.simulate(
        "early_mle", 5, 20, seed=1, population=population, features=features, **stimuli
    )
    posterior = avb.fit(avb.plain_table(data), "early_mle", **SHORT, **AS_GIVEN)["posterior"]
    for name, sigmas in noise.items():
        found = posterior[f"sigma_{name}_population"].median(("chain", "draw"))
        np.testing.assert_allclose(np.log(found), np.log(sigmas), atol=0.6)
    assert posterior["weight_auditory_place_population"].median() < 0.35
    assert posterior["weight_auditory_voicing_population"].median() > 0.85
