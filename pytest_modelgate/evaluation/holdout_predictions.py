"""Predictions from a model that came fitted, and is never fitted again."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_modelgate.data import containers
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet, methods_for
from pytest_modelgate.fitting.saved_outputs import SavedOutputs
from pytest_modelgate.fitting.single_output_models import outputs_of
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.models.column_order import training_columns
from pytest_modelgate.models.model_snapshot import ModelSnapshot
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly, seeded
lazy from pytest_modelgate.evaluation.perturbations import (
    altered_rows,
    change_name,
    changed,
    moves_columns,
)

_CHECKED_ROWS, _CHECKED_TEXTS = 500, 5


class HoldoutPredictions(PredictionSource):
    kind = "holdout"

    def __init__(
        self,
        name: str,
        model: Any,
        data: Data,
        seed: int,
        required: RequiredOutputs,
        known: dict[str, Array],
        saved: SavedOutputs,
    ) -> None:
        super().__init__(name, known)
        self._model, self._data, self._seed, self._saved = model, data, seed, saved
        if not adapter_for(model).has_one_output:
            self.offers = outputs.offered(model, data.target)
        self.why_no_scores = outputs.why_no_scores(model, data.target)
        if adapter_for(model).has_one_output and data.target.has_classes:
            self.why_no_scores = f"Have {name} return probabilities, in place of what it returns."
        self._columns = training_columns(name, model, data.X, data.train and data.train.X)
        self._snapshot: ModelSnapshot | None = None
        self._variants: dict[RowSet, tuple[Any, Any]] = {}
        # Asked now, since the test may go on to change the model.
        for row_set, methods in methods_for(required.outputs, data.target) or [("test", LABELS)]:
            method = outputs.first_offered(methods, self.offers)
            if method and (row_set != "train" or data.train is not None):
                self.output(row_set, method)
        for method in self.offers if required.every_output else ():
            # The test's filters stay, so a warning that is an error there is not swallowed here.
            with suppress(ModelError), warnings.catch_warnings(record=True):
                self.output("test", method)
        needed = required.model
        self._snapshot = ModelSnapshot(model, copied=needed or required.open_ended, measured=needed)

    @property
    def reused_by_key(self) -> bool:
        return self._saved.any_reused

    def _compute(self, row_set: RowSet, method: str) -> Array:
        where = self.name
        if row_set == "train":
            X = self.as_learnt(required_training_rows(self._data).X)
        elif row_set == "test":
            X = self.as_learnt(self._data.X)
        else:
            (before, X), where = self.variant(row_set), f"{where}, under {change_name(row_set)}"
            # If the change itself reorders the columns, that order is what the gate tests.
            X = X if moves_columns(before, X) else self.as_learnt(X)
        target = self._data.target
        read_as = [target.task, target.classes, target.positive, self._data.y_true.shape[1:]]
        found = self._saved.get(
            [X, method, read_as], lambda: self._ask(self.fitted_model(), method, X, where)
        )
        self._outputs |= {(row_set, each): output for each, output in found.items()}
        return found[method]

    def _ask(self, model: Any, method: str, X: Any, where: str) -> dict[str, Array]:
        data = self._data
        with seeded(self._seed):
            output = outputs_of(model, method, X, data.target, data.y_true.shape[1:], where)
        if self._snapshot:
            self._snapshot.accept(model)
        return output

    def variant(self, row_set: RowSet) -> tuple[Any, Any]:
        """X before and after a change. Noise is drawn alike in whatever order the columns came."""
        if row_set not in self._variants:
            X = self._data.X if callable(row_set) else self.as_learnt(self._data.X)
            self._variants[row_set] = X, changed(X, row_set, self._seed)
        return self._variants[row_set]

    def altered_rows(self, row_set: RowSet) -> Array:
        return altered_rows(*self.variant(row_set))

    def as_learnt(self, X: Any) -> Any:
        is_reordered = containers.is_reordered(self._columns, containers.column_names(X))
        return containers.with_columns(X, self._columns) if is_reordered else X

    def fitted_model(self, fold: int = -1) -> Any:
        if self._snapshot is None:
            return self._model
        for model in self._snapshot.versions():
            if self._answers_as_before(model):
                return model
        raise GateUsageError(
            "The model has changed since the evaluation was made, so a new score would not match "
            "the others. Ask for the score first, or evaluate a copy."
        )

    def _answers_as_before(self, model: Any) -> bool:
        """Even a copy can change, since it shares the globals and closures of its functions."""
        known = [method for method in self.offers if self.has(method)]
        if not known:
            return True
        method, rows = known[-1], np.arange(len(self._data))

        def answer(rows: Array) -> Array:
            X = self.as_learnt(containers.take(self._data.X, rows))
            with quietly():
                return self._ask(model, method, X, self.name)[method]

        def alike(one: Array, other: Array) -> bool:
            if one.dtype == object:
                return np.array_equal(one, other)
            return bool(np.allclose(one, other, 1e-5, 1e-7 * abs(other).mean()))

        before = self.output("test", method)
        if before.dtype == object:  # Generating text is slow, and may cost money.
            rows = rows[:: max(1, len(rows) // _CHECKED_TEXTS)]
        some = rows[:: max(1, len(rows) // _CHECKED_ROWS)]
        with suppress(ModelError):
            if alike(answer(some), before[some]):
                return True
        # An answer may depend on the other rows of its batch, or be drawn anew each time.
        with suppress(ModelError):
            return alike(now := answer(rows), before[rows]) or not alike(now, answer(rows))
        return False

    def described_model(self) -> Any:
        """For its name and settings, which are not worth a call of a slow model."""
        return self._model if adapter_for(self._model).has_one_output else self.fitted_model()

    def model_size(self) -> int:
        return (self._snapshot and self._snapshot.size) or super().model_size()

    def is_of(self, model: Any) -> bool:
        return model is self._model


def required_training_rows(data: Data) -> Data:
    if data.train is None or data.train.X is None:
        raise GateUsageError(
            "This needs the rows that the model was trained on. Pass train=(X_train, y_train) to "
            "holdout, or give the test X_train and y_train fixtures."
        )
    return data.train
