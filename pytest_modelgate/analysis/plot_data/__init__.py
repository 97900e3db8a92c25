"""The numbers behind the plots of the HTML report: plain, finite and of bounded size."""

import json
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from pytest_modelgate.analysis.plot_data import (
    classification,
    clustering,
    forecast,
    ranking,
    regression,
    row_samples,
)
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.utils.user_code import quietly

# A task names the ones that it gets in its `plots`.
PLOTS: dict[str, Callable[[EvaluatedModel], Any]] = {
    "confusion": classification.confusion,
    "per_class": classification.per_class,
    "cuts": classification.threshold_curves,
    "calibration": classification.calibration,
    "score_by_k": ranking.score_by_k,
    "forecast": forecast.forecast,
    "coverage": forecast.coverage,
    "residuals": regression.residuals,
    "silhouettes": clustering.silhouettes,
    "worst_rows": row_samples.worst,
}

# Many tests may share a fixture's predictions.
_gathered: WeakKeyDictionary[PredictionSource, dict[object, dict[str, Any]]] = WeakKeyDictionary()


def pictures(evaluation: EvaluatedModel, show_rows: bool) -> dict[str, Any]:
    """Each plot's data by name, and under "problems" why any could not be had."""
    known = _gathered.setdefault(evaluation.source, {})
    key = evaluation.data.target.positive, show_rows
    if key not in known:
        known[key] = _gather(evaluation, show_rows)
    return known[key]


def _gather(evaluation: EvaluatedModel, show_rows: bool) -> dict[str, Any]:
    gatherers = {name: PLOTS[name] for name in evaluation.data.target.plots}
    if show_rows and "worst_rows" in gatherers:
        gatherers = gatherers | {"row_contents": row_samples.contents}
    found: dict[str, Any] = {"problems": {}}
    for name, gather in gatherers.items():
        try:
            with quietly():
                if plot := gather(evaluation):
                    found[name] = _plain(plot)
        except Exception as error:  # A failed plot must not change a verdict.
            # The message is left out, as it may quote a row.
            found["problems"][name] = type(error).__name__
    return found


def _plain(plot: Any) -> Any:
    return json.loads(json.dumps(plot, allow_nan=False, default=lambda array: array.tolist()))
