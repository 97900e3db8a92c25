"""Numbers that were worked out elsewhere, one for each row in each named column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True)
class Scores(Target):
    """`classes` names the columns. They stand in for predictions, and `y_true` holds zeros."""

    higher_is_better: tuple[bool, ...] = ()

    task = "scores"
    wrong_metric_advice = "Name one of its columns."
    plots = ()

    @property
    def default_metric(self) -> str:  # type: ignore[override]
        if len(self.classes) > 1:
            raise GateUsageError(f"Name the column to gate: {listed(map(repr, self.classes))}.")
        return str(self.classes[0])

    @property
    def usual_metrics(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.classes

    def encode(self, name: str, values: Array) -> Array:
        return values

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        """How far behind the mean each row is. Several columns have no worst rows in common."""
        if len(self.classes) > 1:
            return np.zeros(len(y_pred))
        return np.asarray((y_pred.mean() - y_pred[:, 0]) * (1 if self.higher_is_better[0] else -1))

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        raise GateUsageError(
            "Scores from elsewhere have no dummy. Pass baseline=, a fixture that returns "
            "modelgate.scores for the same rows, or use min_score or max_score."
        )
