"""Perturbing X, for the robustness gates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data import containers
from pytest_modelgate.data.row_hashes import both_hashes, row_hashes
from pytest_modelgate.data.snapshot import snapshot
from pytest_modelgate.data.tensors import as_array, is_tensor
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RowSet
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors

NOISE_SCALE = 0.1
MISSING_SHARE = 0.1


def change_name(under: RowSet) -> str:
    return under if isinstance(under, str) else getattr(under, "__name__", type(under).__name__)


def checked_change(under: Any) -> RowSet:
    if not (callable(under) or (isinstance(under, str) and under in ("noise", "missing"))):
        raise GateUsageError(f"under must be 'noise', 'missing' or a function of X, not {under!r}.")
    return under  # type: ignore[no-any-return]


def changed(X: Any, under: RowSet, seed: int) -> Any:
    name = change_name(under)
    if callable(under):
        with seeded(seed), wrap_user_errors(f"under={name}"):
            result = under(snapshot(X))
        if result is None:
            raise GateUsageError(f"under={name} returned nothing. Return the changed X.")
        containers.check_lined_up({"X": X, f"{name}(X)": result})
        # Another dtype or order of columns is a change too.
        is_same = (before := fingerprint(X)) is not None and before == fingerprint(result)
        # If values changed too, restore the column order. Otherwise every row counts as changed.
        if moves_columns(X, result) and _differing(X, result).any():
            result = containers.with_columns(result, containers.column_names(X))
    else:
        result = _each_column(X, under, np.random.default_rng(seed))
        some = np.random.default_rng(seed).permutation(containers.row_count("X", X))[:2000]
        old, new = (row_hashes(containers.take(each, some)) for each in (X, result))
        is_same = np.array_equal(old, new)
    if is_same:
        why = "It changes only numeric columns that vary. " if under == "noise" else ""
        raise GateUsageError(
            f"under={name} leaves X as it is, so this gate cannot fail. {why}"
            "Pass a function that changes the inputs."
        )
    return containers.sliceable(result)


def moves_columns(X: Any, changed_X: Any) -> bool:
    both_have_names = hasattr(X, "columns") and hasattr(changed_X, "columns")
    return both_have_names and containers.is_reordered(
        *map(containers.column_names, (X, changed_X))
    )


def altered_rows(X: Any, changed_X: Any) -> Array:
    """Which rows hold other values. A change of dtypes or column order alone alters them all."""
    differing = _differing(X, changed_X)
    return differing if differing.any() else ~differing


def what_changes(X: Any, changed_X: Any, row: int) -> str:
    """One row's inputs before and after, for a message."""
    old, new = (containers.take(each, np.array([row])) for each in (X, changed_X))
    names = containers.column_names(old)
    if not names or set(names) != set(containers.column_names(new)):
        return " -> ".join(shortened(next(iter(each))) for each in (old, new))
    before, after = (containers.columns(each, names) for each in (old, new))
    changes = (
        f"{containers.column_label(name)} {shortened(before[name][0])} -> "
        f"{shortened(after[name][0])}"
        for name in names
        if not before[name].equals(after[name])
    )
    return listed(changes, 3)


def shortened(value: Any) -> str:
    value = as_array(value)
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    text = repr(str(value)) if isinstance(value, str) else " ".join(str(value).split())
    # What a change adds is often at the end.
    return text if len(text) <= 120 else f"{text[:60]} ... {text[-55:]}"


def _differing(X: Any, changed_X: Any) -> Array:
    return np.asarray(np.not_equal(*both_hashes(X, changed_X)))


def _each_column(X: Any, under: str, random: np.random.Generator) -> Any:
    if isinstance(X, pd.DataFrame):
        result = X.copy()
        for position in range(X.shape[1]):
            result.isetitem(position, _series(X.iloc[:, position], under, random))  # type: ignore[arg-type]
        return result
    if is_tensor(X):
        values = _each_column(as_array(X), under, random)
        keeps_dtype = under == "noise" or X.is_floating_point()
        return (X if keeps_dtype else X.float()).new_tensor(values)
    if isinstance(X, pd.Series):
        return _series(X, under, random)
    if containers.is_from("polars", X) and containers.column_names(X):
        return X.with_columns(_polars_series(each, under, random) for each in X.get_columns())
    if sparse.issparse(X):
        result = X.copy()
        result.sum_duplicates()
        noise = under == "noise"
        result.data = _noisy_cells(result, random) if noise else _blanked(result.data, random)
        return result
    values = np.asarray(X)
    if values.dtype.kind not in "biuf" or containers.is_from("pyarrow", X):
        raise GateUsageError(f"under={under!r} needs a frame or numbers. Pass a function of X.")
    return (_noisy if under == "noise" else _blanked)(values, random)


def _series(values: pd.Series, under: str, random: np.random.Generator) -> pd.Series:
    if under == "missing":
        # With a missing value, booleans would become objects, which few models take.
        values = values.astype(float) if values.dtype == bool else values
        return values.mask(random.random(len(values)) < MISSING_SHARE)
    if values.dtype.kind not in "iuf":
        return values
    noisy = _noisy(values.to_numpy(float, na_value=np.nan), random)
    return pd.Series(noisy, values.index).astype(values.dtype)


def _polars_series(values: Any, under: str, random: np.random.Generator) -> Any:
    series = type(values)
    if under == "missing":
        rows = np.where(random.random(len(values)) < MISSING_SHARE, np.nan, np.arange(len(values)))
        return values.gather(series(rows, nan_to_null=True).cast(int))
    if not values.dtype.is_numeric():
        return values
    noisy = _noisy(values.cast(float).to_numpy(), random)
    return series(values.name, noisy, nan_to_null=True).cast(values.dtype)


def _noisy(values: Array, random: np.random.Generator) -> Array:
    """Values stay within their column's range, and whole numbers stay whole."""
    known = np.ma.masked_invalid(values)
    spread, low, high = (np.ma.filled(each(0), 0) for each in (known.std, known.min, known.max))
    return _add_noise(
        values, spread, low, high, np.ma.filled((known % 1 == 0).all(0), False), random
    )


def _noisy_cells(X: Any, random: np.random.Generator) -> Array:
    """Add noise to the stored cells of a sparse matrix, scaled by column. Zeros stay zeros."""
    known = X.astype(float)
    known.data[~np.isfinite(known.data)] = 0
    at, (rows, width) = known.tocoo().col, X.shape
    cells = known.data
    mean, squares, fractions = (
        np.bincount(at, each, width) / rows for each in (cells, cells**2, cells % 1)
    )
    spread = np.sqrt(np.maximum(squares - mean**2, 0))
    low, high = (each(axis=0).toarray().ravel() for each in (known.min, known.max))
    return _add_noise(X.data, spread[at], low[at], high[at], fractions[at] == 0, random)


def _add_noise(
    values: Array, spread: Array, low: Array, high: Array, whole: Array, random: np.random.Generator
) -> Array:
    noisy = values + random.standard_normal(values.shape) * NOISE_SCALE * spread
    if whole.any():
        # Round up or down at random: rounding to the nearest would undo small amounts of noise.
        noisy = np.where(whole, np.floor(noisy + random.random(values.shape)), noisy)
    return np.asarray(np.clip(noisy, low, high)).astype(values.dtype)


def _blanked(values: Array, random: np.random.Generator) -> Array:
    return np.where(random.random(values.shape) < MISSING_SHARE, np.nan, values)
