"""Whether least squares finds as good minima when folds share their starts, on Lindborg's data."""

import time
from unittest import mock

import click
import numpy as np
from experiments import lindborg
from real_data import folder_option

import avbayes as avb
from avbayes.frequentist import fitting
from avbayes.frequentist.multistart import QuickScoutedSearch, ScoutedSearch, Search
from avbayes.frequentist.objectives import OBJECTIVES

DIFFERENT = 1e-4  # relative, between two minima


def errors(fit, counts):
    """Each fold's squared error on the cells it saw, and each subject's validation RMSE."""
    observed, training = counts / counts.sum(axis=1, keepdims=True), []
    for cell, values in enumerate(fit.fold_values()):
        own = np.flatnonzero(fit.subjects == fit.subjects[cell])
        seen = own[own != cell]
        training.append(((np.exp(fit.predict(values[None], seen)) - observed[seen]) ** 2).sum())
    left_out = ((np.exp(fit.left_out) - observed) ** 2).mean(axis=1)
    by_subject = np.bincount(fit.subjects, left_out) / np.bincount(fit.subjects)
    return np.array(training), np.sqrt(by_subject)


@click.command(help=__doc__)
@folder_option
def main(folder):
    data, _, by = lindborg(folder)
    specifications = avb.Options(by=by).specify_plain(["causal_inference"], data)
    found = {}
    for search in (Search, ScoutedSearch, QuickScoutedSearch):
        began = time.perf_counter()
        with mock.patch.object(fitting, "search_for", return_value=search):
            (fit,) = fitting.fit_models(specifications, data, OBJECTIVES["least_squares"])
        seconds = time.perf_counter() - began
        training, validation = found[search] = errors(fit, data["counts"].to_numpy())
        excess, moved = training / found[Search][0] - 1, validation - found[Search][1]
        print(
            f"{search.__name__}: {seconds:.0f} s. Of {len(excess)} folds, "
            f"{(excess < -DIFFERENT).sum()} are better and {(excess > DIFFERENT).sum()} worse. "
            f"Validation RMSE {validation.mean():.4f}; a subject's moves by {abs(moved).max():.4f}."
        )


if __name__ == "__main__":
    main()
