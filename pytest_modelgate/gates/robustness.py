"""What happens to the predictions when the test inputs are changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data.folds import spans
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.perturbations import change_name
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.fixed_limits import AtLeast
from pytest_modelgate.gates.margin_of_error_caps import excuse_gap
from pytest_modelgate.gates.metric_gate import GapGate
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.metrics.uncertainty import critical_difference, direction
from pytest_modelgate.tasks.classification import YES_OR_NO
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, number


def _change(under: Any) -> RowSet:
    if not (callable(under) or (isinstance(under, str) and under in ("noise", "missing"))):
        raise GateUsageError(f"under must be 'noise', 'missing' or a function of X, not {under!r}.")
    return under  # type: ignore[no-any-return]


class MaxDrop(GapGate):
    """Perturbing the test inputs worsens the score by at most the limit."""

    def __init__(self, metric: object, limit: float, *, under: Any, **options: Any) -> None:
        super().__init__(metric, limit, options)
        self.under = _change(under)

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(self.spec, self.under)

    def measures(self, evaluation: EvaluatedModel) -> str:
        return f"{self.spec} under {change_name(self.under)}"

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        clean, spec = subgroup.score, subgroup.spec
        if spec.point:  # The threshold is chosen on clean rows, and stays when they change.
            spec = replace(spec, point=None, threshold=clean.sample.threshold)
        changed = subgroup.of(evaluation.measure(spec, self.under))
        limit_check = LimitCheck(
            f"the drop in {subgroup.subject} under {change_name(self.under)}",
            direction(clean) * (clean.value - changed.value),
            self.limit,
            -1,
            notes=[f"from {number(clean.value)} to {number(changed.value)}"],
        )
        limit_check.allows_for_chance = True
        if limit_check.holds or clean.error is None:
            limit_check.excused = subgroup.small
            return limit_check
        chance = critical_difference(
            clean, changed, comparisons=subgroup.among, same_model=True, reference=clean
        )
        return excuse_gap(limit_check, chance, capped=not subgroup.small)


class MinInvariance(AtLeast):
    """At least that fraction of predictions stays the same when the inputs are perturbed."""

    scopes = ("per_fold", "by")
    spec_options = ("threshold",)
    about_predictions = covers_all_classes = False

    def __init__(
        self,
        limit: float,
        *,
        under: Any,
        tolerance: float | str | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            "accuracy", arguments.share("The limit", limit), confidence=confidence, **options
        )
        self.under = _change(under)
        self.tolerance = (
            None if tolerance is None else arguments.Tolerance.parse("tolerance", tolerance)
        )

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(self.spec, self.under)

    def measures(self, evaluation: EvaluatedModel) -> str:
        return f"under {change_name(self.under)}"

    def measure(self, evaluation: EvaluatedModel, spec: MetricSpec) -> Score:
        target = evaluation.data.target
        before, after = (evaluation.sample(spec.methods(target), p) for p in ("test", self.under))
        if spec.uses_threshold:
            before, after = map(scorer_for(spec, target).view, (before, after))
        if target.is_numeric:
            allowed = self.tolerance.of(before.y_pred) if self.tolerance else 0
            rounding = 1e-9 * before.y_true.std(0)
            same = abs(after.y_pred - before.y_pred) <= allowed + rounding
        elif self.tolerance is None:
            same = after.y_pred == before.y_pred
        else:
            raise GateUsageError("tolerance= is for regression: a label is the same or it is not.")
        same = same.reshape(len(before), -1).all(1).view(np.int8)
        sample = replace(before, target=YES_OR_NO, y_true=np.ones_like(same), y_pred=same)
        scorer = scorer_for(MetricSpec.parse("accuracy"), YES_OR_NO)
        # A row that the change leaves as it is says nothing about stability.
        altered = evaluation.source.altered_rows(self.under)[sample.rows]
        if not altered.any():
            raise UndefinedScore(f"{change_name(self.under)} changes none of the tested rows")
        folds = spans([int(altered[fold].sum()) for fold in evaluation.split.spans])
        return Score(scorer, sample.take(altered), folds, evaluation.blocks)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        where = f" for {subgroup.name}" if subgroup.name else ""
        called = f"the share of predictions that stay the same {self.measures(evaluation)}{where}"
        limit_check = super().check(replace(subgroup, called=called), evaluation, context)
        if not subgroup.name and len(subgroup.score.sample) < len(evaluation.split.tested):
            limit_check.notes.append(f"of the {counted(subgroup.rows, 'row')} that it changes")
        return limit_check
