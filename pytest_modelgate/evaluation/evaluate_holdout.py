"""Evaluating a fitted model on test rows."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pytest_modelgate.data import containers, folds, targets, train_test_overlap
from pytest_modelgate.data.dataset import Data, read_data, with_training_rows
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.torch_dataloader import is_loader, read_loader
from pytest_modelgate.evaluation import given_predictions, output_targets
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
from pytest_modelgate.fitting.saved_outputs import SavedOutputs
from pytest_modelgate.fitting.single_output_models import RawOutput
from pytest_modelgate.models.column_order import training_columns
from pytest_modelgate.models.introspection import finds_outliers, is_function, last_step, name_of
from pytest_modelgate.models.registry import adapter_for, is_fitted
from pytest_modelgate.tasks.registry import target_reader
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded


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
    _require_fitted(model)
    if is_loader(X):
        (X, loaded), is_copy = read_loader(X, fitter.seed, settings), True
        if y is not None:
            raise GateUsageError("A DataLoader brings its own labels, as (X, y). Leave out y_test.")
        y = loaded
    train = read_loader(train, fitter.seed) if is_loader(train) else train
    if train is not None and not (isinstance(train, tuple | list) and len(train) == 2):
        raise GateUsageError("train must be the pair (X_train, y_train).")
    if train is not None and y is None:
        raise GateUsageError("train= is of no use without y_test. Pass both, or neither.")
    values = None if y is None else given_predictions.target_values(y)
    containers.check_lined_up({"X_test": X, "y_test": y})
    if train is not None:
        train = labelled_rows(model, *train)

    saved = SavedOutputs(model, settings.cache_key, fitter)

    @cache
    def output() -> RawOutput:
        columns = training_columns(name, model, X, train and train[0])
        with seeded(fitter.seed):
            return RawOutput(model, containers.with_columns(X, columns), name, saved.get)

    if values is None:
        target = output_targets.unlabelled_target(model, output(), settings)
        data = read_data(X, None, lambda *_: target, settings, is_copy=is_copy)
        if not target.has_classes:
            data = replace(data, y_true=np.zeros(output().values.shape, np.int8))
    else:
        refuse_unlabelled(model, values)
        with minding_one_hot(values):
            known = [values, *([] if train is None else [targets.plain("y_train", train[1])])]
            kind, labels = _kind_and_labels(model, name, output, known, settings)
            data = read_data(
                X, y, target_reader(kind), settings, labels, values=values, is_copy=is_copy
            )
            if finds_outliers(model):
                seen = set().union(*map(targets.distinct, [values, *labels]))
                data = with_outliers_positive(data, settings, seen)
            if train is not None:
                data = _with_training_rows(data, train, settings)
    with minding_one_hot(data.y_true if values is None else values):
        is_asked = adapter_for(model).has_one_output or output.cache_info().currsize
        outputs = output().read(data.target, data.y_true.shape[1:]) if is_asked else {}
        source = HoldoutPredictions(name, model, data, fitter.seed, required, outputs, saved)
    return EvaluatedModel(source, data, folds.all_rows(data, "holdout"), fitter, settings.name)


def _require_fitted(model: Any) -> None:
    if not adapter_for(model).offers("predict"):
        raise GateUsageError(
            f"holdout calls a function with X alone, and {name_of(model)} takes other arguments. "
            "Fix them with functools.partial; for train(X, y), use modelgate.cross_validate."
            if is_function(model)
            else "holdout needs a fitted model with a predict method, a torch Module or a "
            f"function of X, not a {name_of(model)}. For the output of anything else, use "
            "modelgate.predictions."
        )
    if containers.is_from("sklearn", last_step(model)) and not is_fitted(model):
        raise GateUsageError(
            f"The {name_of(model)} is not fitted, and holdout never fits. "
            "Fit it first, or use modelgate.cross_validate."
        )


def _kind_and_labels(
    model: Any, name: str, output: Any, known: list[Array], settings: Settings
) -> tuple[targets.Kind, list[Array]]:
    """The task, and the labels besides y's. `known` is y's values, then those of training."""
    values, *labels = known
    if adapter_for(model).has_one_output:
        kind = settings.task or output_targets.kind_for(output(), values)
        if kind == "classification":
            labels += output_targets.labels_in(output(), name, known)
        return kind, labels
    classes = getattr(model, "classes_", None)
    kind = "classification" if classes is not None and not settings.task else None
    kind = kind or supervised_kind(model, values, settings)
    if finds_outliers(model):
        labels += [np.array([-1, 1])] * (-1 in targets.distinct(values))
    elif kind == "classification" and classes is None:
        # Only its predictions can tell which classes this model knows.
        labels.append(given_predictions.labels(f"The output of {name}", output().values, known))
    elif kind == "classification" and values.ndim == 1:
        labels.append(targets.plain("classes_", classes))
    elif kind == "classification" and isinstance(classes, list):
        labels.append(np.concatenate(classes))
    return kind, labels


def _with_training_rows(data: Data, train: Any, settings: Settings) -> Data:
    data = with_training_rows(data, *train)
    if data.train is not None and data.train.X is not None:
        train_test_overlap.refuse_shared_rows(data, data.train)
        train_test_overlap.refuse_shared_groups(data, data.train, settings.groups)
    return data
