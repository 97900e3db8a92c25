"""The model against a dummy, a baseline of the user's own, or its rivals, on the same rows."""

from functools import partial
from typing import Any

from pytest_modelgate.evaluation.dummies import strongest_dummy
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import cap_margin_of_error
from pytest_modelgate.gates.metric_gate import MetricGate, require_can_fail
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.builtin import METRICS
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import (
    CONFIDENCE,
    Expected,
    critical_difference,
    direction,
    required_lead,
)
from pytest_modelgate.models.registry import is_fitted
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, number
lazy from pytest_modelgate.evaluation import baselines


class _AgainstBaseline(MetricGate):
    def _take(self, baseline: Any, metric: object) -> None:
        if metric is None:
            raise GateUsageError(
                "A baseline of your own needs the metric to compare on, such as metric='roc_auc'."
            )
        is_model = callable(baseline) or hasattr(baseline, "predict") or hasattr(baseline, "fit")
        if not (is_model or isinstance(baseline, str)):
            raise GateUsageError(
                f"The baseline must be an estimator or a fixture's name, not {baseline!r}. "
                "For a fixed number, use min_score or max_score."
            )
        # Looked at now, before any test can fit it.
        self.baseline, self._came_fitted = baseline, is_fitted(baseline)

    def _baseline_score(
        self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context
    ) -> Score:
        key = (id(self), id(evaluation))
        if key not in context.baselines:
            by_name = isinstance(self.baseline, str)
            found = (
                context.fixture(self.baseline) if by_name else (self.baseline, self._came_fitted)
            )
            context.baselines[key] = baselines.as_evaluation(*found, evaluation, self.needs())
        return subgroup.of(
            baselines.paired_score(context.baselines[key], evaluation, subgroup.spec)
        )

    @property
    def _baseline_name(self) -> str:
        return self.baseline if isinstance(self.baseline, str) else "the baseline"


class BeatsBaseline(_AgainstBaseline):
    """The model is significantly better than the best dummy, or than your own baseline."""

    def __init__(
        self,
        metric: object = None,
        *,
        margin: float = 0,
        confidence: float = CONFIDENCE,
        baseline: Any = None,
        **options: Any,
    ) -> None:
        if isinstance(metric, int | float):
            raise GateUsageError(f"The first argument is a metric. Write margin={metric:g}.")
        if hasattr(metric, "fit"):
            raise GateUsageError("The first argument is a metric. Pass the model as baseline=.")
        super().__init__(metric, options)
        self.margin = arguments.not_negative("margin", margin)
        self.require_reachable("margin", self.margin)
        self.confidence = arguments.confidence_level(confidence)
        if baseline is not None:
            self._take(baseline, metric)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        score, sign = subgroup.score, direction(subgroup.score)
        if self.baseline is None:
            name, other = _dummy_to_beat(subgroup, evaluation)
        else:
            name, other = self._baseline_name, self._baseline_score(subgroup, evaluation, context)
        # A small slice cannot show a lead. It is red only if it is surely behind.
        by_chance = 0 if subgroup.small else required_lead(score, other, self.confidence)
        margin = f", plus margin={self.margin:g}" if self.margin else ""
        who = f"The strongest {name}" if self.baseline is None else "The baseline"
        who += f" ({name})" if isinstance(self.baseline, str) else ""
        return subgroup.limit_check(
            other.value + sign * (self.margin + by_chance),
            sign,
            strict=True,
            reason=f"{who} scores {number(other.value)}; the lead must exceed the margin of error "
            f"of {number(by_chance)}{margin}.",
            reference=other.value,
            reference_name=name,
            notes=[f"{name}: {number(other.value)}"],
        )


def _dummy_to_beat(subgroup: Subgroup, evaluation: EvaluatedModel) -> tuple[str, Score | Expected]:
    score = subgroup.score
    perfect = score.metric.high if score.higher_is_better else score.metric.low
    name, dummy = strongest_dummy(evaluation, score, subgroup.which)
    if dummy.value == perfect and subgroup.which is not None:
        # As on a slice of one class, which a dummy gets right only by being told the slice.
        name, dummy = strongest_dummy(evaluation, evaluation.measure(subgroup.spec))
        name, dummy = f"{name}, on all rows", Expected(dummy.value)
    if dummy.value == perfect:
        raise UndefinedScore(
            f"a dummy ({name}) has a perfect {score.label} here, so no model can beat it. "
            "Compare on a metric that counts both kinds of mistake, such as f1"
        )
    return f"dummy ({name})", dummy


def _row_level_margin(score: Score, other: Score, confidence: float, comparisons: int) -> float:
    score, other = score.row_by_row(), other.row_by_row()
    return critical_difference(
        score, other, confidence, comparisons=comparisons, same_model=True, reference=other
    )


def _unless_vacuous(limit_check: LimitCheck, score: Score) -> LimitCheck:
    """Any score keeps up with a hopeless rival, but a clear lead over it still means something."""
    assert limit_check.reference is not None
    lead = limit_check.sign * (limit_check.value - limit_check.reference)
    clear = lead > abs(limit_check.reference - limit_check.limit)
    return limit_check if clear else require_can_fail(limit_check, score)


class NoWorseThan(_AgainstBaseline):
    """The model is not significantly worse than the baseline."""

    def __init__(
        self,
        baseline: Any,
        metric: object,
        *,
        tolerance: float | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        if isinstance(baseline, str) and baseline in METRICS:
            raise GateUsageError(
                f"The baseline comes first, then the metric: (baseline, {baseline!r})."
            )
        super().__init__(metric, options)
        self._take(baseline, metric)
        self.tolerance = (
            None if tolerance is None else arguments.not_negative("tolerance", tolerance)
        )
        self.require_reachable("tolerance", self.tolerance)
        self.confidence = None if confidence is None else arguments.confidence_level(confidence)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        score, sign, name = subgroup.score, direction(subgroup.score), self._baseline_name
        other = self._baseline_score(subgroup, evaluation, context)
        comparisons = subgroup.among if self.tolerance is None else 1
        by_chance = critical_difference(
            score,
            other,
            self.confidence or CONFIDENCE,
            comparisons=comparisons,
            reference=other if self.tolerance is None else None,
        )
        allowed = by_chance if self.tolerance is None else self.tolerance
        limit_check = subgroup.limit_check(
            other.value - sign * allowed,
            sign,
            reason=f"That is the {number(other.value)} of {name}, with {number(allowed)} allowed "
            f"{'as the margin of error' if self.tolerance is None else 'as tolerance'}.",
            reference=other.value,
            reference_name=name,
            notes=[f"{name}: {number(other.value)}", f"margin of error {number(by_chance)}"],
        )
        if self.tolerance is None:
            row_level_margin = partial(
                _row_level_margin, score, other, self.confidence or CONFIDENCE, comparisons
            )
            cap_margin_of_error(limit_check, subgroup, evaluation, row_level_margin)
        elif self.confidence is not None:
            limit_check.bound = score.value - sign * by_chance
        return _unless_vacuous(limit_check, score)


class IsBest(MetricGate):
    """No other model in the comparison is significantly better than the named one."""

    def __init__(
        self, name: str, metric: object = None, *, confidence: float = CONFIDENCE, **options: Any
    ) -> None:
        if not isinstance(name, str):
            raise GateUsageError(f"The first argument is a compared model's name, not {name!r}.")
        super().__init__(metric, options)
        self.only = name
        self.confidence = arguments.confidence_level(confidence)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        others = [rival for rival in evaluation.rivals if rival is not evaluation]
        if not others:
            raise GateUsageError("There are no rivals to beat. Use modelgate.compare({...}, X, y).")
        score, sign, limit_checks = subgroup.score, direction(subgroup.score), []
        comparisons = len(others) * subgroup.among
        for rival in others:
            other = subgroup.of(rival.measure(subgroup.spec))
            by_chance = critical_difference(
                score, other, self.confidence, comparisons=comparisons, reference=other
            )
            limit_check = subgroup.limit_check(
                other.value - sign * by_chance,
                sign,
                reason=f"That is the {number(other.value)} of {rival.name}, with "
                f"{number(by_chance)} allowed for chance among {counted(len(others), 'rival')}.",
                reference=other.value,
                reference_name=rival.name,
                notes=[f"closest rival {rival.name}: {number(other.value)}"],
            )
            row_level_margin = partial(
                _row_level_margin, score, other, self.confidence, comparisons
            )
            limit_checks.append(
                cap_margin_of_error(limit_check, subgroup, evaluation, row_level_margin)
            )
        return _unless_vacuous(min(limit_checks, key=lambda f: (f.holds, f.margin)), score)
