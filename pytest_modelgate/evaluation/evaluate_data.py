"""New rows beside reference rows, and what a fitted model says of each."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers, folds, targets
from pytest_modelgate.data.dataset import Data, read_data
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.table import matched_tables
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.output_targets import unlabelled_target
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.outputs import METHODS
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet
from pytest_modelgate.fitting.saved_outputs import SavedOutputs
from pytest_modelgate.fitting.single_output_models import RawOutput
from pytest_modelgate.models.column_order import training_columns
from pytest_modelgate.models.introspection import last_step, name_of
from pytest_modelgate.models.registry import adapter_for, is_fitted
from pytest_modelgate.tasks.compared_rows import ComparedRows
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


class OutputsOnBothSides(PredictionSource):
    """The model's outputs as it gave them, at the call. "train" stands for the reference."""

    kind = "data"

    def __init__(
        self,
        model: Any,
        data: Data,
        settings: Settings,
        fitter: Fitter,
        methods: set[str],
    ) -> None:
        super().__init__("data" if model is None else name_of(model), {})
        assert data.train is not None
        self._model, self._reference, self._seed = model, data.train.X, fitter.seed
        self._settings, self._saved = settings, SavedOutputs(model, settings.cache_key, fitter)
        self.offers = tuple(filter(adapter_for(model).offers, METHODS)) if model is not None else ()
        self.classes = getattr(model, "classes_", None)
        # Broken rows often break the model too, and the other gates must still say how.
        self.errors: dict[tuple[RowSet, str], GateUsageError] = {}
        for method in filter(methods.__contains__, self.offers):
            for row_set, X in (("train", data.train.X), ("test", data.X)):
                try:
                    question = [method, settings.task, X, data.train.X]
                    found = self._saved.get(question, partial(self._ask, method, X, row_set))
                    self._outputs |= {(row_set, name): each for name, each in found.items()}
                    self.offers = tuple(dict.fromkeys([*self.offers, *found]))
                except GateUsageError as error:
                    self.errors[row_set, method] = error

    @property
    def reused_by_key(self) -> bool:
        return self._saved.any_reused

    def _ask(self, method: str, X: Any, row_set: RowSet) -> dict[str, Array]:
        rows = f"on the {'new' if row_set == 'test' else 'reference'} rows"
        what, where = f"{self.name}: {method} {rows}", f"{self.name}, {rows}"
        X = containers.with_columns(X, training_columns(self.name, self._model, X, self._reference))
        if adapter_for(self._model).has_one_output:
            with seeded(self._seed):
                return self._read_one_output(X, where)
        with seeded(self._seed), wrap_user_errors(what):
            raw = adapter_for(self._model).predict(containers.private_copy(X), method)
        try:
            containers.check_lined_up({"X": X, "its output": raw})
            return {method: np.array(targets.plain("its output", raw))}
        except GateUsageError as error:
            raise ModelError(f"{what} gave something that cannot be compared.\n{error}") from None

    def _read_one_output(self, X: Any, where: str) -> dict[str, Array]:
        """A column for each class gives labels and probabilities, as it does in a holdout."""
        output = RawOutput(self._model, X, where)
        if output.values.ndim == 2:
            target = unlabelled_target(self._model, output, self._settings)
            if target.has_classes:
                found = output.read(target, ())
                return found | {"predict": target.decode(found["predict"])}
        return {"predict": np.array(output.values)}

    def _compute(self, row_set: RowSet, method: str) -> Array:
        if error := self.errors.get((row_set, method), self.errors.get((row_set, "predict"))):
            raise type(error)(*error.args) from error.__cause__
        raise GateUsageError(
            f"This gate was added after modelgate.data had run, so {method} was not called. "
            "Put the marker on the test."
        )

    def is_of(self, model: Any) -> bool:
        return model is self._model


def compare_rows(
    X: Any,
    reference: Any,
    model: Any,
    settings: Settings,
    fitter: Fitter,
    required: RequiredOutputs,
) -> EvaluatedModel:
    matched_tables(reference, X)
    if model is not None:
        _require_fitted(model)
    train = _read(reference, Settings(time=False if settings.time is False else None))
    data = replace(_read(X, settings), train=train)
    asked = (methods for _, methods in required.outputs if isinstance(methods, tuple))
    source = OutputsOnBothSides(model, data, settings, fitter, {"predict"}.union(*asked))
    description = f"against {counted(len(train), 'reference row')}"
    description += "; the model failed to predict" * bool(source.errors)
    return EvaluatedModel(source, data, folds.all_rows(data, description), fitter, settings.name)


def _read(X: Any, settings: Settings) -> Data:
    is_dated = isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
    if settings.time is None and is_dated:
        settings = replace(settings, time=X.index)
    return read_data(X, None, ComparedRows.read, settings)


def _require_fitted(model: Any) -> None:
    if not adapter_for(model).offers("predict"):
        raise GateUsageError(
            f"model= must be a fitted model with a predict method, not a {name_of(model)}."
        )
    if containers.is_from("sklearn", last_step(model)) and not is_fitted(model):
        raise GateUsageError(
            f"The {name_of(model)} is not fitted, and modelgate.data never fits. Fit it first."
        )
