"""The report's section on individual differences."""

from functools import partial

import numpy as np
from markupsafe import Markup

from avbayes.comparison.individuals import Individuals
from avbayes.comparison.optimality import POPULATION, can_test_optimality
from avbayes.comparison.result import Comparison
from avbayes.plots.individuals import plot_individuals
from avbayes.report import page


def applies(result: Comparison) -> bool:
    """Not to one subject, nor to one model that cannot test optimality."""
    has_question = len(result.fits) > 1 or any(map(can_test_optimality, result.fits.values()))
    # The evidence takes refits, and a user's own terms are not at hand.
    is_extended = any("extended_with" in fit.attrs for fit in result.fits.values())
    return has_question and not is_extended and len(np.unique(result.data["subject"])) > 1


def section(found: Individuals, caveat: str) -> Markup:
    overall = found.optimality["subject"] == POPULATION
    context = {
        "found": found,
        "caveat": caveat,
        "figure": page.figure(
            partial(plot_individuals, found),
            " ".join(found.findings),
            "Subjects need not all follow the model that predicts best overall. Lines are 95% "
            "intervals.",
        ),
        "shares": found.shares.assign(model=found.shares["model"].map(found.labels)),
        "subjects": found.subjects.assign(model=found.subjects["model"].map(found.labels)),
        "population_gaps": found.optimality[overall].drop(columns="subject"),
        "subject_gaps": found.optimality[~overall],
    }
    return Markup(page.render("individuals.html", "", **context))
