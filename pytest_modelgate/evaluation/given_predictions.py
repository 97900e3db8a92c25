"""Reading predictions and scores that were made elsewhere."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import softmax

from pytest_modelgate.data import containers, folds, targets
from pytest_modelgate.data.dataset import Data, read_data, with_training_rows
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.metrics.scoring_data import both_sides
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array


class _ScoresOfDefaultClass(PredictionSource):
    """One column of scores, taken to be the positive class's before anybody had named that."""

    def with_other_positive(self) -> PredictionSource:
        known = {"predict": self.output("test", "predict")} if self.has("predict") else {}
        rest = PredictionSource(self.name, known)
        rest.why_no_scores = (
            "The one-column y_score was read before pos_label named the other class, so it is not "
            "known which class it scores. Pass pos_label= to the predictions() call that gets it."
        )
        return rest


def predictions(
    y_true: Any, y_pred: Any, y_score: Any, y_train: Any, settings: Settings, fitter: Fitter
) -> EvaluatedModel:
    if y_pred is None and y_score is None:
        raise GateUsageError("There is nothing to score. Pass y_pred, y_score or both.")
    values = target_values(y_true)
    containers.check_lined_up({"y_true": y_true, "y_pred": y_pred, "y_score": y_score})
    y_pred, y_train = (_in_columns_of(y_true, each) for each in (y_pred, y_train))
    predicted = None if y_pred is None else targets.plain("y_pred", y_pred)
    kind = settings.task or _kind(values, predicted, y_score, settings)
    others = [] if y_train is None else [targets.plain("y_train", y_train)]
    if settings.classes is not None and values.ndim == 1:
        others.append(targets.plain("classes", settings.classes))
    if kind == "classification" and predicted is not None:
        others.append(labels("y_pred", predicted, [values, *others]))
    data = read_data(None, y_true, kind, settings, others, values=values)
    if y_train is not None:
        data = with_training_rows(data, None, y_train)
    known = {} if predicted is None else {"predict": checked("y_pred", predicted, data)}
    make = PredictionSource
    if y_score is not None:
        scores = targets.plain("y_score", y_score)
        known = (
            _outputs(scores, _score_classes(y_score, scores, settings.classes, data), data) | known
        )
        if scores.ndim == 1 and settings.pos_label is None:
            make = _ScoresOfDefaultClass
    source = make(settings.name or "predictions", known)
    return EvaluatedModel(source, data, folds.all_rows(data, "as given"), fitter, settings.name)


def target_values(y: Any) -> Array:
    if y is None:
        raise GateUsageError("There is no target y. For a model without one, use cluster().")
    containers.check_lined_up({"y": y})
    return targets.plain("y", y)


def checked(name: str, predicted: Any, data: Data) -> Array:
    return outputs.checked_predictions(name, predicted, data.target, data.y_true.shape)


def _in_columns_of(y: Any, table: Any) -> Any:
    """A frame that has the columns of y in another order, put in y's."""
    wanted = containers.column_names(y)
    is_reordered = containers.is_reordered(wanted, containers.column_names(table))
    return (
        containers.with_columns(table, wanted) if is_reordered and hasattr(y, "columns") else table
    )


def labels(name: str, predicted: Any, known: Iterable[Array]) -> Array:
    """`known` holds the true labels, and any others that the user has vouched for."""
    values = targets.plain(name, predicted)
    if targets.has_fractions(values):
        raise GateUsageError(
            f"{name} holds fractions, and the targets are classes. Pass scores as "
            "predictions(y_true, y_score=...), or say task='regression' if these are quantities."
        )
    # A third label would turn the recall of the positive class into a mean over three.
    classes = set().union(*map(targets.distinct, known))
    said = targets.distinct(values)
    if len(classes) == 2 and said & classes and said - classes:
        raise GateUsageError(
            f"{name} holds {listed(map(repr, sorted(said - classes)), 3)}, and the true labels are "
            f"{listed(sorted(map(repr, classes)))}. Spell both the same way; if there are more "
            "classes, name them all in predictions(..., classes=[...])."
        )
    return values


def _kind(values: Array, predicted: Array | None, y_score: Any, settings: Settings) -> targets.Kind:
    if predicted is None or any(
        e is not None for e in (y_score, settings.pos_label, settings.classes)
    ):
        return "classification"
    if targets.is_text(values):
        return "classification"
    # Fractions beside labels 0 and 1 are far more often probabilities than a regression.
    if targets.has_fractions(predicted) and not np.isin(values, (-1, 0, 1)).all():
        return "regression"
    guessed = targets.guess_kind(values)
    if guessed is None:
        raise GateUsageError(
            "These whole numbers could be classes or quantities. "
            "Say which with task='classification' or task='regression'."
        )
    return guessed


def _score_classes(y_score: Any, values: Array, classes: Any, data: Data) -> list[Any] | None:
    """The class of each column, unless they simply follow the target's."""
    target = data.target
    if target.task in ("regression", "multioutput"):
        raise GateUsageError(f"y_score does not apply to a {target.task} task. Pass y_pred.")
    if values.ndim == 1 and target.task == "binary":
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


def _outputs(values: Array, classes: list[Any] | None, data: Data) -> dict[str, Array]:
    """What a model with these scores would answer, by method."""
    target = data.target
    if target.task == "multilabel" and classes is not None:
        values = values[:, [classes.index(name) for name in target.classes if name in classes]]
    probable = not targets.is_text(values) and outputs.are_probabilities(values, target)
    method = "predict_proba" if probable else "decision_function"
    scores = outputs.checked_scores("y_score", values, method, classes, target, len(data))
    if values.ndim == 1 or target.task == "multilabel":
        return {method: scores}
    known = {"predict": outputs.likeliest(scores, target)}
    if probable:
        return known | {method: scores}
    # These are logits, which mean something only beside the others of their row.
    logits = scores.astype(float)
    if target.task == "binary":
        known[method] = both_sides(logits[:, 1] - logits[:, 0], method)
    return known | {"predict_proba": softmax(logits, axis=1)}
