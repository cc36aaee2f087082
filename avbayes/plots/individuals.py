"""The one figure of individual differences."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from avbayes.comparison.individuals import Individuals
from avbayes.comparison.optimality import POPULATION
from avbayes.plots import style

_NAMED_SUBJECTS = 24
_MOST_BANDS = 3


def plot_individuals(found: Individuals, ax: Any = None) -> np.ndarray:
    """Up to three panels: shares, memberships and optimality, as far as they apply."""
    drawings = [_shares, _membership] if len(found.shares) > 1 else []
    if not found.optimality.empty:
        drawings.append(_optimality)
    if not drawings:
        drawings = [_shares]
    panels = style.panels(ax, len(drawings), 1, (style.WIDTH, 1.95))
    for draw, panel in zip(drawings, panels, strict=True):
        draw(found, panel)
    unconverged = any("NOT CONVERGED" in note for note in found.notes)
    style.stamp(panels[0], style.simulated(found.simulated), "NOT CONVERGED" if unconverged else "")
    return panels


def _colours(found: Individuals) -> list[str]:
    """By rank in the comparison, as in its other figures."""
    by_model = dict(zip(found.labels, style.colours(len(found.labels)), strict=True))
    return [by_model[model] for model in found.shares["model"]]


def _shares(found: Individuals, ax: Axes) -> None:
    shares, rows = found.shares, np.arange(len(found.shares))
    ax.barh(rows, shares["share"], 0.7, color=_colours(found))
    ax.hlines(rows, shares["lower"], shares["upper"], style.BLACK, lw=1.2)
    style.ticks(ax.yaxis, [found.labels[model] for model in shares["model"]])
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="Share, with 95% interval")
    style.title(ax, "How much of the population follows each model?")


def _membership(found: Individuals, ax: Axes) -> None:
    table = found.membership
    table = table.iloc[np.lexsort((-table.max(axis=1), table.to_numpy().argmax(axis=1)))]
    edges, tops = np.arange(len(table) + 1) - 0.5, table.cumsum(axis=1)
    for model, colour in zip(table, _colours(found), strict=True):
        bottom = (tops[model] - table[model]).to_numpy()
        ax.stairs(tops[model], edges, baseline=bottom, fill=True, color=colour, lw=0)
    ax.vlines(edges, 0, 1, "white", lw=min(1.5, 30 / len(table)))
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1), ylabel="Probability")
    _name_subjects(ax, list(table.index), "sorted by likeliest model (colours as above)")
    style.title(ax, "Which model does each subject follow?")


def _optimality(found: Individuals, ax: Axes) -> None:
    table = found.optimality
    each = table[table["subject"] != POPULATION]
    order = each.groupby("subject")["difference"].mean().sort_values().index
    places = each["at"].unique()
    colours = style.colours(len(places))
    handles: dict[str, Any] = {}
    ax.axhline(0, color=style.BLACK, lw=0.8)
    for index, (place, colour) in enumerate(zip(places, colours, strict=True)):
        own, colour = each[each["at"] == place], colour if len(places) > 1 else style.GREY
        x = order.get_indexer(own["subject"]) + 0.7 * ((index + 0.5) / len(places) - 0.5)
        clear = own["excludes_zero"].to_numpy(bool)
        ax.vlines(x, own["lower"], own["upper"], colour, lw=0.8)
        faces = np.where(clear, colour, "white")
        handles[place] = ax.scatter(
            x, own["difference"], 10, faces, edgecolors=colour, lw=0.7, zorder=3
        )
    overall = table[table["subject"] == POPULATION]
    if not 1 < len(places) <= len(style.PALETTE):
        handles = {}
    if len(overall) <= _MOST_BANDS:
        for row, colour in zip(overall.to_dict("records"), style.PALETTE, strict=False):
            label = ", ".join(filter(None, ["Population mean", row["at"]]))
            handles[label] = ax.axhspan(row["lower"], row["upper"], color=colour, alpha=0.2, lw=0)
    if handles:
        low, high = ax.get_ylim()
        ax.set_ylim(low, high + 0.15 * ceil(len(handles) / 2) * (high - low))  # room for the legend
        style.legend(ax, handles, loc="upper left", ncols=2)
    ax.set(xlim=(-0.5, len(order) - 0.5), ylabel="Fitted − optimal\nauditory weight")
    _name_subjects(ax, list(order), "sorted by difference")
    style.title(ax, "Are the weights optimal? (filled: the 95% interval excludes zero)")


def _name_subjects(ax: Axes, subjects: list[str], how: str) -> None:
    fits = len(subjects) <= _NAMED_SUBJECTS and len(subjects) * max(map(len, subjects)) < 100
    if fits:
        style.ticks(ax.xaxis, subjects, fontsize=7)
    else:
        ax.set_xticks([])
    ax.set_xlabel(f"{len(subjects)} subjects, {how}")
