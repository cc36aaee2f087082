"""What a conflict between the cues does: to mean responses, to bias and to unity judgements."""

from typing import Any

import numpy as np
import pandas as pd

from avbayes.data.dataset import MODALITIES
from avbayes.data.reports import UNITY
from avbayes.errors import InputError
from avbayes.plots import results, style
from avbayes.plots.replicas import Replicas, asks, draw_series, probit

_MOST_DISPARITIES, _MOST_SERIES = 15, 7
_DISPARITY = "Disparity (visual − auditory)"


def _replicas(
    result: results.Result, model: str | None, subject: str | None, unity: bool = False
) -> tuple[Any, Replicas]:
    fit = results.choose(result, model)
    if not asks(fit, unity):
        what = "unity judgements" if unity else "estimates"
        raise InputError(f"This figure takes {what} of audiovisual stimuli with numbered levels.")
    return fit, Replicas(fit, subject)


def _classes(values: pd.Series, most: int) -> pd.Series:
    """The values or, if there are too many, the means of classes of neighbours; 0 stays 0."""
    if values.nunique() <= most:
        return values
    sizes = values.abs()[values != 0]
    edges = np.unique(np.quantile(sizes, np.linspace(0, 1, most // 2 + 1)[1:-1]))
    classes = np.sign(values) * (1 + np.searchsorted(edges, values.abs()))
    return values.groupby(classes).transform("mean")


def plot_responses(
    result: results.Result,
    model: str | None = None,
    subject: str | None = None,
    *,
    axes: Any = None,
) -> np.ndarray:
    """Plot the mean response against the reported stimulus, for each level of the other.

    Points are data, and lines and bands the model's median and 90% predictive interval. Where the
    other modality has many levels, a series is a class of disparities instead.

    Parameters
    ----------
    result
        From `compare` or `fit`.
    model
        By default the best.
    subject
        Whose data to show; by default everyone's trials together.
    axes
        One for each report in each condition.
    """
    fit, replicas = _replicas(result, model, subject)
    parts = list(replicas.paired())
    columns = 2 if len(parts) in (1, 2, 4) else 3
    size = (style.WIDTH / columns * (1.4 if len(parts) == 1 else 1), 2.6)
    axes = style.panels(axes, len(parts), columns, size, replicas.heading, sharey=True)
    for place, (ax, (report, condition, cells)) in enumerate(zip(axes, parts, strict=True)):
        (other,) = set(MODALITIES) - {report}
        paired = replicas.cells[replicas.kinds == "audiovisual"]
        by_level = paired[other].nunique() <= _MOST_SERIES
        series = paired[other] if by_level else _classes(paired["_disparity"], _MOST_SERIES)
        values, entries = np.unique(series), {}
        labels = [f"{value:.4g}" if by_level else f"{value:.3g}" for value in values]
        for index, colour in enumerate(style.colours(len(values), ordered=True)):
            if len(own := cells[series[cells.index] == values[index]]):
                x, _, means = replicas.totals(own, _level_classes(own[report]))
                entries[labels[index]] = draw_series(ax, x, means, colour, index)
        if len(alone := replicas.alone(report, cells)):
            x, _, means = replicas.totals(alone, _level_classes(alone[report]))
            entries["none"] = draw_series(ax, x, means, style.VERMILION, len(values))
        style.title(ax, ", ".join(filter(None, [f"Report {report}", condition])))
        ax.set_xlabel(f"{report.capitalize()} level")
        if place % columns == 0:
            ax.set_ylabel(style.literal(replicas.score_label))
        if (
            place % columns == columns - 1
            or place == len(parts) - 1
            or parts[place + 1][0] != report
        ):
            title = other.capitalize() if by_level else "Visual −\nauditory"
            style.legend(ax, entries, title=title, loc="center left", bbox_to_anchor=(1, 0.5))
    style.stamp(axes[-1], *results.cautions(fit))
    return axes


def _level_classes(levels: pd.Series) -> pd.Series:
    """Dozens of levels with few trials each are pooled with their neighbours."""
    if levels.nunique() <= _MOST_DISPARITIES:
        return levels
    return levels.groupby(pd.qcut(levels, 11, labels=False, duplicates="drop")).transform("mean")


def bias(replicas: Replicas, report: str, cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Disparities, and (replica, disparity): how far the reports are moved, in the levels' unit."""
    disparities = _classes(cells["_disparity"], _MOST_DISPARITIES)
    levels = replicas.levels(cells, report)
    pairs, trials, means = replicas.totals(cells, np.c_[disparities, levels])
    found, group = np.unique(pairs[:, 0], return_inverse=True)
    member = np.eye(len(found))[group]
    if replicas.on_scale:
        congruent = pd.Index(pairs[pairs[:, 0] == 0, 1]).get_indexer(pairs[:, 1])
        usual = means[:, pairs[:, 0] == 0][:, congruent] if (congruent >= 0).all() else pairs[:, 1]
        return found, (trials * (means - usual)) @ member / (trials @ member)
    axis = replicas.design.auditory
    fitted = probit(np.c_[member, axis.standardise(pairs[:, 1])], trials, means)
    shifts = axis.half_range * fitted[:, :-1] / fitted[:, -1:]
    return found, shifts - shifts[:, found == 0 if 0 in found else slice(None)].mean(
        1, keepdims=True
    )


def plot_bias(
    result: results.Result,
    model: str | None = None,
    subject: str | None = None,
    *,
    axes: Any = None,
) -> np.ndarray:
    """Plot how far the other cue moves the reports, against disparity, by report and condition.

    For responses on the stimuli's scale, bias is the mean response minus that to a congruent pair
    at the same level or, without such pairs, minus the level. For others it is the shift of the
    psychometric function. With constant noise, forced fusion gives straight lines.

    Parameters
    ----------
    result, model, subject
        As for `plot_responses`.
    axes
        One for each report.
    """
    fit, replicas = _replicas(result, model, subject)
    parts = list(replicas.paired())
    reports = list(dict.fromkeys(report for report, _, _ in parts))
    conditions = list(dict.fromkeys(condition for _, condition, _ in parts))
    size = (style.WIDTH / 2 * (1.4 if len(reports) == 1 else 1), 2.8)
    axes = style.panels(axes, len(reports), 2, size, replicas.heading, sharey=True)
    entries, colours = {}, style.colours(len(conditions))
    for report, condition, cells in parts:
        ax, index = axes[reports.index(report)], conditions.index(condition)
        entries[condition] = draw_series(ax, *bias(replicas, report, cells), colours[index], index)
    for ax, report in zip(axes, reports, strict=True):
        ax.axhline(0, color=style.GREY, lw=0.6, zorder=0)
        ax.set_xlabel(_DISPARITY)
        style.title(ax, f"Report {report}")
    axes[0].set_ylabel("Bias, in the levels' unit")
    _key(axes[-1], entries, replicas)
    style.stamp(axes[-1], *results.cautions(fit))
    return axes


def plot_unity(
    result: results.Result, model: str | None = None, subject: str | None = None, *, ax: Any = None
) -> Any:
    """Plot the proportion of "same" judgements against disparity, by condition.

    Parameters
    ----------
    result, model, subject
        As for `plot_responses`.
    ax
        Where to draw; by default in a new figure.
    """
    fit, replicas = _replicas(result, model, subject, unity=True)
    parts, entries = list(replicas.paired([UNITY])), {}
    (ax,) = style.panels(ax, 1, 1, (style.WIDTH * 0.7, 2.8), replicas.heading)
    for index, colour in enumerate(style.colours(len(parts))):
        _, condition, cells = parts[index]
        x, _, shares = replicas.totals(cells, _classes(cells["_disparity"], _MOST_DISPARITIES))
        entries[condition] = draw_series(ax, x, shares, colour, index)
    ax.set(xlabel=_DISPARITY, ylabel="Proportion “same”", ylim=(-0.04, 1.04))
    _key(ax, entries, replicas)
    style.stamp(ax, *results.cautions(fit))
    return ax


def _key(ax: Any, entries: dict[str, Any], replicas: Replicas) -> None:
    if len(entries) > 1:
        title = style.literal(", ".join(replicas.conditions))
        style.legend(ax, entries, title=title, loc="center left", bbox_to_anchor=(1, 0.5))
