"""Any container of rows as a table of plain columns, so that equal values read alike."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.containers import column_label, column_names, is_from, row_count
from pytest_modelgate.data.tensors import as_array
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array

type Kind = Literal["numbers", "text", "timestamps", "durations", "empty"]

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
_TIMES = ("datetime64", "datetime", "date", "time", "period")


@dataclass(frozen=True)
class Column:
    kind: Kind
    # Floats, with NaN for a missing value. Text is held as its place in `labels`.
    values: Array
    labels: pd.Index = field(default_factory=lambda: pd.Index([], dtype="str"))
    # The type that the numbers were rounded to when they were saved.
    precision: type = np.float64


class Table:
    def __init__(self, name: str, X: Any) -> None:
        self.name, self.rows = name, row_count(name.capitalize(), X)
        if not self.rows:
            raise GateUsageError(f"There are no rows in {name}. Check what the test loads.")
        self._X = _two_dimensional(name, X)
        self.names = column_names(self._X)
        self.has_names = hasattr(X, "columns") or isinstance(self._X, pd.DataFrame)
        if not self.names:
            raise GateUsageError(f"There are no columns in {name}. Check what the test loads.")
        self._positions = {each: at for at, each in enumerate(self.names)}
        if len(self._positions) < len(self.names):
            repeated = {n: 0 for at, n in enumerate(self.names) if self._positions[n] != at}
            raise GateUsageError(
                f"More than one column of {name} is called {listed(map(repr, repeated))}, so the "
                "columns cannot be matched by name. Rename or drop the repeats."
            )

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def take_names(self, names: list[Any]) -> None:
        """Call the columns by these names, in order."""
        self.names, self._positions = names, {each: at for at, each in enumerate(names)}

    def cells(self, name: Any) -> pd.Series:
        X, at = self._X, self._positions[name]
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, at]
        if is_from("pyarrow", X):
            return pd.Series(X.column(at).to_pandas())
        if sparse.issparse(X):
            stored = slice(*X.indptr[at : at + 2])
            values = np.zeros(self.rows, X.dtype)
            np.add.at(values, X.indices[stored], X.data[stored])
        else:
            values = X.to_series(at).to_numpy() if is_from("polars", X) else X[:, at]
        return pd.Series(values if values.ndim == 1 else values.tolist(), copy=False)

    def column(self, name: Any) -> Column:
        """A column that the table lacks is read as missing in every row."""
        if name not in self:
            return Column("empty", np.full(self.rows, np.nan))
        column = read_column(self.cells(name))
        if column is None:
            raise GateUsageError(
                f"In {self.name}, {column_label(name)} holds lists or other collections, which "
                "have no distribution to compare. Give each item a column of its own, or leave "
                f"it out with allow={name!r}."
            )
        return column


def matched_tables(reference: Any, new: Any) -> tuple[Table, Table]:
    """Columns are matched by name or, if a side has no names, by position."""
    tables = before, after = Table("the reference", reference), Table("the new data", new)
    if before.has_names != after.has_names:
        named, unnamed = tables if before.has_names else tables[::-1]
        if len(named.names) != len(unnamed.names):
            raise GateUsageError(
                f"There are {len(named.names):,} columns in {named.name} and "
                f"{len(unnamed.names):,} in {unnamed.name}, which has no names to match them by. "
                "Pass two frames, or the same columns in the same order."
            )
        unnamed.take_names(named.names)
    if not any(name in after for name in before.names):
        raise GateUsageError(
            f"The two sides share no column: the reference has {listed(map(repr, before.names), 4)}"
            f", and the new data {listed(map(repr, after.names), 4)}. Give them the same names."
        )
    return tables


def _two_dimensional(name: str, X: Any) -> Any:
    X = as_array(X)
    if sparse.issparse(X):
        return (X.reshape(-1, 1) if X.ndim == 1 else X).tocsc()
    if hasattr(X, "columns"):
        return X
    if isinstance(X, list | tuple):
        if all(isinstance(row, dict) for row in X):
            return pd.DataFrame(list(X))
        X = np.array(X, object)
    elif isinstance(X, pd.Series):
        return X.to_frame() if X.name is not None else X.to_numpy()[:, None]
    elif isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    X = np.asarray(X)
    if X.dtype.names:
        return pd.DataFrame(X)
    if X.ndim > 2:
        raise GateUsageError(
            f"There are {X.ndim} dimensions in {name}, and only rows and columns can be compared. "
            "Pass a table of what matters about each row, such as its mean or its embedding."
        )
    return X.reshape(len(X), 1) if X.ndim == 1 else X


def read_column(cells: pd.Series) -> Column | None:
    """None if the cells hold collections."""
    column = _read(cells)
    if column is not None and np.isnan(column.values).all():
        return Column("empty", column.values)
    return column


def _read(cells: pd.Series) -> Column | None:
    dtype = cells.dtype
    if dtype.kind in "biuf":
        saved = np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
        values = cells.to_numpy(float, na_value=np.nan)
        precision = saved.type if saved.kind == "f" else np.float64
        return Column("numbers", np.ascontiguousarray(values), precision=precision)
    if dtype.kind == "m":
        return Column("durations", cells.dt.total_seconds().to_numpy(float, na_value=np.nan))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError, NotImplementedError:
        return None
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    each = _read_distinct(distinct)
    if each is None:
        return None
    return Column(each.kind, np.append(each.values, np.nan)[codes], each.labels, each.precision)


def _read_distinct(distinct: pd.Index) -> Column | None:
    if distinct.dtype.kind in "biufm":
        return _read(pd.Series(distinct))
    inferred = pd.api.types.infer_dtype(distinct)
    if inferred in _NUMBERS:
        return Column("numbers", distinct.to_numpy(float))
    if inferred == "timedelta":
        return _read(pd.Series(pd.to_timedelta(distinct)))
    if inferred in _TIMES or distinct.dtype.kind == "M":
        return Column("timestamps", np.arange(len(distinct), dtype=float))
    if inferred == "string":
        return Column("text", np.arange(len(distinct), dtype=float), distinct.astype("str"))
    if any(map(pd.api.types.is_list_like, distinct)):
        return None
    codes, labels = pd.factorize(pd.Index(list(map(str, distinct)), dtype="str"))
    return Column("text", codes.astype(float), labels)
