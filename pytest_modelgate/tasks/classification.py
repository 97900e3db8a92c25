"""Binary and multiclass classification, and what all kinds of classification share."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.count_scorer import CountScorer
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.tasks import class_scores, dummy_constants
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.tasks.regression import Regression

_CLASSES_AT_EACH_END = 10


class Classification(Target):
    default_metric = "balanced_accuracy"
    wrong_metric_advice = "Use a metric such as f1, or pass task='regression' for numbers."

    def converted(self, task: str) -> Target:
        simpler = {"binary": YES_OR_NO, "multiclass": Multiclass(self.classes)}
        return (simpler | {"regression": Regression()})[task]

    def read_y_score(self, y_score: Any, values: Array, classes: Any) -> dict[str, Array]:
        if not self.has_classes:
            return super().read_y_score(y_score, values, classes)
        return class_scores.read_y_score(y_score, values, classes, self)

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        prior = scorer.fitted(dummy_constants.prior)
        even = np.full_like(prior, 0.5 if self.is_multilabel else 1 / len(self.classes))
        if scorer.score.metric.reads != LABELS:
            yield from _score_dummies(scorer, prior, even)
            return
        # Each dummy is the probability with which it predicts each class, in each fold.
        dummies = list(self.constant_dummies(scorer, prior))
        if scorer.has_earlier_rows:
            dummies.append(("the last value", self.one_hot(scorer.fitted(dummy_constants.last))))
        dummies += [("guessing by class share", prior), ("guessing evenly", even)]
        if point := scorer.score.scorer.spec.point:
            chances = np.full_like(prior, (1 - point[1]) / (len(self.classes) - 1))
            chances[:, scorer.score.scorer.scored_class] = point[1]
            dummies.append(("guessing at that rate", chances))
        for name, chances in dummies:
            yield name, partial(scorer.guessing, chances)

    @abstractmethod
    def constant_dummies(self, scorer: DummyScorer, prior: Array) -> Iterator[tuple[str, Array]]:
        """The dummies that predict the same for all rows of a fold, one-hot encoded."""

    def one_hot(self, codes: Array) -> Array:
        return np.asarray(codes[..., None] == np.arange(len(self.classes)), float)


class Multiclass(Classification):
    task = "multiclass"
    usual_metrics: ClassVar[tuple[str, ...]] = (
        "accuracy",
        "balanced_accuracy",
        "precision",
        "recall",
        "f1",
    )
    plots = ("confusion", "per_class", "cuts", "calibration", "worst_rows")
    has_classes = one_class_per_row = True

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        if method == "predict":
            return super().row_errors(y_true, y_pred, method)
        others = np.where(np.arange(y_pred.shape[1]) == y_true[:, None], -np.inf, y_pred)
        return np.asarray(others.max(1) - y_pred[np.arange(len(y_true)), y_true])

    def constant_dummies(self, scorer: DummyScorer, prior: Array) -> Iterator[tuple[str, Array]]:
        for position in _classes_to_try(scorer.score, prior):
            yield f"always {self.classes[position]!r}", self.one_hot(np.full(len(prior), position))
        if np.ptp(prior.argmax(1)):
            yield "the commonest class", self.one_hot(prior.argmax(1))


class Binary(Multiclass):
    task = "binary"
    usual_metrics = (*Multiclass.usual_metrics, "roc_auc")
    is_binary = True

    @classmethod
    def of(cls, classes: tuple[Any, ...], values: Array) -> Target:
        if len(classes) == 1:
            if classes[0] not in (0, 1):
                raise GateUsageError(
                    f"Every row is of class {classes[0]!r}, so there is nothing to tell apart. "
                    "Check the labels; with predictions(), name the others with classes=."
                )
            classes = (False, True) if values.dtype == bool else (0, 1)
        return cls(classes, positive=1 if set(classes) in ({0, 1}, {-1, 1}) else None)


YES_OR_NO = Binary((0, 1), positive=1)


def _score_dummies(scorer: DummyScorer, prior: Array, even: Array) -> Iterator[Dummy]:
    """For metrics that read probabilities or decision scores."""
    metric, method = scorer.score.metric, scorer.sample.method
    yield "the same score for all", partial(scorer.constant, even, method)
    # These averages rank the classes against each other, which class shares alone can do.
    if metric.family != "ranking" or scorer.score.scorer.spec.average in ("micro", "samples"):
        yield "the class shares", partial(scorer.constant, prior, method)
    if metric.family == "ranking" and metric.name != "roc_auc":
        # On few rows a random order beats a tie, because some positive comes early by luck.
        shape = scorer.sample.y_pred.shape
        yield "a random order", partial(scorer.random, lambda rng: rng.random(shape), method)


def _classes_to_try(score: Score, prior: Array) -> Array:
    """The classes for constant dummies, commonest first. Each costs a pass over the rows."""
    ordered, scorer = np.argsort(-prior.mean(0), kind="stable"), score.scorer
    if scorer.label is not None:  # Against one class, all the others are alike.
        other = ordered[ordered != scorer.label][:1]
        return np.asarray(ordered[np.isin(ordered, [scorer.label, *other])])
    if not isinstance(scorer, CountScorer) or len(ordered) <= 2 * _CLASSES_AT_EACH_END:
        return ordered
    # For these metrics a constant's score follows the share of its class.
    by_size = np.argsort(score.sample.support, kind="stable")
    ends = [*by_size[:_CLASSES_AT_EACH_END], *by_size[-_CLASSES_AT_EACH_END:]]
    return np.asarray(ordered[np.isin(ordered, ends)])
