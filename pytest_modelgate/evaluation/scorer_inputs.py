"""Handing a user's metric the columns and the fitted models that go with a sample."""

from collections.abc import Sequence
from typing import Any

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.fitting.required_outputs import RowSet
from pytest_modelgate.metrics.row_inputs import RowInputs
lazy from pytest_modelgate.evaluation.holdout_predictions import required_training_rows


def inputs_for(
    source: PredictionSource, data: Data, folds: Sequence[slice], row_set: RowSet
) -> RowInputs:
    """Only the model gets perturbed rows: a row's cost does not change with its noise."""
    if row_set == "train" and source.kind == "holdout":
        data = required_training_rows(data)

    def fitted(fold: int) -> tuple[Any, Any]:
        X = data.X if row_set in ("test", "train") else source.variant(row_set)[1]
        return source.fitted_model(fold), source.as_learnt(X)

    return RowInputs(data, folds, fitted)
