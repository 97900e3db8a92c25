"""The new rows have the reference's columns, of the same kinds."""

from typing import Any

from pytest_modelgate.analysis.drift.causes import change_of_kind
from pytest_modelgate.analysis.drift.comparison import comparison_of
from pytest_modelgate.analysis.drift.distances import FALSE_ALARMS
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.column_gate import MOST_DESCRIBED, ColumnGate, Measured, quoted
from pytest_modelgate.results import Verdict
from pytest_modelgate.utils.formatting import counted, listed


class SameSchema(ColumnGate):
    """The new rows have the reference's columns, of the same kinds, and none turned constant."""

    def __init__(self, *, over: object = None, allow: object = (), **options: Any) -> None:
        super().__init__(over, allow, options)

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        comparison = comparison_of(evaluation.data)
        names, slicing = self.chosen(comparison), self.slicing(evaluation, comparison)
        shared = [name for name in names if name in comparison.new]
        faults: dict[Any, Measured] = {}
        measured = list(self.measured(comparison, slicing, shared))
        for each in measured:
            is_constant = each.shifts.chance_of_constant * len(measured) < FALSE_ALARMS
            if is_constant or each.shifts.role == "other kind":
                faults.setdefault(each.column, each)
        said = []
        if lacking := [quoted(name) for name in names if name not in comparison.new]:
            said.append(f"the new rows lack {listed(lacking)}")
        if added := [quoted(name) for name in names if name not in comparison.reference]:
            said.append(f"only the new rows have {listed(added)}")
        for each in list(faults.values())[:MOST_DESCRIBED]:
            pair = comparison.column(each.column)
            if pair.role == "other kind":
                said.append(f"{each.quoted}: {change_of_kind(pair)}")
            else:
                is_empty = pair.blanks[1][each.rows.new].all()
                said.append(f"{each.quoted} turned {'empty' if is_empty else 'constant'}")
        if rest := list(faults.values())[MOST_DESCRIBED:]:
            said.append(f"also changed: {listed(each.quoted for each in rest)}")
        context.worst_columns.setdefault(evaluation, []).extend(list(faults)[:MOST_DESCRIBED])
        message = "; ".join(said) or f"{counted(len(names), 'column')} as in the reference"
        result: Any = "failed" if said else "passed"
        return Verdict(
            self.marker, "", result, f"{message}.", required="same", notes=[*slicing.notes]
        )
