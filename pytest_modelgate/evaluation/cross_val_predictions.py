"""Predictions from a fresh clone of the model on each fold."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Split
from pytest_modelgate.evaluation.error_hints import add_advice
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting.fit_warnings import replay
from pytest_modelgate.fitting.fitter import Fitter, fold_name
from pytest_modelgate.fitting.fold_data import Inputs
from pytest_modelgate.fitting.job import FitResult
from pytest_modelgate.fitting.outputs import first_offered, why_no_scores
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet, methods_for
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors
lazy from pytest_modelgate.evaluation.perturbations import altered_rows, change_name, changed


class CrossValidator:
    """The rows and folds on which one or several models are fitted."""

    def __init__(self, fitter: Fitter, data: Data, split: Split) -> None:
        self.fitter, self.folds = fitter, split.folds
        y = data.y if data.target.is_supervised else None
        if data.target.task == "text":
            y = data.target.decode(data.y_true)
        self.inputs = Inputs(data.X, y, data.target, data.weight, data.groups)
        self._excluded = data.set_aside
        self._names: dict[RowSet, str] = {"test": "test", "train": "train"}

    def name_of(self, row_set: RowSet) -> str:
        """A changed X is named by its content, so that its outputs can be reused."""
        if row_set not in self._names:
            X = changed(self.inputs.X, row_set, self.fitter.seed)
            self._names[row_set] = f"{change_name(row_set)}#{fingerprint(X) or uuid.uuid4().hex}"
            self.inputs.variants[self._names[row_set]] = X
        return self._names[row_set]

    def fit(
        self, factories: dict[str, EstimatorFactory], required: RequiredOutputs
    ) -> list[CrossValPredictions]:
        target = self.inputs.target
        if self._excluded:
            for factory in factories.values():
                factory.exclude(self._excluded)
        outputs = methods_for(required.outputs, target) or [("test", LABELS)]
        if not target.is_supervised:
            outputs = [("test", LABELS)]
        # Plain names and methods, so that a job can be sent to another process.
        named = tuple((self.name_of(row_set), methods) for row_set, methods in outputs)
        optional = tuple(methods_for(required.optional, target))
        required = replace(required, outputs=named, optional=optional)
        try:
            fits = self.fitter.fit(factories, self.inputs, self.folds, required)
        except ModelError as error:
            if self._excluded:
                add_advice(error, self._excluded.explanation)
            raise
        sources = [
            CrossValPredictions(name, factories[name], self, fits[name]) for name in factories
        ]
        for source in sources:
            source.collect(outputs)
        return sources


class CrossValPredictions(PredictionSource):
    kind = "cross-validation"

    def __init__(
        self, name: str, factory: EstimatorFactory, cv: CrossValidator, fits: list[FitResult]
    ) -> None:
        super().__init__(name, {})
        self.factory, self._cv, self._fits = factory, cv, fits
        self.offers = tuple(m for m in fits[0].offers if all(m in fit.offers for fit in fits))
        self.why_no_scores = why_no_scores(factory.example, cv.inputs.target)
        self.fits, self.reused = len(fits), sum(fit.reused for fit in fits)
        if not cv.inputs.target.is_supervised:
            self.kind = "clustering"

    def collect(self, outputs: list[tuple[RowSet, tuple[str, ...]]]) -> None:
        """Gather these outputs, and raise their warnings and those of the fits."""
        self._replay("fit")
        for row_set, methods in outputs:
            if method := first_offered(methods, self.offers):
                self.output(row_set, method)

    def _replay(self, name: str) -> None:
        for at, fit in enumerate(self._fits):
            if raised := fit.raised.get(name):
                where = fold_name(self.name, at, self._cv.folds)
                with wrap_user_errors(f"{where}: {name.rpartition(':')[2]}"):
                    replay(raised)

    def has(self, method: str) -> bool:
        return super().has(method) or all(f"test:{method}" in fit.outputs for fit in self._fits)

    def _compute(self, row_set: RowSet, method: str) -> Array:
        if self.kind == "clustering" and row_set != "test":
            raise GateUsageError("This gate needs held-out predictions, and clustering has none.")
        cv = self._cv
        name = f"{cv.name_of(row_set)}:{method}"
        if any(name not in fit.outputs for fit in self._fits):
            required = RequiredOutputs(((cv.name_of(row_set), (method,)),))
            cv.fitter.add_output(self.name, self.factory, cv.inputs, cv.folds, self._fits, required)
            self.reused = sum(fit.reused for fit in self._fits)
        self._replay(name)
        return np.concatenate([fit.outputs.pop(name) for fit in self._fits])

    def variant(self, row_set: RowSet) -> tuple[Any, Any]:
        inputs = self._cv.inputs
        return inputs.X, inputs.variants[self._cv.name_of(row_set)]

    def altered_rows(self, row_set: RowSet) -> Array:
        return altered_rows(*self.variant(row_set))

    def fitted_model(self, fold: int = -1) -> Any:
        if self.kind == "clustering":
            raise GateUsageError("This gate needs a model that predicts; use it with holdout.")
        if self._fits[fold].model is None:
            cv, required = self._cv, RequiredOutputs(model=True)
            fits = cv.fitter.fit({self.name: self.factory}, cv.inputs, [cv.folds[fold]], required)
            self._fits[fold].model = fits[self.name][0].model
        return self._fits[fold].model
