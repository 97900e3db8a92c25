"""An evaluation's predictions as a frame."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.outputs import first_offered
from pytest_modelgate.metrics.builtin import SCORES
from pytest_modelgate.utils.typing import Array


def prediction_table(evaluation: EvaluatedModel) -> pd.DataFrame:
    data, source, split = evaluation.data, evaluation.source, evaluation.split
    if source.kind == "data" or source.lists is not None:
        call = "data" if source.kind == "data" else "rankings"
        raise GateUsageError(
            f"modelgate.{call} has no table of predictions. Use what you passed to it."
        )
    target, rows = data.target, split.tested
    columns: dict[str, Any] = {}
    if target.task == "scores":
        columns = dict(zip(target.classes, source.output("test", "predict").T, strict=True))
    else:
        if data.y is not None:
            columns["y_true"] = _cells(target.decode(data.y_true[rows]))
        if "predict" in source.offers:
            output = source.output("test", "predict")
            columns["y_pred"] = _cells(
                output if source.kind == "clustering" else target.decode(output)
            )
        sizes = [len(fold.test) for fold in split.folds]
        columns["fold"] = np.repeat(np.arange(1, len(sizes) + 1), sizes)
        if method := first_offered(SCORES, source.offers):
            scores = source.output("test", method).T
            columns |= {f"score_{c}": each for c, each in zip(target.classes, scores, strict=True)}
    table = pd.DataFrame(columns, rows if data.index is None else data.index[rows])
    return table.iloc[np.argsort(rows, kind="stable")]


def _cells(values: Array) -> Any:
    return values if values.ndim == 1 else values.tolist()
