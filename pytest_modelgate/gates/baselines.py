"""The model against a dummy, a baseline of the user's own, or its rivals, on the same rows."""

from contextlib import suppress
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
from pytest_modelgate.models.introspection import name_of
from pytest_modelgate.models.registry import is_fitted
from pytest_modelgate.results import Verdict
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, number
from pytest_modelgate.utils.user_code import quietly
lazy from pytest_modelgate.analysis.worst_folds_and_slices import (
    fold_scores,
    worst_folds,
    worst_slices,
)
lazy from pytest_modelgate.evaluation import baselines
lazy from pytest_modelgate.gates.no_regression import check_entry, positive_class_suffix
lazy from pytest_modelgate.gates.training_noise import average_over_seeds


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

    def _baseline_for(self, evaluation: EvaluatedModel, context: Context) -> EvaluatedModel:
        key = (id(self), id(evaluation))
        if key not in context.baselines:
            by_name = isinstance(self.baseline, str)
            found = (
                context.fixture(self.baseline) if by_name else (self.baseline, self._came_fitted)
            )
            context.baselines[key] = baselines.as_evaluation(*found, evaluation, self.needs())
        return context.baselines[key]

    def _baseline_score(
        self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context
    ) -> Score:
        baseline = self._baseline_for(evaluation, context)
        return subgroup.of(baselines.paired_score(baseline, evaluation, subgroup.spec))

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        verdict = super().judge_subgroups(subgroups, evaluation, context)
        if self.baseline is not None and verdict.result == "failed" and not verdict.part:
            score, other = (
                subgroups[0].score,
                self._baseline_score(subgroups[0], evaluation, context),
            )
            # It only explains a failure, so it must not hide one.
            with suppress(Exception), quietly():
                verdict.causes += worst_slices(score, other, evaluation.data, context.show_rows)
            if evaluation.split.time is not None and other.folds == score.folds:
                verdict.causes += worst_folds(fold_scores(other, evaluation), score, evaluation)
        return verdict

    @property
    def _baseline_name(self) -> str:
        return self.baseline if isinstance(self.baseline, str) else "the baseline"


class BeatsBaseline(_AgainstBaseline):
    """The model is significantly better than the best dummy, or than your own baseline."""

    def __init__(
        self,
        metric: object = None,
        *,
        margin: float | str = 0,
        confidence: float = CONFIDENCE,
        baseline: Any = None,
        **options: Any,
    ) -> None:
        if isinstance(metric, int | float):
            raise GateUsageError(f"The first argument is a metric. Write margin={metric:g}.")
        if hasattr(metric, "fit"):
            raise GateUsageError("The first argument is a metric. Pass the model as baseline=.")
        super().__init__(metric, options)
        self.margin = self.distance("margin", margin)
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
        margin = f", plus margin={self.margin}" if self.margin.size else ""
        who = f"The strongest {name}" if self.baseline is None else "The baseline"
        who += f" ({name})" if isinstance(self.baseline, str) else ""
        limit_check = subgroup.limit_check(
            other.value + sign * (self.margin.of(other.value) + by_chance),
            sign,
            strict=True,
            reason=f"{who} scores {number(other.value)}; the lead must exceed the margin of error "
            f"of {number(by_chance)}{margin}.",
            reference=other.value,
            reference_name=name,
            notes=[f"{name}: {number(other.value)}"],
        )
        if self.baseline is not None:
            models = evaluation, self._baseline_for(evaluation, context)
            average_over_seeds(limit_check, subgroup, models, by_chance, self.confidence)
        return limit_check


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


def _limit_by_chance(
    check: LimitCheck,
    subgroup: Subgroup,
    models: tuple[EvaluatedModel, EvaluatedModel],
    other: Score,
    confidence: float,
    comparisons: int,
) -> LimitCheck:
    """For a limit that is another model's score less the margin of error."""
    assert check.reference is not None
    level, margin_of_error = 1 - (1 - confidence) / comparisons, abs(check.reference - check.limit)
    of_seeds = average_over_seeds(check, subgroup, models, margin_of_error, level)

    def row_level() -> float:
        ours, theirs = subgroup.score.row_by_row(), other.row_by_row()
        return max(
            of_seeds, critical_difference(ours, theirs, level, same_model=True, reference=theirs)
        )

    return cap_margin_of_error(check, subgroup, models[0], row_level)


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
        tolerance: float | str | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        if isinstance(baseline, str) and baseline in METRICS:
            raise GateUsageError(
                f"The baseline comes first, then the metric: (baseline, {baseline!r})."
            )
        super().__init__(metric, options)
        self._take(baseline, metric)
        self.tolerance = None if tolerance is None else self.distance("tolerance", tolerance)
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
        allowed = by_chance if self.tolerance is None else self.tolerance.of(other.value)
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
            models = evaluation, self._baseline_for(evaluation, context)
            confidence = self.confidence or CONFIDENCE
            _limit_by_chance(limit_check, subgroup, models, other, confidence, comparisons)
        elif self.confidence is not None:
            limit_check.bound = score.value - sign * by_chance
        return _unless_vacuous(limit_check, score)

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        verdict = super().judge_subgroups(subgroups, evaluation, context)
        fall = None
        # The entry is optional, so a test that cannot have one is not refused.
        with suppress(GateUsageError):
            fall = self._check_baseline(evaluation, context) if context.record else None
        if fall is not None and not fall.holds:
            verdict.result = "failed"
            verdict.message += f" But the baseline itself has got worse: {fall.message}"
            verdict.notes += [
                f"{self._baseline_name} has fallen from {number(fall.reference or 0)}"
            ]
            verdict.causes, verdict.commands = fall.causes, fall.commands
        return verdict

    def _check_baseline(self, evaluation: EvaluatedModel, context: Context) -> LimitCheck | None:
        """A pickled baseline imports today's feature code, so one change can harm both models."""
        record, spec = context.record, self.spec_for(evaluation)
        baseline = self._baseline_for(evaluation, context)
        if record.record.mode == "check" and not record.record.entries:
            return None
        score = baselines.paired_score(baseline, evaluation, spec)
        name = self.baseline if isinstance(self.baseline, str) else name_of(self.baseline)
        key = record.key(evaluation, f"{spec}{positive_class_suffix(score)} of the baseline {name}")
        if sum(record.name_of(each) == key.name for each in record.fixtures) > 1:
            return None
        whole = Subgroup("", spec, score.distinct_rows, score)
        return check_entry(key, whole, baseline, record, same_rows_only=True)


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
            limit_checks.append(
                _limit_by_chance(
                    limit_check, subgroup, (evaluation, rival), other, self.confidence, comparisons
                )
            )
        return _unless_vacuous(min(limit_checks, key=lambda f: (f.holds, f.margin)), score)
