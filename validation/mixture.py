"""Whether population shares are right, in simulated populations of 82 subjects with 24 trials.

A mixture should be recovered within its interval, and a pure population should grow no minority.
Stop it at any time; it goes on from the replications in its folder.

    python validation/mixture.py [--replications 20] [--out build/validation/mixture]
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import xarray as xr

import avbayes as avb
from avbayes.api.individuals import individual_differences
from avbayes.bayes.fitted import versions
from avbayes.bayes.options import Options
from avbayes.comparison.optimality import POPULATION
from avbayes.comparison.shares import estimate_shares
from avbayes.cores import single_threaded_blas
from avbayes.scoring.loo import score
from avbayes.study.fitting import SAMPLING, light_fit
from avbayes.study.running import Runner

SUBJECTS = 82


@dataclass(frozen=True)
class Population:
    """Each subject follows `rival` with probability `share`, and else `main`."""

    main: str
    rival: str
    share: float

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((self, SAMPLING, versions())).encode()).hexdigest()[:20]

    @single_threaded_blas
    def replicate(self, number: int) -> dict[str, Any]:
        options = Options(seed=number, **SAMPLING)
        rng, models = options.rng(repr(self)), [self.main, self.rival]
        follows = rng.random(SUBJECTS) < self.share
        data, other = (avb.simulate(model, SUBJECTS, seed=rng) for model in models)
        cells = follows[pd.factorize(data["subject"].to_numpy())[0]]
        data["counts"].values[cells] = other["counts"].values[cells]

        fits = {each.name: light_fit(each, data, options) for each in options.specify(models, data)}
        for fit in fits.values():
            fit["scores"] = xr.DataTree(score(fit, refits=False, cores=1))
        found = individual_differences(avb.Comparison(data, fits, None, options))
        row = found.shares.set_index("model").loc[self.rival]
        elpd = found.subjects["elpd"].to_numpy().reshape(SUBJECTS, 2)
        gaps = found.optimality[found.optimality["subject"] != POPULATION]
        return {
            "drawn": follows.mean(),
            **row[["share", "lower", "upper"]],
            "misassigned": np.mean((found.membership[self.rival] > 0.5) != follows),
            "better_elpd": int((elpd[:, 1] > elpd[:, 0]).sum()),
            "share_by_elpd": estimate_shares(elpd, rng).draws[:, 1].mean(),
            "subjects_not_optimal": gaps["excludes_zero"].mean(),
            "unconverged": not all(fit.attrs["usable"] for fit in fits.values()),
        }


POPULATIONS = [
    Population("early_mle", "flmp", 0.3),
    Population("early_mle", "flmp", 0.0),
    Population("flmp", "early_mle", 0.0),
    Population("early_mle", "weighted", 0.3),
    Population("early_mle", "weighted", 0.0),
]


@click.command(help=__doc__)
@click.option("--replications", default=20, show_default=True)
@click.option("--out", type=Path, default="build/validation/mixture", show_default=True)
def main(replications: int, out: Path) -> None:
    records = Runner(out).run("mixture", POPULATIONS, replications)
    for population, own in zip(POPULATIONS, records, strict=True):
        table = pd.DataFrame([record for record in own if "error" not in record], dtype=float)
        table["excess"] = table["share"] - table["drawn"]
        if population.share:
            table["covered"] = table["lower"].le(population.share) & table["upper"].ge(
                population.share
            )
        table["minority_reported"] = table["lower"] >= 0.01
        summary = table.astype(float).dropna(axis=1).agg(["mean", "sem", "max"]).T
        print(f"\n{population}: {len(table)} of {len(own)} finished\n{summary.round(3)}")


if __name__ == "__main__":
    main()
