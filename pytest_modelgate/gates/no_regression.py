"""The score against the committed record."""

from typing import Any

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.other_seeds import SEEDS
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.gates import record_entry
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import cap_margin_of_error
from pytest_modelgate.gates.metric_gate import MetricGate, require_can_fail
from pytest_modelgate.gates.record_entry import Allowance
from pytest_modelgate.gates.subgroups import OTHERS, Subgroup
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.record.entries import Entry, Key, change_for, least_gain
from pytest_modelgate.record.lookup import RecordOfTest
from pytest_modelgate.results import PendingEntry, Verdict
from pytest_modelgate.utils.arguments import Tolerance
from pytest_modelgate.utils.formatting import listed, number
lazy from pytest_modelgate.analysis.worst_folds_and_slices import worst_folds
lazy from pytest_modelgate.record.what_changed import what_changed

_MOST_CAUSES = 4


class NoRegression(MetricGate):
    """The score is not significantly worse than the recorded one."""

    scopes = ("per_class", "by")

    @classmethod
    def arguments(cls) -> str:
        return super().arguments().replace("metric=None, *", "*metrics")

    def __init__(
        self, metric: object = None, *, tolerance: float | str | None = None, **options: Any
    ) -> None:
        if isinstance(metric, int | float):
            raise GateUsageError(f"The arguments are metrics. Write tolerance={metric:g}.")
        super().__init__(metric, options)
        self.tolerance = None if tolerance is None else self.distance("tolerance", tolerance)

    def _name(self, evaluation: EvaluatedModel) -> str | None:
        """What ties the entries of one gate's classes or slices together."""
        scopes = ["per class"] * self.per_class + [f"by {name}" for name in self.by]
        return " ".join([self.measures(evaluation), *scopes]) if scopes else None

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        record = context.record
        key = record.key(evaluation, subgroup.subject + positive_class_suffix(subgroup.score))
        check = check_entry(
            key, subgroup, evaluation, record, self.tolerance, self._name(evaluation)
        )
        if check is None:
            raise UndefinedScore(
                f"{subgroup.subject} is {number(subgroup.score.value)}, and the record has no "
                "entry for it.",
                {"To add the missing entry": record.command("update")},
            )
        return check if check.excused else require_can_fail(check, subgroup.score)

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        verdict = super().judge_subgroups(subgroups, evaluation, context)
        record, name = context.record, self._name(evaluation)
        keys = record.record.by_gate.get((record.test, record.name_of(evaluation), name), ())
        # Small slices come and go.
        gone = [
            key
            for key in (keys if name else ())
            if key not in record.pending and f" {OTHERS}" not in key.metric
            if (record.record.entries[key].rows or 0) >= self.min_rows or not self.by
        ]
        if record.record.mode == "accept":
            for key in gone:
                record.propose(PendingEntry(list(key), None))
        elif gone:
            missing = f"this run has no {listed([key.metric for key in gone], 4)}"
            verdict.result = "failed"
            verdict.notes.insert(0, missing)
            verdict.message += f" The record has more entries: {missing}."
            verdict.commands["If those rows are gone for good"] = record.command("accept")
        return verdict


def check_entry(
    key: Key,
    subgroup: Subgroup,
    evaluation: EvaluatedModel,
    record: RecordOfTest,
    tolerance: Tolerance | None = None,
    gate: str | None = None,
    *,
    same_rows_only: bool = False,
) -> LimitCheck | None:
    """Hold a score to its entry, and propose what an update should do. None without an entry."""
    score, sign, mode = subgroup.score, direction(subgroup.score), record.record.mode
    now = record_entry.entry_for(score, evaluation, tolerance is None, gate)
    old_key, recorded = record.find(key, now)
    pending = PendingEntry(list(key), now.score, sign=sign)
    pending.old_key = None if old_key == key else list(old_key)
    record.propose(pending)
    if (
        same_rows_only
        and recorded
        and (recorded.targets, recorded.split) != (now.targets, now.split)
    ):
        recorded, pending.replaces = None, True
    if recorded is None and mode == "check":
        return None
    why_not = recorded and record_entry.why_incomparable(recorded, now, score)
    if why_not and mode != "accept":
        raise UndefinedScore(
            f"{subgroup.subject} cannot be compared with the record: {why_not}",
            {"To record it afresh": record.command("accept")},
        )
    if recorded is None or why_not:
        check = _against(Allowance(now.score, 0, 0), subgroup, now)
        check.notes, pending.replaces = ["new entry"], pending.replaces or bool(why_not)
        check.limit, check.reference, check.reference_name = check.value, None, None
        pending.least_gain = 2 * (now.error or 0)
    elif tolerance is not None:
        pending.least_gain = tolerance.of(recorded.score)
        check = _against(Allowance(recorded.score, pending.least_gain, 0), subgroup, now)
    else:
        allowances = record_entry.allowances(recorded, now, subgroup)
        pending.least_gain = least_gain(recorded, now, allowances[-1].drop)
        if not subgroup.small and record_entry.is_close(recorded, now, allowances[0], sign):
            now = record_entry.with_seeds(now, subgroup, evaluation)
            allowances = record_entry.allowances(recorded, now, subgroup)
        checks = [_capped(each, subgroup, evaluation, now) for each in allowances]
        check = min(checks, key=lambda each: (each.holds, each.margin))
        if check.holds and now.score == recorded.score:
            # Against the mean over seeds, an unchanged model would seem to have moved.
            check.reference, check.notes[0] = check.value, f"record: {number(check.value)}"
    if not check.holds and mode == "accept":
        check.excused = True
        check.notes.append("the drop is accepted")
    if check.holds and change_for(recorded, now, sign, pending.least_gain, mode):
        entry = record_entry.explained(now, subgroup, evaluation)
        entry = entry if tolerance else record_entry.with_seeds(entry, subgroup, evaluation)
        pending.entry = entry._asdict()
    if pending.old_key:
        check.notes.append(f"inherits the entry of {old_key}")
    if recorded is not None:
        _explain(check, recorded, now, subgroup, evaluation, record)
    return check


def _against(allowance: Allowance, subgroup: Subgroup, now: Entry) -> LimitCheck:
    sign, reference, drop = direction(subgroup.score), allowance.reference, float(allowance.drop)
    check = subgroup.limit_check(
        reference - sign * drop,
        sign,
        reason=f"The record has {number(reference)}, and a drop of {number(drop)} is allowed.",
        reference=reference,
        reference_name="record",
        notes=[f"record: {number(reference)}"],
    )
    if now.seed_mean is not None:
        check.value = now.seed_mean
        check.notes.append(f"mean of {SEEDS} seeds")
        return check
    # The record is rounded, so the score is rounded the same way to compare with it.
    check.excused = (not drop or not check.holds) and sign * (now.score - check.limit) >= 0
    return check


def _capped(
    allowance: Allowance, subgroup: Subgroup, evaluation: EvaluatedModel, now: Entry
) -> LimitCheck:
    check = _against(allowance, subgroup, now)
    if allowance.reference in (now.score, now.seed_mean):
        return check
    return cap_margin_of_error(check, subgroup, evaluation, lambda: float(allowance.row_level))


def _explain(
    check: LimitCheck,
    recorded: Entry,
    now: Entry,
    subgroup: Subgroup,
    evaluation: EvaluatedModel,
    record: RecordOfTest,
) -> None:
    if check.holds:
        check.notes += ["the rows differ from the recorded ones"] * (
            recorded.targets != now.targets
        )
        check.notes += [f"the split was {recorded.split}"] * (recorded.split != now.split)
        return
    if recorded.setup is not None:
        causes = what_changed(recorded, record_entry.explained(now, subgroup, evaluation))
        if len(causes) > _MOST_CAUSES:
            causes[_MOST_CAUSES - 1 :] = [listed(causes[_MOST_CAUSES - 1 :], 2)]
        nothing = "nothing that the record knows of; look at the code that makes the predictions"
        check.causes = [f"what changed: {cause}" for cause in causes or [nothing]]
    if recorded.folds and (recorded.targets, recorded.split) == (now.targets, now.split):
        before = list(map(float, recorded.folds.split()))
        check.causes += worst_folds(before, subgroup.score, evaluation)
    if record.record.mode == "update":
        check.advice = f"{check.advice} --modelgate-update never lowers an entry.".lstrip()
    check.commands["If the drop is intended"] = record.command("accept")


def positive_class_suffix(score: Score) -> str:
    """The positive class is part of the key, unless it is the usual one or plays no part."""
    return "" if score.positive_class in (None, 1) else f" of {score.positive_class}"
