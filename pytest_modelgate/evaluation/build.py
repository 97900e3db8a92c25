"""Each way of making an evaluation, from what the user passes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation import given
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.fitted_copies import Bench
from pytest_modelgate.evaluation.fitted_model import FittedModel
from pytest_modelgate.evaluation.needs import Request
from pytest_modelgate.fitting import models
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.recipe import Recipe
from pytest_modelgate.inputs import containers, folds, splitting, targets
from pytest_modelgate.inputs.data import read_data, with_training_rows
from pytest_modelgate.inputs.settings import Settings
from pytest_modelgate.metrics.sample import Array
from pytest_modelgate.user_code import blamed, seeded


def cross_validate(
    candidates: Mapping[str | None, Any],
    X: Any,
    y: Any,
    settings: Settings,
    fitter: Fitter,
    request: Request,
) -> list[Evaluation]:
    """`candidates` maps each model's name, if it has one, to the model."""
    recipes = {name: Recipe(model, fitter.seed) for name, model in candidates.items()}
    values = given.target_values(y)
    kinds = {_supervised_kind(recipe.example, values, settings) for recipe in recipes.values()}
    if len(kinds) > 1:
        raise GateUsageError("These models mix classifiers and regressors. Compare one kind.")
    data = read_data(X, y, kinds.pop(), settings, values=values)
    if data.target.task == "binary" and np.ptp(data.truth) == 0:
        raise GateUsageError("Every row of y is of one class, so there is nothing to learn.")
    split = splitting.draw(settings.cv, data, fitter.seed)
    shown = {name or models.name_of(recipe.example): recipe for name, recipe in recipes.items()}
    sources = Bench(fitter, data, split).fit(shown, request)
    return [
        Evaluation(source, data, split, fitter, name)
        for name, source in zip(recipes, sources, strict=True)
    ]


def cluster(
    model: Any, X: Any, y: Any, settings: Settings, fitter: Fitter, request: Request
) -> Evaluation:
    recipe = Recipe(model, fitter.seed)
    if models.kind_of(recipe.example) in ("classification", "regression") and not hasattr(
        recipe.example, "fit_predict"
    ):
        raise GateUsageError("cluster() needs a clusterer. Use cross_validate for this model.")
    data = read_data(X, y, "clustering", settings)
    split = folds.all_rows(data, "clustered")
    name = settings.name or models.name_of(recipe.example)
    (source,) = Bench(fitter, data, split).fit({name: recipe}, request)
    return Evaluation(source, data, split, fitter, settings.name)


def holdout(
    model: Any, X: Any, y: Any, train: Any, settings: Settings, fitter: Fitter, request: Request
) -> Evaluation:
    name = settings.name or models.name_of(model)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise GateUsageError(
            f"holdout needs a fitted model with a predict method, not a {models.name_of(model)}. "
            "For the output of anything else, use modelgate.predictions."
        )
    if containers.is_from("sklearn", models.last_step(model)) and not models.is_fitted(model):
        raise GateUsageError(
            f"The {models.name_of(model)} is not fitted, and holdout never fits. "
            "Fit it first, or use modelgate.cross_validate."
        )
    if train is not None and not (isinstance(train, tuple | list) and len(train) == 2):
        raise GateUsageError("train must be the pair (X_train, y_train).")
    values = given.target_values(y)
    containers.check_lined_up({"X_test": X, "y_test": y})
    labels = [] if train is None else [targets.plain("y_train", train[1])]
    classes, predicted = getattr(model, "classes_", None), None
    kind = "classification" if classes is not None and not settings.task else None
    kind = kind or _supervised_kind(model, values, settings)
    if kind == "classification" and classes is None:
        # Only its predictions can tell which classes this model knows.
        with seeded(fitter.seed), blamed(f"{name}: predict"):
            predicted = model.predict(containers.private_copy(X))
        labels.append(given.labels(f"The output of {name}", predicted, [values, *labels]))
    elif kind == "classification" and values.ndim == 1:
        labels.append(targets.plain("classes_", classes))
    elif kind == "classification" and isinstance(classes, list):
        labels.append(np.concatenate(classes))
    data = read_data(X, y, kind, settings, labels, values=values)  # type: ignore[arg-type]
    if train is not None:
        data = with_training_rows(data, *train)
    known = (
        {}
        if predicted is None
        else {"predict": given.checked(f"the output of {name}", predicted, data)}
    )
    source = FittedModel(name, model, data, fitter.seed, request, known)
    return Evaluation(source, data, folds.all_rows(data, "holdout"), fitter, settings.name)


def _supervised_kind(model: Any, values: Array, settings: Settings) -> targets.Kind:
    kind = models.kind_of(model)
    if kind == "clustering":
        raise GateUsageError(f"{models.name_of(model)} finds clusters. Use modelgate.cluster.")
    return settings.task or kind or targets.guess_kind(values) or "regression"
