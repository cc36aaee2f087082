"""Maps over the stimulus grid: where a model misses, and where two models differ."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from avbayes.comparison.labels import name_of
from avbayes.comparison.result import Comparison
from avbayes.data.dataset import MODALITIES, cell_table, in_order, modality_of, present
from avbayes.data.reports import REPORT, categories_of, reports_of
from avbayes.data.text import is_number, number
from avbayes.errors import InputError
from avbayes.plots import layout, results, style

NOTABLE, _DARKEST = 2, 5  # residuals, in predictive standard deviations
_MOST_MARKED = 45  # rows, beyond which marks would cover each other
_MOST_NAMED = {3: 6, 2: 10, 1: 13}  # stimuli across with room for a response's name, by panels
_COLOURS = colormaps["RdBu_r"].with_extremes(bad="#cfcfcf")


class _Grid:
    """Auditory stimuli across and visual ones up; a condition goes with the modality it affects."""

    def __init__(self, rows: pd.DataFrame, varied: list[str], data: xr.Dataset) -> None:
        kinds = modality_of(rows)
        heard = [
            name
            for name in varied
            if (applies := present(rows[name]))[kinds == "auditory"].any()
            and not applies[kinds == "visual"].any()
        ]
        across, up = MODALITIES
        if reports_of(data) and (pairs := layout.by_disparity(rows)) is not None:
            rows, across, up = pairs, layout.MIDPOINT, layout.DISPARITY
        self.columns = ([across, *heard], [up, *(c for c in varied if c not in heard)])
        (self.x, self.across), (self.y, self.up) = (self._side(rows, c, data) for c in self.columns)

    @staticmethod
    def _side(
        rows: pd.DataFrame, columns: list[str], data: xr.Dataset
    ) -> tuple[np.ndarray, list[str]]:
        # Each question, and then each of its conditions, gets a band of its own.
        order = (
            [*sorted(columns[1:], key=REPORT.__ne__), columns[0]] if reports_of(data) else columns
        )
        distinct = in_order(rows[columns].drop_duplicates(), order, data, na_position="first")
        names = [
            ", ".join(filter(None, [layout.text(level) or "none", rest]))
            for level, rest in zip(
                distinct[columns[0]], layout.joined(distinct, columns[1:]), strict=True
            )
        ]
        places = rows[columns].merge(distinct.assign(_place=range(len(distinct))), how="left")
        return places["_place"].to_numpy(), names

    @property
    def height(self) -> float:
        """In inches, with room for the labels."""
        return 1.2 + 0.14 * min(max(len(self.up), 7), 30) + 0.04 * max(map(len, self.across))

    def draw(self, ax: Axes, values: np.ndarray, limit: float, labelled: bool = True) -> AxesImage:
        image = np.full((len(self.up), len(self.across)), np.nan)
        image[self.y, self.x] = values
        look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        drawn = ax.imshow(image, _COLOURS, vmin=-limit, vmax=limit, **look)
        crowded = sum(map(len, self.across)) > 18
        style.ticks(ax.xaxis, self.across, 14, rotation=90 * crowded)
        style.ticks(ax.yaxis, self.up if labelled else [""], 30)
        ax.tick_params(length=0)
        ax.set_xlabel(
            style.literal(", ".join([self.columns[0][0].capitalize(), *self.columns[0][1:]]))
        )
        if labelled:
            ax.set_ylabel(
                style.literal(", ".join([self.columns[1][0].capitalize(), *self.columns[1][1:]]))
            )
        return drawn


def _colour_bar(image: AxesImage, axes: Any, label: str, **options: Any) -> Axes:
    bar = image.figure.colorbar(image, ax=axes, aspect=30, pad=0.02, **options)
    bar.set_label(style.literal(label), fontsize=8)
    bar.ax.tick_params(labelsize=8)
    return bar.ax


def _mark(residual: float, response: str) -> str:
    if is_number(response):  # a sign would seem to be the number's own
        return ("↑" if residual > 0 else "↓") + f"{number(response):.3g}"
    return ("+" if residual > 0 else "−") + response[:4]


def plot_residuals(
    result: results.Result, model: str | None = None, *, axes: Any = None
) -> np.ndarray:
    """Map observed minus predicted counts, summed over subjects, in predictive standard deviations.

    Residuals beyond 2 carry their sign. With three or more responses the map shows the response
    that is furthest off, and names it if there is room.

    Parameters
    ----------
    result
        From `compare` or `fit`.
    model
        By default all, best first.
    axes
        One for each model.
    """
    fits = [results.choose(result, model)] if model else list(results.ranked_fits(result).values())
    tables = [results.check_of(result, fit).stimuli for fit in fits]
    data = results.data_of(fits[0])
    varied = [c for c in layout.varied_conditions(data) if c in tables[0]]
    several, keys = len(categories_of(data)) > 2, [*MODALITIES, *varied]
    worst = [
        table.loc[table["residual"].abs().groupby([table[k] for k in keys], dropna=False).idxmax()]
        for table in tables
    ]
    grid = _Grid(worst[0], varied, data)
    crowded = several and len(grid.across) > _MOST_NAMED[3]
    columns = 2 if crowded or len(fits) in (2, 4) else 3
    named = several and len(grid.across) <= _MOST_NAMED[min(columns, len(fits))]
    size = (style.WIDTH / min(columns, max(len(fits), 1.6)), grid.height)
    axes = style.panels(axes, len(fits), columns, size)
    for index, (ax, fit, rows) in enumerate(zip(axes, fits, worst, strict=True)):
        residuals = rows["residual"].to_numpy()
        image = grid.draw(ax, residuals, _DARKEST, labelled=index % columns == 0)
        style.title(ax, name_of(fit, "\n"))
        for at in np.flatnonzero(np.abs(residuals) > NOTABLE)[
            : 200 * (len(grid.up) <= _MOST_MARKED)
        ]:
            mark = _mark(residuals[at], rows["response"].iloc[at] if named else "")
            look = {"ha": "center", "va": "center", "fontsize": 7, "in_layout": False}
            colour = "white" if abs(residuals[at]) > 3.2 else "black"
            ax.text(grid.x[at], grid.y[at], style.literal(mark), color=colour, **look)
    what = "" if several else f"“{'” or “'.join(tables[0]['response'].unique())}”, "
    _colour_bar(image, list(axes), f"Observed − predicted\n{what}in SDs", extend="both")
    style.stamp(axes[-1], results.simulated(fits[0]))
    return axes


def pair_of(result: Comparison, first: str | None, second: str | None) -> list[xr.DataTree]:
    """The two fits named, with the best of the others in place of None."""
    others = [m for m in results.ranked_fits(result) if m not in (first, second)]
    names = [name or (others.pop(0) if others else None) for name in (first, second)]
    if None in names or first == second is not None:
        raise InputError("A difference takes two models.")
    return [results.choose(result, name) for name in names]


def differences(first: xr.DataTree, second: xr.DataTree) -> tuple[pd.DataFrame, pd.Series]:
    """The first model's lead in elpd: a table of stimuli with `elpd_diff`, and by subject."""
    data = results.data_of(first)
    scores = [fit["scores"]["elpd_loo"].to_numpy() for fit in (first, second)]
    cells, keys = cell_table(data).assign(elpd_diff=scores[0] - scores[1]), [*MODALITIES]
    stimuli = cells.groupby(keys + layout.varied_conditions(data), dropna=False)["elpd_diff"].sum()
    subjects = cells.groupby("subject")["elpd_diff"].sum()
    return stimuli.reset_index(), subjects.sort_values(ascending=False)


def plot_difference(
    result: Comparison, first: str | None = None, second: str | None = None, *, axes: Any = None
) -> np.ndarray:
    """Show which stimuli and which subjects make up the difference in elpd between two models.

    Parameters
    ----------
    result
        From `compare`.
    first, second
        By default the two best. Positive values favour the first.
    axes
        Two: for the stimuli and for the subjects.
    """
    fits = pair_of(results.require_comparison(result), first, second)
    (sums, by_subject), varied = differences(*fits), layout.varied_conditions(result.data)
    grid, heading = _Grid(sums, varied, result.data), " minus ".join(map(name_of, fits))
    axes = style.panels(axes, 2, 2, (style.WIDTH / 2, grid.height + 0.6), heading)
    image = grid.draw(axes[0], sums["elpd_diff"].to_numpy(), sums["elpd_diff"].abs().max() or 1)
    _colour_bar(image, axes[0], "")
    style.title(axes[0], "Difference in elpd by stimulus")

    edges = np.arange(len(by_subject) + 1) - 0.5
    for sign, fit, colour in zip((1, -1), fits, _COLOURS([0.85, 0.15]), strict=True):
        heights = by_subject.where(sign * by_subject > 0, 0)
        label = f"{fit.attrs['label']} better ({(heights != 0).sum()})"
        axes[1].stairs(heights, edges, fill=True, color=colour, label=style.literal(label))
    axes[1].axhline(0, color=style.BLACK, lw=0.6, zorder=3)
    low, high = axes[1].get_ylim()
    axes[1].set_ylim(low, high + 0.3 * (high - low))  # room for the legend
    axes[1].legend(frameon=False, fontsize=7.5, loc="upper right", borderaxespad=0)
    if len(by_subject) <= 25:
        axes[1].vlines(edges, low, high, "white", lw=1.5)
        style.ticks(axes[1].xaxis, [name[:20] for name in by_subject.index], rotation=90)
    axes[1].set_xlabel("Subjects, in order of their difference")
    style.title(axes[1], "By subject")
    style.stamp(axes[1], *results.cautions(*fits))
    return axes
