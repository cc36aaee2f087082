"""A methods paragraph to paste into a paper, made from what each fit recorded."""

import json
import re
from collections import defaultdict

import numpy as np

from avbayes.bayes.attempts import Settings
from avbayes.bayes.diagnostics import MAX_RHAT, MIN_ESS
from avbayes.bayes.fitted import Fitted
from avbayes.bayes.options import LIKELIHOODS
from avbayes.bayes.pymc_model import CORRELATION_ETA
from avbayes.comparison.result import Comparison
from avbayes.data.dataset import MODALITIES
from avbayes.data.notes import plural, series
from avbayes.data.reports import categories_of
from avbayes.design.apply_models import models_by_terms
from avbayes.design.block import Block
from avbayes.models.axes import MAX_KNOTS
from avbayes.models.catalogue import CATALOGUE, CAUSAL_MODELS, DEFAULT_MODELS
from avbayes.report.departures import departures
from avbayes.scoring.loo import DOUBTFUL_K, DOUBTFUL_P_LOO

REFERENCES = {
    "Andersen 2015": "Andersen, T. S. (2015). The early maximum likelihood estimation model of "
    "audiovisual integration in speech perception. Journal of the Acoustical Society of America, "
    "137(5), 2884–2891.",
    "Czado et al. 2009": "Czado, C., Gneiting, T., & Held, L. (2009). Predictive model assessment "
    "for count data. Biometrics, 65(4), 1254–1261.",
    "Ernst 2006": "Ernst, M. O. (2006). A Bayesian view on multimodal cue integration. In G. "
    "Knoblich, I. M. Thornton, M. Grosjean, & M. Shiffrar (Eds.), Human body perception from the "
    "inside out (pp. 105–131). Oxford University Press.",
    "Hoffman & Gelman 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: "
    "adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593–1623.",
    "Körding et al. 2007": "Körding, K. P., Beierholm, U., Ma, W. J., Quartz, S., Tenenbaum, J. "
    "B., & Shams, L. (2007). Causal inference in multisensory perception. PLoS ONE, 2(9), e943.",
    "Lindborg & Andersen 2021": "Lindborg, A., & Andersen, T. S. (2021). Bayesian binding and "
    "fusion models explain illusion and enhancement effects in audiovisual speech perception. PLOS "
    "ONE, 16(2), e0246986.",
    "Magnotti & Beauchamp 2015": "Magnotti, J. F., & Beauchamp, M. S. (2015). The noisy encoding "
    "of disparity model of the McGurk effect. Psychonomic Bulletin & Review, 22(3), 701–709.",
    "Massaro 1998": "Massaro, D. W. (1998). Perceiving talking faces. MIT Press.",
    "Meng & Wong 1996": "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing "
    "constants via a simple identity: a theoretical exploration. Statistica Sinica, 6(4), 831–860.",
    "Rigoux et al. 2014": "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). "
    "Bayesian model selection for group studies, revisited. NeuroImage, 84, 971–985.",
    "Schwartz 2010": "Schwartz, J.-L. (2010). A reanalysis of McGurk data suggests that "
    "audiovisual fusion in speech perception is subject-dependent. Journal of the Acoustical "
    "Society of America, 127(3), 1584–1594.",
    "Stephan et al. 2009": "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, "
    "K. J. (2009). Bayesian model selection for group studies. NeuroImage, 46(4), 1004–1017.",
    "Vehtari et al. 2017": "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model "
    "evaluation using leave-one-out cross-validation and WAIC. Statistics and Computing, 27(5), "
    "1413–1432.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: an improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16(2), 667–718.",
    "Watanabe 2010": "Watanabe, S. (2010). Asymptotic equivalence of Bayes cross validation and "
    "widely applicable information criterion in singular learning theory. Journal of Machine "
    "Learning Research, 11, 3571–3594.",
    "Wozny et al. 2010": "Wozny, D. R., Beierholm, U. R., & Shams, L. (2010). Probability matching "
    "as a computational strategy used in perception. PLoS Computational Biology, 6(8), e1000871.",
}
_SOURCES = dict.fromkeys(DEFAULT_MODELS, "Andersen 2015") | {
    "flmp": "Massaro 1998",
    "noisy_encoding": "Magnotti & Beauchamp 2015",
    "weighted_flmp": "Schwartz 2010",
    "joint_prior": "Ernst 2006",
    "joint_prior_posterior": "Lindborg & Andersen 2021",
    "causal_inference": "Körding et al. 2007",
}
_SOURCES |= dict.fromkeys(CAUSAL_MODELS, "Körding et al. 2007; Wozny et al. 2010")
_SCALES = {"real": "", "positive": "the log of ", "unit": "the logit of "}


def methods(result: Comparison) -> tuple[list[str], list[str]]:
    """The paragraphs, and the references that they cite."""
    fits = [Fitted(fit) for fit in result.fits.values()]
    paragraphs = [
        f"{_models(result, fits)} {_priors(fits)}",
        f"{_sampling(result, fits)} {_scoring(result, fits)}",
    ]
    cited = set(re.findall("|".join(map(re.escape, REFERENCES)), " ".join(paragraphs)))
    return paragraphs, [entry for key, entry in REFERENCES.items() if key in cited]


def _models(result: Comparison, fits: list[Fitted]) -> str:
    data, options, by_source = result.data, result.options, defaultdict(list)
    for name, label in result.labels.items():
        built_in = name in CATALOGUE and CATALOGUE[name].label == label
        by_source[_SOURCES.get(name, "") if built_in else "user-defined"].append(label)
    models = "; ".join(series(labels) + (key and f" ({key})") for key, labels in by_source.items())
    likelihoods = (("binomial", "beta-binomial"), ("multinomial", "Dirichlet-multinomial"))
    likelihood = likelihoods[0 if len(categories_of(data)) <= 2 else 1][
        int(LIKELIHOODS[options.likelihood])
    ]
    lapses = "and subjects guessed on a share of trials (lapse)"
    if any(block.name == "guess_bias" for each in fits for block in each.specification.blocks):
        lapses += ", with a bias of their own (guess_bias)"
    if not options.lapse:
        lapses = "without lapses"
    simulated = "simulated " if data.attrs.get("simulated") else ""
    sentences = [
        f"We fitted {plural(len(fits), 'hierarchical Bayesian model')} to the "
        f"{simulated}response counts of "
        f"{plural(len(np.unique(data['subject'])), 'subject')} ({data.sizes['cell']:,} cells, "
        f"{float(data['trials'].sum()):,.0f} trials): {models}.",
        f"The likelihood was {likelihood}, {lapses}.",
        *_continua(fits),
        *departures(fits),
        *_named_stimuli(fits),
    ]
    varying = models_by_terms([fitted.specification for fitted in fits])
    sentences += [f"{labels} varied {terms}." for terms, labels in varying.items() if terms]
    for fitted in fits:
        if added := fitted.tree.attrs.get("extended_with"):
            sentences.append(f"The model was extended with terms of our own ({added}).")
    return " ".join(sentences)


def _continua(fits: list[Fitted]) -> list[str]:
    def having(prefix: str) -> list[str]:
        return [
            fitted.specification.label
            for fitted in fits
            if any(block.name.startswith(prefix) for block in fitted.specification.blocks)
        ]

    design, sentences = fits[0].specification.design, []
    if spaced := having("spacing_"):
        sentences.append(
            f"Departing from Andersen 2015, in {series(spaced)} the perceived position of each "
            "level was estimated: monotone, fixed at the ends and linear between at most "
            f"{MAX_KNOTS} levels, at each of which the slope changed by a factor (spacing)."
        )
    elif not (design.auditory.named and design.visual.named):
        sentences.append("Levels were taken to lie at their own numbers.")
    if scaled := having("scale_visual"):
        sentences.append(
            f"In {series(scaled)}, the span of the visual continuum against the auditory one was "
            "estimated (scale_visual)."
        )
    if design.has_two_continua and not fits[0].scale_is_stated and len(scaled) < len(fits):
        sentences.append(
            "Where the continua's relative span was not estimated, "
            "any free weight of one cue against the other is "
            "relative to continua laid end to end."
        )
    elif design.has_two_continua and fits[0].scale_is_stated:
        same = fits[0].hierarchy.data.attrs.get("shared_units")
        sentences.append(f"The continua were {'in one unit' if same else 'aligned end to end'}.")
    return sentences


def _named_stimuli(fits: list[Fitted]) -> list[str]:
    specifications, sentences = [fitted.specification for fitted in fits], []
    spatial = series(each.label for each in specifications if each.is_spatial)
    if spatial and (space := specifications[0].design.space):
        if space.free:
            how = "a plane, and the response was the nearest of categories that all subjects shared"
        else:
            how = f"a space of {series(space.axes)}, each of which was decided by itself"
        sentences.append(
            f"Extending the one axis of the published models, in {spatial} the percept lay in "
            f"{how}. Each modality had its own noise on each axis, and neighbouring categories "
            "were about 1 apart."
        )
    blocks = [block for each in specifications for block in each.blocks]
    if any(block.parameter.centres and block.levels for block in blocks):
        sentences.append(
            "The prior of each stimulus was centred on the response that had its name, and the "
            "means given below are relative to that."
        )
    return sentences


def _prior(block: Block) -> str:
    prior = block.parameter.prior
    mean = f"{prior.mean:.3g}"
    if prior.trend:
        count = len(block.parameter.responses)
        trend = f"{prior.trend:g} x"
        if count:
            trend += f" k/{count} for the kth response"
        mean = f"{mean} + {trend}" if prior.mean else trend
    text = f"Normal({mean}, {prior.sd:g})"
    if block.parameter.held:
        text = f"a mean held at {mean}"
    if block.item_column or not block.parameter.shared:
        text += f" and HalfNormal({prior.spread:g})"
    if prior.ceiling < 1:
        return f"{text}, applied to the share of a ceiling of {prior.ceiling:g}"
    return f"{text}, applied to the excess over {block.floor:.2g}" if block.floor else text


def _sharing(fits: list[Fitted]) -> list[str]:
    """How the parameters that are not plainly each subject's own were treated."""
    blocks = [block for fitted in fits for block in fitted.specification.blocks]
    fixed = (b for b in blocks if b.parameter.fixed is not None)
    found = {
        "All subjects shared {}.": (b.name for b in blocks if b.parameter.shared and b.effects),
        "We fixed {}.": (f"{block.name} at {block.parameter.fixed:g}" for block in fixed),
        "Items had normally distributed effects on {}, crossed with subjects.": (
            block.name for block in blocks if block.item_column
        ),
        "Each group had its own standard deviation in {}.": (
            block.name for block in blocks if block.spread_terms and not block.parameter.shared
        ),
        f"Correlations between {{}} were estimated, with an LKJ({CORRELATION_ETA}) prior.": (
            block.name for block in blocks if block.correlated
        ),
    }
    named = {sentence: list(dict.fromkeys(names)) for sentence, names in found.items()}
    sentences = [sentence.format(series(names)) for sentence, names in named.items() if names]
    if not any(block.correlated for block in blocks):
        sentences.insert(0, "They were independent of each other.")
    return sentences


def _priors(fits: list[Fitted]) -> str:
    blocks = [(f.specification.label, b) for f in fits for b in f.specification.blocks]
    variants, alike, pinned = defaultdict(set), defaultdict(list), defaultdict(list)
    for label, block in blocks:
        if block.parameter.pinned:
            pinned[label].append(block.name)
        if block.effects:
            variants[block.name].add((block.parameter.domain, _prior(block)))
    for label, block in (pair for pair in blocks if pair[1].effects):
        name = f"{block.name} in {label}" if len(variants[block.name]) > 1 else block.name
        alike[_SCALES[block.parameter.domain], _prior(block)].append(name)
    listed = "; ".join(
        f"for {scale}{series(dict.fromkeys(names))}, {prior}"
        for (scale, prior), names in alike.items()
    )
    is_named = all(fits[0].specification.design.axis(name).named for name in MODALITIES)
    scaled = "" if is_named else ", with each continuum scaled to run from x = −1 to 1"
    sentences = [
        f"Subjects' parameters were normally distributed in the population{scaled}.",
        *_sharing(fits),
        "The priors on the population's mean and standard deviation, each with its scale as a "
        f"standard deviation, were: {listed}.",
    ]
    if any(not term.items for _, block in blocks for term in block.terms):
        sentences.append(
            "Effects of groups and conditions had normal priors centred on zero, as wide as that "
            "on their parameter's mean; effects within subjects also varied between them."
        )
    if pinned:
        fixed = "; ".join(f"{series(names)} in {label}" for label, names in pinned.items())
        sentences.append(f"To fix the scale, these had a geometric mean of 1: {fixed}.")
    return " ".join(sentences)


def _span(values: list[float], spec: str = ",") -> str:
    return " to ".join(dict.fromkeys(format(v, spec) for v in (min(values), max(values))))


def _sampling(result: Comparison, fits: list[Fitted]) -> str:
    options, table = result.options, result.table
    used = {key: [fitted.sampling[key] for fitted in fits] for key in vars(Settings())}
    thinned = f", thinned by {_span(used['thin'])}" if max(used["thin"]) > 1 else ""
    jumped = ""
    if any(fitted.sampling["jumped_subjects"] for fitted in fits):
        jumped = " Slowly mixing subjects were given further Metropolis moves."
    failed = series(result.labels[model] for model in table["model"][~table["converged"]])
    return (
        f"Posteriors were sampled with NUTS (Hoffman & Gelman 2014) in {options.sampler}: "
        f"{plural(options.chains, 'chain')} of {_span(used['draws'])} kept draws{thinned}, after "
        f"{_span(used['tune'])} tuning steps, with target acceptance "
        f"{_span(used['target_accept'], '.3g')} and seed {options.seed}."
        f"{jumped} We required no divergences, R-hat at most "
        f"{MAX_RHAT} and effective sample sizes of at least {MIN_ESS} (Vehtari et al. 2021); "
        + (f"{failed} did NOT meet these criteria." if failed else "every fit met these criteria.")
    )


def _scoring(result: Comparison, fits: list[Fitted]) -> str:
    table = result.table
    sentences = [
        "Prediction was scored by the expected log predictive density of a held-out cell (one "
        "subject's counts for one stimulus), by Pareto-smoothed importance sampling (Vehtari et "
        "al. 2017), and by WAIC (Watanabe 2010)."
    ]
    if table["refitted_cells"].any():
        left = int(table["unreliable_cells"].sum())
        unsettled = f"; {left:,} of these scores remained unreliable" if left else ""
        sentences.append(
            f"Cells with Pareto k above {DOUBTFUL_K:g} or p_loo above {DOUBTFUL_P_LOO:g} "
            f"({_span(list(table['refitted_cells']))} per model) were scored by refitting without "
            f"them and bridge sampling (Meng & Wong 1996){unsettled}."
        )
    if "subject" in result.further_targets:
        sentences.append("Whole subjects were also held out, by refitting without them.")
    if "audiovisual" in result.further_targets:
        sentences.append("Audiovisual cells were also predicted from a fit to the unimodal cells.")
    sentences.append(
        "Fit was checked by posterior predictive deviance, and calibration by the non-randomised "
        "probability integral transform (Czado et al. 2009)."
    )
    if len(fits) > 1 and len(np.unique(result.data["subject"])) > 1:
        sentences.append(
            "The share of the population that follows each model was estimated from subjects' "
            "marginal likelihoods (Stephan et al. 2009; Rigoux et al. 2014), under an even mixture "
            "of two Dirichlet priors, with each parameter 1 or one over the number of models."
        )
    if result.crossvalidation is not None:
        sentences.append(
            "Each subject was also fitted alone by least squares, without lapses, and "
            "cross-validated by leaving out one stimulus at a time (Andersen 2015)."
        )
    versions = json.loads(fits[0].tree.attrs["versions"])
    software = series(f"{name} {version}" for name, version in versions.items())
    return " ".join([*sentences, f"We used {software}."])
