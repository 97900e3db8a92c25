"""All the targets of a forecast on one timeline, and the earlier value of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.times import Length, Timeline
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

_COMPARED_ROWS, _FEWEST_COMPARED_ROWS, _MOST_COLUMNS = 200, 20, 1_000


@dataclass(frozen=True, eq=False)
class History:
    """The training rows of a model that came fitted, if any, and then the evaluation's rows."""

    y: Array
    # Each row's rank on the timeline, and the number of its series.
    time: Array
    series: Array
    timeline: Timeline
    # Where the evaluation's own rows start.
    start: int

    @classmethod
    def of(cls, data: Data) -> History:
        """Rows without times are taken to be in order."""
        time, timeline = _times(data)
        y, train = data.y_true, data.train
        series = data.forecast.series if data.forecast else None
        if train is not None:
            y = np.concatenate([train.y_true, y])
            time, timeline = _joined_times(train, data)
            if series is not None:
                series = _training_series(train).append(series)
        codes = np.zeros(len(y), np.intp) if series is None else pd.factorize(series)[0]
        return cls(y, time.astype(np.int64), codes, timeline, len(y) - len(data))

    def require_one_row_per_time(self, use: str) -> None:
        repeated = pd.Index(self.series * len(self.timeline) + self.time).duplicated()
        if repeated.any():
            (when,) = self.timeline.names(self.time[repeated][:1])
            raise GateUsageError(
                f"{use} needs one row for each time in a series, and {when} has several. "
                "Say which series each row is of with series=, or add up those rows."
            )

    def earlier(self, season: Length | None, known: Array | None = None) -> tuple[Array, Array]:
        """For each row, the latest one of its series that is a whole number of seasons earlier.

        Returns that row, or -1, and the number of seasons. No season stands for any earlier time.
        With `known`, only times of a lower rank than that count.
        """
        keys, bound, clock, size = self.series, self.time, self.time, 1
        if season is not None:
            axis, size = self.timeline.axis(season), season.size
            phases = pd.factorize(axis % size)[0]
            keys = pd.factorize(keys * len(axis) + phases[self.time])[0]
            clock = axis[self.time]
            bound = np.searchsorted(np.maximum.accumulate(axis), axis - size, "right")[self.time]
        if known is not None:
            bound = np.minimum(bound, known)
        firsts = keys * len(self.timeline)
        order = np.argsort(firsts + self.time, kind="stable")
        places = np.searchsorted((firsts + self.time)[order], firsts + bound) - 1
        found = order[places]
        rows = np.where((places >= 0) & (keys[found] == keys), found, -1)
        return rows, np.where(rows >= 0, (clock - clock[found]) // size, 0)

    @cached_property
    def series_count(self) -> int:
        return int(self.series.max()) + 1

    def lagged_column(self, X: Any, earlier: Array, among: Array) -> Any:
        """The name of a column of X that holds the target of these earlier rows, or None."""
        names, y = containers.column_names(X), self.y
        if y.ndim > 1 or not 0 < len(names) <= _MOST_COLUMNS:
            return None
        among = among + self.start
        among = among[(earlier[among] >= 0) & (y[earlier[among]] != y[among])]
        among = among[:: max(1, len(among) // _COMPARED_ROWS)]
        wanted = y[earlier[among]]
        if len(among) < _FEWEST_COMPARED_ROWS or len(np.unique(wanted)) < 3:
            return None
        rows = containers.take(X, among - self.start)
        for name, values in containers.columns(rows, names).items():
            if values.dtype.kind in "iuf":
                same = np.isclose(values.to_numpy(float, na_value=np.nan), wanted, 1e-6, 0)
                if same.mean() > 0.9:
                    return name
        return None


def _times(data: Data) -> tuple[Array, Timeline]:
    if data.time is None or data.timeline is None:
        return np.arange(len(data)), Timeline(pd.RangeIndex(len(data)))
    return data.time, data.timeline


def _joined_times(train: Data, test: Data) -> tuple[Array, Timeline]:
    (before, first), (after, second) = _times(train), _times(test)
    if train.time is not None and test.time is not None and (both := first.joined(second)):
        return np.concatenate([both[1][before], both[2][after]]), both[0]
    if test.forecast and test.forecast.series is not None:
        raise GateUsageError(
            "With series=, the training rows need times of the same kind as the tested rows. "
            "Name a column of both as time=, or give both an index of dates."
        )
    # The times do not compare, so the training rows simply come first.
    timestamps = first.timestamps.astype(object).append(second.timestamps.astype(object))
    return np.concatenate([before, after + len(first)]), Timeline(timestamps)


def _training_series(train: Data) -> pd.Index:
    if train.forecast is None or train.forecast.series is None:
        raise GateUsageError(
            "The training rows need their series too. Give series= the name of a column or an "
            "index level that both the training and the tested rows have."
        )
    return train.forecast.series
