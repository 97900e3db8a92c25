"""Reading predictions and scores that were made elsewhere."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.source import Source
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.inputs import containers, folds, targets
from pytest_modelgate.inputs.data import Data, read_data, with_training_rows
from pytest_modelgate.inputs.settings import Settings
from pytest_modelgate.metrics.sample import Array
from pytest_modelgate.text import listed


def predictions(
    y_true: Any, y_pred: Any, y_score: Any, y_train: Any, settings: Settings, fitter: Fitter
) -> Evaluation:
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
    if y_score is not None:
        known |= _scores(y_score, settings.classes, data)
    source = Source(settings.name or "predictions", known)
    return Evaluation(source, data, folds.all_rows(data, "as given"), fitter, settings.name)


def target_values(y: Any) -> Array:
    if y is None:
        raise GateUsageError("There is no target y. For a model without one, use cluster().")
    containers.check_lined_up({"y": y})
    return targets.plain("y", y)


def checked(name: str, predicted: Any, data: Data) -> Array:
    return outputs.checked_predictions(name, predicted, data.target, data.truth.shape)


def _in_columns_of(y: Any, table: Any) -> Any:
    """A frame that has the columns of y in another order, put in y's."""
    wanted, found = (list(getattr(each, "columns", ())) for each in (y, table))
    return table[wanted] if wanted != found and set(wanted) == set(found) else table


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


def _scores(y_score: Any, classes: Any, data: Data) -> dict[str, Array]:
    target = data.target
    if target.task in ("regression", "multioutput"):
        raise GateUsageError(f"y_score does not apply to a {target.task} task. Pass y_pred.")
    values = targets.plain("y_score", y_score)
    if values.ndim == 1 and target.task == "binary":
        positive = target.required_positive("A one-column y_score")
        classes = [target.classes[1 - positive], target.classes[positive]]
    elif values.ndim == 1:
        raise GateUsageError(
            f"y_score needs a column for each of the {len(target.classes)} classes."
        )
    elif classes is None and set(getattr(y_score, "columns", ())) == set(target.classes):
        classes = list(y_score.columns)
    if target.task == "multilabel" and classes is not None:
        order = list(classes)
        values = values[:, [order.index(name) for name in target.classes if name in order]]
    elif classes is not None and len(set(classes)) != len(classes):
        raise GateUsageError("classes names a class twice. Name each column of y_score once.")
    elif classes is None and values.shape[1] != len(target.classes):
        raise GateUsageError(
            f"y_score has {values.shape[1]} columns, and the labels are "
            f"{listed(map(repr, target.classes))}. Name the class of each column with classes=."
        )
    probable = not targets.is_text(values) and outputs.are_probabilities(values, target)
    method = "predict_proba" if probable else "decision_function"
    return {method: outputs.checked_scores("y_score", values, method, classes, target, len(data))}
