"""Multilabel classification: a column of 0 and 1 for each label."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.tasks.classification import YES_OR_NO, Classification
from pytest_modelgate.tasks.dummy_scorer import DummyScorer
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array


class Multilabel(Classification):
    task = "multilabel"
    default_metric = "f1"
    usual_metrics = ("accuracy", "precision", "recall", "f1")
    plots = ("per_class", "cuts", "worst_rows")
    has_classes = is_multilabel = True

    def position(self, label: Any, option: str) -> int:
        by_number = label not in self.classes and label in range(len(self.classes))
        return int(label) if by_number else super().position(label, option)

    def encode(self, name: str, values: Array) -> Array:
        return YES_OR_NO.encode(name, values)

    def decode(self, codes: Array) -> Array:
        return codes

    def format(self, value: Any) -> str:
        return super().format(np.flatnonzero(value)) or "(none)"

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        if method == "predict":
            return super().row_errors(y_true, y_pred, method)
        centred = y_pred - (0.5 if method == "predict_proba" else 0)
        return np.asarray(np.where(y_true == 1, -centred, centred).max(1))

    def one_hot(self, codes: Array) -> Array:
        return codes.astype(float)

    def constant_dummies(self, scorer: DummyScorer, prior: Array) -> Iterator[tuple[str, Array]]:
        yield "the usual labels", self.one_hot(prior > 0.5)
        yield "no label", np.zeros_like(prior)
        yield "every label", np.ones_like(prior)
        yield "the commonest label set", self.one_hot(scorer.fitted(dummy_constants.commonest_row))
        places = np.argsort(np.argsort(-prior, kind="stable"))
        for count in np.unique(np.geomspace(1, len(self.classes), 12).round().astype(int))[:-1]:
            yield f"the commonest {counted(int(count), 'label')}", self.one_hot(places < count)
