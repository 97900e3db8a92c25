"""The numbers behind the plots of the HTML report: plain, finite and of bounded size."""

import json
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from pytest_modelgate.analysis.plot_data import classification, clustering, regression, row_samples
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.utils.user_code import quietly

type Gatherer = Callable[[EvaluatedModel], Any]

_ONE_LABEL: dict[str, Gatherer] = {
    "confusion": classification.confusion,
    "per_class": classification.per_class,
    "cuts": classification.cuts,
    "calibration": classification.calibration,
    "worst_rows": row_samples.worst,
}
_BY_TASK: dict[str, dict[str, Gatherer]] = {
    "binary": _ONE_LABEL,
    "multiclass": _ONE_LABEL,
    "multilabel": {
        "per_class": classification.per_class,
        "cuts": classification.cuts,
        "worst_rows": row_samples.worst,
    },
    "multioutput": {"worst_rows": row_samples.worst},
    "regression": {"residuals": regression.residuals, "worst_rows": row_samples.worst},
    "clustering": {"silhouettes": clustering.silhouettes},
}

# Many tests may share a fixture's predictions.
_gathered: WeakKeyDictionary[PredictionSource, dict[object, dict[str, Any]]] = WeakKeyDictionary()


def pictures(evaluation: EvaluatedModel, show_rows: bool) -> dict[str, Any]:
    """Each picture's data by name, and under "problems" why any could not be had."""
    known = _gathered.setdefault(evaluation.source, {})
    key = evaluation.data.target.positive, show_rows
    if key not in known:
        known[key] = _gather(evaluation, show_rows)
    return known[key]


def _gather(evaluation: EvaluatedModel, show_rows: bool) -> dict[str, Any]:
    gatherers = _BY_TASK[evaluation.data.target.task]
    if show_rows and "worst_rows" in gatherers:
        gatherers = gatherers | {"row_contents": row_samples.contents}
    found: dict[str, Any] = {"problems": {}}
    for name, gather in gatherers.items():
        try:
            with quietly():
                if picture := gather(evaluation):
                    found[name] = _plain(picture)
        except Exception as error:  # A picture is never worth a verdict.
            # The message is left out, as it may quote a row.
            found["problems"][name] = type(error).__name__
    return found


def _plain(picture: Any) -> Any:
    return json.loads(json.dumps(picture, allow_nan=False, default=lambda array: array.tolist()))
