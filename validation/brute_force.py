"""The default elpd_loo on the DTU observers against a refit for every one of the 175 cells.

Each refit gives one cell no weight, and the cell's likelihood is averaged over its draws: no
importance sampling, no bridge, and no other cell held out.
"""

import click
import numpy as np
import pandas as pd
from real_data import dtu, folder_option
from scipy.special import logsumexp

import avbayes as avb
from avbayes.bayes.attempts import Settings
from avbayes.bayes.diagnostics import effective_size, split_chains
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.nuts import Sampler
from avbayes.bayes.pointwise import Pointwise
from avbayes.cores import in_threads, single_threaded_blas, usable_cores

DRAWS = (1500, 24_000)  # at first, and for cells whose error is above ENOUGH
ENOUGH = 0.15


@single_threaded_blas
def brute_force(fit):
    """Each cell's log predictive density, and its Monte Carlo error."""
    fitted, rng = Fitted(fit), np.random.default_rng(1)
    hierarchy = fitted.hierarchy
    sampler = Sampler(hierarchy)
    centring = sampler.coordinates(fitted.draws())
    cells = np.arange(len(hierarchy.cells))
    streams = rng.spawn(len(cells))

    def without(cell):
        weights = 1.0 * (cells != cell)
        for draws in DRAWS:
            run = sampler.sample(centring, Settings(1, draws, 100, 0.9), streams[cell], 1, weights)
            pointwise = Pointwise.of_coefficients(hierarchy, run.draws.coefficients)
            scores = pointwise.log_likelihood(cells[[cell]]).reshape(1, 1, draws)
            elpd = logsumexp(scores) - np.log(scores.size)
            relative = np.exp(scores - elpd)
            error = relative.std() / np.sqrt(effective_size(split_chains(relative)).item())
            if error < ENOUGH:
                break
        return elpd, error

    return np.transpose(in_threads(without, cells, usable_cores(None)))


@click.command(help=__doc__)
@folder_option
@click.option("--models")
def main(folder, models):
    result, rows = avb.compare(dtu(folder), models, least_squares=False), {}
    for model, scores in result.scores.items():
        exact, error = brute_force(result.fits[model])
        rows[model] = {
            "plain_psis": scores["elpd_psis"].sum().item(),
            "refitted_cells": scores["refitted"].sum().item(),
            "elpd_loo": scores["elpd_loo"].sum().item(),
            "brute_force": exact.sum(),
            "monte_carlo_error": np.linalg.norm(error),
        }
    print(pd.DataFrame(rows).T.round(1).to_string(), flush=True)


if __name__ == "__main__":
    main()
