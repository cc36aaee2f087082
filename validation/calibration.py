"""Simulation-based calibration (Talts et al. 2018) of the five models under their default priors.

Each replication draws a population and its listeners from the prior, simulates their counts and
fits them. If the sampler is right, each true value's rank among the draws is uniform. Finished
replications are kept, so the study can be stopped and taken up again.
"""

import warnings
from pathlib import Path

import click
import numpy as np
from joblib import Memory, Parallel, delayed
from matplotlib import pyplot as plt
from scipy.stats import binom

import avbayes as avb
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.options import Options
from avbayes.bayes.pointwise import Pointwise
from avbayes.bayes.priors import draw_prior
from avbayes.design.hierarchy import Hierarchy
from avbayes.design.simulation import blank_data, grid, respond
from avbayes.models import CATALOGUE, DEFAULT_MODELS

SUBJECTS, TRIALS, LEVELS = 5, 24, (1, 2, 3, 4, 5)
SAMPLER = {"draws": 500}
POINTS = np.arange(1, 20) / 20  # where the ranks' distribution function is checked


def quantities(hierarchy, draws):
    """(draw, quantity): population means and spreads, the first listener, the log likelihood."""
    pointwise = Pointwise.of_coefficients(hierarchy, draws.coefficients)
    total = pointwise.log_likelihood(np.arange(len(hierarchy.cells))).sum(axis=0)
    parts = (draws.moments.effects, draws.moments.spreads, draws.coefficients[..., 0, :])
    return np.column_stack([*map(np.concatenate, parts), total])


def replicate(model, number):
    """The true values' ranks, from 0 to 1, and whether the fit converged."""
    rng = np.random.default_rng([number, *model.encode()])
    design = blank_data(grid(LEVELS, LEVELS), SUBJECTS, TRIALS)
    (specification,) = Options().specify(model, design)
    truth = draw_prior(Hierarchy(specification, design).population, 1, rng)
    data = respond(specification, specification.values(truth.coefficients[0, 0]), design, rng)
    with warnings.catch_warnings(action="ignore"):
        fitted = Fitted(avb.fit(data, model, seed=number, cores=1, progress=False, **SAMPLER))
    true, drawn = (quantities(fitted.hierarchy, each) for each in (truth, fitted.draws()))
    return (drawn < true).mean(axis=0), fitted.diagnostics.converged


def distribution(ranks):
    """(..., quantity, point): how many of the replications, on the first axis, lie below."""
    return (ranks[..., None] < POINTS).sum(axis=0)


def band(replications, count):
    """Limits that `count` sets of uniform ranks all stay within, 95 times in 100."""
    below = distribution(np.random.default_rng(0).random((replications, 1000, count)))
    tails = np.minimum(
        binom.cdf(below, replications, POINTS), binom.sf(below - 1, replications, POINTS)
    )
    level = np.quantile(tails.min(axis=(1, 2)), 0.05)
    return binom.ppf(level, replications, POINTS), binom.isf(level, replications, POINTS)


@click.command(help=__doc__)
@click.option("--replications", default=60, show_default=True)
@click.option("--out", type=Path, default="build/validation/calibration", show_default=True)
@click.option("--figure", type=Path, default="docs/figures/calibration.png", show_default=True)
def main(replications, out, figure):
    kept = Memory(out, verbose=0).cache(replicate)
    picture, panels = plt.subplots(1, 5, figsize=(10, 2.5), sharey=True, layout="constrained")
    for model, ax in zip(DEFAULT_MODELS, panels, strict=True):
        runs = Parallel(-1)(delayed(kept)(model, number) for number in range(replications))
        ranks, converged = (np.array(column) for column in zip(*runs, strict=True))
        below, (low, high) = distribution(ranks), band(*ranks.shape)
        outside = ((below < low) | (below > high)).any(axis=1)
        print(
            f"{model}: {outside.sum()} of {len(outside)} quantities leave the band; "
            f"{(abs(ranks - 0.5) < 0.45).mean():.1%} of true values in 90% intervals; "
            f"{converged.sum()} of {replications} fits converged (all are counted)"
        )
        ax.fill_between(POINTS, *(np.array([low, high]) / replications - POINTS), color="0.9")
        ax.plot(POINTS, (below / replications - POINTS).T, color="#0072B2", lw=0.6, alpha=0.6)
        ax.set(title=CATALOGUE[model].label, xlabel="Rank of the true value")
    panels[0].set_ylabel("Share below, minus uniform")
    picture.supxlabel("Simulated data", x=0.99, ha="right", fontsize=8)
    picture.savefig(figure, dpi=100)


if __name__ == "__main__":
    main()
