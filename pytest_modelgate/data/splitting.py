"""Drawing the folds, once, from whatever was given as `cv`."""

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import model_selection as splitters

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.fold_checks import checked, refuse_too_many
from pytest_modelgate.data.folds import Split, uses_groups
from pytest_modelgate.data.leave_one_out import rebalanced
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly, seeded, wrap_user_errors
lazy from pytest_modelgate.data.windows import last_windows


def draw(cv: Any, data: Data, seed: int) -> Split:
    if data.forecast and data.forecast.horizon:
        return _by_horizon(cv, data)
    return rebalanced(_drawn(cv, data, seed), data, seed)


def _by_horizon(cv: Any, data: Data) -> Split:
    if isinstance(cv, bool) or not isinstance(cv, Integral) or int(cv) < 1:
        raise GateUsageError(f"With horizon=, cv is the number of windows, not {cv!r}. Use cv=5.")
    refuse_too_many(cv)
    windows, time = last_windows(data, int(cv)), data.time
    assert time is not None
    tests = (np.flatnonzero(windows.of_row == at) for at in range(len(windows.names)))
    pairs = (_in_order(np.flatnonzero(time < windows.known[test[0]]), test, data) for test in tests)
    named = zip(checked(pairs, data), windows.names, strict=True)
    folds = [replace(fold, name=name) for fold, name in named]
    return Split(folds, windows.description, time, windows)


def _drawn(cv: Any, data: Data, seed: int) -> Split:
    time = data.time
    with seeded(seed), wrap_user_errors("Splitting the rows", " Check cv."):
        if isinstance(cv, Real) and not isinstance(cv, bool):
            with quietly():
                pairs, description = _from_number(cv, data, seed)
                return Split(checked(pairs, data), description, time)
        if hasattr(cv, "split") and not isinstance(cv, str | type):
            pairs, description = _from_splitter(cv, data, seed)
            if time is None and isinstance(cv, splitters.TimeSeriesSplit):
                time = np.arange(len(data))
        elif isinstance(cv, Iterable) and not isinstance(cv, str):
            pairs, description = cv, "given"
        else:
            raise _not_a_cv(cv)
        folds = checked(pairs, data)
    return Split(folds, f"{counted(len(folds), 'fold')}, {description}", time)


def _not_a_cv(cv: object) -> GateUsageError:
    return GateUsageError(
        "cv must be a number of folds from 2 up, a test share such as 0.3, a splitter such as "
        f"KFold(5), or (train, test) pairs of row positions, not {cv!r}."
    )


def _from_number(cv: Any, data: Data, seed: int) -> tuple[Iterable[Any], str]:
    whole = isinstance(cv, Integral)
    if not (cv >= 2 if whole else 0 < cv < 1):
        raise _not_a_cv(cv)
    refuse_too_many(cv)
    size = f"{cv} folds" if whole else f"one {100 - 100 * cv:g}/{100 * cv:g} split"
    if data.time is not None:
        timestamps = data.time.max() + 1
        _require(cv + 1 if whole else 2, timestamps, "different times")
        forward = splitters.TimeSeriesSplit(cv) if whole else None
        return _forward(forward, cv, data), f"{size}, forward in time"
    grouped = data.groups is not None
    units = len(data) if data.groups is None else data.groups.max() + 1
    _require(cv if whole else 2, units, "groups" if grouped else "rows")
    stratified = data.target.one_class_per_row and _can_stratify(cv, data)
    if whole:
        plain = (splitters.KFold, splitters.StratifiedKFold)
        by_group = (splitters.GroupKFold, splitters.StratifiedGroupKFold)
        splitter = (by_group if grouped else plain)[stratified](cv, shuffle=True, random_state=seed)
    else:
        plain = (splitters.ShuffleSplit, splitters.StratifiedShuffleSplit)
        kind = splitters.GroupShuffleSplit if grouped else plain[stratified]
        splitter = kind(1, test_size=cv, random_state=seed)
    how = ["stratified"] * stratified + ["by group"] * grouped + [f"shuffled (seed {seed})"]
    return splitter.split(data.y_true, data.y_true, data.groups), ", ".join([size, *how])


def _can_stratify(cv: Any, data: Data) -> bool:
    sizes = np.bincount(data.y_true)
    sizes = sizes[sizes > 0]
    if isinstance(cv, Integral):
        return bool(sizes.max() >= cv)
    smaller_side = math.floor(min(cv, 1 - cv) * len(data))
    return bool(data.groups is None and sizes.min() >= 2 and smaller_side >= len(sizes))


def _require(needed: int, present: int, what: str) -> None:
    if present < needed:
        raise GateUsageError(
            f"This split needs {needed:,} {what}, and there are {present:,}. Lower cv, or add data."
        )


def _forward(splitter: Any, test_share: float, data: Data) -> Iterator[tuple[Array, Array]]:
    """Splits the distinct times, so that no timestamp lands on both sides."""
    assert data.time is not None
    timestamps = np.arange(data.time.max() + 1)
    if splitter is None:
        start = max(1, np.sort(data.time)[-math.ceil(test_share * len(data))])
        pairs = [(timestamps[:start], timestamps[start:])]
    elif splitter.test_size or splitter.max_train_size or splitter.gap:
        # These sizes count rows. A timestamp goes to the side that has its first row.
        first_rows = np.searchsorted(np.sort(data.time), timestamps)
        pairs = [
            (timestamps[np.isin(first_rows, past)], timestamps[np.isin(first_rows, future)])
            for past, future in splitter.split(data.time)
        ]
        if not all(len(past) and len(future) for past, future in pairs):
            raise GateUsageError(
                "TimeSeriesSplit's sizes count rows, and these are too few to hold all the rows "
                "of one timestamp. Raise test_size or max_train_size."
            )
    else:
        pairs = splitter.split(timestamps)
    for past, future in pairs:
        train, test = (np.flatnonzero(np.isin(data.time, side)) for side in (past, future))
        yield _in_order(train, test, data)


def _in_order(train: Array, test: Array, data: Data) -> tuple[Array, Array]:
    """The fold with its training rows in order of time, and without the groups that it tests."""
    assert data.time is not None
    if data.groups is not None:
        train = train[~np.isin(data.groups[train], data.groups[test])]
        if not len(train):
            raise GateUsageError(
                "No earlier rows are left to train on once the tested groups are kept out. "
                "Pass time=False to test on new groups, or no groups to test on later times. "
                "For several time series, pass series= in place of groups=."
            )
    return train[np.argsort(data.time[train], kind="stable")], test


def _from_splitter(cv: Any, data: Data, seed: int) -> tuple[Iterable[Any], str]:
    name = type(cv).__name__
    splitter = copy.deepcopy(cv)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    description = name + _randomness(splitter)
    if data.time is not None and isinstance(cv, splitters.TimeSeriesSplit):
        refuse_too_many(splitter.get_n_splits())
        return _forward(splitter, 0, data), f"{name}, forward in time"
    if data.groups is None and uses_groups(cv):
        raise GateUsageError(f"{name} needs to know each row's group. Pass groups=.")
    # The folds of a third-party or predefined splitter are checked for shared groups instead.
    is_sklearn = type(cv).__module__.startswith("sklearn.")
    if data.groups is not None and is_sklearn and not uses_groups(cv) and name != "PredefinedSplit":
        raise GateUsageError(
            f"{name} would ignore groups, and test on groups that it trained on. "
            "Use a number of folds, or a splitter such as GroupKFold."
        )
    if is_sklearn:
        refuse_too_many(splitter.get_n_splits(data.X, data.y, data.groups))
    y = data.y_true if is_sklearn and not data.target.is_numeric else data.y
    groups = [] if data.group_names is None else [np.asarray(data.group_names)[data.groups]]
    if is_sklearn:
        return splitter.split(data.X, y, *([data.groups] if groups else [])), description
    return splitter.split(data.X, y, *groups), description


def _randomness(splitter: Any) -> str:
    state = getattr(splitter, "random_state", None)
    if not getattr(splitter, "shuffle", True) or state is None:
        return ""
    return f", shuffled (seed {state})" if isinstance(state, Integral) else ", shuffled"
