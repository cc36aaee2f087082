"""The default findings on simulated listeners who break the paper's assumptions."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from support import AS_GIVEN

import avbayes as avb
from avbayes.bayes.options import Options
from avbayes.comparison.disagreement import explain
from avbayes.comparison.findings import findings
from avbayes.comparison.optimality import POPULATION, weight_gaps
from avbayes.models import CATALOGUE
from avbayes.scoring.loo import score
from avbayes.study.fitting import SAMPLING, light_fit

SIMULATOR = runpy.run_path(Path(__file__).parents[2] / "validation" / "listeners.py")
MODELS = "early_mle,weighted,late_mle"


def listeners(rule, departure, count=12, trials=100):
    return avb.read(
        SIMULATOR["experiment"](rule, departure, np.random.default_rng(0), count, trials)[0]
    )


def judged(data, models=MODELS, untrusted=(), **options):
    options = Options(**SAMPLING | options)
    fits = {each.name: light_fit(each, data, options) for each in options.specify(models, data)}
    for fit in fits.values():
        fit["scores"] = xr.DataTree(score(fit, refits=False, cores=1))
    best = max(fits.values(), key=lambda fit: fit["scores"]["elpd_loo"].sum())
    return fits, findings(fits, untrusted, avb.predictive_check(best)).set_index("question")


def test_optimal_listeners_are_not_misjudged_when_every_assumption_fails():
    fits, found = judged(listeners("reliability", "all"))
    assert found.loc["stage", "answer"] != "late" and found.loc["weights", "answer"] != "depart"
    assert found.loc["fit", "answer"] == "adequate"
    assert "mean weight cannot tell" in found.loc["weights", "evidence"]
    assert POPULATION not in set(weight_gaps(fits["weighted"])["subject"])
    posterior = fits["early_mle"]["posterior"]
    truths = {
        "perceived_auditory": 1 + 4 * np.array([0.4, 1.8, 3.1]) / 3.5,
        "perceived_visual": 1 + 4 * np.array([1.6, 2.4, 3.0]) / 3.4,
        "scale_visual": 0.5 * 3.4 / 3.5,
        "overdispersion": 0.1,
        "guess_bias": 0.85,
    }
    for name, truth in truths.items():
        draws = posterior[f"{name}_population"].stack(sample=("chain", "draw"))
        assert (abs(draws.mean("sample") - truth) < 4 * draws.std("sample")).all(), name
        assert (draws.std("sample") < 0.35).all(), name


def test_the_product_rule_is_found_on_uneven_continua():
    _, found = judged(listeners("product", "uneven"))
    assert list(found["answer"]) == ["late", "undecided", "adequate"]
    assert found.loc["stage", "upper"] < 0


def test_fixed_weights_depart_and_an_untrusted_score_decides_nothing():
    fits, found = judged(listeners("fixed", "spans", count=24))
    assert list(found["answer"][:2]) == ["early", "depart"]
    doubted = findings(fits, ["weighted"], avb.predictive_check(fits["weighted"]))
    assert list(doubted["answer"][:2]) == ["undecided", "undecided"]


def test_no_stage_is_named_while_a_model_of_the_other_is_not_ruled_out():
    """The FLMP is given the lowest score, but one that hangs on a single subject."""
    fits, _ = judged(
        listeners("reliability", "none", count=4), "early_mle,late_mle,flmp", **AS_GIVEN
    )
    best, check = fits["early_mle"]["scores"]["elpd_loo"], avb.predictive_check(fits["early_mle"])
    fits["late_mle"]["scores"]["elpd_loo"] = best - 0.2
    fits["flmp"]["scores"]["elpd_loo"] = best - 2.0 * (best["subject"] == "simulated_01")
    stage = findings(fits, (), check).iloc[0]
    assert stage["answer"] == "undecided"
    assert "leads FLMP" in stage["evidence"] and "by 70.0" in stage["evidence"]


def test_a_best_model_that_misfits_is_not_announced_and_a_stated_scale_is_named():
    _, found = judged(listeners("reliability", "uneven"), **AS_GIVEN)
    assert list(found["answer"]) == ["undecided", "undecided", "misfit"]
    assert (
        "rests on the scale between the continua that you stated"
        in found.loc["weights", "evidence"]
    )


def test_the_assumption_behind_a_disagreement_is_named():
    data = listeners("reliability", "uneven", count=4, trials=400)
    fits, _ = judged(data, "early_mle,flmp")
    alone = avb.crossvalidate(data, "early_mle,flmp", starts=10, progress=False, sensitivity=False)
    result = avb.Comparison(data, fits, alone, Options())
    (note,) = explain(result, [CATALOGUE[name] for name in fits], cores=1)
    assert note.startswith("Least squares prefers FLMP and LOO prefers Early MLE.")
    assert "assumption that each level lies at its own number:" in note


def test_an_open_question_says_what_lead_it_would_take():
    fits, _ = judged(listeners("reliability", "none", count=4), "early_mle,weighted")
    subjects = pd.factorize(fits["weighted"]["scores"]["subject"].to_numpy())[0]
    gains = np.array([10.0, -2, 6, 2])
    behind = fits["early_mle"]["scores"].to_dataset()
    behind["elpd_loo"] = behind["elpd_loo"] - (gains / np.bincount(subjects))[subjects]
    fits["weighted"]["scores"] = xr.DataTree(behind)
    found = findings(fits, (), avb.predictive_check(fits["early_mle"])).set_index("question")
    needed = 3.182 * 2 * gains.std(ddof=1)  # Student's t for 3 degrees of freedom
    assert f"a clear lead would take {needed:.1f}." in found.loc["weights", "evidence"]


def test_findings_are_in_the_verdict_and_on_disk(tmp_path):
    fits, _ = judged(data := listeners("product", "none", count=4), "early_mle,late_mle")
    result = avb.Comparison(data, fits, None, Options())
    result.save(tmp_path)
    saved = pd.read_csv(tmp_path / "findings.csv")
    assert list(saved["question"]) == ["stage", "weights", "fit"]
    assert all(sentence in result.verdict.text for sentence in saved["evidence"])
