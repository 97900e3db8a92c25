"""Evaluating a fitted model on test rows."""

from typing import Any

import numpy as np

from pytest_modelgate.data import containers, folds, targets, train_test_overlap
from pytest_modelgate.data.dataset import read_data, with_training_rows
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation import given_predictions
from pytest_modelgate.evaluation.error_hints import minding_one_hot
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.holdout_predictions import HoldoutPredictions
from pytest_modelgate.evaluation.target_checks import (
    labelled_rows,
    refuse_unlabelled,
    supervised_kind,
    with_outliers_positive,
)
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.models.column_order import training_columns
from pytest_modelgate.models.introspection import finds_outliers, last_step, name_of
from pytest_modelgate.models.registry import adapter_for, is_fitted
from pytest_modelgate.tasks.registry import target_reader
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


def holdout(
    model: Any,
    X: Any,
    y: Any,
    train: Any,
    settings: Settings,
    fitter: Fitter,
    required: RequiredOutputs,
    *,
    is_copy: bool = False,
) -> EvaluatedModel:
    """`is_copy` says that X is another evaluation's, which the user cannot edit."""
    name = settings.name or name_of(model)
    if not adapter_for(model).offers("predict"):
        raise GateUsageError(
            f"holdout needs a fitted model with a predict method, not a {name_of(model)}. "
            "For the output of anything else, use modelgate.predictions."
        )
    if containers.is_from("sklearn", last_step(model)) and not is_fitted(model):
        raise GateUsageError(
            f"The {name_of(model)} is not fitted, and holdout never fits. "
            "Fit it first, or use modelgate.cross_validate."
        )
    if train is not None and not (isinstance(train, tuple | list) and len(train) == 2):
        raise GateUsageError("train must be the pair (X_train, y_train).")
    values = given_predictions.target_values(y)
    containers.check_lined_up({"X_test": X, "y_test": y})
    refuse_unlabelled(model, values)
    if train is not None:
        train = labelled_rows(model, *train)
    X_train = train and train[0]
    labels = [] if train is None else [targets.plain("y_train", train[1])]
    classes, predicted = getattr(model, "classes_", None), None
    kind = "classification" if classes is not None and not settings.task else None
    kind = kind or supervised_kind(model, values, settings)
    with minding_one_hot(values):
        if finds_outliers(model):
            labels += [np.array([-1, 1])] * (-1 in targets.distinct(values))
        elif kind == "classification" and classes is None:
            # Only its predictions can tell which classes this model knows.
            ordered = containers.with_columns(X, training_columns(name, model, X, X_train))
            with seeded(fitter.seed), wrap_user_errors(f"{name}: predict"):
                predicted = adapter_for(model).predict(containers.private_copy(ordered))
            labels.append(
                given_predictions.labels(f"The output of {name}", predicted, [values, *labels])
            )
        elif kind == "classification" and values.ndim == 1:
            labels.append(targets.plain("classes_", classes))
        elif kind == "classification" and isinstance(classes, list):
            labels.append(np.concatenate(classes))
        data = read_data(
            X, y, target_reader(kind), settings, labels, values=values, is_copy=is_copy
        )
        if finds_outliers(model):
            seen = set().union(*map(targets.distinct, [values, *labels]))
            data = with_outliers_positive(data, settings, seen)
        if train is not None:
            data = with_training_rows(data, *train)
        if data.train is not None and data.train.X is not None:
            train_test_overlap.refuse_shared_rows(data, data.train)
            train_test_overlap.refuse_shared_groups(data, data.train, settings.groups)
        known = {}
        if predicted is not None:
            known["predict"] = given_predictions.checked(f"the output of {name}", predicted, data)
        source = HoldoutPredictions(name, model, data, fitter.seed, required, known)
    return EvaluatedModel(source, data, folds.all_rows(data, "holdout"), fitter, settings.name)
