"""Row hashes that are equal for equal rows, in any container."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.containers import column, column_names, take
from pytest_modelgate.data.tensors import as_array, is_tensor
from pytest_modelgate.utils.typing import Array


def both_hashes(X: Any, others: Any) -> tuple[Array, Array]:
    """Row hashes of two tables whose columns may differ in order or precision."""
    ours = theirs = np.zeros(1, np.uint64)
    for one, other in paired_hashes(X, others):
        ours, theirs = joined([ours, one]), joined([theirs, other])
    return ours, theirs


def paired_hashes(X: Any, others: Any) -> Iterator[tuple[Array, Array]]:
    """Hashes of each pair of columns, matched by name or position, or else of whole rows."""
    precision = np.float32 if _has_float32(X) or _has_float32(others) else float
    X, others = _flat(X), _flat(others)
    ours, theirs = column_names(X), column_names(others)
    if sparse.issparse(X) or sparse.issparse(others) or len(ours) != len(theirs):
        yield row_hashes(X, precision), row_hashes(others, precision)
        return
    theirs = ours if set(ours) == set(theirs) else theirs
    # In random order, because the first pixels are the same in most images.
    for at in np.random.default_rng(0).permutation(len(ours)):
        yield (
            _hashed(column(X, ours[at]), precision),
            _hashed(column(others, theirs[at]), precision),
        )


def _has_float32(X: Any) -> bool:
    if hasattr(X, "dtype"):
        return bool(X.dtype == np.float32)
    if isinstance(X, pd.DataFrame):
        return any(dtype in ("float32", "Float32") for dtype in X.dtypes)
    first = take(X, np.arange(1))
    return any(column(first, name).dtype == "float32" for name in column_names(first))


def row_hashes(X: Any, precision: type = float) -> Array:
    if not sparse.issparse(X):
        return joined(column_hashes(X, precision))
    X = X.tocsr().astype(precision)
    X.sum_duplicates()
    X.eliminate_zeros()
    cells = joined(map(pd.util.hash_array, (X.indices.astype(np.int64), X.data)))
    running = np.concatenate([np.zeros(1, np.uint64), cells.cumsum()])
    return np.asarray(np.diff(running[X.indptr]))


def column_hashes(X: Any, precision: type = float) -> Iterator[Array]:
    X = _flat(X)
    return (_hashed(column(X, name), precision) for name in column_names(X))


def _flat(X: Any) -> Any:
    X = list(map(as_array, X)) if isinstance(X, list) and is_tensor(X[0]) else as_array(X)
    if len(getattr(X, "shape", ())) > 2:
        return np.asarray(X).reshape(len(X), -1)
    if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "biuf":
        return X[:, None]
    is_ragged = isinstance(X, list | tuple) and column_names(X) and len({*map(len, X)}) > 1
    if column_names(X) and not is_ragged:
        return X
    # Arrays are hashed as bytes, because str() abbreviates a large one.
    return [
        [hashlib.sha256(row.tobytes()).hexdigest() if isinstance(row, np.ndarray) else row]
        for row in X
    ]


def _hashed(values: pd.Series, precision: type) -> Array:
    if values.dtype.kind not in "biuf":
        return pd.util.hash_array(values.astype(str).to_numpy(object))
    # Adding 0 turns -0.0 into 0.0, and all kinds of NaN become one.
    with np.errstate(over="ignore"):
        numbers = values.to_numpy(float, na_value=np.nan).astype(precision) + 0.0
    return pd.util.hash_array(np.where(np.isnan(numbers), np.nan, numbers))


def joined(columns: Iterable[Array]) -> Array:
    hashes = np.zeros(1, np.uint64)
    for each in columns:
        hashes = pd.util.hash_array(hashes + each)
    return hashes
