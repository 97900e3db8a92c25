"""Evaluating an unfitted model by fitting clones of it: cross-validation and clustering."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pytest_modelgate.data import folds, splitting, targets
from pytest_modelgate.data.dataset import Data, read_data, without_named_columns
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation import given_predictions
from pytest_modelgate.evaluation.cross_val_predictions import CrossValidator
from pytest_modelgate.evaluation.error_hints import minding_one_hot
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.first_folds import first_folds, folds_are_alike
from pytest_modelgate.evaluation.target_checks import (
    refuse_unlabelled,
    supervised_kind,
    with_outliers_positive,
)
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.introspection import finds_outliers, kind_of, name_of
from pytest_modelgate.tasks.registry import target_reader
lazy from pytest_modelgate.tasks.clustering import Clustering


def cross_validate(
    candidates: Mapping[str | None, Any],
    X: Any,
    y: Any,
    settings: Settings,
    fitter: Fitter,
    required: RequiredOutputs,
    before_fitting: Callable[[Data], None],
) -> list[EvaluatedModel]:
    """`candidates` maps each model's name, if it has one, to the model."""
    factories = {
        name: EstimatorFactory(model, fitter.seed, settings.params, settings.cache_key)
        for name, model in candidates.items()
    }
    values = given_predictions.target_values(y)
    kinds = {supervised_kind(factory.example, values, settings) for factory in factories.values()}
    if len(kinds) > 1:
        if "ranking" in kinds:
            raise GateUsageError("Only some of these models are rankers. Pass task='ranking'.")
        raise GateUsageError("These models mix classifiers and regressors. Compare one kind.")
    examples = [factory.example for factory in factories.values()]
    for model in examples:
        refuse_unlabelled(model, values)
    with minding_one_hot(values):
        data = read_data(X, y, target_reader(kinds.pop()), settings, values=values)
        if data.target.is_binary and np.ptp(data.y_true) == 0:
            raise GateUsageError("Every row of y is of one class, so there is nothing to learn.")
        if any(map(finds_outliers, examples)):
            data = with_outliers_positive(data, settings, targets.distinct(values))
        split = splitting.draw(settings.cv, data, fitter.seed)
        data = without_named_columns(data, settings)
        before_fitting(data)
        shown = {name or name_of(factory.example): factory for name, factory in factories.items()}
        validator = CrossValidator(fitter, data, split)
        if required.quick and folds_are_alike(settings.cv, data, split):
            split = first_folds(split, max(2, *map(fitter.folds_in_one_go, factories.values())))
        sources = validator.fit(shown, required, len(split.folds))
    return [
        EvaluatedModel(source, data, split, fitter, name)
        for name, source in zip(factories, sources, strict=True)
    ]


def cluster(
    model: Any,
    X: Any,
    y: Any,
    settings: Settings,
    fitter: Fitter,
    required: RequiredOutputs,
    before_fitting: Callable[[Data], None],
) -> EvaluatedModel:
    factory = EstimatorFactory(model, fitter.seed, cache_key=settings.cache_key)
    is_supervised = kind_of(factory.example) in ("classification", "regression")
    if is_supervised and not hasattr(factory.example, "fit_predict"):
        raise GateUsageError("cluster() needs a clusterer. Use cross_validate for this model.")
    data = read_data(X, y, Clustering.read, settings)
    split = folds.all_rows(data, "clustered")
    before_fitting(data)
    name = settings.name or name_of(factory.example)
    (source,) = CrossValidator(fitter, data, split).fit({name: factory}, required)
    return EvaluatedModel(source, data, split, fitter, settings.name)
