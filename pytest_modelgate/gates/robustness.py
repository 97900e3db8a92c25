"""What happens to the score when the test inputs are changed."""

from dataclasses import replace
from typing import Any

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.perturbations import change_name, checked_change
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import excuse_gap
from pytest_modelgate.gates.metric_gate import GapGate
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.uncertainty import critical_difference, direction
from pytest_modelgate.utils.formatting import number


class MaxDrop(GapGate):
    """Perturbing the test inputs worsens the score by at most the limit."""

    def __init__(self, metric: object, limit: float, *, under: Any, **options: Any) -> None:
        super().__init__(metric, limit, options)
        self.under = checked_change(under)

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
