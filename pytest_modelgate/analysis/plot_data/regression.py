"""Plot data for a regressor. Every row counts, in a grid of fixed size."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.confusion_counts import ratio
from pytest_modelgate.utils.typing import Array

MOST_OUTPUTS = 3
_GRID, _STEPS, _BARS, _PERIODS = 56, 1000, 40, 80


def residuals(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """For each of the outputs with the largest errors for their spread."""
    if (sample := at_hand(evaluation, LABELS)) is None:
        return None
    data = evaluation.data
    actual, predicted = (
        each.reshape(len(sample), -1).astype(float) for each in (sample.y_true, sample.y_pred)
    )
    missed, count = actual - predicted, actual.shape[1]
    names = getattr(data.y, "columns", [f"output {at}" for at in range(count)])
    unexplained = ratio((missed**2).mean(0), actual.var(0))
    outputs = [
        {
            "name": str(names[at]) if count > 1 else None,
            "fit": _cloud(actual[:, at], predicted[:, at]),
            "residuals": _cloud(predicted[:, at], missed[:, at]),
            "histogram": _histogram(missed[:, at]),
            "over_time": _over_time(data, sample.rows, missed[:, at]),
        }
        for at in np.argsort(-unexplained, kind="stable")[:MOST_OUTPUTS]
    ]
    return {"outputs": outputs, "of": count}


def _range(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    room = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
    return low - room, high + room


def _cloud(x: Array, y: Array) -> dict[str, Any]:
    """One point for each occupied cell, at the mean of its rows, in `steps` across the range."""
    ranges = _range(x), _range(y)
    shares = [(each - low) / (high - low) for each, (low, high) in zip((x, y), ranges, strict=True)]
    column, row = (np.minimum(each * _GRID, _GRID - 1).astype(np.intp) for each in shares)
    cells = column * _GRID + row
    count = np.bincount(cells)
    used = count > 0
    means = [np.bincount(cells, each)[used] / count[used] for each in shares]
    return {
        "ranges": ranges,
        "steps": _STEPS,
        "points": np.rint(np.array(means) * _STEPS).astype(int),
        "count": count[used],
    }


def _histogram(values: Array) -> dict[str, Any]:
    count, edges = np.histogram(values, _BARS, _range(values))
    return {"count": count, "edges": edges, "mean": values.mean()}


def _over_time(data: Data, rows: Array, missed: Array) -> dict[str, Any] | None:
    if data.time is None or data.timestamps is None:
        return None
    ranks = data.time[rows].astype(np.int64)
    periods = (ranks - ranks.min()) * _PERIODS // (np.ptp(ranks) + 1)
    table = pd.DataFrame({"rank": ranks, "missed": missed}).groupby(periods)
    low, middle, high = (table["missed"].quantile(share).to_numpy() for share in (0.1, 0.5, 0.9))
    starts = data.timestamps[table["rank"].min().to_numpy()]
    if isinstance(starts, pd.DatetimeIndex) and starts[-1] - starts[0] > pd.Timedelta(days=7):
        starts = starts.strftime("%Y-%m-%d")
    return {"starts": list(starts.astype(str)), "low": low, "middle": middle, "high": high}
