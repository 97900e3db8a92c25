"""Reading a column of times, and lengths of time such as a horizon."""

import re
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pytest_modelgate.data.targets import refuse_rows
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

MICROSECOND = pd.Timedelta(1, "us")
DAY = pd.Timedelta(days=1) // MICROSECOND

_NUMERIC_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})((?:[ T].*)?)$"
# The places of the year, the month and the day.
_ORDERS = {"month first": (2, 0, 1), "day first": (2, 1, 0), "year first": (0, 1, 2)}
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"


class Length(NamedTuple):
    """A duration in microseconds, or a number of timestamps."""

    keyword: str
    size: int
    is_duration: bool
    text: str

    @classmethod
    def read(cls, keyword: str, value: Any) -> Length:
        is_duration = isinstance(value, str | timedelta | np.timedelta64)
        size = _microseconds(value) if is_duration else value
        least = 0 if keyword == "gap" else 1
        if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < least:
            raise GateUsageError(
                f"{keyword} must be a duration such as '7D' or '12h', or a whole number of "
                f"timestamps, not {value!r}. For months or years, count timestamps: {keyword}=12."
            )
        size = int(size)
        return cls(keyword, size, is_duration, _duration_text(size) if is_duration else str(size))


def _microseconds(value: Any) -> int | None:
    # pandas reads a number without a unit as nanoseconds.
    if isinstance(value, str) and not re.search(r"[A-Za-z:]", value):
        return None
    try:
        return int(pd.Timedelta(value) // MICROSECOND)
    except ValueError:
        return None


def _duration_text(size: int) -> str:
    units = {"D": DAY, "h": DAY // 24, "min": 60_000_000, "s": 1_000_000, "us": 1}
    return next(f"{size // each}{unit}" for unit, each in units.items() if size % each == 0)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct times, in order."""

    timestamps: pd.Index
    # If they are dates: what the local clock showed at each.
    local: pd.DatetimeIndex | None = None

    def __len__(self) -> int:
        return len(self.timestamps)

    def axis(self, length: Length) -> Array:
        """Each timestamp, in the units of this length."""
        if not length.is_duration:
            return np.arange(len(self))
        if self.local is None:
            raise GateUsageError(
                f"{length.keyword}={length.text!r} is a duration, so every row needs a date, and "
                "so do any training rows. Pass dates as time= or as the index, or count "
                f"timestamps, as in {length.keyword}=7."
            )
        # Whole days follow the local clock, so that daylight saving does not shift the hour.
        dates = self.local if length.size % DAY == 0 else _as_dates(self.timestamps)
        return np.asarray(dates.as_unit("us").asi8)

    def names(self, ranks: Array) -> list[str]:
        if self.local is None:
            return [str(each) for each in self.timestamps[ranks]]
        whole_days = (self.local == self.local.normalize()).all()
        seconds = ":%S" * bool(self.local.second.to_numpy().any())
        return list(self.local[ranks].strftime("%Y-%m-%d" + f" %H:%M{seconds}" * (not whole_days)))

    def joined(self, other: Timeline) -> tuple[Timeline, Array, Array] | None:
        """Both as one, and where the times of each stand in it. None if they do not compare."""
        ours, theirs = self.timestamps, other.timestamps
        if self.local is not None and other.local is not None:
            ours, theirs = _as_dates(ours), _as_dates(theirs)
            if (ours.tz is None) != (theirs.tz is None):
                return None
            theirs = theirs if ours.tz is None else theirs.tz_convert(ours.tz)
        elif not (ours.dtype.kind in "iuf" and theirs.dtype.kind in "iuf"):
            return None
        ranks, timestamps = pd.factorize(ours.append(theirs), sort=True)
        local = None
        if self.local is not None and other.local is not None:
            firsts = np.unique(ranks, return_index=True)[1]
            local = pd.DatetimeIndex(self.local.append(other.local)[firsts])
        return Timeline(timestamps, local), ranks[: len(self)], ranks[len(self) :]


def _as_dates(timestamps: pd.Index) -> pd.DatetimeIndex:
    if isinstance(timestamps, pd.PeriodIndex):
        return timestamps.to_timestamp()
    return pd.DatetimeIndex(timestamps)


def read_times(times: pd.Series) -> tuple[Array, Timeline]:
    """Each row's rank in time, and the distinct times."""
    if isinstance(times.dtype, pd.CategoricalDtype) and not times.dtype.ordered:
        times = times.astype(object)
    kind = pd.api.types.infer_dtype(times)
    # Only text and plain objects can mix offsets from UTC, as they do across daylight saving.
    is_text = kind in ("string", "datetime")
    ranks, timestamps = pd.factorize(times, sort=not is_text)
    refuse_rows("time", ranks < 0, "missing")
    if is_text:
        name = "time" if times.name is None else f"The time column {times.name!r}"
        texts = _year_first(pd.Series(timestamps.astype(str)).str.strip(), name)
        own, timestamps = pd.factorize(_parsed(texts, name), sort=True)
        plain = texts.str.replace(_OFFSET, r"\1", regex=True)
        firsts = np.unique(own, return_index=True)[1]
        local = _parsed(plain.iloc[firsts], name).tz_localize(None)
        return own[ranks], Timeline(local if plain.equals(texts) else timestamps, local)
    if kind in ("datetime64", "date", "period"):
        return ranks, Timeline(timestamps, _as_dates(timestamps).tz_localize(None))
    return ranks, Timeline(timestamps)


def _parsed(texts: pd.Series, name: str) -> pd.DatetimeIndex:
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    # With the year in full, and first unless the month has a name, there is one way to read it.
    is_clear = texts.str.contains(r"^\d{4}\D\d+\D\d|[A-Za-z]{3}.*\b\d{4}\b|^\d{4}\W[A-Za-z]{3}")
    if (rest := dates.isna() & is_clear).any():
        dates = dates.fillna(pd.to_datetime(texts[rest], format="mixed", utc=True, errors="coerce"))
    if dates.isna().any():
        raise GateUsageError(
            f"{name} holds text such as {texts[dates.isna()].iloc[0]!r}, which cannot be read "
            "as a date safely. Parse it with pandas.to_datetime(values, format=...)."
        )
    return pd.DatetimeIndex(dates)


def _year_first(texts: pd.Series, name: str) -> pd.Series:
    """Dates such as 1/31/11, rewritten in the one order that makes a date of all of them."""
    if texts.str.match(r"\d{4}").all() or not texts.str.match(_NUMERIC_DATE).all():
        return texts
    parts, readings = texts.str.extract(_NUMERIC_DATE), {}
    for order, places in _ORDERS.items():
        year, month, day = (parts[at] for at in places)
        form = "%Y-%m-%d" if len(year.iloc[0]) == 4 else "%y-%m-%d"
        dates = pd.to_datetime(year + "-" + month + "-" + day, format=form, errors="coerce")
        if dates.notna().all():
            readings[order] = dates.dt.strftime("%Y-%m-%d") + parts[3]
    first = next(iter(readings.values()), texts)
    if not all(first.equals(other) for other in readings.values()):
        raise GateUsageError(
            f"{name} holds text such as {texts.iloc[0]!r}, which could be {' or '.join(readings)}. "
            "Parse it with pandas.to_datetime(values, format=...)."
        )
    return first
