"""Asking a fitted model for an output, and checking it before anything is scored."""

from typing import Any

import numpy as np
from scipy import sparse

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.metrics.scoring_data import both_sides
from pytest_modelgate.models.introspection import last_step, parts_of, tags
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors

METHODS = ("predict", "predict_proba", "decision_function")
EVERY: list[tuple[str, tuple[str, ...]]] = [("test", (method,)) for method in METHODS]


def offered(model: Any, target: Target) -> tuple[str, ...]:
    if target.task in ("regression", "multioutput"):
        return METHODS[:1] if adapter_for(model).offers("predict") else ()
    return tuple(
        m
        for m in METHODS[: 2 if _scores_pairs(model, target) else 3]
        if adapter_for(model).offers(m)
    )


def _scores_pairs(model: Any, target: Target) -> bool:
    """Scores of pairs of classes can have the very shape of scores of classes."""
    return target.task == "multiclass" and any(
        getattr(part, "decision_function_shape", None) == "ovo"
        for part in parts_of(last_step(model))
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
        raw = adapter_for(model).predict(containers.private_copy(X), method)
    rows = containers.row_count("X", X)
    try:
        if getattr(tags(model), "estimator_type", None) == "outlier_detector":
            outlier = targets.outlier_label(target.classes)
            if method == "predict" and outlier == 1:
                raw = np.asarray(raw) == -1 if np.isin(raw, (-1, 1)).all() else raw
            elif method == "decision_function":
                # Its scores are high for inliers, and one column speaks of the second class.
                raw, y = -outlier * np.asarray(raw), None
        if method == "predict":
            return checked_predictions("its output", raw, target, (rows, *shape))
        classes = getattr(model, "classes_", None)
        if classes is None and y is not None and not shape:
            classes = np.unique(np.asarray(y))
        return checked_scores("its output", raw, method, classes, target, rows)
    except GateUsageError as error:
        raise ModelError(f"{what} gave something that cannot be scored.\n{error}") from None


def likeliest(probabilities: Array, target: Target) -> Array:
    return targets.encode("predict", np.array(target.classes)[probabilities.argmax(1)], target)


def checked_predictions(name: str, raw: Any, target: Target, shape: tuple[int, ...]) -> Array:
    values = targets.plain(name, raw)
    if values.shape != shape:
        raise GateUsageError(f"The shape of {name} is {values.shape}, and y's is {shape}.")
    return targets.encode(name, values, target)


def checked_scores(
    name: str, raw: Any, method: str, classes: Any, target: Target, rows: int
) -> Array:
    """One column for each class of the target, whichever of them the model has seen."""
    if target.task == "multilabel":
        if isinstance(raw, list) and np.ndim(raw[0]) == 2:
            seen = [(0, 1)] * len(raw) if classes is None else classes
            pairs = zip(raw, seen, strict=True)
            raw = np.column_stack([each @ (np.asarray(own) == 1) for each, own in pairs])
        classes = None
    scores = targets.plain(name, raw.toarray() if sparse.issparse(raw) else raw)
    if targets.is_text(scores):
        raise GateUsageError(f"{name} holds text, and scores are numbers.")
    scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    columns = np.arange(len(target.classes))
    if classes is not None:
        columns = targets.encode("classes_", targets.plain("classes_", classes), target)
    if scores.ndim == 1:
        two_sided = len(columns) == 2 and target.task != "multilabel"
        scores = both_sides(scores, method) if two_sided else scores[:, None]
    if scores.shape != (rows, len(columns)):
        raise GateUsageError(
            f"The shape of {name} is {scores.shape}, for {rows:,} rows and {len(columns)} classes."
        )
    probable = method == "predict_proba" and are_probabilities(scores, target)
    if probable and target.task != "multilabel":
        sums = scores.sum(1, keepdims=True)
        scores = scores / sums if abs(sums - 1).max() > 1e-6 else scores
    if np.array_equal(columns, np.arange(len(target.classes))):
        return scores
    unseen = 0 if probable else np.finfo(scores.dtype).min / 4
    aligned = np.full((rows, len(target.classes)), unseen, scores.dtype)
    aligned[:, columns] = scores
    return aligned


def are_probabilities(scores: Array, target: Target) -> bool:
    if scores.min() < -1e-9 or scores.max() > 1 + 1e-9:
        return False
    if scores.ndim == 1 or target.task == "multilabel":
        return True
    # Each probability that was saved with two decimals can be off by 0.005.
    sums, tolerance = scores.sum(1), max(0.02, 0.005 * scores.shape[1])
    return bool(sums.all() and abs(sums - 1).max() <= tolerance + 1e-9)
