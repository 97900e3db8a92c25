"""Prediction intervals: a lower and an upper bound for one number per row."""

from collections.abc import Iterable, Iterator
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.metrics.formulas import distance_outside
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.tasks.naive_forecasts import constants, naive_forecasts
from pytest_modelgate.tasks.regression import Regression
from pytest_modelgate.utils.formatting import counted, listed, number
from pytest_modelgate.utils.typing import Array

_USUAL_LEVEL = 0.9


class Interval(Regression):
    task = "interval"
    default_metric = "interval_score"
    default_options = MappingProxyType({"level": _USUAL_LEVEL})
    usual_metrics = ("coverage", "interval_width")
    wrong_metric_advice = "Use coverage, interval_width or interval_score."
    plots = ("forecast", "coverage", "worst_rows")

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        if values.ndim != 1:
            raise GateUsageError("An interval is for one target, and y has several columns.")
        return super().read(y, values, other_labels)

    def read_predictions(self, name: str, values: Array, shape: tuple[int, ...]) -> Array:
        if values.shape != (*shape, 2):
            raise GateUsageError(
                f"The shape of {name} is {values.shape}, and intervals need {(*shape, 2)}: "
                "a lower and an upper bound for each row, as np.c_[low, high] gives."
            )
        return self.encode(name, values)

    def check_predictions(self, y_pred: Array, row_names: Any) -> None:
        if len(crossed := np.flatnonzero(y_pred[:, 0] > y_pred[:, 1])):
            (low, high), names = y_pred[crossed[0]], row_names(crossed[:5])
            raise GateUsageError(
                f"The lower bound is above the upper one in {counted(len(crossed), 'row')}, first "
                f"in row {listed(names)} ({number(low, high)} > {number(high, low)}). Put the "
                "lower bound first. If two quantile models cross, use np.sort(bounds, axis=1)."
            )

    def format(self, value: Any) -> str:
        return " to ".join(map(number, np.atleast_1d(value)))

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        return distance_outside(y_true, y_pred)

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        score = scorer.score
        if score.metric.name in ("coverage", "interval_width"):
            raise UndefinedScore(
                f"a dummy can have any {score.label}, by making its intervals wide or narrow. "
                "Compare on interval_score, which counts both"
            )
        level = score.scorer.spec.parameter("level") or _USUAL_LEVEL
        ends = (1 - level) / 2, (1 + level) / 2

        def scored(bounds: Iterable[Array]) -> Score:
            return scorer.where_known(np.column_stack(list(bounds)))

        lows, highs = (constants(scorer, partial(dummy_constants.quantile, end)) for end in ends)
        for (scope, low), (_, high) in zip(lows, highs, strict=True):
            yield f"the middle {100 * level:g}% of the targets{scope}", partial(scored, (low, high))
        for naive in naive_forecasts(scorer):
            yield f"a range around {naive.name}", partial(scored, map(naive.quantile, ends))
