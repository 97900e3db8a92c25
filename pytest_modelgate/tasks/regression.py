"""Regression: one or more numbers per row."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pytest_modelgate.data import targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer, Learner
from pytest_modelgate.utils.formatting import listed, number
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.tasks.naive_forecasts import constants, naive_forecasts

# A user's loss may be asymmetric, as the pinball loss is. Its best constant is then a percentile.
_PERCENTILES = (1, 5, 10, 20, 30, 40, 60, 70, 80, 90, 95, 99)


class Regression(Target):
    task = "regression"
    default_metric = "rmse"
    usual_metrics: ClassVar[tuple[str, ...]] = ("r2", "rmse", "mae")
    wrong_metric_advice = "Use mae, rmse or r2, or pass task='classification' for classes."
    plots: ClassVar[tuple[str, ...]] = ("forecast", "residuals", "worst_rows")
    is_numeric = True

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        if values.dtype.kind not in "biuf":
            raise GateUsageError(
                f"Regression needs numbers, and y holds {values.dtype} such as "
                f"{values.ravel()[0]!r}. Convert it, or use a classifier."
            )
        return cls()

    def encode(self, name: str, values: Array) -> Array:
        if targets.is_text(values):
            raise GateUsageError(f"{name} holds text, and regression needs numbers.")
        # Half precision overflows as soon as an error is squared.
        return values if values.dtype in (np.float32, np.float64) else values.astype(float)

    def decode(self, codes: Array) -> Array:
        return codes

    def format(self, value: Any) -> str:
        return listed(map(number, np.atleast_1d(value)), 4)

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        return np.asarray(abs(y_pred - y_true).reshape(len(y_true), -1).mean(1))

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        learners: dict[str, Learner] = {
            "the mean": dummy_constants.mean,
            "the median": dummy_constants.median,
        }
        if scorer.score.metric.family == "custom":
            for each in _PERCENTILES:
                learners[f"percentile {each}"] = partial(dummy_constants.quantile, each / 100)
        if scorer.score.metric.name == "mape":
            learners["the best constant"] = dummy_constants.least_relative_error
        if share := scorer.score.scorer.spec.parameter("quantile"):
            learners[f"percentile {100 * share:g}"] = partial(dummy_constants.quantile, share)
        for name, learn in learners.items():
            for scope, values in constants(scorer, learn):
                yield name + scope, partial(scorer.where_known, values)
        for naive in naive_forecasts(scorer):
            yield naive.name, partial(scorer.where_known, naive.values)
            if share:
                name = f"percentile {100 * share:g} around {naive.name}"
                yield name, partial(scorer.where_known, naive.quantile(share))
