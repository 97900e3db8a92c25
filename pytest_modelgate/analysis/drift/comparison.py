"""An evaluation's rows against its reference. Each column is measured once, for all the gates."""

from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, Role, paired
from pytest_modelgate.analysis.drift.column_shifts import ColumnShifts, Rows, measure
from pytest_modelgate.analysis.drift.distances import Sizes
from pytest_modelgate.analysis.drift.related_rows import RelatedRows, worth
from pytest_modelgate.analysis.slices import slices_by
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.table import Table, matched_tables
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import counted, listed
from pytest_modelgate.utils.typing import Array

_FIRST_ROWS = 50


@dataclass(frozen=True, eq=False)
class RowPair:
    """Rows of each side that are compared with each other: all of them, or those of a slice."""

    name: str
    reference: Rows
    new: Rows
    counts: tuple[int, int]
    block_sizes: tuple[float, float]


@dataclass(frozen=True)
class Slicing:
    """All the rows, then each slice."""

    pairs: list[RowPair]
    notes: list[str]


class TableComparison:
    def __init__(self, data: Data) -> None:
        assert data.train is not None
        self.reference, self.new = matched_tables(data.train.X, data.X)
        self._roles: dict[Any, Role] = {}
        self._related = self._related_rows(data)
        self.all_rows = self._row_pair("", None, None)
        self._slicings: dict[object, Slicing] = {}
        self._shifts: dict[tuple[Any, RowPair], ColumnShifts] = {}

    def column(self, name: Any) -> ColumnPair:
        """Read anew each time, so that only one column's copy is in memory."""
        sides = self.reference.column(name), self.new.column(name)
        return paired(name, *sides, self._roles.get(name))

    def shifts(self, name: Any, pairs: list[RowPair]) -> list[ColumnShifts]:
        if wanted := [rows for rows in pairs if (name, rows) not in self._shifts]:
            measured = self.measured(self.column(name), wanted)
            self._shifts |= {(name, r): each for r, each in zip(wanted, measured, strict=True)}
        return [self._shifts[name, rows] for rows in pairs]

    def measured(self, column: ColumnPair, pairs: list[RowPair]) -> list[ColumnShifts]:
        return [
            measure(column, rows.reference, rows.new, sizes)
            for rows, sizes in zip(pairs, self.sizes(column, pairs), strict=True)
        ]

    def sizes(self, column: ColumnPair, pairs: list[RowPair]) -> list[Sizes]:
        likeness = self._related.likeness(column)
        return [worth(rows.counts, rows.block_sizes, likeness) for rows in pairs]

    def slicing(self, data: Data, by: tuple[object, ...], min_rows: int) -> Slicing:
        if not by:
            return Slicing([self.all_rows], [])
        if (by, min_rows) not in self._slicings:
            self._slicings[by, min_rows] = self._sliced(data, by, min_rows)
        return self._slicings[by, min_rows]

    def _sliced(self, data: Data, by: tuple[object, ...], min_rows: int) -> Slicing:
        assert data.train is not None
        new = dict(slices_by(_with_columns(data, self.new, by), by, np.arange(len(data))))
        known = tuple(name for name in by if name in self.reference)
        reference: dict[str, Array] = {}
        if known == by:
            train = _with_columns(data.train, self.reference, by)
            reference = dict(slices_by(train, by, np.arange(len(train))))
        pairs = [self._row_pair(name, reference.get(name), rows) for name, rows in new.items()]
        notes = []
        if lacking := [name for name in new if name not in reference]:
            notes.append(f"not in the reference, so compared with all of it: {listed(lacking, 4)}")
        small = [rows.name for rows in pairs if rows.counts[1] < min_rows]
        if len(small := [name for name in small if name in reference] or small) > 1:
            pooled = (
                np.concatenate([side[name] for name in small]) if small[0] in side else None
                for side in (reference, new)
            )
            pairs.append(self._row_pair("others", *pooled))
            notes.append(f"others pools {counted(len(small), 'small slice')}: {listed(small, 4)}")
        return Slicing([self.all_rows, *pairs], notes)

    def _row_pair(self, name: str, reference: Array | None, new: Array | None) -> RowPair:
        counts = (
            self.reference.rows if reference is None else len(reference),
            self.new.rows if new is None else len(new),
        )
        before, after = (slice(None) if rows is None else rows for rows in (reference, new))
        return RowPair(
            name, before, after, counts, self._related.block_sizes(before, after, counts)
        )

    def _related_rows(self, data: Data) -> RelatedRows:
        assert data.train is not None
        times = self._ranks_in_reference(data.time, data.timestamps, "timestamp")
        groups = self._ranks_in_reference(data.groups, data.group_names, "group")
        if data.groups is not None:
            return RelatedRows(groups, data.groups)
        if data.time is not None:
            return RelatedRows.in_time(data.train.time if times is None else times, data.time)
        return RelatedRows()

    def _ranks_in_reference(
        self, codes: Array | None, distinct: pd.Index | None, role: Role
    ) -> Array | None:
        """Find the column that holds the new rows' groups or times, and read the reference's."""
        if codes is None or distinct is None:
            return None
        for name in self.new.names:
            cells = self.new.cells(name)
            first = _are_equal(cells.iloc[:_FIRST_ROWS], distinct[codes[:_FIRST_ROWS]])
            if first and name in self.reference and _are_equal(cells, distinct[codes]):
                self._roles[name] = role
                return np.asarray(pd.factorize(self.reference.cells(name), sort=True)[0] + 1)
        return None


def _are_equal(cells: pd.Series, values: pd.Index) -> bool:
    if values.dtype.kind == "M" and pd.api.types.infer_dtype(cells) == "string":
        cells = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    return pd.Index(cells.to_numpy(object), tupleize_cols=False).equals(values.astype(object))


def _with_columns(data: Data, table: Table, names: tuple[object, ...]) -> Data:
    """So that `by=` finds a column under the name that it was matched by."""
    own = {name: table.cells(name).reset_index(drop=True) for name in names if name in table}
    given = {} if data.slices is None else dict(data.slices.items())
    return replace(data, slices=pd.DataFrame(own | given))


_comparisons: WeakKeyDictionary[Data, TableComparison] = WeakKeyDictionary()


def comparison_of(data: Data) -> TableComparison:
    if data.train is None or data.train.X is None:
        raise GateUsageError(
            "This compares new rows with reference rows. Call modelgate.data(new_rows, "
            "reference=training_rows), or pass train=(X_train, y_train) to holdout. If the test "
            "makes several evaluations, name one with only=."
        )
    if data not in _comparisons:
        _comparisons[data] = TableComparison(data)
    return _comparisons[data]
