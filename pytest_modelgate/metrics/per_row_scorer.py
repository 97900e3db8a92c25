"""Metrics that give each row a number, once, and are then the mean of those numbers."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import joblib
import numpy as np

from pytest_modelgate.data.tensors import as_array
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.metrics.custom import MetricFunction
from pytest_modelgate.metrics.scorer import Scorer
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


class PerRowScorer(Scorer):
    """Its view of a sample holds each row's number in place of the prediction."""

    # None for a built-in metric, which has a formula.
    _function: Any

    def prepare(self) -> None:
        self._function = self.metric.finish
        self._range: float | None = None
        if self._function:
            self._function.require_target(self.target)
        if self._function and self.spec.point:
            raise GateUsageError(f"{self.metric.name} scores each row once. Use threshold=.")

    def view(self, sample: ScoringData) -> ScoringData:
        if self._function and self._range is not None:
            raise GateUsageError(
                f"{self.metric.name} is called once for each row, so it scores no dummy. "
                "Pass a baseline= of your own, or use min_score or max_score."
            )
        sample = super().view(sample)
        values = self._answers(self._function, sample) if self._function else self.formula(sample)
        if self._range is None:
            self._range = float(np.ptp(values)) or abs(float(values[0]))
            self.is_binomial = values[0] in (0, 1) and bool(((values == 0) | (values == 1)).all())
        return replace(sample, y_pred=values, method="per_row")

    def _answers(self, function: MetricFunction, sample: ScoringData) -> Array:
        columns, named = function.row_arguments(sample, self.inputs)
        fixed = function.positive_option(sample)
        rows = zip(*map(_rows_of, [*columns, *named.values()]), strict=True)
        names, values = self.inputs.data.row_names(sample.rows), []
        with seeded(0):
            for name, row in zip(names, rows, strict=True):
                key = (*map(_key, row), *named, *fixed.values())
                if key not in function.answers:
                    what = f"The metric {function.name}, on row {name},"
                    keywords = dict(zip(named, row[len(columns) :], strict=True)) | fixed
                    with wrap_user_errors(what):
                        answer = function.function(*row[: len(columns)], **keywords)
                    function.answers[key] = _number(what, answer)
                values.append(function.answers[key])
        return np.array(values)

    def value(self, sample: ScoringData) -> float:
        return float(np.average(sample.y_pred, weights=sample.weight))

    def leave_out(self, sample: ScoringData, blocks: Array, count: int) -> Array:
        blocks = blocks.astype(np.intp)
        terms = sample.y_pred if sample.weight is None else sample.y_pred * sample.weight
        sums, weights = (np.bincount(blocks, each, count) for each in (terms, sample.weight))
        return means_without_each(sums, weights)

    def trials(self, sample: ScoringData) -> float | None:
        return sample.effective_rows if self.is_binomial or self.metric.high == 1 else None

    def least_error(self, sample: ScoringData) -> float:
        return self.change_by_one_of(sample.effective_rows)

    def change_by_one_of(self, rows: float) -> float:
        """How far one more row could move the mean of that many."""
        return (self._range or 0) / (rows + 1)


def means_without_each(sums: Array, weights: Array) -> Array:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((sums.sum() - sums) / (weights.sum() - weights))


def _rows_of(values: Any) -> Iterable[Any]:
    if hasattr(values, "columns"):
        cells = zip(*(list(values[name]) for name in values.columns), strict=True)
        return (dict(zip(values.columns, row, strict=True)) for row in cells)
    is_plain = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind not in "mM"
    return values.tolist() if is_plain else values  # type: ignore[no-any-return]


def _key(value: Any) -> object:
    """Equal for equal values, whichever copy of the rows they come from."""
    if isinstance(value, str | int | float | None):
        return type(value), value if value == value else None
    if isinstance(value, list | tuple | dict):
        return tuple(map(_key, value.items() if isinstance(value, dict) else value))
    return joblib.hash(as_array(value))


def _number(what: str, answer: Any) -> float:
    answer = as_array(answer)
    answer = (
        answer.item()
        if isinstance(answer, np.ndarray | np.generic) and answer.size == 1
        else answer
    )
    if not isinstance(answer, Real) or not math.isfinite(answer):
        shown = (
            answer if answer is None or isinstance(answer, Real) else f"a {type(answer).__name__}"
        )
        raise ModelError(f"{what} returned {shown}. It must return one finite number for each row.")
    return float(answer)
