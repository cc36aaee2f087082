"""What the default priors predict, and whether conclusions on real data depend on them.

Raising a normal or half-normal prior to a power divides its scale by the power's root, so the
rankings come from exact refits. The sensitivity of each population mean and spread to small
changes of power is ArviZ's (Kallioinen et al. 2024).
"""

import warnings
from pathlib import Path

import arviz as az
import click
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt
from real_data import folder_option, two_response_sets

import avbayes as avb
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.options import Options
from avbayes.bayes.pointwise import Pointwise
from avbayes.bayes.priors import draw_prior
from avbayes.design.hierarchy import Hierarchy
from avbayes.design.simulation import blank_data, grid
from avbayes.models import DEFAULT_MODELS

POWERS = (0.25, 1, 4)
NOTABLE = 0.05  # ArviZ's threshold for a sensitivity
# One short run for each of the 45 fits: enough for elpd, if not for every tail.
SHORT = {"draws": 500, "attempts": 1, "least_squares": False, "progress": False}
LEVELS, SAMPLE = (1, 2, 3, 4, 5), ("chain", "draw")


def draw_predictions(figure):
    design, rng = blank_data(grid(LEVELS, LEVELS), 1, 24), np.random.default_rng(0)
    picture, panels = plt.subplots(
        2, 5, figsize=(10, 4), sharex=True, sharey=True, layout="constrained"
    )
    for specification, column in zip(Options().specify(None, design), panels.T, strict=True):
        hierarchy = Hierarchy(specification, design)
        listeners = Pointwise.of_coefficients(
            hierarchy, draw_prior(hierarchy.population, 4000, rng).coefficients
        )
        chances, visual = listeners.probabilities(np.arange(35))[..., 1], hierarchy.cells["visual"]
        heard = hierarchy.cells["auditory"].notna()
        for ax, cells in zip(column, (visual.isna(), heard & (visual == 5)), strict=True):
            ax.plot(LEVELS, chances[cells, :30], color="0.6", lw=0.5)
            ax.fill_between(LEVELS, *np.quantile(chances[cells], [0.25, 0.75], 1), alpha=0.3)
            ax.plot(LEVELS, np.median(chances[cells], axis=1), color="#0072B2", lw=2)
        column[0].set_title(specification.label)
        column[1].set(xlabel="Auditory level", xticks=LEVELS)
    panels[0, 0].set_ylabel("P(high), by ear")
    panels[1, 0].set_ylabel("P(high), visual level 5")
    picture.supxlabel("Simulated from the prior", x=0.99, ha="right", fontsize=8)
    picture.savefig(figure, dpi=100)


def powered(data, power):
    priors = (b.parameter for each in Options().specify(None, data) for b in each.blocks)
    return {
        p.name: {"sd": p.prior.sd / power**0.5, "spread": p.prior.spread / power**0.5}
        for p in priors
    }


def sensitivity(fit):
    """To the top-level priors, for each population mean and spread."""
    moments = np.concatenate(Fitted(fit).population()[:2], axis=-1)
    posterior = xr.Dataset({"x": ((*SAMPLE, "quantity"), moments)})
    tree = xr.DataTree.from_dict(
        {"posterior": posterior, "log_prior": fit["log_prior"].to_dataset()}
    )
    return az.psense(tree, group="prior")["x"].to_numpy()


@click.command(help=__doc__)
@folder_option
@click.option("--figure", type=Path, default="docs/figures/priors.png", show_default=True)
@click.argument("names", nargs=-1)
def main(folder, figure, names):
    draw_predictions(figure)
    sets = two_response_sets(folder)
    for name in names or sets:
        rows = {}
        for power in POWERS:
            priors = powered(sets[name], power)
            with warnings.catch_warnings(action="ignore"):
                result = avb.compare(sets[name], priors=priors, **SHORT)
            rows[power] = result.table.set_index("model")["elpd_diff"][list(DEFAULT_MODELS)]
            rows[power]["max_rhat"] = result.table["max_rhat"].max()
            rows[power]["dse_subject"] = result.table["dse_subject"][1]
            if power == 1:
                found = np.concatenate([sensitivity(fit) for fit in result.fits.values()])
                print(f"{(found > NOTABLE).sum()} of {len(found)} are sensitive to the prior")
        print(pd.DataFrame(rows).T.round(2).rename_axis(name).to_string(), flush=True)


if __name__ == "__main__":
    main()
