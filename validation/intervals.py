"""Coverage of subjects' 90% intervals, and their error beside least squares on the same data.

Listeners are simulated from `avb.simulate`'s default population, which keeps the paper's
assumptions, so that least squares fits the true model. The Bayesian fit has all its defaults.
"""

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import avbayes as avb
from avbayes.design.apply_models import specify
from avbayes.design.units import report_values
from avbayes.frequentist.fitting import fit_models
from avbayes.frequentist.objectives import OBJECTIVES
from avbayes.models import DEFAULT_MODELS

SUBJECTS, SAMPLE = 20, ("chain", "draw")


def replicate(model, trials, seed):
    """A row per subject and number. Sigmas are compared as logarithms."""
    data, truth = avb.simulate(model, SUBJECTS, trials, seed=seed, return_truth=True)
    posterior = avb.fit(data, model, seed=seed, cores=1, progress=False)["posterior"]
    (specification,) = specify(model, data)
    (fit,) = fit_models([specification], data, OBJECTIVES["least_squares"], cores=1)
    estimates, rows = (
        report_values(specification, fit.coordinates.values(fit.points), ["subject"]),
        [],
    )
    for name in (block.name for block in specification.blocks):
        scale = np.log if name.startswith("sigma") else np.asarray
        true = scale(truth[name].to_numpy())
        low, median, high = scale(posterior[name].quantile([0.05, 0.5, 0.95], SAMPLE).to_numpy())
        columns = {
            "coverage": (low < true) & (true < high),
            "bayes": abs(median - true),
            "least_squares": abs(scale(estimates[name].to_numpy()) - true),
        }
        keys = {"model": model, "parameter": name.rpartition("_")[0], "trials": trials}
        rows.append(pd.DataFrame(keys | {key: value.ravel() for key, value in columns.items()}))
    return pd.concat(rows)


@click.command(help=__doc__)
@click.option("--replications", default=5, show_default=True)
def main(replications):
    jobs = [(m, t, seed) for m in DEFAULT_MODELS for t in (4, 24) for seed in range(replications)]
    rows = pd.concat(Parallel(-1)(delayed(replicate)(*job) for job in jobs))
    summary = rows.groupby(["model", "parameter", "trials"], sort=False).agg(
        {"coverage": "mean", "bayes": "median", "least_squares": "median"}
    )
    print("Coverage, and median absolute errors:")
    print(summary.unstack("trials").swaplevel(axis=1).sort_index(axis=1).round(2).to_string())
    print(rows.groupby("trials")["coverage"].mean().round(3).to_string())


if __name__ == "__main__":
    main()
