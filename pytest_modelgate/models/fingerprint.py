"""A digest of models and data that differs whenever a fit could."""

import datetime
import decimal
import hashlib
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.data.tensors import as_array, is_tensor
from pytest_modelgate.models import cacheability
from pytest_modelgate.models.library_state import installed_files

# Exact types that their repr describes in full. A subclass could hide user code.
_PLAIN = frozenset(
    {type(None), bool, int, float, str, bytes, range, decimal.Decimal, datetime.date}
    | {datetime.datetime, pd.Timestamp, pd.Timedelta, pd.Period, type(pd.NA), type(pd.NaT)}
)
# A larger array is hashed in pieces, on every core.
_CHUNK_BYTES = 2**24


class _NoFingerprint(Exception):
    """Something holds user code, or cannot be described in full."""


def fingerprint(value: object, *, this_call_only: bool = False) -> str | None:
    """`None` if the value holds user code, which `this_call_only` tells apart by its id instead."""
    digest = _Digest(this_call_only)
    try:
        digest.add(value)
    except _NoFingerprint, RecursionError:
        return None
    return digest.hash.hexdigest()


def library_version(name: str) -> list[object]:
    return [sys.modules[name].__version__, installed_files(name)]


class _Digest:
    def __init__(self, by_identity: bool) -> None:
        self.hash = hashlib.sha256()
        self.by_identity = by_identity

    def _text(self, text: str) -> None:
        self.hash.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def add(self, value: Any) -> None:
        kind = type(value)
        self._text(f"{kind.__module__}.{kind.__qualname__}")
        if kind in _PLAIN:
            self._text(repr(value))
        elif kind in (list, tuple):
            self._items(value)
        elif kind is dict:
            self._items(list(value))
            self._items(list(value.values()))
        elif kind in (set, frozenset):
            self._items(sorted(value, key=repr))
        elif kind is slice:
            self._items([value.start, value.stop, value.step])
        elif isinstance(value, np.dtype):
            self._text(repr(value))
        elif kind in (np.ndarray, np.memmap) or (
            isinstance(value, np.generic) and is_from("numpy", value)
        ):
            self._array(np.asarray(value))
        elif kind in (pd.DataFrame, pd.Series) or (
            isinstance(value, pd.Index) and is_from("pandas", value)
        ):
            self._pandas(value)
        elif is_tensor(value) and is_from("torch", value):
            self._items([str(value.dtype), str(value.device), as_array(value)])
        elif is_from("polars", value) and kind.__name__ in ("DataFrame", "Series"):
            self._polars(value)
        elif sparse.issparse(value) and is_from("scipy", value):
            packed = value if value.format in ("csr", "csc") else value.tocsr()
            self._items([value.shape, packed.data, packed.indices, packed.indptr])
        else:
            self._code(value)

    def _items(self, values: list[Any] | tuple[Any, ...]) -> None:
        self._text(str(len(values)))
        if _PLAIN.issuperset(map(type, values)):
            self._text(repr(values))
        else:
            for value in values:
                self.add(value)

    def _array(self, values: np.ndarray) -> None:
        self._text(f"{values.dtype!r}{values.shape}{values.flags.f_contiguous}")
        if values.dtype.hasobject:
            self._items(values.ravel().tolist())
        else:
            self._bytes(values.ravel("A").view(np.uint8).data)

    def _bytes(self, data: memoryview) -> None:
        if len(data) <= _CHUNK_BYTES:
            self.hash.update(data)
            return
        chunks = (data[at : at + _CHUNK_BYTES] for at in range(0, len(data), _CHUNK_BYTES))
        with ThreadPoolExecutor(joblib.cpu_count()) as threads:
            for part in threads.map(hashlib.sha256, chunks):
                self.hash.update(part.digest())

    def _pandas(self, value: Any) -> None:
        if isinstance(value, pd.DataFrame):
            self._items([value.index, value.columns])
            for _, column in value.items():
                self._column(column)
        else:
            self._items([value.index, value.name] if isinstance(value, pd.Series) else [])
            self._column(value)

    def _column(self, values: Any) -> None:
        dtype = values.dtype
        if isinstance(dtype, np.dtype):
            self._array(values.to_numpy())
        elif not is_from("pandas", dtype):
            raise _NoFingerprint
        elif isinstance(dtype, pd.CategoricalDtype):
            self._items([dtype.categories, dtype.ordered, values.array.codes])
        elif isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
            codes, distinct = values.factorize()
            self._items([repr(dtype), codes, distinct.tolist()])
        else:
            self._items([repr(dtype), values.tolist()])

    def _polars(self, value: Any) -> None:
        for column in value.get_columns() if hasattr(value, "get_columns") else [value]:
            cells = column.to_numpy() if column.dtype.is_float() else column.to_list()
            order = (
                column.dtype.categories.to_list() if str(column.dtype).startswith("Enum") else []
            )
            self._items([column.name, str(column.dtype), order, cells, column.is_null().to_numpy()])

    def _code(self, value: Any) -> None:
        kind = type(value)
        if name := cacheability.listed_name(value):
            self._text(name)
        elif not hasattr(value, "__dict__"):
            raise _NoFingerprint
        elif cacheability.is_listed_class(kind) and not cacheability.reads_outside(value):
            self.add(vars(value))
            if cacheability.is_booster(value):
                self.add(library_version(kind.__module__.partition(".")[0]))
        elif self.by_identity and isinstance(value, types.FunctionType | type):
            self._text(str(id(value)))
        elif self.by_identity and hasattr(value, "get_params"):
            self._items([id(kind), value.get_params(deep=False), vars(value)])
        else:
            raise _NoFingerprint
