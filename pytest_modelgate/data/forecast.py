"""The keywords of a forecast: horizon, gap, season and series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.data.targets import refuse_rows
from pytest_modelgate.data.times import Length, Timeline
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import did_you_mean


@dataclass(frozen=True, eq=False)
class Forecast:
    horizon: Length | None = None
    gap: Length | None = None
    season: Length | None = None
    # The name of each row's series.
    series: pd.Index | None = None


def read_forecast(
    settings: Settings, X: Any, y: Any, target: Target, timeline: Timeline | None
) -> Forecast | None:
    keywords = ("horizon", "gap", "season", "series")
    given = {key: value for key in keywords if (value := getattr(settings, key)) is not None}
    if not given:
        return None
    if timeline is None:
        raise GateUsageError(
            f"{next(iter(given))}= needs to know each row's time. Pass time=, or use an index of "
            "dates. For rows that are in order, pass time=range(len(y))."
        )
    if "gap" in given and "horizon" not in given:
        raise GateUsageError("gap= is the time before each window. Add horizon=, or leave it out.")
    if given.keys() & {"season", "series"} and (target.is_ranking or not target.is_numeric):
        raise GateUsageError(
            f"season= and series= are for forecasts of numbers, and this task is {target.task}. "
            "Leave them out, or pass task='regression'."
        )
    series = read_series(given.pop("series"), X, y) if "series" in given else None
    lengths = {key: Length.read(key, value) for key, value in given.items()}
    for length in lengths.values():
        timeline.axis(length)  # Refuses a duration without dates.
    return Forecast(**lengths, series=series)


def series_names(value: Any) -> list[str] | None:
    """The columns or index levels that `series=` names, or None if it holds the values."""
    if isinstance(value, str):
        return [value]
    is_text = isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)
    # As values they would repeat, since a series has several rows.
    return list(value) if is_text and len(set(value)) == len(value) else None


def read_series(value: Any, X: Any, y: Any) -> pd.Index:
    if names := series_names(value):
        columns = [_named(name, X, y) for name in names]
    else:
        containers.check_lined_up({"y": y, "series": value})
        table = containers.columns(value, containers.column_names(value))
        columns = list(table.values()) or [value if isinstance(value, list) else np.asarray(value)]
    for column in columns:
        refuse_rows("series", np.asarray(pd.isna(column)), "missing")
    if len(columns) > 1:
        return pd.MultiIndex.from_arrays(columns)
    index: pd.Index = pd.Index(columns[0], copy=True)
    return index


def _named(name: str, X: Any, y: Any) -> Any:
    if name in (columns := containers.column_names(X)):
        return containers.column(X, name)
    for each in (X, y):
        if isinstance(each, containers.PANDAS) and name in each.index.names:
            return each.index.get_level_values(name)
    raise GateUsageError(
        f"series={name!r} names no column of X and no level of its index, in the tested or the "
        f"training rows.{did_you_mean(name, map(str, columns))}"
    )
