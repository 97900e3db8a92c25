"""The windows that `horizon=` cuts time into. Each is forecast from an origin before it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pytest_modelgate.data.containers import column_label
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.times import DAY, Length
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.data.history import History

_MOST_DISTANCES = 14
_UNITS = {"day": DAY, "hour": DAY // 24, "minute": 60_000_000, "second": 1_000_000}


@dataclass(frozen=True, eq=False)
class Windows:
    description: str
    # The first and the last time of each window.
    names: list[str]
    # For each row: its window, or -1 if it is earlier than all of them.
    of_row: Array
    # For each row: the number of timestamps in its `History` that are known at its origin.
    known: Array
    # For each row: how far it is from its origin, as `by="horizon"` slices it.
    distance: pd.Categorical


def last_windows(data: Data, count: int) -> Windows:
    """Windows that end at the last timestamp, for cross-validation."""
    history, horizon = History.of(data), _horizon(data)
    axis = np.maximum.accumulate(history.timeline.axis(horizon))
    # In Python's integers, which a huge horizon cannot overflow.
    start = int(axis[-1]) - count * horizon.size
    if start < axis[0]:
        raise _too_short(history, count, horizon)
    windows = _windows(data, history, axis, start)
    if not windows.known[windows.of_row >= 0].all():
        raise _too_short(history, count, horizon)
    return windows


def given_windows(data: Data) -> Windows:
    """Windows that start at the first timestamp, for forecasts that were made elsewhere."""
    history = History.of(data)
    axis = np.maximum.accumulate(history.timeline.axis(_horizon(data)))
    return _windows(data, history, axis, axis[history.time[history.start :].min()] - step(axis))


def step(axis: Array) -> int:
    """The commonest distance from one timestamp to the next."""
    steps = np.diff(axis)
    sizes, counts = np.unique(steps[steps > 0], return_counts=True)
    return int(sizes[counts.argmax()]) if len(sizes) else 1


def _horizon(data: Data) -> Length:
    assert data.forecast and data.forecast.horizon
    return data.forecast.horizon


def _too_short(history: History, count: int, horizon: Length) -> GateUsageError:
    first, last = history.timeline.names(np.array([0, -1]))
    return GateUsageError(
        f"The rows run from {first} to {last}, which leaves nothing to train on before "
        f"{counted(count, 'window')} of horizon={horizon.text}. Lower cv, horizon or gap."
    )


def _windows(data: Data, history: History, axis: Array, start: int) -> Windows:
    """Each window runs from just after its start up to and including the start of the next."""
    assert data.forecast
    horizon, gap = _horizon(data), data.forecast.gap
    time = history.time[history.start :]
    tested = np.flatnonzero(axis[time] > start)
    # A window without rows has nothing to test, and gets no number.
    which, numbers = pd.factorize((axis[time[tested]] - start - 1) // horizon.size, sort=True)
    origins = start + numbers * horizon.size
    firsts, ends = (np.searchsorted(axis, origins + each, "right") for each in (0, horizon.size))
    known = firsts
    if gap and gap.size:
        known, origins = _before_gap(history, horizon, gap, axis, firsts, origins)
    edges = (history.timeline.names(each) for each in (firsts, ends - 1))
    names = [
        one if one == other else f"{one} to {other}" for one, other in zip(*edges, strict=True)
    ]
    of_row, known_of_row = np.full(len(data), -1), np.zeros(len(data), np.int64)
    of_row[tested], known_of_row[tested] = which, known[which]
    distance = _binned(axis[time[tested]] - origins[which], horizon, step(axis))
    codes = np.full(len(data), -1)
    codes[tested] = distance.codes
    length = horizon.text if horizon.is_duration else counted(horizon.size, "timestamp")
    after = f" after a gap of {gap.text}" if gap and gap.size else ""
    windows = Windows(
        f"{counted(len(names), 'window')} of {length}{after}",
        names,
        of_row,
        known_of_row,
        pd.Categorical.from_codes(codes, dtype=distance.dtype),
    )
    _refuse_lags_past_the_origin(data, history, windows)
    return windows


def _before_gap(
    history: History, horizon: Length, gap: Length, axis: Array, firsts: Array, starts: Array
) -> tuple[Array, Array]:
    """How many timestamps are known before each window, and its origin on the horizon's axis."""
    clock = np.maximum.accumulate(history.timeline.axis(gap))
    if gap.is_duration == horizon.is_duration:
        ends = clock[firsts] - (axis[firsts] - starts) - gap.size
        return np.searchsorted(clock, ends, "right"), starts - gap.size
    known = np.searchsorted(clock, clock[np.maximum(firsts - 1, 0)] - gap.size, "right")
    return known, np.minimum(axis[np.maximum(known - 1, 0)], starts)


def _binned(distances: Array, horizon: Length, usual_step: int) -> pd.Categorical:
    """Few enough ranges that each has rows to judge it by, in a unit that people count in."""
    name, unit = "step", 1
    if horizon.is_duration:
        fitting = (each for each in _UNITS.items() if each[1] < max(horizon.size, usual_step + 1))
        name, unit = next(fitting, ("second", _UNITS["second"]))
    counts = -(-distances // unit)
    first, last = int(counts.min()), int(counts.max())
    width = (
        1
        if len(np.unique(counts)) <= _MOST_DISTANCES
        else -(-(last - first + 1) // _MOST_DISTANCES)
    )
    codes, bins = pd.factorize((counts - first) // width, sort=True)
    ranges = ((low, min(low + width - 1, last)) for low in first + bins * width)
    names = [f"{name} {low}" if low == high else f"{name}s {low} to {high}" for low, high in ranges]
    return pd.Categorical.from_codes(codes, pd.Index(names), ordered=True)  # type: ignore[return-value]


def _refuse_lags_past_the_origin(data: Data, history: History, windows: Windows) -> None:
    """A lagged feature that was built from all the rows tells the model how the window went."""
    assert data.forecast
    if data.X is None or not data.target.is_numeric:
        return
    for season in dict.fromkeys([None, data.forecast.season]):
        earlier, _ = history.earlier(season)
        unknown = history.time[earlier[history.start :]] >= windows.known
        name = history.lagged_column(
            data.X, earlier, np.flatnonzero(unknown & (windows.of_row >= 0))
        )
        if name is not None:
            raise GateUsageError(
                f"In X, {column_label(name)!r} holds an earlier value of the target that is not "
                f"known yet when a window of horizon={_horizon(data).text} is forecast. Lag it by "
                "the horizon and the gap or more, or leave out horizon= to test one step ahead."
            )
