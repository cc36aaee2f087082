"""Two published experiments with conditions and groups, as docs/validation.md reports them."""

from pathlib import Path

import click
from real_data import folder_option

import avbayes as avb
from avbayes.bayes.options import PAPER


def lindborg(folder):
    data = avb.read(folder / "lindborg-2021" / "counts.csv", responses=["B", "D", "G"])
    by = {"sigma_auditory": "auditory_snr", "sigma_visual": "visual_snr", "binding": "timing"}
    return data, ["early_mle", "flmp", "joint_prior", "causal_inference"], by


def fourtassi(folder):
    files = {"clear": "exp1-clear.csv", "noise": "exp2-auditory-noise.csv"}
    groups = {name: folder / "fourtassi" / file for name, file in files.items()}
    by = dict.fromkeys(("sigma_auditory", "sigma_visual", "weight_auditory"), "group")
    return avb.read(groups, same_subjects=False), ["early_mle", "weighted"], by


EXPERIMENTS = {"lindborg": lindborg, "fourtassi": fourtassi}


@click.command(help=__doc__)
@folder_option
@click.option("--out", type=Path, default="build/validation", show_default=True)
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
def main(folder, out, names):
    for name in names or EXPERIMENTS:
        data, models, by = EXPERIMENTS[name](folder)
        assumptions = PAPER if name == "lindborg" else {}  # mcgurk.py fits it with the defaults
        result = avb.compare(data, models, by=by, out=out / name, **assumptions)
        print(result, result.table.round(3).to_string(), sep="\n")
        print(result.contrasts.round(3).to_string(), result.checks[result.verdict.best], sep="\n")


if __name__ == "__main__":
    main()
