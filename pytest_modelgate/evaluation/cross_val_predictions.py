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
        self,
        factories: dict[str, EstimatorFactory],
        required: RequiredOutputs,
        count: int | None = None,
    ) -> list[CrossValPredictions]:
        """On all the folds, or on the first `count`."""
        if self._excluded:
            for factory in factories.values():
                factory.exclude(self._excluded)
        fits = self.fit_folds(factories, required, range(len(self.folds))[:count])
        return [CrossValPredictions(n, factories[n], self, fits[n], required) for n in factories]

    def outputs_for(self, required: RequiredOutputs) -> list[tuple[RowSet, tuple[str, ...]]]:
        target = self.inputs.target
        outputs = methods_for(required.outputs, target) if target.is_supervised else []
        return outputs or [("test", LABELS)]

    def fit_folds(
        self, factories: dict[str, EstimatorFactory], required: RequiredOutputs, which: range
    ) -> dict[str, list[FitResult]]:
        # Plain names and methods, so that a job can be sent to another process.
        named = tuple((self.name_of(rows), methods) for rows, methods in self.outputs_for(required))
        optional = tuple(methods_for(required.optional, self.inputs.target))
        required = replace(required, outputs=named, optional=optional)
        try:
            return self.fitter.fit(factories, self.inputs, self.folds, required, which)
        except ModelError as error:
            if self._excluded:
                add_advice(error, self._excluded.explanation)
            raise


class CrossValPredictions(PredictionSource):
    kind = "cross-validation"

    def __init__(
        self,
        name: str,
        factory: EstimatorFactory,
        cv: CrossValidator,
        fits: list[FitResult],
        required: RequiredOutputs,
    ) -> None:
        super().__init__(name, {})
        self.factory, self._cv, self._fits, self._required = factory, cv, fits, required
        self.offers = tuple(m for m in fits[0].offers if all(m in fit.offers for fit in fits))
        self.why_no_scores = why_no_scores(factory.example, cv.inputs.target)
        self.fits, self.reused = len(fits), sum(fit.reused for fit in fits)
        if not cv.inputs.target.is_supervised:
            self.kind = "clustering"
        self._replay("fit")
        for row_set, methods in cv.outputs_for(required):
            if method := first_offered(methods, self.offers):
                self.output(row_set, method)

    def extended(self, count: int) -> CrossValPredictions:
        """With further folds, up to this many in all."""
        which, required = range(len(self._fits), count), self._required
        fits = (
            self._fits + self._cv.fit_folds({self.name: self.factory}, required, which)[self.name]
        )
        return CrossValPredictions(self.name, self.factory, self._cv, fits, required)

    @property
    def reused_by_key(self) -> bool:
        return bool(self.reused and self.factory.declared_key)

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
        joined = np.concatenate([fit.outputs[name] for fit in self._fits])
        if not self._required.quick:  # Otherwise they may be joined with more folds.
            for fit in self._fits:
                del fit.outputs[name]
        return joined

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
