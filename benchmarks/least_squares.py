"""The paper's least-squares protocol against a loop over `scipy.optimize.least_squares`.

    python benchmarks/least_squares.py [--folds N] [FILE]

avbayes runs the whole protocol in a new process, with empty caches and again with full ones. The
SciPy loop would take hours, so it runs a random sample of each model's folds, 100 starts each,
on the same cores, and is credited with perfect scaling. The optima of those folds are compared.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from joblib import cpu_count
from scipy.optimize import least_squares
from scipy.special import expit, ndtr
from timing import EXAMPLE, cold_and_warm, header, row

import avbayes as avb
from avbayes.cores import single_threaded_blas
from avbayes.design.apply_models import specify
from avbayes.frequentist.fitting import fit_models
from avbayes.frequentist.objectives import OBJECTIVES

STARTS, FOLDS = 100, 6
WORSE = 1e-6  # in the sum of squared errors

# The baseline's models, written for speed on the paper's design. Cells are in the order auditory,
# visual, then audiovisual with the visual level slowest.
LEVELS = np.arange(1.0, 6)


def no_integration(x):
    return ndtr((LEVELS - x[:7, None]) / np.exp(x[7:, None])).ravel()


def flmp(x):
    return expit(np.concatenate([x, (x[:5] + x[5:, None]).ravel()]))


def weighted(x, weight=None):
    means, sigmas = LEVELS - x[:2, None], np.exp(x[2:4])
    w = expit(x[4]) if weight is None else weight
    both = (w * means[0] + (1 - w) * means[1, :, None]) / np.hypot(
        w * sigmas[0], (1 - w) * sigmas[1]
    )
    return ndtr(np.vstack([means / sigmas[:, None], both])).ravel()


def late_mle(x):
    alone = ndtr((LEVELS - x[:2, None]) / np.exp(x[2:, None]))
    high, low = alone[0] * alone[1, :, None], (1 - alone[0]) * (1 - alone[1, :, None])
    return np.vstack([alone, high / (high + low + 1e-300)]).ravel()


def early_mle(x):
    return weighted(x, expit(2 * (x[3] - x[2])))


# Each model with its numbers of thresholds and of other parameters.
BASELINES = {
    no_integration: (7, 7),
    flmp: (0, 10),
    weighted: (2, 3),
    late_mle: (2, 2),
    early_mle: (2, 2),
}


@single_threaded_blas
def scipy_fold(model, observed, left_out, seed):
    """The lowest squared error from 100 random starts, and the processor time that it took."""
    rng, kept = np.random.default_rng(seed), np.arange(len(observed)) != left_out
    thresholds, others = BASELINES[model]
    starts = np.hstack([rng.uniform(1, 5, (STARTS, thresholds)), rng.normal(size=(STARTS, others))])
    began = time.process_time()
    with np.errstate(all="ignore"):
        fits = [least_squares(lambda x: (model(x) - observed)[kept], start) for start in starts]
    return 2 * min(fit.cost for fit in fits), time.process_time() - began


def in_baseline_order(data):
    """(subject, stimulus): positions in the data."""
    auditory, visual = (np.nan_to_num(data[name]) for name in ("auditory", "visual"))
    order = np.lexsort((auditory, visual, auditory * visual > 0, data["subject"]))
    return order.reshape(-1, 35)


def compare_folds(data, folds, pool):
    """SciPy's processor time for the protocol, its standard error, and our optima minus SciPy's."""
    rng, cells = np.random.default_rng(0), in_baseline_order(data)
    specifications = specify([model.__name__ for model in BASELINES], data)
    fits = fit_models(specifications, data, OBJECTIVES["least_squares"])
    times, excess = [], []
    for model, fit in zip(BASELINES, fits, strict=True):
        observed, values = fit.observed[:, 1], fit.fold_values()
        sample = [divmod(fold, 35) for fold in rng.choice(cells.size, folds, replace=False)]
        jobs = [
            pool.submit(scipy_fold, model, observed[cells[subject]], left_out, seed)
            for seed, (subject, left_out) in enumerate(sample)
        ]
        runs = [job.result() for job in jobs]
        for (subject, left_out), (best, _) in zip(sample, runs, strict=True):
            kept = np.delete(cells[subject], left_out)
            predicted = np.exp(fit.predict(values[[cells[subject, left_out]]], kept))[:, 1]
            excess.append(((predicted - observed[kept]) ** 2).sum() - best)
        times.append([seconds * len(cells) * 36 for _, seconds in runs])
    error = np.sqrt(np.var(times, axis=1, ddof=1).sum() / folds)
    return np.mean(times, axis=1).sum(), error, np.array(excess)


def main(file=EXAMPLE, folds=FOLDS):
    """Print the speed-up with cold and warm caches."""
    data, cores = avb.read(file), cpu_count()
    subjects = data.sizes["cell"] // 35
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        processor, error, excess = compare_folds(data, folds, pool)
    baseline, times = processor / cores, cold_and_warm("crossvalidation", file)
    header(f"{subjects} subjects, {cores} cores", "Seconds", "Speed-up", "With start and imports")
    row("SciPy loop, extrapolated", f"{baseline:,.0f} ± {error / cores:,.0f}", "1x", "")
    for state, ours in times.items():
        ratios = (f"{baseline / ours[key]:,.0f}x" for key in ("fit", "process"))
        row(f"`avb.crossvalidate`, {state} cache", f"{ours['fit']:.1f}", *ratios)
    print(
        f"\nSciPy ran {len(excess) * STARTS:,} of the {subjects * 36 * 5 * STARTS:,} fits: {folds} "
        f"random folds of each model (± one standard error). Of those {len(excess)} optima, ours "
        f"is worse in {(excess > WORSE).sum()} and better in {(excess < -WORSE).sum()}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", default=EXAMPLE, help="a complete 5 x 5 plain table")
    parser.add_argument("--folds", type=int, default=FOLDS, help="folds of each model for SciPy")
    main(**vars(parser.parse_args()))
