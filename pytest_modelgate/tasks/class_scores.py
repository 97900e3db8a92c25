"""Reading probabilities and decision scores into one column for each class."""

from typing import Any

import numpy as np
from scipy.special import softmax

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.scoring_data import both_sides
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array


def likeliest(probabilities: Array, target: Target) -> Array:
    return target.encode("predict", target.decode(probabilities.argmax(1)))


def checked_scores(
    name: str, raw: Any, method: str, classes: Any, target: Target, rows: int
) -> Array:
    """One column for each class of the target, whichever of them the model has seen."""
    if target.is_multilabel:
        if isinstance(raw, list) and np.ndim(raw[0]) == 2:
            seen = [(0, 1)] * len(raw) if classes is None else classes
            pairs = zip(raw, seen, strict=True)
            raw = np.column_stack([each @ (np.asarray(own) == 1) for each, own in pairs])
        classes = None
    scores = targets.plain(name, raw)
    if targets.is_text(scores):
        raise GateUsageError(f"{name} holds text, and scores are numbers.")
    scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    columns = np.arange(len(target.classes))
    if classes is not None:
        columns = target.encode("classes_", targets.plain("classes_", classes))
    if scores.ndim == 1:
        two_sided = len(columns) == 2 and not target.is_multilabel
        scores = both_sides(scores, method) if two_sided else scores[:, None]
    if scores.shape != (rows, len(columns)):
        raise GateUsageError(
            f"The shape of {name} is {scores.shape}, for {rows:,} rows and {len(columns)} classes."
        )
    probable = method == "predict_proba" and are_probabilities(scores, target)
    if probable and not target.is_multilabel:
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
    if scores.ndim == 1 or target.is_multilabel:
        return True
    # Each probability that was saved with two decimals can be off by 0.005.
    sums, tolerance = scores.sum(1), max(0.02, 0.005 * scores.shape[1])
    return bool(sums.all() and abs(sums - 1).max() <= tolerance + 1e-9)


def _score_classes(y_score: Any, values: Array, classes: Any, target: Target) -> list[Any] | None:
    """The class of each column, or None if they are in the target's order."""
    if values.ndim == 1 and target.is_binary:
        positive = target.required_positive("A one-column y_score")
        return [target.classes[1 - positive], target.classes[positive]]
    if values.ndim == 1:
        raise GateUsageError(
            f"y_score needs a column for each of the {len(target.classes)} classes."
        )
    if classes is not None:
        if len(set(classes)) != len(classes):
            raise GateUsageError("classes names a class twice. Name each column of y_score once.")
        return list(classes)
    if values.shape[1] != len(target.classes):
        raise GateUsageError(
            f"y_score has {values.shape[1]} columns, and the labels are "
            f"{listed(map(repr, target.classes))}. Name the class of each column with classes=."
        )
    # Arrow and polars can name a column with text alone.
    by_name = {name: each for each in target.classes for name in (each, str(each))}
    named = [by_name.get(name) for name in containers.column_names(y_score)]
    return named if hasattr(y_score, "columns") and set(named) == set(target.classes) else None


def read_y_score(y_score: Any, values: Array, classes: Any, target: Target) -> dict[str, Array]:
    """The output of each method of a model that gave these scores."""
    classes = _score_classes(y_score, values, classes, target)
    if target.is_multilabel and classes is not None:
        values = values[:, [classes.index(name) for name in target.classes if name in classes]]
    probable = not targets.is_text(values) and are_probabilities(values, target)
    method = "predict_proba" if probable else "decision_function"
    scores = checked_scores("y_score", values, method, classes, target, len(values))
    if values.ndim == 1 or target.is_multilabel:
        return {method: scores}
    known = {"predict": likeliest(scores, target)}
    if probable:
        return known | {method: scores}
    # These are logits, which can be compared only within a row.
    logits = scores.astype(float)
    if target.is_binary:
        known[method] = both_sides(logits[:, 1] - logits[:, 0], method)
    return known | {"predict_proba": softmax(logits, axis=1)}
