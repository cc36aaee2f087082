import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from support import averaging_model, listener, table_of

import avbayes as avb
from avbayes.design.apply_models import Allowances, condition_notes, specify
from avbayes.design.simulation import grid
from avbayes.design.specification import Specification
from avbayes.errors import AvbayesWarning
from avbayes.models import log_ndtr

NAMED = {"auditory": ["b", "g"], "visual": ["b", "g"]}
IN_NOISE = grid([1, 2, 3], [1, 2, 3]).merge(pd.DataFrame({"noise": ["loud", "none"]}), how="cross")


def test_an_unknown_model_gets_the_list():
    with pytest.raises(avb.InputError, match=r"no model 'mle'.*early_mle"):
        avb.simulate("mle")


def test_one_level_cannot_give_a_threshold_and_a_sigma():
    data = avb.simulate("flmp", 2, auditory=[3], seed=0)
    with pytest.raises(avb.InputError, match=r"late_mle \(threshold_auditory, sigma_auditory\)"):
        specify("late_mle,flmp", data)


def test_a_weight_needs_audiovisual_stimuli():
    data = avb.simulate("flmp", 2, design=grid([1, 2, 3], [1, 2, 3])[:6], seed=0)
    with pytest.raises(avb.InputError, match=r"weighted \(weight_auditory\)"):
        specify("weighted", data)


def test_the_flmp_needs_a_unimodal_stimulus():
    data = avb.simulate("flmp", 2, design=grid([1, 2, 3], [1, 2, 3]).dropna(), seed=0)
    with pytest.raises(avb.InputError, match="log_odds_auditory, log_odds_visual"):
        specify("flmp", data)


@pytest.mark.parametrize(
    ("model", "responses", "pinned"),
    [
        ("early_mle", "BD", ["sigma_auditory"]),
        ("late_mle", "BD", ["sigma_auditory", "sigma_visual"]),
        ("late_mle", "BDG", ["sigma_auditory"]),
    ],
)
def test_with_named_stimuli_a_sigma_is_the_unit(model, responses, pinned):
    data = avb.simulate(model, 2, responses=list(responses), seed=0, **NAMED)
    (found,) = specify(model, data)
    assert [block.name for block in found.blocks if block.parameter.pinned] == pinned


def test_groups_cannot_differ_in_both_the_unit_and_the_positions():
    data = avb.simulate("early_mle", 4, groups=["x", "y"], seed=0, **NAMED)
    assert specify("early_mle", data, by={"sigma_auditory": "group"})
    with pytest.raises(avb.InputError, match=r"cannot identify early_mle \(sigma_auditory"):
        specify("early_mle", data, by={"sigma_auditory": "group", "position_auditory": "group"})


def test_noise_raises_auditory_sigma_and_with_it_the_visual_weight():
    population = {"sigma_auditory": {"none": 0.5, "loud": 1.5}, "sigma_visual": 1}
    truth, _, _ = listener(
        "early_mle",
        design=IN_NOISE,
        by={"sigma_auditory": "noise"},
        population=population,
        spread=dict.fromkeys(population, 0),
    )
    np.testing.assert_allclose(truth["weight_auditory"], [1 / 3.25, 1 / 1.25])


def test_a_term_goes_to_the_models_that_have_its_parameter():
    data = avb.simulate("flmp", 2, design=IN_NOISE, seed=0)
    by = {"sigma_auditory": "noise", "binding": "noise"}
    found = specify("early_mle,flmp,joint_prior", data, by=by)
    assert [[block.name for block in each.blocks if block.terms] for each in found] == [
        ["sigma_auditory"],
        ["log_odds_auditory"],
        ["sigma_auditory", "binding"],
    ]
    assert "FLMP: log_odds_auditory by noise" in condition_notes(found, data)[1]
    alike = specify("early_mle,late_mle", data, by={"sigma_auditory": "noise"})
    (note,) = condition_notes(alike, data)
    assert note.startswith("Early MLE and Late MLE: sigma_auditory by noise")


def test_a_condition_that_nothing_uses_is_named():
    data = avb.simulate("flmp", 2, design=IN_NOISE, seed=0)
    with pytest.warns(AvbayesWarning, match="No parameter varies with noise"):
        condition_notes(specify("flmp", data), data)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ({"sigma": "noise"}, "No model here has the free parameter sigma"),
        ({"sigma_auditory": "snr"}, "conditions are noise"),
        ("noise", "by maps parameters to columns"),
    ],
)
def test_a_wrong_term_is_named(by, message):
    with pytest.raises(avb.InputError, match=message):
        specify("early_mle", avb.simulate("flmp", 2, design=IN_NOISE, seed=0), by=by)


def test_two_columns_that_say_the_same_are_refused():
    table = table_of(avb.simulate("flmp", 4, groups=["x", "y"], seed=0))
    data = avb.read(table.assign(site=table["group"].map({"x": "north", "y": "south"})))
    with pytest.raises(avb.InputError, match="cannot identify"):
        specify("early_mle", data, by={"sigma_auditory": ["group", "site"]})


def test_a_specification_is_plain_data():
    data = avb.simulate("flmp", 2, design=IN_NOISE, seed=0)
    options = {"by": {"gain": "noise"}, "allow": Allowances(lapse=True), "hierarchical": True}
    (found,) = specify(averaging_model(), data, **options)
    restored = Specification.from_json(found.to_json())
    assert (restored.blocks, restored.formulas) == (found.blocks, found.formulas)


def test_the_checker_accepts_a_sound_model():
    assert "5 numbers a subject" in avb.check_model(averaging_model())


def probit(z):
    return [log_ndtr(-z), log_ndtr(z)]


def level(stimulus):
    return sum(each for each in stimulus[:2] if each is not None)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p, s: probit(p.a * s.auditory + p.b), "on visual stimuli.*level is None"),
        (lambda p, s: probit(p.a + p.c), r"p\.c is not among its parameters"),
        (lambda p, s: probit(p.a * level(s)), "declares b but never uses it"),
        (lambda p, s: log_ndtr(p.a + p.b), "list of 2 log probabilities"),
        (lambda p, s: [pt.exp(x) for x in probit(p.a * level(s) + p.b)], "add up to"),
        (lambda p, s: probit(pt.arctan(p.a) + p.b), "operation ArcTan"),
        (lambda p, s: probit((p.a + p.b) * level(s)), r"cannot identify mine \(a, b\)"),
    ],
)
def test_the_checker_says_what_is_wrong(function, message):
    with pytest.raises(avb.InputError, match=message):
        avb.check_model(avb.Model("mine", [avb.Parameter("a"), avb.Parameter("b")], function))
