"""Predictions from a fresh copy of the model on each fold."""

import uuid
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateUsageError, ModelError
from pytest_modelgate.evaluation.advice import add_advice
from pytest_modelgate.evaluation.changes import altered_rows, change_name, changed
from pytest_modelgate.evaluation.needs import Part, Request
from pytest_modelgate.evaluation.source import Source
from pytest_modelgate.fitting.cut import Inputs
from pytest_modelgate.fitting.fingerprint import fingerprint
from pytest_modelgate.fitting.fitter import Fitter, Order, place
from pytest_modelgate.fitting.job import Fit
from pytest_modelgate.fitting.outputs import first_offered, why_no_scores
from pytest_modelgate.fitting.raised import replay
from pytest_modelgate.fitting.recipe import Recipe
from pytest_modelgate.inputs.data import Data
from pytest_modelgate.inputs.folds import Split
from pytest_modelgate.metrics.sample import Array
from pytest_modelgate.metrics.table import LABELS
from pytest_modelgate.user_code import blamed


class Bench:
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

    def fit(self, recipes: dict[str, Recipe], request: Request) -> list[FittedCopies]:
        target = self.inputs.target
        if self._set_aside:
            for recipe in recipes.values():
                recipe.do_without(self._set_aside)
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
            fits = self.fitter.fit(recipes, self.inputs, self.folds, order)
        except ModelError as error:
            if self._set_aside:
                add_advice(error, self._set_aside.explanation)
            raise
        sources = [FittedCopies(name, recipes[name], self, fits[name]) for name in recipes]
        for source in sources:
            source.take_in(wants)
        return sources


class FittedCopies(Source):
    kind = "cross-validation"

    def __init__(self, name: str, recipe: Recipe, bench: Bench, fits: list[Fit]) -> None:
        super().__init__(name, {})
        self.recipe, self.bench, self._fits = recipe, bench, fits
        self.offers = tuple(m for m in fits[0].offers if all(m in fit.offers for fit in fits))
        self.why_no_scores = why_no_scores(recipe.example, bench.inputs.target)
        self.fits, self.reused = len(fits), sum(fit.reused for fit in fits)
        if bench.inputs.target.task == "clustering":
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
                with blamed(f"{place(self.name, at, len(self._fits))}: {name.rpartition(':')[2]}"):
                    replay(raised)

    def has(self, method: str) -> bool:
        return super().has(method) or all(f"test:{method}" in fit.outputs for fit in self._fits)

    def _compute(self, part: Part, method: str) -> Array:
        if self.kind == "clustering" and part != "test":
            raise GateUsageError("This gate needs held-out predictions, and clustering has none.")
        name = f"{self.bench.name_of(part)}:{method}"
        if any(name not in fit.outputs for fit in self._fits):
            bench = self.bench
            want = (bench.name_of(part), (method,))
            bench.fitter.add_output(
                self.name, self.recipe, bench.inputs, bench.folds, self._fits, want
            )
            self.reused = sum(fit.reused for fit in self._fits)
        self._replay(name)
        return np.concatenate([fit.outputs.pop(name) for fit in self._fits])

    def altered_rows(self, part: Part) -> Array:
        inputs = self.bench.inputs
        return altered_rows(inputs.X, inputs.variants[self.bench.name_of(part)])

    def fitted_model(self) -> Any:
        if self.kind == "clustering":
            raise GateUsageError("This gate needs a model that predicts; use it with holdout.")
        if self._fits[-1].model is None:
            bench, order = self.bench, Order([], keep_last_model=True)
            fits = bench.fitter.fit({self.name: self.recipe}, bench.inputs, bench.folds[-1:], order)
            self._fits[-1].model = fits[self.name][0].model
        return self._fits[-1].model
