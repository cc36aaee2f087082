"""The timed jobs. Each runs in a process of its own and prints its measurements as JSON.

python benchmarks/jobs.py JOB ARGUMENT...
"""

import json
import pkgutil
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

found = defaultdict(float)
# The baselines fit the paper's models.
PAPER = {"spacing": "given", "alignment": "ends", "likelihood": "binomial"}
STAGES = {
    "Sampling": "avbayes.comparison.compare.sample_fit",
    "Of which compiling the PyMC model": "avbayes.bayes.nuts.Sampler._compile",
    "PSIS": "avbayes.scoring.loo._by_cell",
    "Refits for LOO": "avbayes.scoring.loo.refit",
    "Writing the fits": "avbayes.comparison.storage.Store.keep",
    "Least squares": "avbayes.comparison.compare.crossvalidate_specified",
    "Report": "avbayes.report.comparison.write_report",
    "Of which refits for individuals": "avbayes.report.comparison.estimate_individuals",
}


@contextmanager
def timed(name):
    began = time.perf_counter()
    yield
    found[name] += time.perf_counter() - began


def note_diagnostics(tree):
    import arviz as az

    names = [name for name in tree["posterior"].data_vars if not name.endswith("_z")]
    found["ess"] = min(float(each.min()) for each in az.ess(tree, var_names=names).values())


def command(*arguments):
    import pandas as pd

    from avbayes.cli import main

    with TemporaryDirectory() as out:
        main(["compare", *arguments, "--out", out], standalone_mode=False)
        found["megabytes"] = sum(path.stat().st_size for path in Path(out).rglob("*")) / 1e6
        table = pd.read_csv(Path(out) / "comparison.csv")
    found["sound"] = bool(table["converged"].all() and not table["unreliable_cells"].any())


def profiled_command(*arguments):
    for stage, name in STAGES.items():
        mock.patch(name, timed(stage)(pkgutil.resolve_name(name))).start()
    command(*arguments)


def compile_all(file):
    import avbayes as avb
    from avbayes.bayes.nuts import Sampler
    from avbayes.design.hierarchy import Hierarchy

    data = avb.read(file)
    for specification in avb.Options(**PAPER).specify(None, data):
        Sampler(Hierarchy(specification, data)).compiled()


def crossvalidation(file):
    from avbayes import crossvalidate, read

    data = read(file)
    with timed("fit"):
        crossvalidate(data, progress=False)


def textbook_fit(file, model):
    import pandas as pd
    import pymc as pm
    import textbook
    from joblib import cpu_count

    with timed("fit"), textbook.model(model, pd.read_csv(file)):
        tree = pm.sample(chains=4, cores=cpu_count(), random_seed=0, progressbar=False)
    note_diagnostics(tree)


def our_fit(file, model):
    from avbayes import fit

    with timed("fit"):
        tree = fit(file, model, progress=False, **PAPER)
    note_diagnostics(tree)


def our_causal_fit(file):
    from avbayes import fit

    with timed("fit"):
        tree = fit(file, "bci_averaging", by={"sigma_auditory": "reliability"}, progress=False)
    note_diagnostics(tree)


def toolbox_fit(trials):
    import bcitoolbox

    senses = ("auditory", "visual")
    answers = {f"{s}_answer": trials["response"].where(trials["report"] == s) for s in senses}
    data = bcitoolbox.Data.from_frame(
        trials.assign(**answers),
        stimulus={sense: sense for sense in senses},
        response={sense: f"{sense}_answer" for sense in senses},
    )
    return bcitoolbox.Model.from_data(data).fit(data).values


def toolbox_fits(file):
    """A subject to each core. The toolbox has no conditions, so the reliabilities are pooled."""
    import pandas as pd
    from joblib import Parallel, delayed

    counts = pd.read_csv(file)
    subjects = counts.loc[counts.index.repeat(counts["count"])].groupby("subject")
    with timed("fit"):
        print(pd.DataFrame(Parallel(-1)(delayed(toolbox_fit)(own) for _, own in subjects)))


def psignifit_curves(file, count):
    """Processor seconds for each of the first few curves."""
    import pandas as pd
    from psignifit import psignifit

    curves = pd.read_csv(file).dropna(subset="auditory").groupby("subject")
    found["curves"] = []
    for _, curve in list(curves)[: int(count)]:
        began = time.process_time()
        psignifit(
            curve[["auditory", "count", "trials"]].to_numpy(), experiment_type="equal asymptote"
        )
        found["curves"].append(time.process_time() - began)


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(found))
