"""Limits on how far new rows are from the reference, each as a share of rows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_modelgate.analysis.drift.causes import Causes, swapped
from pytest_modelgate.analysis.drift.column_pairs import ALWAYS_NEW, ColumnPair
from pytest_modelgate.analysis.drift.comparison import Slicing, TableComparison, comparison_of
from pytest_modelgate.analysis.drift.distances import Shift
from pytest_modelgate.analysis.drift.model_outputs import output_columns
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.fitting.outputs import METHODS
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.column_gate import (
    MOST_DESCRIBED,
    ColumnGate,
    Measured,
    always_new,
    quoted,
)
from pytest_modelgate.gates.margin_of_error_caps import excuse_gap, most_excused
from pytest_modelgate.results import Measure, Part, Verdict
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import listed, number

# A verdict's parts are all that missed, and the worst of the rest that moved, up to this many.
_FEWEST_PARTS = 8


class Checked(NamedTuple):
    measured: Measured
    limit_check: LimitCheck


class ShareGate(ColumnGate):
    # The field of `ColumnShifts`, and what messages call it.
    metric = ""
    subject = ""
    # False where it compares the model's output.
    reads_columns = True

    def __init__(
        self, limit: float, *, over: object = None, allow: object = (), **options: Any
    ) -> None:
        super().__init__(over, allow, options)
        self.limit = arguments.share("The limit", limit)
        if self.limit == 1:
            raise GateUsageError(f"Any rows meet a limit of 1.{arguments.percent_hint(1)}")

    def shift(self, each: Measured) -> Shift:
        shift: Shift = getattr(each.shifts, self.metric)
        return shift

    def cause(self, causes: Causes, share: float) -> str:
        raise NotImplementedError

    def most_excused(self, shift: Shift) -> float:
        return most_excused(self.limit)

    def compared(
        self, evaluation: EvaluatedModel, slicing: Slicing
    ) -> tuple[list[Measured], Callable[[Any], ColumnPair], list[str]]:
        """What is judged, how to get one of its columns again, and notes on what is not."""
        comparison = comparison_of(evaluation.data)
        names = self.chosen(comparison)
        measured = list(self.measured(comparison, slicing, names))
        added = [quoted(name) for name in names if name not in comparison.reference]
        notes = [f"not in the reference, so not compared: {listed(added, 4)}"] * bool(added)
        return measured, comparison.column, notes

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        comparison = comparison_of(evaluation.data)
        slicing = self.slicing(evaluation, comparison)
        measured, column, notes = self.compared(evaluation, slicing)
        checked = [Checked(e, self._check(e, len(measured), comparison)) for e in measured]
        checked.sort(key=lambda each: (each.limit_check.holds, -each.limit_check.value))
        missed = [each for each in checked if not each.limit_check.holds]
        worst = checked[0]
        verdict = worst.limit_check.verdict(self, self.metric)
        if worst.limit_check.value and len(checked) > 1:
            verdict.part = worst.measured.name
        shown = checked[: max(len(missed), _FEWEST_PARTS)]
        verdict.parts = [_part(each) for each in shown if each.limit_check.value]
        if self.shift(worst.measured).is_adjusted:
            notes.append(f"{worst.measured.quoted} has rare categories, so chance is subtracted")
        described = self._described(missed, comparison, column, context.show_rows)
        verdict.notes = [*described, *verdict.notes, *notes, *slicing.notes]
        if self.reads_columns:
            drawn = [each.measured.column for each in missed[:MOST_DESCRIBED] or checked[:1]]
            # Those that missed come before any that another gate passed.
            known = context.worst_columns.setdefault(evaluation, [])
            known[:] = drawn + known if missed else known + drawn * bool(worst.limit_check.value)
        return verdict

    def _check(self, each: Measured, among: int, comparison: TableComparison) -> LimitCheck:
        if self._is_lacking(each, comparison):
            return LimitCheck(f"{self.subject} {each.quoted}", 1, self.limit, -1)
        shift = self.shift(each)
        limit_check = LimitCheck(
            f"{self.subject} {each.quoted}", shift.value, self.limit, -1, shift.error
        )
        # A small slice is red only beyond chance. Its rows are also judged among all the rows.
        is_small = bool(each.rows.name) and min(each.rows.counts) < self.min_rows
        capped = not is_small and shift.value > self.most_excused(shift)
        return excuse_gap(limit_check, shift.chance(among), capped=capped)

    def _is_lacking(self, each: Measured, comparison: TableComparison) -> bool:
        return self.reads_columns and each.column not in comparison.new

    def _described(
        self,
        missed: list[Checked],
        comparison: TableComparison,
        column: Callable[[Any], ColumnPair],
        show_rows: bool,
    ) -> Iterator[str]:
        worst_of: dict[Any, Checked] = {}
        for checked in missed:
            worst_of.setdefault(checked.measured.column, checked)
        shown = list(worst_of.values())[:MOST_DESCRIBED]
        pairs = {each.column: column(each.column) for each, _ in shown}
        swaps = swapped(list(pairs.values()), shown[0].measured.rows) if len(shown) > 1 else {}
        for each, limit_check in shown:
            pair = pairs[each.column]
            if self._is_lacking(each, comparison):
                cause = "the new rows lack this column; if they should, name it in allow="
            elif each.column in swaps:
                cause = f"{number(limit_check.value)}; it seems swapped with "
                cause += quoted(swaps[each.column])
            else:
                (sizes,) = comparison.sizes(pair, [each.rows])
                cause = self.cause(Causes(pair, each.rows, sizes, show_rows), limit_check.value)
            yield f"{each.quoted}: {cause}"
        if rest := [each.measured.quoted for each in missed if each not in shown]:
            yield f"also missed: {listed(rest)}"


def _part(checked: Checked) -> Part:
    each, limit_check = checked
    numbers = float(limit_check.value), limit_check.error, limit_check.limit
    result: Any = "passed" if limit_check.holds else "failed"
    return Part(each.name, each.rows.counts[1], result, *numbers)


class MaxMissing(ShareGate):
    """No column's share of missing values has risen by more than the limit."""

    metric, subject = "missing", "the rise in missing values of"

    def cause(self, causes: Causes, share: float) -> str:
        return causes.missing()


class MaxUnseen(ShareGate):
    """In no column is more than that share of rows of a category or range that is new."""

    metric, subject = "unseen", "the share of unseen values in"

    def cause(self, causes: Causes, share: float) -> str:
        return causes.unseen(share)

    def most_excused(self, shift: Shift) -> float:
        """Any reference lacks some rare categories, so their expected share comes on top."""
        return most_excused(self.limit) + min(shift.expected, self.limit)

    def compared(
        self, evaluation: EvaluatedModel, slicing: Slicing
    ) -> tuple[list[Measured], Callable[[Any], ColumnPair], list[str]]:
        measured, column, notes = super().compared(evaluation, slicing)
        comparison = comparison_of(evaluation.data)
        skipped = [f"{names} ({role})" for role, names in always_new(measured).items()]
        measured = [
            each
            for each in measured
            if each.shifts.role not in ALWAYS_NEW or self._is_lacking(each, comparison)
        ]
        if not measured:
            raise UndefinedScore(
                f"no column is compared, since values are always new in {listed(skipped)}. "
                "Use max_drift and max_missing"
            )
        notes += [f"always new, so not compared: {listed(skipped)}"] * bool(skipped)
        return measured, column, notes


class MaxDrift(ShareGate):
    """No column's distribution has moved by more than the limit, as a share of rows."""

    metric, subject = "drift", "the drift of"

    def cause(self, causes: Causes, share: float) -> str:
        return f"{number(share)}; {causes.drift(share)}"

    def compared(
        self, evaluation: EvaluatedModel, slicing: Slicing
    ) -> tuple[list[Measured], Callable[[Any], ColumnPair], list[str]]:
        measured, column, notes = super().compared(evaluation, slicing)
        for role, names in always_new(measured).items():
            notes.append(f"{names} ({role}): compared only on {ALWAYS_NEW[role]}")
        return measured, column, notes


class MaxPredictionDrift(MaxDrift):
    """The distribution of the model's output has moved by at most the limit."""

    reads_columns = False

    def __init__(self, limit: float, *, over: object = "predict", **options: Any) -> None:
        if "allow" in options:
            raise GateUsageError("allow= names columns, and this gate judges the model's output.")
        super().__init__(limit, **options)
        self.methods = tuple(map(str, arguments.names(over)))
        if not self.methods or not set(self.methods) <= set(METHODS):
            raise GateUsageError(f"over= names the model's outputs to compare: {listed(METHODS)}.")

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs(
            tuple((rows, (method,)) for rows in ("test", "train") for method in self.methods)
        )

    def cause(self, causes: Causes, share: float) -> str:
        return super().cause(causes, share).replace("one category", "one class")

    def compared(
        self, evaluation: EvaluatedModel, slicing: Slicing
    ) -> tuple[list[Measured], Callable[[Any], ColumnPair], list[str]]:
        comparison = comparison_of(evaluation.data)
        pairs = {p.name: p for method in self.methods for p in output_columns(evaluation, method)}
        measured = [
            Measured(name, rows, shifts)
            for name, pair in pairs.items()
            for rows, shifts in zip(
                slicing.pairs, comparison.measured(pair, slicing.pairs), strict=True
            )
        ]
        return measured, pairs.__getitem__, []

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        verdict = super().judge(evaluation, context)
        if verdict.result == "failed" and self.methods != ("predict",):
            verdict.notes.append(
                "a model is surer of rows that it learnt from, so use others as the reference"
            )
        return verdict


def moved_most(evaluation: EvaluatedModel, context: Context) -> list[Measure]:
    """What each gate would find, so that a user can choose limits."""
    scores = []
    for gate, most in ((MaxDrift(0), MOST_DESCRIBED), (MaxUnseen(0), 3), (MaxMissing(0), 3)):
        with suppress(UndefinedScore):
            parts = _worst_first(gate, evaluation)[:most]
            scores += [
                _measure(gate, p) for at, p in enumerate(parts) if not at or gate.shift(p).value
            ]
            context.worst_columns.setdefault(evaluation, [each.column for each in parts])
    with suppress(GateUsageError):
        gate = MaxPredictionDrift(0)
        scores.append(_measure(gate, _worst_first(gate, evaluation)[0]))
    return scores


def _worst_first(gate: ShareGate, evaluation: EvaluatedModel) -> list[Measured]:
    measured = gate.compared(evaluation, gate.slicing(evaluation, comparison_of(evaluation.data)))
    return sorted(measured[0], key=lambda each: -gate.shift(each).value)


def _measure(gate: ShareGate, each: Measured) -> Measure:
    shift = gate.shift(each)
    return Measure(f"{gate.metric}: {each.name}", shift.value, shift.error, False, [])
