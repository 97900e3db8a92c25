"""Holding the folds of a generator in little memory, until it is known that they are not too many.

Leave-one-out pairs list almost every row in every fold, in long runs of consecutive positions.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pytest_modelgate.utils.typing import Array

_SHORTEST_MEAN_RUN = 8


class _Runs(NamedTuple):
    # Each run's first value less its place, and its length.
    offsets: Array
    lengths: Array


def packed(side: Any) -> Any:
    """Runs of consecutive positions where that saves memory. Anything else stays as it is."""
    is_list = isinstance(side, list) and set(map(type, side)) == {int}
    rows = np.array(side) if is_list else side
    if not (type(rows) is np.ndarray and rows.ndim == 1 and rows.dtype.kind == "i"):
        return side
    starts = np.append(0, np.flatnonzero(np.diff(rows) != 1) + 1)
    if len(starts) * _SHORTEST_MEAN_RUN > len(rows) or rows.itemsize < 4:
        return side
    return _Runs((rows[starts] - starts).astype(rows.dtype), np.diff(starts, append=len(rows)))


def unpacked(side: Any) -> Any:
    if not isinstance(side, _Runs):
        return side
    rows = np.repeat(side.offsets, side.lengths)
    rows += np.arange(len(rows), dtype=rows.dtype)
    return rows


class Replays:
    """A generator on a marker serves many tests, and each must get all its folds."""

    def __init__(self) -> None:
        self._kept: dict[Iterator[Any], Iterator[Any]] = {}

    def of(self, cv: Any) -> Any:
        if not isinstance(cv, Iterator):
            return cv
        if cv not in self._kept:
            (self._kept[cv],) = itertools.tee(map(_each_side(packed), cv), 1)
        return map(_each_side(unpacked), itertools.tee(self._kept[cv], 1)[0])


def _each_side(convert: Any) -> Any:
    return lambda pair: tuple(map(convert, pair)) if isinstance(pair, tuple | list) else pair
