"""The score against the committed record."""

import hashlib
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import cap_margin_of_error
from pytest_modelgate.gates.metric_gate import MetricGate, require_can_fail
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.record.entries import Entry, rounded, tolerance_of
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import number

STANDARD_ERRORS = 2


class NoRegression(MetricGate):
    """The score is not significantly worse than the recorded one."""

    scopes = ("per_class", "by")

    @classmethod
    def arguments(cls) -> str:
        return super().arguments().replace("metric=None, *", "*metrics")

    def __init__(
        self, metric: object = None, *, tolerance: float | None = None, **options: Any
    ) -> None:
        if isinstance(metric, int | float):
            raise GateUsageError(f"The arguments are metrics. Write tolerance={metric:g}.")
        super().__init__(metric, options)
        self.tolerance = (
            None if tolerance is None else arguments.not_negative("tolerance", tolerance)
        )
        self.require_reachable("tolerance", self.tolerance)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        score, sign, test_record = subgroup.score, direction(subgroup.score), context.record
        # Among many slices or classes, one would otherwise slip by chance.
        errors = -ndtri(ndtr(-STANDARD_ERRORS) / subgroup.among)
        error = score.required_error() if self.tolerance is None else score.error or 0
        now = Entry(
            rounded(score.value),
            rounded(errors * error, 3),
            evaluation.split.description,
            _fingerprint(evaluation),
        )
        key = test_record.key(
            evaluation, evaluation.given_name, subgroup.subject + _positive(score)
        )
        recorded, change = test_record.claim(key, now, sign, self.tolerance)
        if recorded is None and change is None:
            raise UndefinedScore(
                f"{subgroup.subject} is {number(score.value)}, and the record has no entry for it. "
                f"Add one with: {test_record.command('update')}"
            )
        entry = recorded or now
        tolerance = tolerance_of(entry, now, self.tolerance)
        limit_check = subgroup.limit_check(
            entry.score - sign * tolerance,
            sign,
            reason=f"The record has {number(entry.score)}, give or take {number(tolerance)}.",
            reference=entry.score,
            reference_name="record",
            notes=[f"record: {number(entry.score)}" if recorded else "new entry"],
        )
        # The record is rounded, so the score is rounded the same way to compare with it.
        limit_check.excused = change is not None or sign * (now.score - limit_check.limit) >= 0
        if self.tolerance is None and change is None:
            errors *= 1 if entry.targets == now.targets else np.sqrt(2)
            cap_margin_of_error(
                limit_check,
                subgroup,
                evaluation,
                lambda: errors * score.row_by_row().required_error(),
            )
        if change == "lowered":
            limit_check.notes.append("the drop is accepted")
        if entry.targets != now.targets:
            wider = ", so the tolerance is sqrt(2) times wider" if self.tolerance is None else ""
            limit_check.notes.append(f"the rows differ from the recorded ones{wider}")
        if entry.split != now.split:
            limit_check.notes.append(f"the split has changed; it was {entry.split}")
        if not limit_check.holds:
            never = "--modelgate-update never lowers an entry. " if test_record.updating else ""
            accept = f"{never}If the drop is intended: {test_record.command('accept')}"
            limit_check.advice = f"{limit_check.advice} {accept}".lstrip()
        return require_can_fail(limit_check, score)


def _positive(score: Score) -> str:
    """The positive class is part of the key, unless it is the usual one or plays no part."""
    return "" if score.positive_class in (None, 1) else f" of {score.positive_class}"


def _fingerprint(evaluation: EvaluatedModel) -> str:
    """Of the targets in their order, the same on every machine and for every container."""
    data = evaluation.data
    # Single precision forgives the last digits, which differ between processors.
    digest = hashlib.sha256(np.ascontiguousarray(data.y_true, "<f4").data)
    digest.update(str(data.y_true.shape).encode())
    return digest.hexdigest()[:12]
