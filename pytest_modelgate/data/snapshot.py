"""A copy of the user's rows that their later edits cannot change."""

import copy
import tempfile
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.containers import is_from, sliceable, take
from pytest_modelgate.data.tensors import is_tensor

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes})
_LARGE_BYTES = 2**26


def snapshot(X: Any) -> Any:
    if X is None:
        return None
    if sparse.issparse(X):
        return sliceable(X).copy()
    if isinstance(X, pd.DataFrame):
        result = X.copy()
        for position, dtype in enumerate(X.dtypes):
            if _is_still_shared(dtype):
                result.isetitem(position, snapshot(X.iloc[:, position]))
        return result
    if isinstance(X, pd.Series) and _is_still_shared(X.dtype):
        cells = snapshot(X.to_numpy()) if X.dtype == object else _arrow_copy(X.array)
        return pd.Series(cells, X.index, X.dtype, X.name)
    if isinstance(X, np.ndarray):
        return _array(X)
    if is_from("polars", X) or is_from("pyarrow", X):
        # Their own copies share memory with the NumPy arrays that they were made from.
        return take(X, np.arange(len(X)))
    copied = _copied(X)
    return take(X, np.arange(len(X))) if copied is X and hasattr(X, "shape") else copied


def _is_still_shared(dtype: Any) -> bool:
    """Whether a column still shares memory after pandas' own deep copy."""
    return isinstance(dtype, pd.ArrowDtype) or pd.api.types.is_object_dtype(dtype)


def _arrow_copy(cells: Any) -> Any:
    return pd.arrays.ArrowExtensionArray(copy.deepcopy(cells.__arrow_array__()))


def _array(X: Any) -> Any:
    if isinstance(X, np.memmap) and X.nbytes > _LARGE_BYTES:
        with tempfile.TemporaryFile() as file:  # Data on disk may not fit in memory.
            X.tofile(file)
            file.flush()
            return np.memmap(file, X.dtype, "c", shape=X.shape)
    result = X.copy("K")
    if X.dtype == object and not _IMMUTABLE.issuperset(map(type, X.flat)):
        np.frompyfunc(_copied, 1, 1)(X, out=result)
    return result


def _copied(value: Any) -> Any:
    """Like deepcopy, but many times faster on plain rows."""
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if kind in (list, tuple):
        return kind(value if _IMMUTABLE.issuperset(map(type, value)) else map(_copied, value))
    if is_tensor(value):
        return value.detach().clone()
    if kind is dict:
        return dict(zip(value, _copied(list(value.values())), strict=True))
    try:
        return copy.deepcopy(value)
    except Exception:  # An open file, say.
        return value
