"""The normal approximation against the algebra of a model that is exactly normal."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from support import AS_GIVEN

import avbayes as avb
from avbayes.bayes.coupling import by_curvature
from avbayes.bayes.options import Options
from avbayes.bayes.priors import draw_prior
from avbayes.design.hierarchy import Hierarchy
from avbayes.design.simulation import grid


@pytest.fixture(scope="module")
def population():
    design = grid([1, 3, 5], [1, 3, 5]).merge(pd.DataFrame({"talker": list("abc")}), how="cross")
    data = avb.simulate("early_mle", 6, seed=0, design=design, groups=["x", "y"])
    options = Options(
        by={"sigma_auditory": "group"},
        shared=["lapse"],
        items="talker",
        per_item=["threshold_visual"],
        **AS_GIVEN,
    )
    return Hierarchy(options.specify("early_mle", data)[0], data).population


@pytest.mark.parametrize("seed", range(3))
def test_the_coupling_is_exact_for_a_normal_likelihood(population, seed):
    rng, (count, width) = np.random.default_rng(seed), population.membership.shape
    draws = draw_prior(population, 50, rng)
    roots = 10 * rng.normal(size=(population.size, width, 3))  # of low rank, so there are ridges
    curvatures, precision = roots @ roots.mT, rng.uniform(1, 9, population.spread_of.shape)
    found = by_curvature(population, draws, precision, lambda x: -np.matvec(curvatures, x))

    # All effects and all subjects' deviations, as one normal vector.
    spreads = np.median(draws.moments.spreads[0], axis=0)
    sds = population.subject_spreads(spreads)
    means = np.vstack([population.membership.T * codes for codes in population.codes])
    design = np.c_[means, block_diag(*[np.eye(width)[:, population.varying]] * population.size)]
    prior = np.diag(np.r_[population.effect_sds(spreads), sds.ravel()] ** -2.0)
    covariance = np.linalg.inv(prior + design.T @ block_diag(*curvatures) @ design)
    of_effects = covariance[:count, :count]
    root = (np.eye(count) + found.on_items) @ found.root
    np.testing.assert_allclose(root @ root.T, of_effects, atol=1e-6)
    assert not np.triu(found.root, 1).any()

    def by_subject(rows):
        return rows.reshape(population.size, width, count)[:, population.varying]

    # What is left of the subjects' dependence on the effects is too weak to be worth following.
    slopes = by_subject(design @ covariance[:, :count] @ np.linalg.inv(of_effects))
    shifts = np.einsum("rsv,re->sve", found.loadings, found.readouts)
    total = (precision + sds**-2)[..., None]
    implied = (by_subject(means) / sds[..., None] ** 2 + shifts) / total
    left = (np.sqrt(total) * (slopes - implied) @ root).reshape(-1, count)
    assert np.linalg.norm(left, 2) < 0.701


def test_a_kink_beside_one_draw_invents_no_ridge(population):
    rng = np.random.default_rng(0)
    draws, precision = draw_prior(population, 24, rng), np.ones(population.spread_of.shape)
    coefficient = np.arange(draws.coefficients.shape[-1])[population.varying][0]
    kink = draws.coefficients[0, 0, 0, coefficient] + 1e-6

    def kinked(x):
        gradient = -x
        gradient[0, coefficient] += x[0, coefficient] > kink
        return gradient

    smooth, found = (by_curvature(population, draws, precision, g) for g in (np.negative, kinked))
    np.testing.assert_allclose(found.root, smooth.root, atol=0.1)
    assert abs(found.loadings).max() < 1  # the stand-ins are exact but for the kink


def test_a_likelihood_without_a_finite_gradient_couples_nothing(population):
    draws, precision = draw_prior(population, 5, np.random.default_rng(0)), population.spread_of
    found = by_curvature(population, draws, precision, lambda x: x * np.nan)
    assert found.root is None and not found.loadings.any()
