"""How often one class is taken for another."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, NotApplicable
from pytest_modelgate.gates.fixed_limits import AtMost
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.spec import POINTS, MetricSpec
from pytest_modelgate.tasks.classification import YES_OR_NO
from pytest_modelgate.utils import arguments


class MaxConfusion(AtMost):
    """At most that fraction of one class is misclassified as another."""

    scopes = ("per_fold", "by")
    spec_options = ("threshold", *POINTS)

    def __init__(
        self,
        limit: float,
        *,
        actual: Any = None,
        predicted: Any = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            "error_rate", arguments.share("The limit", limit), confidence=confidence, **options
        )
        if actual is not None and actual == predicted:
            raise GateUsageError("actual and predicted are one class, which is no confusion.")
        self.actual, self.predicted = actual, predicted
        self.covers_all_classes = actual is None

    def measures(self, evaluation: EvaluatedModel) -> str:
        return ""

    def subgroups(self, evaluation: EvaluatedModel) -> list[Subgroup]:
        target = evaluation.data.target
        if not target.one_class_per_row:
            raise GateUsageError(
                f"A confusion needs one class per row, and this task is {target.task}."
            )
        return super().subgroups(evaluation)

    def divided(self, subgroup: Subgroup) -> list[Subgroup]:
        """One for each actual class, since the rarest can have the worst confidence bound."""
        if not subgroup.has_score:
            return [subgroup]
        sample, target = subgroup.score.sample, subgroup.score.sample.target
        classes = range(len(target.classes))
        sources = classes if self.actual is None else [target.position(self.actual, "actual")]
        sink = None if self.predicted is None else target.position(self.predicted, "predicted")
        present = [each for each in sources if each != sink and sample.support[each]]
        if present:
            return [self._worst_pair(subgroup, each, sink) for each in present]
        absent = NotApplicable("no test row is of a class that could be confused in this way")
        if not self.by:
            raise absent
        return [replace(subgroup, measured=absent, which=None)]

    def _worst_pair(self, subgroup: Subgroup, actual: int, predicted: int | None) -> Subgroup:
        sample, classes = subgroup.score.sample, subgroup.score.sample.target.classes
        rows = sample.take(sample.y_true == actual)
        if predicted is None:
            taken_for = np.bincount(rows.y_pred, rows.weight, len(classes))
            taken_for[actual] = -1
            predicted = int(taken_for.argmax())
        taken = (rows.y_pred == predicted).view(np.int8)
        rows = replace(rows, target=YES_OR_NO, y_true=np.zeros_like(taken), y_pred=taken)
        scorer = scorer_for(MetricSpec.parse("false_positive_rate"), YES_OR_NO)
        score = Score(scorer, rows, [slice(0, len(rows))], subgroup.score.blocks)
        pair = f"{classes[actual]} taken for {classes[predicted]}"
        name = f"{pair}, {subgroup.name}" if subgroup.name else pair
        called = f"the share of {name}"
        return Subgroup(
            name, subgroup.spec, score.distinct_rows, score, None, subgroup.small, called=called
        )
