"""Picking rows and columns from any container of X, without changing its type."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.tensors import BATCHES_ADVICE, as_array, is_tensor
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

PANDAS = (pd.DataFrame, pd.Series)
_UNSORTABLE = ("mixed", "mixed-integer", "bytes", "unknown-array")


def is_from(library: str, value: object) -> bool:
    """Compares module names, so that the library is never imported."""
    return type(value).__module__.partition(".")[0] == library


def row_count(name: str, value: Any) -> int:
    if getattr(value, "shape", None):
        return int(value.shape[0])
    if isinstance(value, list | tuple | range) or is_from("pyarrow", value):
        return len(value)
    raise GateUsageError(
        f"{name} must hold one entry per row, as an array, a frame or a list does; "
        f"it is a {type(value).__name__}."
    )


def sliceable(X: Any) -> Any:
    """X in a form whose rows can be picked."""
    return X.tocsr() if sparse.issparse(X) and X.format not in ("csr", "csc") else X


def take(X: Any, rows: Array) -> Any:
    if isinstance(X, PANDAS) or is_from("pyarrow", X):
        return X.take(rows)
    if isinstance(X, list | tuple | range):
        return [X[row] for row in rows.tolist()]
    return X[rows]


def take_pairs(X: Any, rows: Array, columns: Array) -> Any:
    """Rows and columns of a kernel or distance matrix, which has a column for each row."""
    return take(take(X, rows).T, columns).T


def private_copy(X: Any) -> Any:
    """A copy to hand to code that may write into its input."""
    if isinstance(X, list | tuple):
        return [each.clone() if is_tensor(each) else copy.copy(each) for each in X]
    if is_tensor(X):
        return X.clone()
    return X.copy() if isinstance(X, PANDAS) or sparse.issparse(X) else copy.copy(X)


def column_names(X: Any) -> list[Any]:
    """Names, or positions where the columns have none. Empty where X is not a table."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple | np.ndarray):
        return list(range(len(X[0]))) if np.ndim(X[0]) == 1 else []
    if len(getattr(X, "shape", ())) != 2:
        return []
    return list(getattr(X, "column_names", getattr(X, "columns", range(X.shape[1]))))


def is_reordered(names: list[Any], others: list[Any]) -> bool:
    return (
        names != others and len(names) == len(set(names)) == len(others) and {*names} == {*others}
    )


def with_columns(X: Any, names: list[Any]) -> Any:
    """A table with just these columns, in this order. X without column names is unchanged."""
    if not hasattr(X, "columns") or names == column_names(X):
        return X
    return X.loc[:, names] if isinstance(X, pd.DataFrame) else X.select(names)


def column(X: Any, name: Any) -> pd.Series:
    """One column. Cells that cannot be sorted or counted, such as lists, become text."""
    values: Any
    if isinstance(X, pd.DataFrame):
        values = X.iloc[:, _position(X.columns, name)].reset_index(drop=True)
    elif sparse.issparse(X):
        values = X[:, [name]].toarray().ravel()
    elif isinstance(X, list | tuple):
        values = [row[name] for row in X]
    else:
        values = np.asarray(as_array(X[name] if isinstance(name, str) else X[:, name]))
        values = values if values.ndim == 1 else values.tolist()
    cells = pd.Series(values, name=name).infer_objects()
    if cells.dtype.kind in "OSV" and pd.api.types.infer_dtype(cells) in _UNSORTABLE:
        return pd.Series(
            [None if cell is None or cell is pd.NA else str(cell) for cell in cells.tolist()],
            name=name,
            dtype="str",
        )
    return cells


def _position(names: pd.Index, name: Any) -> int:
    """That of the first column of this name. Only the usual names are looked up by hash."""
    found = names.get_loc(name) if type(name) in (str, int) and name in names else None
    return found if isinstance(found, int) else list(names).index(name)


def columns(X: Any, names: list[Any]) -> dict[Any, pd.Series]:
    if sparse.issparse(X):
        X = X.tocsc()
    return {name: column(X, name) for name in names}


def column_label(name: object) -> str:
    return f"column {name}" if isinstance(name, int) else str(name)


def check_lengths(given: dict[str, Any]) -> None:
    lengths = {name: row_count(name, value) for name, value in given.items()}
    first = next(iter(lengths))
    for name, length in lengths.items():
        if length != lengths[first]:
            shorter = given[min(first, name, key=lengths.__getitem__)]
            is_nested = isinstance(shorter, list) and any(map(_has_rows, shorter[:1]))
            raise GateUsageError(
                f"{first} has {lengths[first]:,} rows and {name} has {length:,}. "
                f"They must describe the same rows.{f' {BATCHES_ADVICE}' * is_nested}"
            )
    if not lengths[first]:
        raise GateUsageError(f"{first} has no rows. Check what the test loads.")


def _has_rows(value: Any) -> bool:
    return isinstance(value, list) or bool(getattr(value, "shape", None))


def check_lined_up(values: dict[str, Any]) -> None:
    """Rows are matched by position, so refuse unequal lengths and reordered indexes."""
    given = {name: value for name, value in values.items() if value is not None}
    check_lengths(given)
    indexed = [(name, value.index) for name, value in given.items() if isinstance(value, PANDAS)]
    for position, (name, index) in enumerate(indexed):
        for earlier, reference in indexed[:position]:
            if not index.equals(reference) and _same_keys(index, reference):
                raise GateUsageError(
                    f"The rows of {earlier} and {name} do not line up: their indexes hold the same "
                    f"keys in another order. Use {name}.loc[{earlier}.index], or, if the order is "
                    "right, reset_index(drop=True) on both."
                )


def _same_keys(one: pd.Index, other: pd.Index) -> bool:
    return bool(one.nlevels == other.nlevels and one.isin(other).all() and other.isin(one).all())
