"""A metric against a fixed limit."""

import math
from typing import Any

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.metric_gate import MetricGate
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.builtin import Metric
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import bound
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.user_code import quietly


class Limit(MetricGate):
    sign = 0

    def __init__(
        self, metric: object, limit: float, *, confidence: float | None = None, **options: Any
    ) -> None:
        if isinstance(metric, int | float) or metric is None:
            raise GateUsageError("The metric comes first, then the limit: ('f1', 0.8).")
        super().__init__(metric, options)
        assert self.spec is not None
        self.limit = arguments.finite("The limit", limit)
        self.confidence = None if confidence is None else arguments.confidence_level(confidence)
        row = self.spec.metric
        negated = self.spec.negated or (row.family == "custom" and row.higher_is_better is False)
        # min_score("neg_mean_squared_error", -10) is scikit-learn's way to say max_mse(10).
        if negated and self.sign > 0 and self.limit <= 0:
            self.sign, self.limit = -1, abs(self.limit)
        elif self.spec.negated:
            raise GateUsageError(
                f"{metric} is never above 0, so this limit cannot "
                f"{'fail' if self.sign < 0 <= self.limit else 'be what was meant'}. "
                f"Write {_usual_form(row, False, abs(self.limit))}."
            )
        self._require_direction(row, row.higher_is_better)
        self._require_range(row)

    def title(self, evaluation: EvaluatedModel) -> str:
        """A marker such as min_f1 names its metric already."""
        spec = self.spec_for(evaluation)
        if self.marker != spec.metric.marker:
            return super().title(evaluation)
        return self.marker + str(spec).removeprefix(spec.metric.name)

    def _require_direction(self, row: Metric, higher_is_better: bool | None) -> None:
        if higher_is_better is not None and higher_is_better != (self.sign > 0):
            raise GateUsageError(
                f"For {row.name}, {'higher' if higher_is_better else 'lower'} is better, so this "
                "limit would pass bad models. "
                f"Write {_usual_form(row, higher_is_better, self.limit)}."
            )

    def _require_range(self, row: Metric) -> None:
        low, high, limit = row.low, row.high, self.limit
        # A MAPE of 1 is what predicting 0 gets, so a larger limit was meant as a percentage.
        if row.name in ("mape", "wape") and limit >= 1:
            raise GateUsageError(
                f"{row.name} is a share, so a limit of {limit:g} allows errors of {limit:,.0%}."
                f"{arguments.percent_hint(limit)}"
            )
        never_fails = limit <= low if self.sign > 0 else limit >= high
        if never_fails or not low <= limit <= high:
            hint = arguments.percent_hint(limit) if high == 1 else ""
            raise GateUsageError(
                f"{row.name} runs from {low:g} to {high:g}, so a limit of {limit:g} "
                f"{'cannot fail' if never_fails else 'cannot be met'}."
                f"{hint or ' Choose a limit inside that range.'}"
            )

    def _require_can_fail(self, score: Score) -> None:
        """A user's metric has no known range, so it is tried on the worst predictions."""
        worst = score.values_when_wrong
        if worst and all(self.sign * (value - self.limit) >= 0 for value in worst):
            raise GateUsageError(
                f"A limit of {self.limit:g} cannot fail: with every row wrong, {score.label} is "
                f"{number(worst[-1])}. Choose a limit between that and a good model's score."
            )

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        score = subgroup.score
        # Of a user's own function, the choice of min_score or max_score states the direction.
        if score.metric.higher_is_better is not None:
            self._require_direction(score.metric, score.higher_is_better)
        limit_check = subgroup.limit_check(self.limit, self.sign)
        if score.metric.family == "custom":
            self._require_can_fail(evaluation.measure(subgroup.spec))
            limit_check.notes += _sum_note(score)
        if self.confidence is not None:
            limit_check.bound = bound(score, self.confidence, lower=self.sign > 0)
            limit_check.notes.append(f"{100 * self.confidence:g}% bound {limit_check.bound:.4g}")
        return limit_check


class AtLeast(Limit):
    """The metric is at least the limit."""

    sign = 1


class AtMost(Limit):
    """The metric is at most the limit."""

    sign = -1


def _sum_note(score: Score) -> list[str]:
    """A user's function that adds up costs gets the mean fold's total, which is easily misread."""
    if not score.shown_folds or not score.value:
        return []
    with quietly():
        total = score.scorer.value_or_nan(score.sample)
    is_sum = math.isclose(total, sum(score.shown_folds))
    return [f"mean of the folds; they add up to {number(total)}"] if is_sum else []


def _usual_form(row: Metric, higher_is_better: bool, limit: float) -> str:
    if row.family != "custom" and row.has_marker:
        return f"{row.marker}({limit:g})"
    return f"{'min' if higher_is_better else 'max'}_score({row.name!r}, {limit:g})"
