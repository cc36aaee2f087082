from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from avbayes.errors import InputError
from avbayes.frequentist.paper import RANKING, against_paper, caveat


def with_errors(result, means):
    """The result with made-up validation errors of 82 subjects, around these means."""
    noise = np.random.default_rng(0).normal(size=(82, 5))
    # Centred, and small beside the steps of 0.005 or more, so that the means decide every test.
    errors = means + 0.001 * (noise - noise.mean(axis=0))
    table = pd.DataFrame(errors, columns=RANKING).rename_axis("subject").reset_index()
    table = table.melt("subject", var_name="model", value_name="validation_rmse")
    rest = result.table.drop(columns=["subject", "validation_rmse"]).drop_duplicates("model")
    return replace(result, table=table.merge(rest).assign(sensitivity=0.005), simulated="")


def test_errors_with_the_published_pattern_agree_in_all_but_the_exact_figures(result):
    made_up = with_errors(result, [0.08, 0.085, 0.09, 0.09, 0.12])
    three = made_up.table.eval("model == 'early_mle' and subject < 3")
    made_up.table.loc[three, "validation_rmse"] = 0.1  # in these the weighted model is better
    table = against_paper(made_up).set_index("result")
    assert set(table.index[~table["agrees"]]) == {"ANOVA", "Weighted better than Early MLE"}
    assert table["published"]["ANOVA"] == "F(2.6, 209.4) = 34.8"
    errors = made_up.table.pivot(index="subject", columns="model", values="validation_rmse")
    better = (errors["weighted"] < errors["early_mle"]).sum()
    assert table["computed"]["Weighted better than Early MLE"] == f"{better} of 82"
    assert not caveat(made_up)


def test_a_significant_difference_the_other_way_does_not_agree(result):
    table = against_paper(with_errors(result, [0.12, 0.11, 0.1, 0.09, 0.08])).set_index("result")
    assert not table["agrees"].filter(like=" below ").any()
    assert table["computed"].filter(like=" below ").str.startswith("above").all()
    assert table["computed"]["Weighted better than Early MLE"].endswith(" of 82")


def test_other_data_and_other_protocols_are_named(result):
    assert "simulated" in caveat(result) and "Simulated data" in repr(result)
    assert "not the paper's corpus" in caveat(replace(result, simulated=""))
    with pytest.raises(InputError, match="default objective"):
        against_paper(replace(result, objective="likelihood"))
