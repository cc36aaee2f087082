"""Each subject's parameters: with intervals, against least squares, and the ear's weight."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from avbayes.bayes.estimates import population_estimates, subject_estimates, subject_parameters
from avbayes.bayes.fitted import Fitted
from avbayes.comparison.labels import name_of
from avbayes.comparison.optimality import optimal_weights
from avbayes.comparison.result import Comparison
from avbayes.data.dataset import MODALITIES, cell_table
from avbayes.design.terms import as_labels
from avbayes.errors import InputError
from avbayes.frequentist.result import CrossValidation
from avbayes.plots import results, style

WEIGHTS = ["reliability_weight", "weight_auditory"]
_MOST_LEVELS = 5
_SHOWN_ELSEWHERE = ("spacing_", "perceived_", "crossover_", "scale_visual", "item_effect")
_ON_THE_MAP = ("position_", "category_")


def _chosen(fit: xr.DataTree, parameters: str | Sequence[str] | None) -> list[str]:
    known = subject_parameters(fit)
    if parameters is None:
        slopes = [p.replace("sigma", "slope", 1) for p in known if p.startswith("sigma_")]
        on_map = _ON_THE_MAP if Fitted(fit).specification.is_spatial else ()
        hidden = (*_SHOWN_ELSEWHERE, *on_map)
        return [p for p in known if p not in slopes and not p.startswith(hidden)]
    wanted = [parameters] if isinstance(parameters, str) else list(parameters)
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"{fit.attrs['model']} has no {unknown[0]}; it has {', '.join(known)}.")
    return wanted


def _with_groups(fit: xr.DataTree, name: str) -> pd.DataFrame:
    """The subjects' estimates, with `at` naming also the groups between which this one differs."""
    rows, fitted = subject_estimates(fit, [name]), Fitted(fit)
    for modality in (dim for dim in MODALITIES if dim in fitted.posterior[name].dims):
        if len(levels := as_labels(fitted.posterior[modality].to_numpy())) > _MOST_LEVELS:
            inner = {f"{modality}={level}" for level in levels[1:-1]}  # they lie on a line
            rows = rows[rows["at"].map(_unordered).map(inner.isdisjoint)]
    terms = {b.dimension(t.column): t for b in fitted.specification.blocks for t in b.between}
    people = cell_table(results.data_of(fit)).replace("", None).groupby("subject").first()
    for dim in fitted.posterior[f"{name}_population"].dims:
        if (term := terms.get(str(dim))) and not term.linear:
            labels = as_labels(people[term.column][rows["subject"]])
            rows["at"] = [
                f"{at}{at and ', '}{dim}={label}"
                for at, label in zip(rows["at"], labels, strict=True)
            ]
    return rows


def _unordered(at: str) -> frozenset[str]:
    return frozenset(at.split(", "))


def _logarithmic(name: Any, rows: pd.DataFrame) -> bool:
    low, high = rows["lower"].min(), rows["upper"].max()
    return name.startswith(("sigma_", "slope_")) and 0 < 12 * low < high


def _dot_size(count: int) -> float:
    return float(np.clip(25 / count**0.5, 1.2, 4))


def plot_parameters(
    result: results.Result,
    model: str | None = None,
    parameters: str | Sequence[str] | None = None,
    *,
    axes: Any = None,
) -> np.ndarray:
    """Plot every subject's median and 95% interval, in rising order, on those of the population.

    Parameters
    ----------
    result
        From `compare` or `fit`.
    model
        By default the best.
    parameters
        By default all but the slopes and the continua's spacing and scale. One that has a value per
        level or condition gets a run of subjects for each, and so does each group. The population
        is left out where it changes with a number that describes the subjects, such as age.
        One that varies with many levels is shown at the lowest and the highest.
    axes
        One for each parameter.
    """
    fit = results.choose(result, model)
    names = _chosen(fit, parameters)
    subjects = pd.concat([_with_groups(fit, name) for name in names])
    population = population_estimates(fit).query("quantity == 'population'").to_dict("records")
    typicals = {(row["parameter"], _unordered(row["at"])): row for row in population}
    most = subjects.groupby("parameter")["at"].nunique().max()
    columns = 3 if most <= 2 and len(names) != 4 else 2 if most <= 6 else 1
    size = (style.WIDTH / max(min(columns, len(names)), 1), 2.3 if most > 1 else 1.9)
    axes = style.panels(axes, len(names), columns, size, name_of(fit))
    for ax, name in zip(axes, names, strict=True):
        own = subjects[subjects["parameter"] == name]
        for place, (at, rows) in enumerate(own.groupby("at", sort=False)):
            rows = rows.sort_values("median")
            x, dot = place + np.linspace(-0.45, 0.45, len(rows) + 2)[1:-1], _dot_size(len(own))
            ax.vlines(x, rows["lower"], rows["upper"], style.SKY, lw=dot / 3)
            ax.plot(x, rows["median"], "o", color=style.BLUE, markersize=dot, mew=0)
            if typical := typicals.get((name, _unordered(at))):
                ends = [place - 0.47, place + 0.47]
                ax.fill_between(ends, typical["lower"], typical["upper"], color="#e0e0e0", zorder=0)
                ax.plot(ends, [typical["median"]] * 2, color=style.BLACK, lw=0.8, zorder=1)
        _label_runs(ax, list(own["at"].unique()))
        style.title(ax, name)
        if _logarithmic(name, own):
            ax.set_yscale("log")
            style.log_ticks(ax.yaxis)
    style.stamp(axes[-1], *results.cautions(fit))
    return axes


def _label_runs(ax: Axes, places: list[str]) -> None:
    ax.set_xlim(-0.5, len(places) - 0.5)
    if places == [""]:
        ax.set(xticks=[], xlabel="Subjects")
        return
    parts = [[part.partition("=") for part in re.split(", (?=[^,]*=)", place)] for place in places]
    style.ticks(ax.xaxis, ["\n".join(level for *_, level in part) for part in parts], 18)
    columns = (name.replace("_", " ") for name, *_ in parts[0])
    ax.set_xlabel(style.literal("Subjects by " + ", ".join(columns)))


def least_squares_estimates(validation: CrossValidation, model: str) -> pd.DataFrame:
    """Those that the subjects' stimuli determine."""
    rows = validation.parameters
    return rows[(rows["model"] == model) & np.isfinite(rows["value"])]


def plot_shrinkage(result: Comparison, model: str | None = None, *, axes: Any = None) -> np.ndarray:
    """Plot each subject's posterior median against the least-squares estimate.

    Points flatter than the diagonal have been drawn toward the population. A triangle at the edge
    stands for a least-squares estimate beyond it. On an uneven continuum, the threshold of least
    squares is set against the crossover, since both are in the levels' own numbers.

    Parameters
    ----------
    result
        From `compare`, with least squares.
    model
        By default the best.
    axes
        One for each parameter that both paths estimate, slopes aside.
    """
    fit = results.choose(results.require_comparison(result), model)
    if result.crossvalidation is None:
        raise InputError("This takes the least-squares fits, which this comparison skipped.")
    alone = least_squares_estimates(result.crossvalidation, fit.attrs["model"])
    crossovers = {f"threshold_{modality}": f"crossover_{modality}" for modality in MODALITIES}
    swaps = {old: new for old, new in crossovers.items() if new in subject_parameters(fit)}
    pooled = subject_estimates(fit, [swaps.get(name, name) for name in _chosen(fit, None)])
    both = pooled.merge(alone.replace({"parameter": swaps}), on=["subject", "parameter", "at"])
    groups = both.groupby("parameter", sort=False)
    if not len(groups):
        raise InputError(f"Least squares determines no parameter of {fit.attrs['model']} here.")
    size = (style.WIDTH / 3, 2.2)
    axes = style.panels(axes, len(groups), 2 if len(groups) == 4 else 3, size, name_of(fit))
    for ax, (name, rows) in zip(axes, groups, strict=True):
        low, high = rows["lower"].min(), rows["upper"].max()
        log, margin = _logarithmic(name, rows), (high - low) / 4
        reach = (low / 2, high * 2) if log else (low - margin, high + margin)
        x = rows["value"].clip(*reach)
        ends = [min(x.min(), rows["median"].min()), max(x.max(), rows["median"].max())]
        ax.plot(ends, ends, color=style.GREY, lw=0.8, ls="--")
        dot = _dot_size(len(rows))
        ax.plot(*(v[x == rows["value"]] for v in (x, rows["median"])), "o", c=style.BLUE, ms=dot)
        for marker, own in (("<", x > rows["value"]), (">", x < rows["value"])):
            ax.plot(x[own], rows["median"][own], marker, color=style.VERMILION, ms=dot + 1)
        if log:
            ax.set(xscale="log", yscale="log")
            style.log_ticks(ax.xaxis)
            style.log_ticks(ax.yaxis)
        style.title(ax, name)
        ax.set(xlabel="Least squares", ylabel="Posterior median")
    style.stamp(axes[-1], *results.cautions(fit))
    return axes


def weighted_fit(result: results.Result) -> xr.DataTree | None:
    """The best fit that has both a free weight and the one that reliability would give."""
    fits = results.ranked_fits(result).values()
    return next((fit for fit in fits if set(WEIGHTS) <= set(subject_parameters(fit))), None)


def plot_weights(
    result: results.Result, model: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot each subject's fitted auditory weight against the one that early MLE predicts.

    Unless the scale between the continua is known, it is the one that suits the average subject.

    Parameters
    ----------
    result
        From `compare` or `fit`.
    model
        One with `weight_auditory` and `reliability_weight`; by default the best such.
    ax
        Where to draw; by default in a new figure.
    """
    fit = weighted_fit(results.choose(result, model) if model else result)
    if fit is None:
        raise InputError("This takes a model with a free weight, such as weighted.")
    # Either may vary with a condition that the other does not.
    posterior = Fitted(fit).posterior.assign(reliability_weight=optimal_weights(Fitted(fit)))
    (pair,) = xr.broadcast(posterior[WEIGHTS])
    both = xr.DataTree.from_dict({"posterior": pair})
    predicted, fitted = (subject_estimates(both, [name]) for name in WEIGHTS)
    (ax,) = style.panels(ax, 1, 1, (4.2, 3.7), name_of(fit))
    x, y = predicted["median"], fitted["median"]
    faint = {"color": style.SKY, "lw": 0.6, "alpha": min(1, 6 / len(x) ** 0.5)}
    ax.hlines(y, predicted["lower"], predicted["upper"], **faint)
    ax.vlines(x, fitted["lower"], fitted["upper"], **faint)
    ax.plot(x, y, "o", color=style.BLUE, markersize=_dot_size(len(x)) + 0.5)
    (diagonal,) = ax.plot([0, 1], [0, 1], color=style.BLACK, lw=0.8, ls="--")
    style.legend(ax, {"Early MLE": diagonal}, loc="upper left")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Reliability weight", ylabel="Fitted auditory weight")
    style.stamp(ax, *results.cautions(fit))
    return ax
