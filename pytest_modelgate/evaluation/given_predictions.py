"""Reading predictions and scores that were made elsewhere."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_modelgate.data import containers, folds, targets
from pytest_modelgate.data.dataset import Data, read_data, with_training_rows
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.tasks.registry import target_reader
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array


class _ScoresOfDefaultClass(PredictionSource):
    """One column of scores, assumed to be of the default positive class."""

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
    if kind == "ranking" and y_pred is not None and y_score is not None:
        raise GateUsageError("A ranking has one score for each row. Pass only y_score.")
    others = [] if y_train is None else [targets.plain("y_train", y_train)]
    if settings.classes is not None and values.ndim == 1:
        others.append(targets.plain("classes", settings.classes))
    if kind == "classification" and predicted is not None:
        others.append(labels("y_pred", predicted, [values, *others]))
    data = read_data(None, y_true, target_reader(kind), settings, others, values=values)
    if y_train is not None:
        data = with_training_rows(data, None, y_train)
    known = {} if predicted is None else {"predict": checked("y_pred", predicted, data)}
    if known:
        data.target.check_predictions(known["predict"], data.row_names)
    make = PredictionSource
    if y_score is not None:
        scores = targets.plain("y_score", y_score)
        known = data.target.read_y_score(y_score, scores, settings.classes) | known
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
    return data.target.read_predictions(name, targets.plain(name, predicted), data.y_true.shape)


def _in_columns_of(y: Any, table: Any) -> Any:
    """Put the columns of a frame in the order of y's, if they are the same columns."""
    wanted = containers.column_names(y)
    if hasattr(y, "columns") and containers.is_reordered(wanted, containers.column_names(table)):
        return containers.with_columns(table, wanted)
    return table


def labels(name: str, predicted: Any, known: Iterable[Array]) -> Array:
    """`known` holds the true labels, and those from `y_train` or `classes`."""
    values = targets.plain(name, predicted)
    if targets.has_fractions(values):
        raise GateUsageError(
            f"{name} holds fractions, and the targets are classes. Pass scores as "
            "predictions(y_true, y_score=...), or say task='regression' for a regression target."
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
    if settings.season is not None or settings.series is not None:
        return "regression"
    has_class_options = settings.pos_label is not None or settings.classes is not None
    if predicted is None or y_score is not None or has_class_options or targets.is_text(values):
        return "classification"
    # Fractions beside labels 0 and 1 are far more often probabilities than a regression.
    if targets.has_fractions(predicted) and not np.isin(values, (-1, 0, 1)).all():
        return "regression"
    guessed = targets.guess_kind(values)
    if guessed is None:
        raise GateUsageError(
            "These whole numbers could be classes or a regression target. "
            "Say which with task='classification' or task='regression'."
        )
    return guessed
