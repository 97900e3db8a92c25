"""Reading scores that were worked out elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers, folds, targets
from pytest_modelgate.data.dataset import read_data
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.metrics.decorator import is_higher
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.tasks.scores import Scores
from pytest_modelgate.utils.typing import Array


def scores(given: Any, better: Any, settings: Settings, fitter: Fitter) -> EvaluatedModel:
    columns = _columns(given)
    named = {f"scores[{name!r}]": each for name, each in columns.items()}
    containers.check_lined_up(named)
    if isinstance(better, Mapping) and set(better) != set(columns):
        raise GateUsageError(f"better must name each column once: {', '.join(map(repr, columns))}.")
    directions = (better[name] if isinstance(better, Mapping) else better for name in columns)
    target = Scores(tuple(columns), higher_is_better=tuple(map(is_higher, directions)))
    table = np.array([_numbers(name, each) for name, each in named.items()], float).T
    zeros = np.zeros(len(table), np.int8)
    index = next((each.index for each in columns.values() if isinstance(each, pd.Series)), None)
    y = zeros if index is None else pd.Series(zeros, index)
    data = read_data(None, y, lambda *_: target, settings, values=zeros)
    source = PredictionSource(settings.name or "scores", {"predict": table})
    return EvaluatedModel(source, data, folds.all_rows(data, "as given"), fitter, settings.name)


def _columns(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        columns = dict(given)
    elif hasattr(given, "columns"):
        columns = {name: given[name] for name in containers.column_names(given)}
    else:
        columns = {getattr(given, "name", None): given}
    if not columns or not all(isinstance(name, str) and name for name in columns):
        raise GateUsageError("Each column of scores needs a name, as in {'judge': values}.")
    specs = [MetricSpec.parse(name) for name in columns]
    for name, spec in zip(columns, specs, strict=True):
        if spec.negated or list(map(str, specs)).count(str(spec)) > 1:
            raise GateUsageError(f"A gate would take {name!r} for the metric {spec}. Rename it.")
    return columns


def _numbers(name: str, column: Any) -> Array:
    values = targets.plain(name, column, copy=False)
    if values.ndim > 1 or values.dtype.kind not in "biuf":
        raise GateUsageError(
            f"{name} must be one number for each row. Pass other columns as slices=."
        )
    return values
