"""Applying models to a data set, and refusing what cannot work before anything is fitted."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from shlex import quote
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from avbayes.data.dataset import (
    MODALITIES,
    cell_table,
    conditions,
    is_unordered,
    modality_of,
    present,
)
from avbayes.data.influence import changes_responses, varies_within
from avbayes.data.notes import series
from avbayes.design.block import Block
from avbayes.design.formulas import Traced, trace
from avbayes.design.identifiability import check_probabilities, is_identified, unidentified
from avbayes.design.questions import models_for
from avbayes.design.sharing import Sharing
from avbayes.design.specification import Specification, kinds_of, number_input
from avbayes.design.terms import By, as_labels, column_of, item_term, make_term, requested
from avbayes.engine.expression import inputs_of
from avbayes.errors import AvbayesWarning, InputError
from avbayes.models.axes import Design
from avbayes.models.catalogue import Models
from avbayes.models.continua import SCALE, with_scale, with_spacing
from avbayes.models.declaration import Model, Parameter, Prior
from avbayes.models.named_stimuli import has_cues, with_expected_positions, with_space
from avbayes.models.observation import OVERDISPERSION, with_lapses
from avbayes.models.recordings import with_item_effect
from avbayes.models.space import HOW_TO_PLACE

MAX_CORRELATED = 16
# In `by`, this stands for the first of these that a model has: what sets the face's influence.
INTEGRATION = "integration"
_SETS_INTEGRATION = (
    *("binding", "p_common", "weight_auditory", "follow_auditory", "exponent_visual"),
    *("disparity_threshold", "sigma_visual", "log_odds_visual"),
)

type Priors = Mapping[str, Prior | Mapping[str, float]] | None


@dataclass(frozen=True)
class Allowances:
    """What a model's equations are widened to allow for. The paper allows for none."""

    lapse: bool = False
    biased_guessing: bool = False
    overdispersion: bool = False
    spacing: bool = False
    scale: bool = False
    names: bool = False  # a stimulus is expected near the response that has its name
    items: bool = False  # they have an effect, where no parameter is said to vary with them


class UnsuitedError(InputError):
    """A sound model that this design cannot serve, and so is left out of a default set."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def has_scale(
    model: Model, data: xr.Dataset, by: By = None, sharing: Sharing | None = None
) -> bool:
    """Whether the scale of one continuum against the other changes what the model can predict.

    It does not for the FLMP, nor where a free weight can make up for it.
    """
    design, cells = Design.of(data), cell_table(data)
    if not design.has_two_continua or data.attrs.get("shared_units") or design.is_physical:
        return False
    terms = {name: columns for name, columns in requested(by).items() if name != SCALE.name}
    sharing = (sharing or Sharing()).without([SCALE.name])
    scaled = _specify(with_scale(model, design), design, cells, terms, {}, sharing)
    return is_identified(scaled, cells, SCALE.name)


def _placed(model: Model, data: xr.Dataset, design: Design) -> Model:
    """The model in the design's space, if it has one; unordered responses have no line."""
    if design.space is None and not is_unordered(data):
        return model
    if design.space is not None and has_cues(model):
        # Only unimodal trials can tell where a subject puts a stimulus from how they weigh it.
        own_maps = bool((modality_of(data) != "audiovisual").any())
        return with_space(model, design, design.space, own_maps)
    if not any(each.name.startswith("category_width") for each in model.parameters_for(design)):
        return model
    reason = "it puts the responses on one line, and they have no order"
    remedy = HOW_TO_PLACE if has_cues(model) else "Give one with --responses, and one dimension."
    raise UnsuitedError(f"{model.name} cannot be fitted: {reason}. {remedy}", reason)


def _widened(
    model: Model, allow: Allowances, data: xr.Dataset, design: Design, by: By, sharing: Sharing
) -> Model:
    model = _placed(model, data, design)
    if allow.names:
        model = with_expected_positions(model, design)
    if allow.scale and has_scale(model, data, by, sharing):
        model = with_scale(model, design)
    if allow.spacing and not design.is_physical:
        model = with_spacing(model, design)
    has_own = sharing.per_item or any(each.per_item for each in model.parameters_for(design))
    if allow.items and sharing.items and not has_own:
        model = with_item_effect(model, design)
    if allow.lapse:
        model = with_lapses(model, allow.biased_guessing and not design.continuous)
    if allow.overdispersion:
        model = replace(model, parameters=[*model.parameters, OVERDISPERSION])
    return model


def specify(
    models: Models,
    data: xr.Dataset,
    *,
    by: By = None,
    allow: Allowances | None = None,
    priors: Priors = None,
    sharing: Sharing | None = None,
    hierarchical: bool = False,
    identify: bool = True,
    dimensions: int | None = None,
    features: Any = None,
    alone: bool = False,
) -> list[Specification]:
    """Lay each model out on the data's design.

    A term in `by`, a prior or a name in `sharing` goes to the models that have that parameter;
    one that no model has is an error. With `identify`, so is a design that cannot identify a
    model. `hierarchical` adds what only a population prior provides: floors, and groups that
    differ in a pinned scale. A model that is tried `alone` need not use every option.
    """
    cells, design, terms = cell_table(data), Design.of(data, dimensions, features), requested(by)
    priors, sharing, allow = priors or {}, sharing or Sharing(), allow or Allowances()
    chosen, left_out = models_for(models, data)
    if left_out:
        raise InputError(" ".join(left_out))
    widened = [_widened(model, allow, data, design, by, sharing) for model in chosen]
    specifications = [_specify(each, design, cells, terms, priors, sharing) for each in widened]
    if not alone:
        _require_known(specifications, terms, priors, sharing)
    if identify and not alone:
        _require_used(sharing, specifications)
    if identify:
        _require_identified(specifications, cells)
    if not hierarchical:
        return specifications
    return [
        replace(each, blocks=tuple(_under_prior(block, design, cells) for block in each.blocks))
        for each in specifications
    ]


def _require_known(
    specifications: Sequence[Specification],
    terms: Mapping[str, object],
    priors: Mapping[str, object],
    sharing: Sharing,
) -> None:
    blocks = [block for each in specifications for block in each.blocks]
    names = {block.name for block in blocks}
    followed = {name for block in blocks for name in block.parameter.follows}
    if names.intersection(_SETS_INTEGRATION):
        followed.add(INTEGRATION)
    if unknown := ((terms.keys() - followed) | priors.keys() | sharing.named) - names:
        raise InputError(
            f"No model here has the free parameter {', '.join(sorted(unknown))}. "
            f"They have {', '.join(sorted(names))}."
        )
    if unfree := priors.keys() - {block.name for block in blocks if block.effects}:
        raise InputError(f"{unfree.pop()} is not estimated here, so it has no prior.")


def _require_used(sharing: Sharing, specifications: Sequence[Specification]) -> None:
    if sharing.items and not any(b.item_column for each in specifications for b in each.blocks):
        raise InputError(
            f"No parameter varies with the items in {sharing.items}. Say which does, with "
            "per_item= or --per-item."
        )
    counts = [sum(b.elements for b in each.blocks if b.correlated) for each in specifications]
    if max(counts) > MAX_CORRELATED:
        raise InputError(
            f"That is {max(counts)} correlated values, and the limit is {MAX_CORRELATED}. "
            "Name fewer parameters in correlated."
        )
    if sharing.correlated and max(counts) < 2:
        raise InputError("A correlation takes two parameters in which a model's subjects differ.")
    if not isinstance(sharing.correlated, bool):
        varying = {b.name for each in specifications for b in each.blocks if b.correlated}
        if alike := set(sharing.correlated) - varying:
            raise InputError(f"Subjects do not differ in {alike.pop()}, so it has no correlations.")
    for each in specifications:
        if not len(each.owners):
            raise InputError(
                f"Every parameter of {each.name} is fixed, so there is nothing to fit."
            )


def _under_prior(block: Block, design: Design, cells: pd.DataFrame) -> Block:
    parameter = block.parameter
    if parameter.fixed is not None:
        return block
    if parameter.pinned and block.between:
        return replace(block, parameter=replace(parameter, pinned=False), anchored=True)
    if parameter.axis and parameter.domain == "positive" and not parameter.pinned:
        levels = design.axis(parameter.axis).standardise(cells[parameter.axis].dropna().to_numpy())
        step = np.diff(np.unique(levels)).min(initial=0.5)
        return replace(block, floor=parameter.prior.floor * float(step))
    if parameter.along == "axis":
        return replace(block, floor=parameter.prior.floor)
    return block


def models_by_terms(specifications: Sequence[Specification]) -> dict[str, str]:
    """In words: from what varies with which condition, to the models in which it does."""
    labels: dict[str, list[str]] = {}
    for each in specifications:
        labels.setdefault("; ".join(each.describe_terms()), []).append(each.label)
    return {terms: series(own) for terms, own in labels.items()}


def condition_notes(
    specifications: Sequence[Specification], data: xr.Dataset, ignore: Collection[str] = ()
) -> list[str]:
    """What each model got from `by`, and the conditions that none of them uses.

    One that changes a subject's responses stops the run, unless the user chose to `ignore` it.
    """
    used = {term.column for each in specifications for b in each.blocks for term in b.terms}
    notes = [
        f"{models}: {terms or 'no parameter varies by condition'}."
        for terms, models in models_by_terms(specifications if used else ()).items()
    ]
    used |= {name for each in specifications for name in each.conditions}
    cells = cell_table(data)
    varied = [name for name in conditions(data) if cells[name].nunique(dropna=False) > 1]
    if unknown := set(ignore) - set(conditions(data)):
        raise InputError(
            f"There is no condition {unknown.pop()!r} to ignore; the data have "
            f"{', '.join(conditions(data)) or 'none'}."
        )
    if ignored := [name for name in ignore if name not in used]:
        notes.append(f"As asked, cells that differ in {', '.join(ignored)} share their parameters.")
    # A column that follows from what is modelled, such as congruence, adds nothing to it.
    settled = [*MODALITIES, *(used | set(ignore)) - set(MODALITIES)]
    unused = [
        name for name in varied if name not in settled and varies_within(cells, name, settled)
    ]
    for name in unused:
        if varies_within(cells, name, ["subject", *settled]) and changes_responses(data, name):
            raise InputError(_ways_to_settle(name, specifications, cells))
    if unused:
        notes.append(
            f"No parameter varies with {', '.join(unused)}: the cells stay apart, but share their "
            f"parameters. To change that, use by= or --by PARAMETER={unused[0]}."
        )
        warnings.warn(notes[-1], AvbayesWarning, stacklevel=3)
    return notes


def _ways_to_settle(name: str, specifications: Sequence[Specification], cells: pd.DataFrame) -> str:
    blocks = [block for each in specifications for block in each.blocks if block.effects]
    known = [*(n for block in blocks for n in block.parameter.follows), *(b.name for b in blocks)]
    # A condition that goes with the unimodal trials of one modality is likely to be its noise.
    alone = set(modality_of(cells[present(cells[name])])) - {"audiovisual"}
    sigma = "sigma_visual" if alone == {"visual"} else "sigma_auditory"
    parameter = sigma if sigma in known else known[0]
    level = as_labels(cells[name][present(cells[name])])[0]
    return (
        f"The responses change with {name}, and no model here allows for that. Settle it in one of "
        f"these ways (in Python, by= and ignore= here, or keep= and pool= in read):\n"
        f"  --by {quote(f'{parameter}={name}')}  lets a parameter, this or another, vary with it\n"
        f"  --keep {quote(f'{name}={level}')}  analyses one of its levels\n"
        f"  --pool {quote(name)}  sums over it\n"
        f"  --ignore {quote(name)}  keeps its cells apart, with the same parameters"
    )


def _require_identified(specifications: Sequence[Specification], cells: pd.DataFrame) -> None:
    lost = {each.name: unidentified(each, cells) for each in specifications}
    if any(lost.values()):
        causes = "; ".join(f"{name} ({', '.join(lost[name])})" for name in lost if lost[name])
        others = ",".join(name for name in lost if not lost[name])
        parameters = ", ".join(dict.fromkeys(name for each in lost.values() for name in each))
        raise UnsuitedError(
            f"This design cannot identify {causes}: different values predict the same responses. "
            "It takes more levels, modalities or conditions"
            + (f"; or fit the other models with --models {others}." if others else "."),
            f"this design cannot identify its {parameters}",
        )


def _specify(
    model: Model,
    design: Design,
    cells: pd.DataFrame,
    terms: Mapping[str, list[str]],
    priors: Mapping[str, Prior | Mapping[str, float]],
    sharing: Sharing,
) -> Specification:
    parameters = [_with_prior(each, priors) for each in model.parameters_for(design)]
    traced = trace(model, parameters, design, cells)
    kinds, blocks = kinds_of(cells, traced.conditions), []
    declared = [parameter.name for parameter in parameters]
    if INTEGRATION in terms and (own := [n for n in _SETS_INTEGRATION if n in declared]):
        terms = {**terms, own[0]: [*terms.get(own[0], []), *terms[INTEGRATION]]}
    shown = set(modality_of(cells))
    for parameter in parameters:
        needing = _kinds_needing(model.name, parameter, traced, shown)
        used = cells[np.isin(kinds, needing)]
        if len(used):
            parameter = sharing.applied_to(parameter)
            blocks.append(_block(parameter, design, used, terms, sharing))
        elif parameter.nuisance or parameter.per:
            continue
        elif {traced.modality[kind] for kind in needing} == {"audiovisual"}:
            raise UnsuitedError(
                f"This design cannot identify {model.name} ({parameter.name}): "
                "it has no audiovisual stimuli.",
                "there are no audiovisual stimuli",
            )
    known = {*MODALITIES, *map(number_input, traced.conditions)}
    known |= {slot for block in blocks for slot in block.slots}
    specification = Specification(
        model.name,
        model.label or model.name,
        design,
        _with_own_dimensions(blocks),
        {kind: each for kind, each in traced.formulas.items() if known >= {*inputs_of(each)}},
        {name: each for name, each in traced.derived.items() if known >= {*inputs_of([each])}},
        traced.conditions,
        model.stage,
    )
    check_probabilities(specification, cells)
    return specification


def _with_own_dimensions(blocks: list[Block]) -> tuple[Block, ...]:
    """Results hold one set of labels per dimension, so other levels need another name."""
    taken: dict[str, object] = dict.fromkeys(["chain", "draw", *(block.name for block in blocks)])
    renamed = []
    for block in blocks:
        coords = block.population_coords.items()
        clashes = tuple(dim for dim, levels in coords if taken.setdefault(dim, levels) != levels)
        renamed.append(replace(block, private=clashes))
    return tuple(renamed)


def _kinds_needing(model: str, parameter: Parameter, traced: Traced, shown: set[str]) -> list[str]:
    if parameter.name == OVERDISPERSION.name and parameter.nuisance:
        return list(traced.formulas)
    slots = set(Block(parameter, ()).slots)
    kinds = [kind for kind, each in traced.formulas.items() if slots.intersection(inputs_of(each))]
    if not kinds and not parameter.nuisance:
        raise InputError(f"Model {model} declares {parameter.name} but never uses it.")
    for modality in {traced.modality[kind] for kind in kinds} & shown - {"audiovisual"}:
        if absent := set(parameter.per) - {modality}:
            raise InputError(
                f"Model {model} uses {parameter.name}, which has a value per {absent.pop()} "
                f"level, on {modality} stimuli."
            )
    return kinds


def _with_prior(
    parameter: Parameter, priors: Mapping[str, Prior | Mapping[str, float]]
) -> Parameter:
    prior = priors.get(parameter.name, parameter.prior)
    if not isinstance(prior, Prior):
        if not isinstance(prior, Mapping) or not prior.keys() <= vars(parameter.prior).keys():
            raise InputError(
                f"The prior of {parameter.name} takes mean, sd, spread, trend, floor and ceiling."
            )
        prior = replace(parameter.prior, **prior)
    if prior.trend != parameter.prior.trend and not parameter.per:
        raise InputError(
            f"{parameter.name} has no value for each level, so its prior has no trend."
        )
    if prior.floor not in (0, parameter.prior.floor) and not (
        (parameter.axis or parameter.along == "axis") and parameter.domain == "positive"
    ):
        raise InputError(f"{parameter.name} is no distance along a continuum, so it has no floor.")
    return replace(parameter, prior=prior)


def _block(
    parameter: Parameter,
    design: Design,
    used: pd.DataFrame,
    terms: Mapping[str, list[str]],
    sharing: Sharing,
) -> Block:
    name = parameter.name
    levels = tuple(tuple(np.unique(used[each].to_numpy()).tolist()) for each in parameter.per)
    if parameter.fixed is not None:
        if name in terms or name in (*sharing.shared, *sharing.per_item):
            raise InputError(f"{name} is fixed at {parameter.fixed:g}, so it cannot also vary.")
        offset, factor = Block(parameter, levels).units(design)
        return Block(parameter, levels, floor=(parameter.fixed - offset) / factor)
    requests = [r for each in (name, *parameter.follows) for r in terms.get(each, [])]
    requests = [r for r in requests if column_of(r) not in parameter.per]  # it varies so already
    made = {term.column: term for term in (make_term(name, r, used) for r in requests)}
    if parameter.per_item:
        if sharing.items in made:
            raise InputError(f"{name} has {sharing.items} as items, so leave it out of by.")
        term = item_term(name, sharing.items, used)
        made[term.column] = term
    return Block(
        parameter,
        levels,
        tuple(made.values()),
        group_spreads=sharing.group_spreads,
        correlated=sharing.correlates(parameter) and not (parameter.shared or parameter.pinned),
    )
