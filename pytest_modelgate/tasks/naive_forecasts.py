"""Forecasts that repeat an earlier value, and the scale that their errors give MASE."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Split
from pytest_modelgate.data.history import History
from pytest_modelgate.data.times import DAY, Length
from pytest_modelgate.data.windows import step
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.tasks.dummy_scorer import DummyScorer, Learner
from pytest_modelgate.utils.typing import Array

# Forecasts that were made elsewhere can have an origin for every row.
_MOST_ORIGINS = 20


@dataclass(frozen=True, eq=False)
class Naive:
    name: str
    # For each tested row: the forecast, or NaN, and how many seasons back it comes from.
    values: Array
    seasons: Array
    # For each tested row: that quantile of the change over one season, in its training rows.
    change: Callable[[float], Array]

    def quantile(self, share: float) -> Array:
        """As in a random walk, the spread grows with the root of the distance."""
        return np.asarray(self.values + (self.change(share).T * np.sqrt(self.seasons)).T)


def naive_forecasts(scorer: DummyScorer) -> list[Naive]:
    """None sees a value that the model could not have seen."""
    if scorer.split.time is None:
        return []
    return scorer.cached("naive", lambda: list(_naive_forecasts(scorer, _history(scorer))))


def _season(data: Data) -> Length | None:
    return data.forecast.season if data.forecast else None


def _history(scorer: DummyScorer) -> History:
    return scorer.cached("history", partial(History.of, scorer.data))


def _naive_forecasts(scorer: DummyScorer, history: History) -> Iterator[Naive]:
    data, split = scorer.data, scorer.split
    tested, season = split.tested + history.start, _season(data)

    def naive(name: str, values: Array, seasons: Array, season: Length | None) -> Naive:
        def change(share: float) -> Array:
            learn = partial(_changes_by_series, history, split, season, "quantile", share)
            return np.asarray(scorer.cached((name, share), learn)[tested])

        return Naive(name, values, seasons, change)

    def repeating(name: str, season: Length | None, known: Array | None) -> Naive:
        rows, seasons = (each[tested] for each in history.earlier(season, known))
        values = np.where(rows >= 0, history.y[rows].T, np.nan).T
        return naive(name, values, seasons, season)

    known = _known(history, split)
    if split.windows:
        yield repeating("the last value", None, known)
    elif scorer.has_earlier_rows:
        steps = np.maximum(history.time - known + 1, 1)[tested]
        yield naive(
            "the last value", _learnt(scorer, dummy_constants.last, apart=True), steps, None
        )
    for each in _readings(season, history) if season else ():
        history.require_one_row_per_time("season=")
        back = each.text if each.is_duration else f"{each.size:,} timestamps"
        name = "the previous value" if each.size == 1 else f"the value {back} earlier"
        seasonal = repeating(name, each, known if split.windows else None)
        if np.isfinite(seasonal.values).any():
            yield seasonal
        elif each is season:
            raise GateUsageError(
                f"No tested row has a known value from season={each.text} earlier, so there is no "
                "seasonal dummy. Check season=, or pass the earlier rows as train= or y_train=."
            )
    # A model that is given the previous value must beat it, whatever the keywords say.
    lagged = history.lagged_column(data.X, history.earlier(None)[0], split.tested)
    if lagged is not None:
        column = containers.column(data.X, lagged).to_numpy(float, na_value=np.nan)
        name = f"the previous value, from {containers.column_label(lagged)}"
        yield naive(name, column[split.tested], np.ones(len(tested)), None)


def _readings(season: Length, history: History) -> Iterator[Length]:
    """Where timestamps are missing, 24 of them are no longer a day. The dummy tries both."""
    yield season
    if not season.is_duration and history.timeline.local is not None:
        clock = history.timeline.axis(Length("season", DAY, True, ""))
        usual = step(clock)
        if (np.diff(clock) != usual).any() and season.size < len(clock):
            yield Length.read("season", pd.Timedelta(season.size * usual, "us"))


def _training_rows(history: History, split: Split) -> list[Array]:
    """For each fold, as rows of the history."""
    return [np.arange(history.start)] if history.start else [fold.train for fold in split.folds]


def _known(history: History, split: Split) -> Array:
    """For each row, the number of timestamps that are known when it is forecast."""
    known = np.zeros(len(history.y), np.int64)
    if split.windows:
        known[history.start :] = split.windows.known
        return known
    for fold, train in zip(split.folds, _training_rows(history, split), strict=True):
        known[fold.test + history.start] = history.time[train].max() + 1
    return known


def _changes_by_series(
    history: History, split: Split, season: Length | None, statistic: str, *options: Any
) -> Array:
    """For each row, a statistic of how its series changes over a season in the training rows."""
    earlier, seasons = history.earlier(season)
    has_earlier = earlier >= 0 if season is None else seasons == 1
    found = np.full(history.y.shape, np.nan)
    for fold, train in zip(split.folds, _training_rows(history, split), strict=True):
        rows = train[has_earlier[train]]
        changes = history.y[rows] - history.y[earlier[rows]]
        table = pd.DataFrame(abs(changes) if statistic == "mean" else changes)
        each = getattr(table.groupby(history.series[rows]), statistic)(*options)
        values = each.reindex(range(history.series_count)).to_numpy().reshape(-1, *found.shape[1:])
        # Rows that are only trained on take the first fold's values.
        own = slice(None) if fold is split.folds[0] else fold.test
        found[own] = values[history.series[own]]
    return found


def mase_scale(data: Data, split: Split, has_training_rows: bool) -> Array:
    """For each row of the history, the naive forecast's mean error on its series in training."""
    if not has_training_rows:
        raise GateUsageError(
            "mase is scaled by the training rows. Pass them as train= or y_train=, or use wape."
        )
    if split.time is None and data.train is None:
        raise GateUsageError("mase is for forecasts, so it needs each row's time. Pass time=.")
    history = History.of(data)
    history.require_one_row_per_time("mase")
    return _changes_by_series(history, split, _season(data), "mean")


def constants(scorer: DummyScorer, learn: Learner) -> Iterator[tuple[str, Array]]:
    """Where series are alike, one constant for all of them is the better guess."""
    yield "", _learnt(scorer, learn, apart=False)
    if scorer.data.forecast and scorer.data.forecast.series is not None:
        yield " of each series", _learnt(scorer, learn, apart=True)


def _learnt(scorer: DummyScorer, learn: Learner, apart: bool) -> Array:
    """For each tested row, the constant that is learnt from the known rows, or its series'."""
    if scorer.data.forecast is None:
        return np.asarray(scorer.fitted(learn)[scorer.every_fold])
    return scorer.cached((apart, scorer.key_of(learn)), partial(_of_forecast, scorer, learn, apart))


def _of_forecast(scorer: DummyScorer, learn: Learner, apart: bool) -> Array:
    history, data = _history(scorer), scorer.data
    series = history.series[scorer.split.tested + history.start]
    if data.train is not None:
        data = Data(None, None, history.y, data.target, time=history.time)
    values = np.full((len(series), *history.y.shape[1:]), np.nan)
    for known, tested in _known_rows(history, scorer.split):
        # A new series gets what is learnt from the others.
        each = np.repeat(learn(data, known)[None].astype(float), history.series_count, 0)
        if apart:
            for places in pd.Series(known).groupby(history.series[known]).indices.values():
                each[history.series[known[places[0]]]] = learn(data, known[places])
        values[tested] = each[series[tested]]
    return values


def _known_rows(history: History, split: Split) -> Iterator[tuple[Array, Array | slice]]:
    """Rows of the history to learn from, and the tested rows for which they are known."""
    if split.windows is None or split.is_refitted_at_each_origin:
        yield from zip(_training_rows(history, split), split.spans, strict=True)
        return
    origins = np.unique(split.windows.known[split.windows.known > 0])
    if not len(origins):
        raise GateUsageError(
            "Nothing is known before the forecast's origin, so a dummy has nothing to go by. "
            "Pass the earlier rows as train= or y_train=."
        )
    origins = origins[:: -(-len(origins) // _MOST_ORIGINS)]
    latest = np.searchsorted(origins, split.windows.known, "right") - 1
    for at, origin in enumerate(origins):
        yield np.flatnonzero(history.time < origin), latest == at
