"""What the models of binding assume, and where that is not what their papers say."""

from avbayes.bayes.fitted import Fitted
from avbayes.data.notes import series
from avbayes.data.reports import UNITY
from avbayes.design.specification import Specification
from avbayes.models.catalogue import CATALOGUE, CAUSAL_MODELS

_DEPARTURES = {
    "causal_inference": "Departing from Körding et al. 2007, Causal inference had a flat prior on "
    "sources, so its binding compares conditions and is no absolute probability.",
    "joint_prior": "In Joint prior, responses varied with the sampling variance of the estimate, "
    "where Lindborg & Andersen 2021 use the variance of the posterior.",
    "joint_prior_posterior": "In Joint prior, posterior, responses varied with the variance of the "
    "posterior.",
}


def departures(fits: list[Fitted]) -> list[str]:
    """Sentences for the methods paragraph."""
    every = [fitted.specification for fitted in fits]
    ours = [each for each in every if getattr(CATALOGUE.get(each.name), "label", "") == each.label]
    sentences = [_DEPARTURES[each.name] for each in ours if each.name in _DEPARTURES]
    binding = [each.label for each in ours if each.name in (*_DEPARTURES, *CAUSAL_MODELS)]
    if every[0].design.reports:
        sentences.append("Each model predicted the report that a trial asked for.")
    elif binding:
        sentences.append(f"{series(binding)} reported the auditory percept.")
    if causal := [each for each in ours if each.name in CAUSAL_MODELS]:
        sentences += _on_causal_inference(causal, fits[0].hierarchy.data.attrs.get("bin_width"))
    return sentences


def _on_causal_inference(models: list[Specification], bin_width: str | None) -> list[str]:
    design, names = models[0].design, {each.name for each in models}
    sentences = ["In the models of causal inference, sources had a Gaussian prior."]
    if design.boundaries is None:
        sentences.append(
            "Departing from Körding et al. 2007, the stimuli's positions against the response "
            "boundaries were estimated, which absorbs the prior of an observer who infers no cause."
        )
    elif design.continuous:
        bins = f"bins {bin_width} wide" if bin_width else "narrow bins"
        sentences.append(
            f"Estimates had Gaussian response noise (response_sigma) and were counted in {bins}."
        )
    elif design.boundaries:
        places = series(f"{boundary:.4g}" for boundary in design.boundaries)
        sentences.append(f"Responses changed where the estimate passed {places}.")
    if any(
        term.column in ("auditory", "visual") for m in models for b in m.blocks for term in b.terms
    ):
        sentences.append("Where noise varied with the level, the observer knew it on each trial.")
    if UNITY in design.reports:
        rule = "A common source was reported when it was the more probable"
        if "bci_matching" in names:
            rule += " or, under probability matching, with its posterior probability"
        if names & {"bci_fusion", "bci_segregation"}:
            rule += "; forced fusion and segregation used p_common for that judgement alone"
        sentences.append(f"{rule}.")
    return sentences
