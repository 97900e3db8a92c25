"""Passing sample weights and groups to the parts of a model that need them."""

import inspect
from typing import Any

import sklearn
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from pytest_modelgate.data.folds import uses_groups
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.introspection import last_step, parts_of
from pytest_modelgate.utils.loaded_classes import is_calibrated
from pytest_modelgate.utils.typing import Array

_WEIGHT = "sample_weight"


def fit_model(
    model: Any, X: Any, y: Any, weight: Array | None, groups: Array | None, params: dict[str, Any]
) -> None:
    if weight is not None and not _is_routed() and _needs_routing(model):
        with sklearn.config_context(enable_metadata_routing=True):
            _request_weights(model)
            model.fit(X, y, **fit_keywords(model, weight, groups), **params)
    else:
        model.fit(X, y, **fit_keywords(model, weight, groups), **params)


def fit_keywords(model: Any, weight: Array | None, groups: Array | None) -> dict[str, Any]:
    keywords = {}
    if weight is not None:
        keywords[_WEIGHT if _is_routed() else _weight_keyword(model)] = weight
    if groups is not None:
        if not _is_routed():
            if uses_groups(getattr(last_step(model), "cv", None)):
                keywords[f"{last_step_prefix(model)}groups"] = groups
        elif get_routing_for_object(model).consumes("fit", ["groups"]):
            keywords["groups"] = groups
    return keywords


def _is_routed() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def last_step_prefix(model: Any) -> str:
    """What a pipeline's `fit` needs before a keyword for its last step."""
    if last_step(model) is model:
        return ""
    name, step = model.steps[-1]
    return f"{name}__{last_step_prefix(step)}"


def _wrapped(model: Any) -> Any:
    """The model to which this one's `fit` hands the weights on, if any."""
    hands_on = is_calibrated(model) or (
        not has_fit_parameter(model, _WEIGHT)
        and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw
    )
    return getattr(model, "estimator", getattr(model, "regressor", None)) if hands_on else None


def _weight_keyword(model: Any) -> str:
    """The keyword by which `fit` hands weights to the step that predicts."""
    last = last_step(model)
    for _, step in model.steps if last is not model else ():
        if hasattr(step, "fit_resample"):
            raise GateUsageError(
                f"{type(step).__name__} resamples the rows, so sample_weight would no longer "
                "match them. Use either the resampling step or the weights."
            )
    if (inner := _wrapped(last)) is not None:
        return last_step_prefix(model) + _weight_keyword(inner)
    if has_fit_parameter(last, _WEIGHT) or inspect.getfullargspec(inspect.unwrap(last.fit)).varkw:
        return last_step_prefix(model) + _WEIGHT
    raise GateUsageError(
        f"{type(last).__name__}.fit takes no sample_weight, so the weights would be ignored. "
        "Use a model that takes them, or leave them out."
    )


def _needs_routing(model: Any) -> bool:
    """A search or a calibration needs the weights too, and cannot see those meant for a step."""
    last = last_step(model)
    if (inner := _wrapped(last)) is None:
        return False
    uses_them = hasattr(last, "scoring") or is_calibrated(last)
    return (uses_them and _weight_keyword(inner) != _WEIGHT) or _needs_routing(inner)


def _request_weights(model: Any) -> None:
    """Route weights to predictors and scorers. As in a plain pipeline, transformers get none."""
    parts = list(parts_of(model))
    steps = [step for part in parts for _, step in getattr(part, "steps", [])[:-1]]
    early = set(map(id, parts_of(steps)))
    for part in parts:
        wanted = hasattr(part, "predict") and id(part) not in early
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and _WEIGHT in inspect.signature(request).parameters:
                request(sample_weight=wanted)
        if wanted and _wrapped(part) is not None and getattr(part, "scoring", None) is not None:
            part.scoring = _weighted(part.scoring)


def _weighted(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted(each) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    if not hasattr(scorer, "set_score_request"):
        raise GateUsageError(
            "The scoring function of the search cannot be given sample_weight, so it would choose "
            "without the weights. Use a scorer's name, or make_scorer."
        )
    return scorer.set_score_request(sample_weight=True)
