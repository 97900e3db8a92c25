"""Asking a fitted model for an output, and checking it before anything is scored."""

from typing import Any

import numpy as np

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.models.introspection import last_step, parts_of, tags
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.tasks.class_scores import checked_scores
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors

METHODS = ("predict", "predict_proba", "decision_function")
EVERY: list[tuple[str, tuple[str, ...]]] = [("test", (method,)) for method in METHODS]


def offered(model: Any, target: Target) -> tuple[str, ...]:
    if not target.has_classes:
        return METHODS[:1] if adapter_for(model).offers("predict") else ()
    return tuple(
        m
        for m in METHODS[: 2 if _scores_pairs(model, target) else 3]
        if adapter_for(model).offers(m)
    )


def _scores_pairs(model: Any, target: Target) -> bool:
    """One-vs-one scores cannot be told by shape: three classes also make three pairs."""
    return (
        target.one_class_per_row
        and not target.is_binary
        and any(
            getattr(part, "decision_function_shape", None) == "ovo"
            for part in parts_of(last_step(model))
        )
    )


def why_no_scores(model: Any, target: Target) -> str | None:
    if not _scores_pairs(model, target):
        return None
    return (
        "The model's decision_function scores pairs of classes, one against one. "
        "Set decision_function_shape='ovr'."
    )


def first_offered(methods: tuple[str, ...], offers: tuple[str, ...]) -> str | None:
    return next((method for method in methods if method in offers), None)


def _output(model: Any, X: Any, method: str) -> Any:
    return adapter_for(model).predict(X, method)


def _ranking_scores(model: Any, X: Any, method: str) -> Any:
    """A classifier's labels would tie, so it ranks by the grade that it expects."""
    adapter, grades = adapter_for(model), getattr(model, "classes_", None)
    if grades is not None and adapter.offers("predict_proba"):
        return np.asarray(adapter.predict(X, "predict_proba")) @ np.asarray(grades, float)
    if grades is not None and len(grades) == 2 and adapter.offers("decision_function"):
        return adapter.predict(X, "decision_function")
    return adapter.predict(X, method)


def output_of(
    model: Any,
    method: str,
    X: Any,
    target: Target,
    shape: tuple[int, ...],
    where: str,
    y: Any = None,
) -> Array:
    """`shape` is that of one row's target; `y` is what a model without `classes_` learnt from."""
    what = f"{where}: {method}"
    with wrap_user_errors(what):
        ask = _ranking_scores if target.is_ranking else _output
        raw = ask(model, containers.private_copy(X), method)
    rows = containers.row_count("X", X)
    try:
        if getattr(tags(model), "estimator_type", None) == "outlier_detector":
            outlier = targets.outlier_label(target.classes)
            if method == "predict" and outlier == 1:
                raw = np.asarray(raw) == -1 if np.isin(raw, (-1, 1)).all() else raw
            elif method == "decision_function":
                # Its scores are high for inliers, and a single column must score the second class.
                raw, y = -outlier * np.asarray(raw), None
        if method == "predict":
            return target.read_predictions(
                "its output", targets.plain("its output", raw), (rows, *shape)
            )
        classes = getattr(model, "classes_", None)
        if classes is None and y is not None and not shape:
            classes = np.unique(np.asarray(y))
        return checked_scores("its output", raw, method, classes, target, rows)
    except GateUsageError as error:
        raise ModelError(f"{what} gave something that cannot be scored.\n{error}") from None
