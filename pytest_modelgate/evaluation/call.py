"""One request for an evaluation, whether a user's code made it or a test's fixtures did."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.settings import KEYWORDS, Settings
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
lazy from pytest_modelgate.evaluation import given_predictions
lazy from pytest_modelgate.evaluation.evaluate_clones import cluster, cross_validate
lazy from pytest_modelgate.evaluation.evaluate_data import compare_rows
lazy from pytest_modelgate.evaluation.evaluate_holdout import holdout
lazy from pytest_modelgate.evaluation.given_rankings import rankings
lazy from pytest_modelgate.evaluation.given_scores import scores
lazy from pytest_modelgate.tasks.text import with_references


@dataclass(frozen=True)
class Call:
    method: Literal[
        "cross_validate",
        "compare",
        "holdout",
        "predictions",
        "scores",
        "rankings",
        "cluster",
        "data",
    ]
    # Every parameter of that method of the fixture. None stands for one that was not passed.
    arguments: dict[str, Any]

    @property
    def takes(self) -> tuple[str, ...]:
        return tuple(name for name in KEYWORDS if name in self.arguments)

    @property
    def keywords(self) -> dict[str, Any]:
        return {name: value for name in self.takes if (value := self.arguments[name]) is not None}

    @property
    def X(self) -> Any:
        return self.arguments.get("X", self.arguments.get("X_test"))

    @property
    def models(self) -> tuple[Any, ...]:
        if "model" in self.arguments:
            return (self.arguments["model"],)
        return tuple(self.arguments.get("models", {}).values())

    def evaluate(
        self,
        settings: Settings,
        fitter: Fitter,
        required: RequiredOutputs,
        before_fitting: Callable[[Data], None] = lambda _: None,
    ) -> list[EvaluatedModel]:
        given, how = self.arguments, (settings, fitter, required)
        if settings.task == "text":
            given = with_references(given)
        match self.method:
            case "cross_validate" | "compare":
                models = given.get("models") or {settings.name: given["model"]}
                return cross_validate(models, self.X, given["y"], *how, before_fitting)
            case "holdout":
                return [holdout(given["model"], self.X, given["y_test"], given["train"], *how)]
            case "scores":
                return [scores(given["scores"], given["better"], *how[:2])]
            case "cluster":
                return [cluster(given["model"], self.X, given["y"], *how, before_fitting)]
            case "data":
                return [compare_rows(self.X, given["reference"], given["model"], *how)]
            case "rankings":
                return [rankings(given["relevant"], given["ranked"], settings, fitter)]
            case "predictions":
                y, y_pred, y_score = given["y_true"], given["y_pred"], given["y_score"]
                return [
                    given_predictions.predictions(y, y_pred, y_score, given["y_train"], *how[:2])
                ]
