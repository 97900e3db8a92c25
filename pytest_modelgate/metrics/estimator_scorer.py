"""Scoring with a function of (estimator, X, y), as scikit-learn's `scoring=` takes."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data.containers import private_copy, take
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.custom_scorer import one_number
from pytest_modelgate.metrics.scorer import Scorer, has_all_classes
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


class EstimatorScorer(Scorer):
    """Its view of a sample holds each row's fold in place of the prediction."""

    has_shortcut = False
    _function: Any

    def prepare(self) -> None:
        self._function = self.metric.finish
        self._function.require_target(self.target)
        self._fitted: list[tuple[Any, Any]] = []
        if self.label is not None or self.spec.uses_threshold:
            raise GateUsageError(
                f"{self.metric.name} asks the model itself, so it takes no label or threshold."
            )

    def view(self, sample: ScoringData) -> ScoringData:
        if self._fitted:
            raise GateUsageError(
                f"{self.metric.name} needs a fitted model, so it scores no dummy. "
                "Pass a baseline= of your own, such as DummyClassifier()."
            )
        sizes = [fold.stop - fold.start for fold in self.inputs.folds]
        self._fitted = list(map(self.inputs.fitted, range(len(sizes))))
        return replace(sample, y_pred=np.repeat(np.arange(len(sizes)), sizes), method="fold")

    def value(self, sample: ScoringData) -> float:
        """Rows of several folds are each scored with their own fold's model."""
        weights = np.bincount(sample.y_pred, sample.weights)
        folds = np.flatnonzero(weights).tolist()
        values = [self._call(fold, sample.take(sample.y_pred == fold)) for fold in folds]
        return float(np.average(values, weights=weights[folds]))

    def _call(self, fold: int, sample: ScoringData) -> float:
        (model, X), y = self._fitted[fold], self.inputs.data.y
        rows = [None if each is None else _picked(each, sample.rows) for each in (X, y)]
        with seeded(0), wrap_user_errors(f"the metric {self.metric.name}"):
            value = self._function.function(model, *rows, **self._function.weights(sample))
        return one_number(self.metric.name, value)

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        return has_all_classes(fold, whole)

    def least_error(self, sample: ScoringData) -> float:
        """A scorer that rises within 0 and 1 is taken for a share, which one row could move."""
        is_share = self.higher_is_better(sample) and 0 <= self.value(sample) <= 1
        return 1 / (sample.effective_rows + 1) if is_share else 0.0

    def higher_is_better(self, sample: ScoringData) -> bool | None:
        """Unless `@metric` says otherwise, as scikit-learn requires of a scorer."""
        return self.metric.higher_is_better is not False


def _picked(values: Any, rows: Array) -> Any:
    return private_copy(take(values, rows))
