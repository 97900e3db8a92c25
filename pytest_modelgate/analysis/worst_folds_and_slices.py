"""Where a model lost most: in which folds or periods, or in which slices."""

from contextlib import suppress

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.slice_conditions import Binned, Condition, candidates
from pytest_modelgate.analysis.slice_search import row_losses
from pytest_modelgate.data.containers import column_label, column_names
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array

_MOST_FOLDS, _PERIODS, _SHOWN = 12, 5, 2
_MOST_COLUMNS, _SEARCHED_ROWS = 200, 50_000


def _folds_or_periods(score: Score, evaluation: EvaluatedModel) -> list[Array]:
    positions, time = np.arange(len(score.sample)), evaluation.split.time
    if 1 < len(score.folds) <= _MOST_FOLDS:
        return [positions[fold] for fold in score.folds]
    if time is None or len(positions) < _PERIODS:
        return []
    return np.array_split(np.argsort(time[score.sample.rows], kind="stable"), _PERIODS)


def fold_scores(score: Score, evaluation: EvaluatedModel) -> list[float]:
    """By fold, or else by period. Empty if one of them has no score."""
    with suppress(GateUsageError):
        return [score.within(which).value for which in _folds_or_periods(score, evaluation)]
    return []


def worst_folds(before: list[float], score: Score, evaluation: EvaluatedModel) -> list[str]:
    """`before` is what `fold_scores` gave for the same rows and split."""
    now = fold_scores(score, evaluation)
    if not now or len(now) != len(before):
        return []
    # The earlier scores may have been rounded.
    lost = direction(score) * (np.array(before) - now) - 1e-3 * np.abs(before)
    parts, timestamps = _folds_or_periods(score, evaluation), evaluation.data.timestamps
    time = None if timestamps is None else evaluation.data.time

    def name(at: int) -> str:
        if time is None or evaluation.split.time is None or timestamps is None:
            return f"fold {at + 1}"
        ranks = time[score.sample.rows[parts[at]]]
        return _period(timestamps[ranks.min()], timestamps[ranks.max()])

    worst = [
        f"{name(at)} ({number(before[at], now[at])} -> {number(now[at], before[at])})"
        for at in np.argsort(-lost, kind="stable")[:_SHOWN]
        if lost[at] > 0
    ]
    kind = "folds" if evaluation.split.time is None else "periods"
    count = f"worse in {(lost > 0).sum()} of {len(now)} {kind}"
    return [f"{count}, most in {' and '.join(worst)}"] if worst else []


def _period(first: object, last: object) -> str:
    are_dates = isinstance(first, pd.Timestamp) and isinstance(last, pd.Timestamp)
    if are_dates and last - first >= pd.Timedelta(days=2):  # type: ignore[operator]
        return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
    return f"{first} to {last}"


def worst_slices(score: Score, baseline: Score, data: Data, show_values: bool) -> list[str]:
    """Slices in which the model is further behind the baseline than it is on the whole."""
    named = column_names(data.slices)
    names = data.sliceable_columns(dict.fromkeys(named + column_names(data.X)))
    rows, theirs = score.sample.rows, baseline.sample.rows
    if not (data.target.is_supervised and 0 < len(names) <= _MOST_COLUMNS):
        return []
    if len(rows) != len(theirs):
        return []
    # The baseline may have been tested on other folds, and so in another order.
    paired = np.empty(len(rows), np.intp)
    paired[np.argsort(rows, kind="stable")] = np.argsort(theirs, kind="stable")
    excess = (row_losses(score) - row_losses(baseline)[paired]) * score.sample.weights
    searched = slice(None, None, max(1, len(rows) // _SEARCHED_ROWS))
    columns = [Binned(name, values) for name, values in data.columns(names).items()]
    mass, sign = score.sample.weights, direction(score)
    excess -= excess.sum() / mass.sum() * mass
    lines: list[str] = []
    found = candidates(columns, rows[searched], excess[searched], mass[searched])
    for (condition,) in [each for each in found if len(each) == 1][:_SHOWN]:
        inside = condition.holds(rows)
        # Among many slices, one is this far behind by chance.
        if excess[inside].sum() <= 3 * np.sqrt((excess**2).mean() * inside.sum()):
            break
        with suppress(GateUsageError):
            now, before = score.within(inside), baseline.within(paired[inside])
            if sign * (before.value - now.value) > sign * (baseline.value - score.value):
                name = _slice_name(condition, show_values or condition.column.name in named)
                lines.append(
                    f"lost most {name} ({now.distinct_rows:,} rows): "
                    f"{number(before.value, now.value)} -> {number(now.value, before.value)}"
                )
    return lines


def _slice_name(condition: Condition, show_values: bool) -> str:
    column = condition.column
    low, high = column.low[condition.which], column.high[condition.which]
    if show_values or low == column.bins:
        return f"where {condition}"
    which = "one value" if column.exact and high == low + 1 else "a range"
    if column.is_ordered and (low == 0 or high == column.bins):
        which = "low values" if low == 0 else "high values"
    return f"for {which} of {column_label(column.name)}"
