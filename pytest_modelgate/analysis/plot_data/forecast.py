"""Plot data for forecasts and intervals."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.evaluation.dummies import dummy_scorer
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.formulas import misses, widths
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.tasks.naive_forecasts import Naive, naive_forecasts
from pytest_modelgate.utils.typing import Array

_MOST_TIMES, _BINS = 100, 10


def forecast(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    sample = at_hand(evaluation, LABELS)
    if evaluation.data.forecast is None or sample is None or sample.y_true.ndim > 1:
        return None
    score = evaluation.measure(MetricSpec.default(sample.target))
    every = naive_forecasts(dummy_scorer(evaluation, score))
    naives = [each for each in every if np.isfinite(each.values).any()]
    naive = min(naives, key=lambda each: np.nanmean(abs(each.values - sample.y_true)), default=None)
    errors = sample.target.row_errors(sample.y_true, sample.y_pred, sample.method)
    return {
        "naive": naive and naive.name,
        "is_interval": sample.y_pred.ndim == 2,
        "over_time": _over_time(evaluation, sample, errors, naive),
        "by_horizon": _by_horizon(evaluation, sample, errors, naive),
    }


def _over_time(
    evaluation: EvaluatedModel, sample: ScoringData, errors: Array, naive: Naive | None
) -> dict[str, Any]:
    """The stretch with the largest errors. Averaging a longer one would smooth them away."""
    data = evaluation.data
    assert data.forecast and data.timeline and data.time is not None
    entries, name = np.arange(len(sample)), None
    if data.forecast.series is not None:
        codes, names = pd.factorize(data.forecast.series[sample.rows])
        worst = int(np.bincount(codes, errors).argmax())
        entries, name = entries[codes == worst], str(names[worst])
    bounds = sample.y_pred.reshape(len(sample), -1)
    columns = {"actual": sample.y_true, "low": bounds[:, 0], "high": bounds[:, -1], "error": errors}
    columns |= {"naive": naive.values} if naive else {}
    table = pd.DataFrame(columns).iloc[entries].groupby(data.time[sample.rows[entries]]).mean()
    count = min(len(table), _MOST_TIMES)
    start = int(np.convolve(table.pop("error"), np.ones(count), "valid").argmax())
    shown = table.iloc[start : start + count]
    return {
        "series": name,
        "is_part": count < len(table),
        "ends": data.timeline.names(shown.index.to_numpy()[[0, -1]]),
        "lines": {column: _finite(values) for column, values in shown.items()},
    }


def _by_horizon(
    evaluation: EvaluatedModel, sample: ScoringData, errors: Array, naive: Naive | None
) -> dict[str, Any] | None:
    if evaluation.split.windows is None:
        return None
    columns = {"model": errors if sample.y_pred.ndim == 1 else 1 - misses(sample)}
    if naive and sample.y_pred.ndim == 1:
        columns["naive"] = abs(naive.values - sample.y_true)
    distance = evaluation.split.windows.distance[sample.rows]
    table = pd.DataFrame(columns).groupby(pd.Series(distance), observed=True).mean()
    lines = {column: _finite(values) for column, values in table.items()}
    return {"names": list(table.index), "lines": lines} if len(table) > 1 else None


def _finite(values: pd.Series) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def coverage(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """By the middle of the interval. By the actual value, even sound ones miss at the extremes."""
    if (sample := at_hand(evaluation, LABELS)) is None:
        return None
    middle = sample.y_pred.mean(1)
    edges = np.quantile(middle, np.linspace(0, 1, _BINS + 1)[1:-1])
    bins, weights = np.searchsorted(edges, middle), sample.weights
    totals = np.bincount(bins, weights)

    def means(values: Array) -> Array:
        return np.asarray(np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0])

    return {
        "middle": means(middle),
        "coverage": 1 - means(misses(sample)),
        "width": means(widths(sample)),
        "overall": 1 - np.average(misses(sample), weights=weights),
    }
