"""What the gates on data share: choosing columns and slices, and saying what was compared."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_modelgate.analysis.drift.column_pairs import ALWAYS_NEW
from pytest_modelgate.analysis.drift.column_shifts import ColumnShifts
from pytest_modelgate.analysis.drift.comparison import RowPair, Slicing, TableComparison
from pytest_modelgate.data.containers import column_label
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.base import Gate
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import did_you_mean, listed

# On fewer rows than this, chance alone moves a column by twice any useful limit.
FEWEST_ROWS = 500
MOST_COLUMNS = 20_000
# How many columns a failure describes.
MOST_DESCRIBED = 5


class Measured(NamedTuple):
    """One column in one slice."""

    column: Any
    rows: RowPair
    shifts: ColumnShifts

    @property
    def name(self) -> str:
        return column_label(self.column) + self._where

    @property
    def quoted(self) -> str:
        return quoted(self.column) + self._where

    @property
    def _where(self) -> str:
        return f" for {self.rows.name}" if self.rows.name else ""


def quoted(column: object) -> str:
    return column_label(column) if isinstance(column, int) else f"`{column}`"


class ColumnGate(Gate):
    compares_rows = True

    def __init__(self, over: object, allow: object, options: dict[str, Any]) -> None:
        arguments.only_known(options, ("by", "min_rows", "over", "allow", "only"))
        self.over = None if over is None else arguments.names(over)
        self.allow = arguments.names(allow)
        self.by = arguments.names(options.get("by"))
        self.scope = f"by {listed(self.by)}" * bool(self.by)
        if "min_rows" in options and not self.by:
            raise GateUsageError("min_rows= is the size of a slice. Add by=, or leave it out.")
        self.min_rows = math.ceil(
            arguments.positive("min_rows", options.get("min_rows", FEWEST_ROWS))
        )

    def slicing(self, evaluation: EvaluatedModel, comparison: TableComparison) -> Slicing:
        return comparison.slicing(evaluation.data, self.by, self.min_rows)

    def chosen(self, comparison: TableComparison) -> list[Any]:
        """The reference's columns, then those that only the new rows have."""
        known = dict.fromkeys([*comparison.reference.names, *comparison.new.names])
        for option, given in (("over", self.over or ()), ("allow", self.allow)):
            if unknown := [name for name in given if name not in known]:
                hint = did_you_mean(unknown[0], map(str, known))
                raise GateUsageError(
                    f"{option}= names {unknown[0]!r}, and there is no such column."
                    + (hint or f" The columns are {listed(map(repr, known))}.")
                )
        allowed = set(self.allow)
        wanted = known if self.over is None else dict.fromkeys(self.over)
        names = [name for name in wanted if name not in allowed]
        if not any(name in comparison.reference for name in names):
            raise GateUsageError("over= and allow= leave no column of the reference to compare.")
        if len(names) > MOST_COLUMNS:
            raise GateUsageError(
                f"There are {len(names):,} columns, and the limit is {MOST_COLUMNS:,}. Choose some "
                "with over=, or compare the rows before they are encoded."
            )
        return names

    def measured(
        self, comparison: TableComparison, slicing: Slicing, names: list[Any]
    ) -> Iterator[Measured]:
        for name in filter(comparison.reference.__contains__, names):
            is_whole = name in self.by or name not in comparison.new
            pairs = [comparison.all_rows] if is_whole else slicing.pairs
            for rows, shifts in zip(pairs, comparison.shifts(name, pairs), strict=True):
                yield Measured(name, rows, shifts)


def always_new(measured: list[Measured]) -> dict[str, str]:
    """For each role whose values are not compared, the columns that have it."""
    columns: dict[str, dict[str, None]] = {}
    for each in measured:
        if each.shifts.role in ALWAYS_NEW:
            columns.setdefault(each.shifts.role, {})[quoted(each.column)] = None
    return {role: listed(names, 4) for role, names in columns.items()}
