"""Predictions from a fresh copy of the model on each fold."""

import uuid
from typing import Any

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Split
from pytest_modelgate.evaluation.error_hints import add_advice
from pytest_modelgate.evaluation.perturbations import altered_rows, change_name, changed
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.evaluation.required_outputs import Part, Request
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting.fit_warnings import replay
from pytest_modelgate.fitting.fitter import Fitter, Order, place
from pytest_modelgate.fitting.fold_data import Inputs
from pytest_modelgate.fitting.job import FitResult
from pytest_modelgate.fitting.outputs import first_offered, why_no_scores
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors


class CrossValidator:
    """The rows and folds on which one or several models are fitted."""

    def __init__(self, fitter: Fitter, data: Data, split: Split) -> None:
        self.fitter, self.folds = fitter, split.folds
        y = None if data.target.task == "clustering" else data.y
        self.inputs = Inputs(data.X, y, data.target, data.weight, data.groups)
        self._set_aside = data.set_aside
        self._names: dict[Part, str] = {"test": "test", "train": "train"}

    def name_of(self, part: Part) -> str:
        """A changed X is named by its content, so that its outputs can be reused."""
        if part not in self._names:
            X = changed(self.inputs.X, part, self.fitter.seed)
            self._names[part] = f"{change_name(part)}#{fingerprint(X) or uuid.uuid4().hex}"
            self.inputs.variants[self._names[part]] = X
        return self._names[part]

    def fit(
        self, factories: dict[str, EstimatorFactory], request: Request
    ) -> list[CrossValPredictions]:
        target = self.inputs.target
        if self._set_aside:
            for factory in factories.values():
                factory.do_without(self._set_aside)
        wants = request.needs.wants(target) or [("test", LABELS)]
        if target.task == "clustering":
            wants = [("test", LABELS)]
        order = Order(
            [(self.name_of(part), methods) for part, methods in wants],
            [
                ("test", methods)
                for part, methods in request.elsewhere.wants(target)
                if part == "test"
            ],
            request.pictured,
            request.open_ended,
            request.needs.model,
        )
        try:
            fits = self.fitter.fit(factories, self.inputs, self.folds, order)
        except ModelError as error:
            if self._set_aside:
                add_advice(error, self._set_aside.explanation)
            raise
        sources = [
            CrossValPredictions(name, factories[name], self, fits[name]) for name in factories
        ]
        for source in sources:
            source.take_in(wants)
        return sources


class CrossValPredictions(PredictionSource):
    kind = "cross-validation"

    def __init__(
        self,
        name: str,
        factory: EstimatorFactory,
        cross_validator: CrossValidator,
        fits: list[FitResult],
    ) -> None:
        super().__init__(name, {})
        self.factory, self.cross_validator, self._fits = factory, cross_validator, fits
        self.offers = tuple(m for m in fits[0].offers if all(m in fit.offers for fit in fits))
        self.why_no_scores = why_no_scores(factory.example, cross_validator.inputs.target)
        self.fits, self.reused = len(fits), sum(fit.reused for fit in fits)
        if cross_validator.inputs.target.task == "clustering":
            self.kind = "clustering"

    def take_in(self, wants: list[tuple[Part, tuple[str, ...]]]) -> None:
        """Raise the warnings of the fits, and of the outputs that were asked for."""
        self._replay("fit")
        for part, methods in wants:
            if method := first_offered(methods, self.offers):
                self.output(part, method)

    def _replay(self, name: str) -> None:
        for at, fit in enumerate(self._fits):
            if raised := fit.raised.get(name):
                with wrap_user_errors(
                    f"{place(self.name, at, len(self._fits))}: {name.rpartition(':')[2]}"
                ):
                    replay(raised)

    def has(self, method: str) -> bool:
        return super().has(method) or all(f"test:{method}" in fit.outputs for fit in self._fits)

    def _compute(self, part: Part, method: str) -> Array:
        if self.kind == "clustering" and part != "test":
            raise GateUsageError("This gate needs held-out predictions, and clustering has none.")
        name = f"{self.cross_validator.name_of(part)}:{method}"
        if any(name not in fit.outputs for fit in self._fits):
            cross_validator = self.cross_validator
            want = (cross_validator.name_of(part), (method,))
            cross_validator.fitter.add_output(
                self.name,
                self.factory,
                cross_validator.inputs,
                cross_validator.folds,
                self._fits,
                want,
            )
            self.reused = sum(fit.reused for fit in self._fits)
        self._replay(name)
        return np.concatenate([fit.outputs.pop(name) for fit in self._fits])

    def altered_rows(self, part: Part) -> Array:
        inputs = self.cross_validator.inputs
        return altered_rows(inputs.X, inputs.variants[self.cross_validator.name_of(part)])

    def fitted_model(self) -> Any:
        if self.kind == "clustering":
            raise GateUsageError("This gate needs a model that predicts; use it with holdout.")
        if self._fits[-1].model is None:
            cross_validator, order = self.cross_validator, Order([], keep_last_model=True)
            fits = cross_validator.fitter.fit(
                {self.name: self.factory}, cross_validator.inputs, cross_validator.folds[-1:], order
            )
            self._fits[-1].model = fits[self.name][0].model
        return self._fits[-1].model
