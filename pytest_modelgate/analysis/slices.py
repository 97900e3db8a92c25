"""The slices that `by=` names."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pytest_modelgate.data.containers import column_label
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

MOST_SLICES = 500
FEWEST_ROWS = 30

# Several gates often slice by the same columns.
_latest: WeakKeyDictionary[Data, dict[object, tuple[Array, list[tuple[str, Array]]]]] = (
    WeakKeyDictionary()
)


def value_name(column: object, value: Any) -> str:
    if pd.isna(value):
        return f"{column_label(column)} is missing"
    # Whole numbers turn to floats once one is missing; their slices keep their names.
    whole = isinstance(value, float) and value.is_integer()
    return f"{column_label(column)} = {int(value) if whole else value}"


def slices_by(
    data: Data, by: tuple[object, ...], rows: Array, fold: slice | None = None
) -> Iterator[tuple[str, Array]]:
    """Each combination of values that occurs, and where it stands among `rows`."""
    if fold is not None:
        return _slices(data, by, rows, fold)
    known = _latest.setdefault(data, {})
    if by not in known or known[by][0] is not rows:
        known[by] = rows, list(_slices(data, by, rows, None))
    return iter(known[by][1])


def refuse_too_many_slices(data: Data, by: tuple[object, ...]) -> None:
    """A column that is not there may be added later, as a forecast's horizon is."""
    if by and data.has_columns(by):
        _codes(data, data.columns(by))


def _codes(data: Data, columns: dict[Any, pd.Series]) -> Array:
    """The number of each row's slice."""
    codes = np.zeros(len(data), np.int64)
    for name, values in columns.items():
        if not data.sliceable_columns([name]):
            raise GateUsageError(
                f"by={name!r} differs within a query, and a query is scored whole. "
                "Slice by something that describes the query, not its results."
            )
        own, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
        codes, combinations = (
            pd.factorize(codes * len(distinct) + own, sort=True)
            if len(columns) > 1
            else (own, distinct)
        )
        if len(combinations) > MOST_SLICES:
            raise GateUsageError(
                f"by={name!r} gives {len(combinations):,} slices, and the limit is {MOST_SLICES}. "
                "Bin it, as with pandas.qcut, and pass that as slices=; "
                "or let max_slice_drop search it."
            )
    return codes.astype(np.uint8 if len(combinations) <= 256 else np.uint16)


def _slices(
    data: Data, by: tuple[object, ...], rows: Array, fold: slice | None
) -> Iterator[tuple[str, Array]]:
    columns = data.columns(by)
    tested = _codes(data, columns).take(rows[fold or slice(None)])
    positions = np.argsort(tested, kind="stable")
    sizes = np.bincount(tested)
    starts = sizes[sizes > 0].cumsum()[:-1]
    if fold:
        positions += fold.start
    positions.flags.writeable = False
    for which in np.split(positions, starts):
        row = rows[which[0]]
        yield (
            ", ".join(value_name(name, values.iloc[row]) for name, values in columns.items()),
            which,
        )
