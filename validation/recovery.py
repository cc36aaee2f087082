"""Model recovery at the design of Andersen (2015): 82 subjects, 35 stimuli, 24 trials.

Tests the paper's claim that training error picks the most flexible model and cross-validation the
true one. Stop it at any time; it goes on from the replications in its folder.

    python validation/recovery.py [--replications 20] [--out build/validation/recovery]
"""

from pathlib import Path

import click

import avbayes as avb
from avbayes.study.tables import rate

# For each model, the ones that contain it or that it contains. The no-integration model contains
# any whose audiovisual curves are cumulative normals.
NESTED = [
    {"early_mle", "weighted"},
    {"late_mle", "flmp"},
    {"early_mle", "no_integration"},
    {"weighted", "no_integration"},
]


@click.command(help=__doc__)
@click.option("--replications", default=20, show_default=True)
@click.option("--out", type=Path, default="build/validation/recovery", show_default=True)
def main(replications: int, out: Path) -> None:
    result = avb.recover(replications=replications, out=out)
    print(result)
    for criterion in result.method.criteria:
        print(f"\n{criterion}\n{result.matrix(criterion).to_string()}")

    print("\nThe generating model scores better than every model not nested with it:")
    for criterion, sign in (("validation_rmse", -1), ("waic", 1), ("loo", 1)):
        wins = 0
        for (true, _), fits in result.replications.groupby(["generating", "replication"]):
            rivals = fits[[{true, model} not in NESTED for model in fits["model"]]]
            wins += (sign * rivals.set_index("model")[criterion]).idxmax() == true
        total = replications * len(result.method.generating)
        found = rate(wins, total)
        print(f"{criterion}: {wins} of {total} ({found['lower']:.0%} to {found['upper']:.0%})")

    bayesian = result.parameters[result.parameters["method"] == "bayes"]
    summary = bayesian.groupby(["generating", "level", "parameter"], sort=False)
    measures = ["truth", "bias", "bias_mc_error", "coverage", "coverage_mc_error"]
    print(f"\n{summary[measures].mean().round(3).to_string()}")


if __name__ == "__main__":
    main()
