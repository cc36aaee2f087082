"""The report's figures, each with a caption and with alt text that states what it shows."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
from markupsafe import Markup

from avbayes.comparison.labels import name_of
from avbayes.comparison.result import Comparison
from avbayes.data.notes import plural, series
from avbayes.data.reports import categories_of, reports_of
from avbayes.models.catalogue import CAUSAL_MODELS
from avbayes.plots import layout, results
from avbayes.plots.calibration import BAND, MOST_CELLS, plot_calibration, plot_pareto_k
from avbayes.plots.comparison import plot_comparison
from avbayes.plots.conflict import plot_bias, plot_responses, plot_unity
from avbayes.plots.contrasts import plot_contrasts
from avbayes.plots.errors import plot_errors
from avbayes.plots.fusion import fusing_fit, plot_fusion
from avbayes.plots.maps import NOTABLE, differences, pair_of, plot_difference, plot_residuals
from avbayes.plots.parameters import (
    least_squares_estimates,
    plot_parameters,
    plot_shrinkage,
    plot_weights,
    weighted_fit,
)
from avbayes.plots.precision import has_sigmas, plot_sigmas
from avbayes.plots.predictive import plot_predictive
from avbayes.plots.replicas import asks
from avbayes.plots.space import plot_space, spatial_fit
from avbayes.plots.spacing import plot_spacing, spaced_fit
from avbayes.report import page
from avbayes.report.answer import contrasted_model
from avbayes.report.wording import stimuli_in_words

_CONFLICT: list[tuple[Callable[..., object], bool, str, str]] = [
    (
        plot_responses,
        False,
        "The mean response against the reported stimulus",
        "The further the curves lie apart, the more the other cue counts.",
    ),
    (
        plot_bias,
        False,
        "How far the other cue moves the reports, against the disparity between the cues",
        "With constant noise, forced fusion gives straight lines and segregation flat ones; under "
        "causal inference they level off.",
    ),
    (
        plot_unity,
        True,
        "How often the cues were judged to belong together, against their disparity",
        "Noisier cues widen the curve.",
    ),
]


class Figures:
    """A method for each figure, which gives nothing where the figure does not apply."""

    def __init__(self, result: Comparison) -> None:
        self.result, self.best = result, result.verdict.best
        self.names = {m: name_of(fit) for m, fit in results.ranked_fits(result).items()}

    def _embed(
        self, plot: Callable[..., object], alt: str, caption: str, *arguments: str
    ) -> Markup:
        return page.figure(partial(plot, self.result, *arguments), alt, caption)

    def _by_model(self, values: Mapping[str, object]) -> str:
        return series(f"{name} {values[model]}" for model, name in self.names.items())

    def comparison(self) -> Markup:
        if len(self.names) < 2:
            return Markup()
        behind = self.result.table.set_index("model")["elpd_diff"].map("{:z.1f}".format)
        return self._embed(
            plot_comparison,
            f"Difference in elpd from the best model: {self._by_model(behind)}.",
            "How far each model lies behind the best. One subject's cells tend to favour the same "
            "model, so where there are several subjects the verdict rests on the thin bar.",
        )

    def errors(self) -> Markup:
        if (validation := self.result.crossvalidation) is None:
            return Markup()
        errors = (f"{r.label} {r.validation_rmse:.3f}" for r in validation.summary.itertuples())
        return self._embed(
            plot_errors,
            f"Bars of least-squares errors. Validation RMSE: {series(errors)}.",
            "Fig. 2 of Andersen (2015), from these data. Bars are means over subjects, with their "
            "standard deviation. The dashed line is the RMSE that binomial noise alone would give. "
            "Brackets are one-sided paired t-tests between neighbours in validation RMSE.",
        )

    def predictive(self, model: str) -> Markup:
        rows = self.result.checks[model].stimuli
        inside = rows["observed"].between(rows["lower"] - 1e-9, rows["upper"] + 1e-9).sum()
        count = f"{inside} of {len(rows)} observed proportions lie within their interval"
        return self._embed(
            plot_predictive,
            f"Observed and predicted proportions under {self.names[model]}; {count}.",
            "Points are observed proportions, summed over subjects; lines and shading are the "
            f"prediction and its 90% interval. {count}.",
            model,
        )

    def conflict(self) -> list[Markup]:
        """The figures of causal inference, under the best model."""
        fit, name, found = self.result.fits[self.best], self.names[self.best], []
        if not (reports_of(self.result.data) or self.best in CAUSAL_MODELS):
            return []
        for plot, unity, what, reading in _CONFLICT:
            if asks(fit, unity):
                caption = f"{what}. Points are all subjects' trials together; lines and bands are "
                caption += f"the prediction of {name} and its 90% interval. {reading}"
                found.append(self._embed(plot, f"{what}, observed and under {name}.", caption))
        if has_sigmas(fit):
            caption = (
                "Each subject's sigma for congruent pairs, against the lowest that their unimodal "
                "sigmas allow; all three are measured from the responses alone. Optimal fusion "
                f"gives the diagonal. Lines are the 90% intervals that {name} predicts."
            )
            found.append(self._embed(plot_sigmas, "Observed against optimal sigmas.", caption))
        return found

    def residuals(self) -> Markup:
        largest = {
            m: f"{c.stimuli['residual'].abs().max():.1f}" for m, c in self.result.checks.items()
        }
        caption = (
            "Observed minus predicted counts, summed over subjects, in predictive standard "
            f"deviations. Those beyond {NOTABLE} are marked, as about one in twenty would be by "
            "chance; a patch of one colour is a systematic error. Grey stimuli were not presented."
        )
        if len(categories_of(self.result.data)) > 2:
            caption += (
                " Each stimulus shows the response that is furthest off, which more often passes "
                "that mark."
            )
        alt = f"Maps of residuals over the stimuli. The largest, in SDs: {self._by_model(largest)}."
        return self._embed(plot_residuals, alt, caption)

    def calibration(self) -> Markup:
        caption = (
            "Of the held-out counts, a share q should fall below the predicted q quantile; the "
            f"curves show the excess. A calibrated model seldom leaves the band of {BAND} standard "
            "deviations. A curve that is high on the left and low on the right is overconfident."
        )
        if self.result.data.sizes["cell"] > MOST_CELLS:
            caption += f" It uses a random {MOST_CELLS:,} of the cells."
        alt = f"Calibration curves of {series(self.names.values())} around a line at zero."
        return self._embed(plot_calibration, alt, caption)

    def difference(self) -> Markup:
        if len(self.names) < 2:
            return Markup()
        pair = pair_of(self.result, None, None)
        (stimuli, subjects), (first, second) = differences(*pair), map(name_of, pair)
        top: pd.DataFrame = stimuli.nlargest(3, "elpd_diff")
        named = stimuli_in_words(top, layout.varied_conditions(self.result.data))
        most = "; ".join(f"{n} ({d:+.1f})" for n, d in zip(named, top["elpd_diff"], strict=True))
        finding = (
            f"{first} predicts {(subjects > 0).sum()} of {plural(len(subjects), 'subject')} better "
            f"than {second}, leads by {subjects.sum():.1f} in all, and gains most at {most}."
        )
        return self._embed(
            plot_difference,
            f"The difference in elpd by stimulus and by subject. {finding}",
            f"Red favours the first model and blue the second. {finding}",
        )

    def fusion(self) -> Markup:
        if (fit := fusing_fit(self.result)) is None:
            return Markup()
        return self._embed(
            plot_fusion,
            f"Psychometric functions and internal densities under {name_of(fit)}.",
            "Fig. 1 of Andersen (2015), from these data. Above, the unimodal response "
            "probabilities; below, the internal densities behind them. The bold ones belong to one "
            "audiovisual stimulus and its parts; shading is the probability of the last response.",
        )

    def parameters(self) -> Markup:
        return self._embed(
            plot_parameters,
            f"Each subject's parameters in {self.names[self.best]}, with intervals.",
            "Each subject's median and 95% interval, in rising order. The black line and grey band "
            "are the population median and its 95% interval.",
        )

    def spacing(self) -> Markup:
        if (fit := spaced_fit(self.result)) is None:
            return Markup()
        return self._embed(
            plot_spacing,
            f"Each level's perceived position against its own number, in {name_of(fit)}.",
            "Where the levels lie for the listeners: the population's median with its 95% "
            "interval, and thin lines for subjects. On the dashed diagonal the steps would be as "
            "their numbers say. Thresholds and sigmas are measured on the vertical axis.",
        )

    def space(self) -> Markup:
        if (fit := spatial_fit(self.result)) is None:
            return Markup()
        return self._embed(
            plot_space,
            f"A map of the responses and stimuli in {name_of(fit)}, with each modality's noise.",
            "The median listener's internal space, averaged over conditions. Grey lines part the "
            "responses. Each ellipse reaches one sigma from a stimulus, so a modality tells little "
            "along an axis on which its ellipses are long. Bold ones show an incongruent stimulus "
            "and, in green, where it is perceived.",
        )

    def shrinkage(self) -> Markup:
        validation = self.result.crossvalidation
        if validation is None or least_squares_estimates(validation, self.best).empty:
            return Markup()
        return self._embed(
            plot_shrinkage,
            f"Posterior medians against least-squares estimates in {self.names[self.best]}.",
            "Points that lie flatter than the diagonal have been drawn toward the population by "
            "the hierarchy. Lapses and uneven steps, which least squares leaves out, move them "
            "too. A triangle stands for a least-squares estimate beyond the edge.",
        )

    def weights(self) -> Markup:
        if (fit := weighted_fit(self.result)) is None:
            return Markup()
        return self._embed(
            plot_weights,
            f"Fitted auditory weight against reliability weight in {name_of(fit)}.",
            "Each subject's fitted weight of the ear against the weight that the two sigmas would "
            "give, with 95% intervals. Early MLE predicts the diagonal; above it the ear counts "
            "for more than its reliability warrants. Unless you stated the scale between the "
            "continua, it is set to suit the average subject, and only the slope says anything.",
        )

    def contrasts(self) -> Markup:
        model = str(contrasted_model(self.result))
        return self._embed(
            plot_contrasts,
            f"Contrasts with intervals in {self.names[model]}; the table has the numbers.",
            "Medians and 95% intervals. A filled point has an interval that excludes zero.",
            model,
        )

    def pareto_k(self) -> Markup:
        refitted = self.result.table.set_index("model")["refitted_cells"]
        return self._embed(
            plot_pareto_k,
            f"Pareto k of every cell. Cells refitted: {self._by_model(refitted)}.",
            "A point for each cell. To the right of the dashed line importance sampling cannot be "
            "trusted. The model was refitted without those cells, and without doubtful ones.",
        )
