"""Searching half of the rows for weak slices, so that the other half can confirm them."""

from dataclasses import dataclass

import numpy as np

from pytest_modelgate.analysis.slice_conditions import Binned, candidates
from pytest_modelgate.analysis.slices import FEWEST_ROWS
from pytest_modelgate.analysis.worst_rows import row_errors
from pytest_modelgate.data.containers import column_names
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.metrics.confusion_counts import Counts
from pytest_modelgate.metrics.count_scorer import CountScorer
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.utils.typing import Array

MOST_COLUMNS = 2_000
_SEARCHED_ROWS = 100_000
_SUSPECTS = 4
_CAPPED_ROWS = 10


@dataclass(frozen=True)
class WeakSlice:
    name: str
    # The score on the whole slice, on its rows that the search did not see, and on the unseen
    # rows outside it.
    score: Score
    unseen: Score
    rest: Score | None


def searched_columns(data: Data, over: tuple[object, ...]) -> list[object]:
    every = dict.fromkeys(column_names(data.slices) + column_names(data.X))
    return data.sliceable_columns(over or every)


def refuse_too_many_columns(names: list[object]) -> None:
    if len(names) > MOST_COLUMNS:
        raise _wrong_count(names)


def _wrong_count(names: list[object]) -> GateUsageError:
    return GateUsageError(
        f"There are {len(names):,} columns to search, and there must be from 1 to "
        f"{MOST_COLUMNS:,}. Pass columns as slices=, and pick among them with over=."
    )


def weak_slices(
    data: Data, whole: Score, over: tuple[object, ...], limit: float
) -> tuple[Score, list[WeakSlice]]:
    """The score of the unseen half, and the few slices that looked worst in the other."""
    names = searched_columns(data, over)
    refuse_too_many_columns(names)
    if not names:
        raise _wrong_count(names)
    if not data.target.is_supervised:
        raise GateUsageError("The search needs rows that are predicted right or wrong.")
    columns = [Binned(name, values) for name, values in data.each_column(names)]
    rows = whole.sample.rows
    seen = whole.blocks.of(rows, many=True)[0] % 2 == 0
    searched = np.flatnonzero(seen)
    searched = searched[:: max(1, len(searched) // _SEARCHED_ROWS)]
    excess, mass = _losses(whole, limit)
    suspects: list[WeakSlice] = []
    taken: list[Array] = []
    for conditions in candidates(columns, rows[searched], excess[searched], mass[searched]):
        inside = np.logical_and.reduce([condition.holds(rows) for condition in conditions])
        if any((inside & other).sum() > 0.75 * inside.sum() for other in taken):
            continue
        unseen = _score_if_enough(whole, inside & ~seen)
        if unseen is not None and unseen.error is not None:
            ordered = sorted(conditions, key=lambda condition: columns.index(condition.column))
            name = " and ".join(map(str, ordered))
            rest = _score_if_enough(whole, ~inside & ~seen)
            suspects.append(WeakSlice(name, whole.within(inside), unseen, rest))
            taken.append(inside)
        if len(suspects) == _SUSPECTS:
            break
    if not suspects:
        raise UndefinedScore(
            f"no slice has {FEWEST_ROWS} rows to be found on and as many to be confirmed on"
        )
    return whole.within(~seen), suspects


def _score_if_enough(whole: Score, which: Array) -> Score | None:
    try:
        score = whole.within(which)
    except UndefinedScore:
        return None
    return score if score.distinct_rows >= FEWEST_ROWS else None


def _losses(whole: Score, limit: float) -> tuple[Array, Array]:
    """What each row adds to a slice's drop beyond half the limit, and how much the row counts."""
    sample, scorer = whole.sample, whole.scorer
    if isinstance(scorer, CountScorer) and scorer.average is None:
        real, predicted = (
            1.0 * (each == scorer.positive) for each in (sample.y_true, sample.y_pred)
        )
        part, mass = scorer.formula(
            Counts.from_margins(real * predicted, real, predicted, np.array(1))
        )
        loss = direction(whole) * (part.sum() / max(mass.sum(), 1) * mass - part)
        return (loss - limit / 2 * mass) * sample.weights, mass * sample.weights
    loss, mass = row_losses(whole), sample.weights
    # Cap the losses, or a few extreme predictions would outweigh a slice that is weak throughout.
    if ceiling := np.sort(loss)[-min(_CAPPED_ROWS, len(loss))]:
        loss = np.minimum(loss, ceiling)
    by_class = whole.metric.family == "ranking" or getattr(scorer, "average", None) == "macro"
    if by_class and sample.y_true.ndim == 1:
        mass = mass / np.maximum(sample.support[sample.y_true], 1e-300)
    usual = np.average(loss, weights=mass)
    shortfall = 1 - whole.value if whole.higher_is_better else whole.value
    allowance = min(limit / 2 / shortfall, 1) * usual if shortfall > 0 else 0
    return (loss - usual - allowance) * mass, mass


def row_losses(whole: Score) -> Array:
    sample, metric = whole.sample, whole.metric
    if metric.family == "per_row":
        losses = -direction(whole) * sample.y_pred
        return np.asarray(losses - losses.min())
    if metric.family == "mean" and metric.name != "calibration_error":
        return np.asarray(whole.scorer.formula(sample)[0].reshape(len(sample), -1).mean(1))
    if sample.method == "predict":
        return row_errors(sample)
    if sample.y_true.ndim > 1:
        return np.asarray(row_errors(sample) > 0, float)
    # The share of the other classes' rows that outscore a row for its own class.
    losses = np.zeros(len(sample))
    for position in np.flatnonzero(sample.support):
        own, scores = sample.y_true == position, sample.y_pred[:, position]
        others = np.sort(scores[~own])
        below = sum(np.searchsorted(others, scores[own], side) for side in ("left", "right"))
        losses[own] = 1 - below / max(1, 2 * len(others))
    return losses
