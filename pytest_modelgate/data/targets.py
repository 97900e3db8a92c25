"""Reading y into a NumPy array, and finding its classes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.containers import PANDAS
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.data.tensors import is_tensor, without_tensors
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import counted, listed
from pytest_modelgate.utils.typing import Array

# "clustering", or a key of `tasks.registry.TASKS`.
type Kind = str

MOST_CLASSES = 10_000
_FEW_CLASSES = 20
# A small test set can hold about one row of each class.
_ALWAYS_CLASSES = 200


def plain(name: str, values: Any, *, copy: bool = True) -> Array:
    """A NumPy copy with its natural dtype and nothing missing, whatever held the values."""
    values = without_tensors(name, values)
    if sparse.issparse(values):
        values = values.toarray()
    if np.ma.isMaskedArray(values):
        refuse_rows(name, np.ma.getmaskarray(values), "masked")
    # A list goes through objects: NumPy would turn [1, "a"] and ["a", nan] into text.
    array: Array = (
        np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    )
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2):
        raise GateUsageError(f"{name} must have one or two dimensions, not shape {array.shape}.")
    is_finite = array.dtype.kind == "f" and np.isfinite(array).all()
    if not is_finite:
        refuse_rows(name, pd.isna(array), "missing")
    if array.dtype == object:
        array = _unboxed(name, array)
    if array.dtype.kind == "f" and not is_finite:
        refuse_rows(name, np.isinf(array), "infinite")
    return array.copy() if copy else array


def refuse_rows(name: str, mask: Array, what: str) -> None:
    if mask.any():
        rows = np.flatnonzero(mask.reshape(len(mask), -1).any(1))
        raise GateUsageError(
            f"{name} is {what} in {counted(len(rows), 'row')}, first at position "
            f"{listed(rows[:5])}. Drop those rows or fill them in."
        )


def _unboxed(name: str, array: Array) -> Array:
    kind = pd.api.types.infer_dtype(array.ravel())
    if kind == "string":
        return array
    if kind in ("integer", "boolean"):
        return array.astype(np.int64 if kind == "integer" else bool)
    if kind in ("floating", "mixed-integer-float", "decimal"):
        return array.astype(float)
    types = sorted({type(value).__name__ for value in array.ravel()})
    raise GateUsageError(
        f"{name} must be all numbers or all text, and it holds {listed(types)}. "
        "Convert it to one type; for sets of labels, use MultiLabelBinarizer."
    )


def like(original: Any, values: Array) -> Any:
    """Plain values under the user's own index and names, for a model that expects them."""
    if is_tensor(original):
        return original.detach().clone()
    if not isinstance(original, PANDAS):
        return values
    if values.ndim == 2:
        return pd.DataFrame(values, original.index, original.columns)
    name = original.name if isinstance(original, pd.Series) else original.columns[0]
    return pd.Series(values, original.index, name=name)


def is_text(values: Array) -> bool:
    return values.dtype.kind in "OUST"


def has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.trunc(values)).any())


def is_one_hot(values: Array) -> bool:
    if values.ndim != 2 or is_text(values):
        return False
    return bool(((values == 0) | (values == 1)).all() and (values.sum(1) == 1).all())


def outlier_label(classes: Iterable[Any]) -> int:
    """Of the two labels, the one that an outlier detector's -1 stands for."""
    labels = set(classes)
    if labels not in ({0, 1}, {-1, 1}):
        raise GateUsageError(
            "An outlier detector needs the labels 0 and 1 (1 is an outlier), or 1 and -1 (-1 is "
            f"one), and y holds {listed(map(repr, sorted(labels)))}. Pass rows of both kinds, "
            "and a y that is True for the outliers."
        )
    return -1 if -1 in labels else 1


def distinct(values: Array) -> set[Any]:
    return set(pd.unique(values.ravel()).tolist())


def guess_kind(values: Array) -> Kind | None:
    """The task that the values suggest. None for many scattered integers, which fit either."""
    if has_fractions(values):
        return "regression"
    if is_text(values):
        return "classification"
    seen = distinct(values)
    if len(seen) <= _FEW_CLASSES and len(seen) <= max(3, len(values) / 2):
        return "classification"
    numbered = max(seen) - min(seen) == len(seen) - 1 and min(seen) in (0, 1)
    return "classification" if numbered and values.size >= 5 * len(seen) else None


def with_positive(target: Target, pos_label: object) -> Target:
    if pos_label is None or target.is_numeric or target.task == "clustering":
        return target
    if not target.is_binary:
        raise GateUsageError(
            f"pos_label is for two classes, and this task is {target.task}. "
            f"Put label={pos_label!r} on the gate to judge that class against the rest."
        )
    return replace(target, positive=target.position(pos_label, "pos_label"))


def find_classes(values: Array, other_labels: Iterable[Array]) -> tuple[Any, ...]:
    """`other_labels` are those of the model, its predictions or its training rows."""
    if has_fractions(values):
        raise GateUsageError(
            "y holds fractions, which cannot be classes. Use a regressor, or bin the target."
        )
    own = classes = distinct(values)
    if len(own) > MOST_CLASSES or len(own) > max(_ALWAYS_CLASSES, values.size / 2):
        raise GateUsageError(
            f"y has {len(own):,} different labels in {len(values):,} rows, like an ID column "
            f"or a regression target. The limit is one label per two rows, and "
            f"{MOST_CLASSES:,} in all. "
            "Pass the column of classes, use a regressor, or say task='text' for generated text."
        )
    for labels in other_labels:
        others = distinct(labels)
        disjoint = not own & others and len(own) > 1 and len(others) > 1
        if is_text(labels) != is_text(values) or disjoint or len(others) > MOST_CLASSES:
            raise GateUsageError(
                f"The true labels are {listed(map(repr, sorted(own)), 5)}, and the model's are "
                f"{listed(map(repr, sorted(others)), 5)}. Spell both the same way."
            )
        classes = classes | others
    return tuple(sorted(classes))
