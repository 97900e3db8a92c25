"""Refusing folds that are malformed, that would leak, or that would never end."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.packed_folds import packed, unpacked
from pytest_modelgate.data.queries import refuse_cut_queries
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

MOST_FOLDS = 10_000
MOST_TESTS_PER_ROW = 200


def refuse_too_many(folds: Any, tests_per_row: float = 0) -> None:
    if folds > MOST_FOLDS:
        raise GateUsageError(
            f"cv gives more than {MOST_FOLDS:,} folds, and each needs a fit. Use cv=10."
        )
    if tests_per_row > MOST_TESTS_PER_ROW:
        raise GateUsageError(
            f"cv tests each row more than {MOST_TESTS_PER_ROW} times, and may never end. "
            "Use cv=10, or RepeatedKFold with a few repeats."
        )


def checked(pairs: Iterable[Any], data: Data) -> list[Fold]:
    if isinstance(pairs, Sized):
        refuse_too_many(len(pairs))
    folds: list[Fold] = []
    tested = 0
    sizes = None if data.queries is None else np.bincount(data.queries)
    for pair in pairs:
        where = f"Fold {len(folds) + 1}"
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise GateUsageError(f"{where} of cv is not a (train, test) pair of row positions.")
        train, test = (_positions(side, len(data), where) for side in pair)
        tested += len(test)
        refuse_too_many(len(folds) + 1, tested / len(data))
        _refuse_leaks(train, test, data, where)
        if data.queries is not None and sizes is not None:
            refuse_cut_queries(data.queries, sizes, test, where)
        fold = Fold(test, len(data))
        complete = len(train) + len(test) == len(data) and np.array_equal(fold.train, train)
        folds.append(fold if complete else Fold(test, len(data), packed(train)))
    if not folds:
        raise GateUsageError("cv gave no folds. A generator can be used once; make it a list.")
    return [replace(fold, given_train=unpacked(fold.given_train)) for fold in folds]


def _positions(side: Any, rows: int, where: str) -> Array:
    positions = np.asarray(side)
    if positions.dtype == bool and positions.shape == (rows,):
        positions = np.flatnonzero(positions)
    if not positions.size:
        raise GateUsageError(f"{where} has no training rows or no test rows. Check cv.")
    valid = positions.ndim == 1 and positions.dtype.kind in "iu"
    if not (valid and 0 <= positions.min() <= positions.max() < rows):
        raise GateUsageError(f"{where} must name rows by position, from 0 to {rows - 1:,}.")
    return positions.astype(np.int32 if rows < 2**31 else np.int64)


def _refuse_leaks(train: Array, test: Array, data: Data, where: str) -> None:
    groups, tested = data.groups, np.zeros(len(data), bool)
    tested[test if groups is None else groups[test]] = True
    if tested.take(train if groups is None else groups[train]).any():
        what = "rows" if data.groups is None else "groups"
        raise GateUsageError(f"{where} tests on {what} that it trains on. Keep them apart in cv.")
    if data.time is not None and data.time[train].max() >= data.time[test].min():
        raise GateUsageError(
            f"{where} trains on rows that are no earlier than those it tests (a date index counts "
            "as time). Use a number of folds or TimeSeriesSplit, or pass time=False."
        )
