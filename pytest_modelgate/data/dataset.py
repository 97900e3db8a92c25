"""The rows of an evaluation: checked, and copied so that the user's later edits change nothing."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.containers import PANDAS
from pytest_modelgate.data.excluded_columns import ExcludedColumns
from pytest_modelgate.data.forecast import Forecast, read_forecast, read_series, series_names
from pytest_modelgate.data.queries import check_queries, varies_within
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.snapshot import snapshot
from pytest_modelgate.data.target_type import Target, TargetReader
from pytest_modelgate.data.times import Timeline, read_times
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import did_you_mean, listed
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True, eq=False)
class Data:
    # X and y are what a model is given; `y_true` is y as metrics read it.
    X: Any
    y: Any
    y_true: Array
    target: Target
    weight: Array | None = None
    groups: Array | None = None
    # Each row's rank among the distinct times.
    time: Array | None = None
    timeline: Timeline | None = None
    index: pd.Index | None = None
    slices: pd.DataFrame | None = None
    # The training rows of a model that was passed in fitted.
    train: Data | None = None
    # The user's name for each group number.
    group_names: pd.Index | None = None
    # Columns that were moved from X to `slices`.
    set_aside: ExcludedColumns | None = None
    forecast: Forecast | None = None
    # The keywords that named their columns, by which training rows can be read the same way.
    named: dict[str, Any] = field(default_factory=dict)

    @property
    def timestamps(self) -> pd.Index | None:
        return None if self.timeline is None else self.timeline.timestamps

    @property
    def queries(self) -> Array | None:
        """Each row's query, if a query has several rows."""
        return self.groups if self.target.groups_are_queries else None

    def __len__(self) -> int:
        return len(self.y_true)

    def row_names(self, rows: Array) -> list[str]:
        """Index labels where they tell rows apart, else positions. For a forecast, the times."""
        if self.forecast and self.timeline and self.time is not None:
            times = self.timeline.names(self.time[rows])
            if (series := self.forecast.series) is None:
                return times
            return [f"{name} at {time}" for name, time in zip(series[rows], times, strict=True)]
        named = self.index is not None and self.index.is_unique
        return [str(row) for row in (self.index[rows] if named else rows)]  # type: ignore[index]

    def sliceable_columns(self, names: Iterable[object]) -> list[Any]:
        """Of these columns, those that cut no query in two."""
        if (queries := self.queries) is None:
            return list(names)
        return [name for name in names if not varies_within(queries, self.columns([name])[name])]

    def columns(self, names: Iterable[object]) -> dict[Any, pd.Series]:
        """Columns of `slices` or of X."""
        return dict(self.each_column(names))

    def each_column(self, names: Iterable[object]) -> Iterator[tuple[Any, pd.Series]]:
        """One at a time, since the columns of a sparse X may not fit in memory together."""
        names, (in_slices, in_X) = list(names), self._column_names
        X = self.X.tocsc() if sparse.issparse(self.X) and len(names) > 1 else self.X
        for name in names:
            if not self.has_columns([name]):
                raise _no_column(name, [*in_slices, *in_X], "Pass other columns as slices=.")
            yield name, containers.column(self.slices if name in in_slices else X, name)

    def has_columns(self, names: Iterable[object]) -> bool:
        in_slices, in_X = self._column_names
        return all(isinstance(n, Hashable) and (n in in_slices or n in in_X) for n in names)

    @cached_property
    def _column_names(self) -> list[dict[Any, None]]:
        return [dict.fromkeys(containers.column_names(each)) for each in (self.slices, self.X)]


def read_data(
    X: Any,
    y: Any,
    read_target: TargetReader,
    settings: Settings,
    other_labels: Iterable[Array] = (),
    *,
    values: Array | None = None,
    is_copy: bool = False,
) -> Data:
    """`values` is `targets.plain(y)`, if the caller has it already."""
    per_row = {key: _per_row(key, getattr(settings, key), X) for key in ("sample_weight", "groups")}
    time = None if settings.time is False else _per_row("time", settings.time, X)
    containers.check_lined_up({"X": X, "y": y, **per_row, "time": time})
    if y is None:
        y_true = np.zeros(containers.row_count("X", X), np.int8)
        target = read_target(None, y_true, ())
    else:
        values = targets.plain("y", y) if values is None else values
        target = read_target(y, values, other_labels)
        # scikit-learn accepts pos_label=1 for multilabel data, and ignores it.
        if not (target.is_multilabel and settings.pos_label == 1):
            target = targets.with_positive(target, settings.pos_label)
        y_true, y = target.encode("y", values), targets.like(y, values)
    indexes = _indexes(X, y)
    if settings.time is None and target.is_supervised:
        time = _dates(indexes)
    ranks, timeline = (None, None) if time is None else _ranks(time)
    groups = per_row["groups"]
    groups, group_names = (None, None) if groups is None else _codes("groups", groups)
    data = Data(
        X if is_copy else snapshot(X),
        y,
        y_true,
        target,
        _weights(per_row["sample_weight"]),
        groups,
        ranks,
        timeline,
        indexes[0] if indexes else None,
        group_names=group_names,
        forecast=read_forecast(settings, X, y, target, timeline),
        named=_column_keywords(settings),
    )
    if target.groups_are_queries:
        check_queries(data.groups, data.y_true, data.weight)
    return with_slices(data, settings.slices)


def with_training_rows(data: Data, X: Any, y: Any) -> Data:
    containers.check_lined_up({"X_train": X, "y_train": y})
    values = targets.plain("y_train", y)
    if values.shape[1:] != data.y_true.shape[1:]:
        raise GateUsageError("y_train must have the same columns as the targets that are tested.")
    y_true = data.target.encode("y_train", values)
    train = Data(snapshot(X), targets.like(y, values), y_true, data.target)
    named, columns = data.named, containers.column_names(X)
    dates = X[named["time"]] if named.get("time") in columns else _dates(_indexes(X, y))
    if dates is not None:
        time, timeline = _ranks(dates)
        train = replace(train, time=time, timeline=timeline)
    if data.target.groups_are_queries and named.get("groups") in columns:
        train = replace(train, groups=_codes("groups", X[named["groups"]])[0])
    if "series" in named:
        train = replace(train, forecast=Forecast(series=read_series(named["series"], X, y)))
    return replace(data, train=train)


def _column_keywords(settings: Settings) -> dict[str, Any]:
    named = {"time": settings.time, "groups": settings.groups}
    series = {"series": settings.series} if series_names(settings.series) else {}
    return {key: name for key, name in named.items() if isinstance(name, str)} | series


def without_named_columns(data: Data, settings: Settings) -> Data:
    """Drop group and weight columns: they often leak the target, and production lacks them."""
    named = {key: getattr(settings, key) for key in ("groups", "sample_weight")}
    keywords = {name: key for key, name in named.items() if isinstance(name, str)}
    if not keywords:
        return data
    aside = ExcludedColumns(keywords, containers.column_names(data.X))
    if not aside.features:
        raise GateUsageError(f"X has no columns left. {aside.explanation}")
    return replace(
        _with_more_slices(data, containers.columns(data.X, list(keywords)), overwrite=False),
        X=containers.with_columns(data.X, aside.features),
        set_aside=aside,
    )


def _with_more_slices(data: Data, named: dict[Any, Any], overwrite: bool = True) -> Data:
    known = {} if data.slices is None else dict(data.slices.items())
    return replace(
        data,
        slices=snapshot(pd.DataFrame(known | named if overwrite else named | known, copy=False)),
    )


def with_slices(data: Data, slices: Any) -> Data:
    if slices is None:
        return data
    if isinstance(slices, Mapping):
        named = dict(slices)
    elif names := containers.column_names(slices):
        containers.check_lined_up({"X": data.X, "y": data.y, "slices": slices})
        return _with_more_slices(data, containers.columns(slices, names))
    elif getattr(slices, "name", None):
        named = {slices.name: slices}
    else:
        raise GateUsageError("slices must be a frame, or a dict such as {'region': values}.")
    for name, values in named.items():
        containers.check_lined_up({"X": data.X, "y": data.y, f"slices[{name!r}]": values})
    return _with_more_slices(data, {name: pd.Series(each).array for name, each in named.items()})


def _no_column(name: object, known: list[Any], advice: str) -> GateUsageError:
    names = [each for each in known if isinstance(each, str)]
    hint = did_you_mean(name, names) or (f" The columns are {listed(names)}." if names else "")
    return GateUsageError(f"There is no column called {name!r}.{hint} {advice}")


def _per_row(keyword: str, value: Any, X: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value not in containers.column_names(X):
        raise _no_column(value, containers.column_names(X), f"{keyword}= also takes the values.")
    return X[value]


def _weights(values: Any) -> Array | None:
    if values is None:
        return None
    weight = targets.plain("sample_weight", values)
    if weight.ndim > 1 or targets.is_text(weight) or weight.min() < 0 or not weight.any():
        raise GateUsageError("sample_weight must be one number per row: none negative, not all 0.")
    return weight.astype(float)


def _one_column(name: str, values: Any) -> pd.Series:
    if len(containers.column_names(values)) > 1:
        raise GateUsageError(f"{name} must be one value per row. Join its columns into one.")
    if names := containers.column_names(values):
        return containers.column(values, names[0])
    if isinstance(values, (*PANDAS, pd.Index, list)):
        return pd.Series(values)
    return pd.Series(np.asarray(values), name=getattr(values, "name", None))


def _codes(name: str, values: Any) -> tuple[Array, pd.Index]:
    codes, distinct = pd.factorize(_one_column(name, values), sort=True)
    targets.refuse_rows(name, codes < 0, "missing")
    return codes, distinct


def _indexes(X: Any, y: Any) -> list[pd.Index]:
    return [each.index for each in (X, y) if isinstance(each, PANDAS)]


def _dates(indexes: list[pd.Index]) -> pd.Index | None:
    for index in indexes:
        for values in map(index.get_level_values, range(index.nlevels)):
            kinds = values.categories if isinstance(values, pd.CategoricalIndex) else values
            if kinds.inferred_type in ("datetime64", "datetime", "date", "period"):
                return values if kinds is values else values.astype(kinds.dtype)
    return None


def _ranks(values: Any) -> tuple[Array, Timeline]:
    return read_times(_one_column("time", values))
