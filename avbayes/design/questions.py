"""Which models can answer what a data set's trials asked for."""

from collections.abc import Sequence

import xarray as xr

from avbayes.data.dataset import cell_table, modality_of
from avbayes.data.notes import series
from avbayes.data.reports import QUESTIONS, REPORT, UNITY, reports_of
from avbayes.design.formulas import trace
from avbayes.errors import InputError
from avbayes.models.axes import Design
from avbayes.models.catalogue import CATALOGUE, CAUSAL_MODELS, DEFAULT_MODELS, Models, get_models
from avbayes.models.declaration import Model

_WORDS = {"auditory": "auditory reports", "visual": "visual reports", UNITY: "unity judgements"}


def default_models(data: xr.Dataset) -> Sequence[str]:
    """The models of causal inference if the data say what was asked, and else the paper's."""
    if reports_of(data) == (UNITY,):  # the other three judge unity as the first does
        return CAUSAL_MODELS[:2]
    return CAUSAL_MODELS if reports_of(data) else DEFAULT_MODELS


def _answers(model: Model, data: xr.Dataset) -> Sequence[str]:
    if model.reports:
        return model.reports
    design, cells = Design.of(data), cell_table(data)
    traced = trace(model, model.parameters_for(design), design, cells[cells[REPORT] != UNITY])
    return QUESTIONS if traced.reads_report else QUESTIONS[:1]


def why_not(model: Model, data: xr.Dataset) -> str:
    """A clause on the questions that the model has no answer to; empty if there are none."""
    if not reports_of(data):
        return ""
    asked = reports_of(cell_table(data)[modality_of(data) == "audiovisual"])
    if not (unanswered := [_WORDS[name] for name in asked if name not in _answers(model, data)]):
        return ""
    reason = f"it does not predict {series(unanswered, 'or')}"
    if model.reports or CATALOGUE.get(model.name) is model:
        return reason
    return f"{reason} (let its function read stimulus.report, or give the Model reports=)"


def models_for(models: Models, data: xr.Dataset) -> tuple[list[Model], list[str]]:
    """Those of the models, or of the default ones, that can answer; and a sentence on the rest."""
    asked_for = get_models(default_models(data) if models is None else models)
    reasons = [(model, why_not(model, data)) for model in asked_for]
    notes = [f"{model.label or model.name} is left out: {why}." for model, why in reasons if why]
    if len(notes) == len(asked_for):
        raise InputError(
            f"{' '.join(notes)} Choose among {', '.join(CAUSAL_MODELS)}, or analyse one kind of "
            f"report with --keep {REPORT}=auditory (in Python, keep= in read)."
        )
    return [model for model, why in reasons if not why], notes
