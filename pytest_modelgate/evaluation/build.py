"""Each way of making an evaluation, from what the user passes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data import containers, folds, splitting, targets, train_test_overlap
from pytest_modelgate.data.dataset import Data, read_data, with_training_rows, without_named_columns
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation import given_predictions
from pytest_modelgate.evaluation.cross_val_predictions import CrossValidator
from pytest_modelgate.evaluation.error_hints import minding_one_hot
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.holdout_predictions import HoldoutPredictions
from pytest_modelgate.evaluation.required_outputs import Request
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.models import introspection
from pytest_modelgate.models.column_order import learnt_order
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


def cross_validate(
    candidates: Mapping[str | None, Any],
    X: Any,
    y: Any,
    settings: Settings,
    fitter: Fitter,
    request: Request,
) -> list[EvaluatedModel]:
    """`candidates` maps each model's name, if it has one, to the model."""
    factories = {name: EstimatorFactory(model, fitter.seed) for name, model in candidates.items()}
    values = given_predictions.target_values(y)
    kinds = {_supervised_kind(factory.example, values, settings) for factory in factories.values()}
    if len(kinds) > 1:
        raise GateUsageError("These models mix classifiers and regressors. Compare one kind.")
    examples = [factory.example for factory in factories.values()]
    for model in examples:
        _refuse_unlabelled(model, values)
    with minding_one_hot(values):
        data = read_data(X, y, kinds.pop(), settings, values=values)
        if data.target.task == "binary" and np.ptp(data.y_true) == 0:
            raise GateUsageError("Every row of y is of one class, so there is nothing to learn.")
        if any(map(_finds_outliers, examples)):
            data = _with_outliers_positive(data, settings, targets.distinct(values))
        split = splitting.draw(settings.cv, data, fitter.seed)
        data = without_named_columns(data, settings)
        shown = {
            name or introspection.name_of(factory.example): factory
            for name, factory in factories.items()
        }
        sources = CrossValidator(fitter, data, split).fit(shown, request)
    return [
        EvaluatedModel(source, data, split, fitter, name)
        for name, source in zip(factories, sources, strict=True)
    ]


def cluster(
    model: Any, X: Any, y: Any, settings: Settings, fitter: Fitter, request: Request
) -> EvaluatedModel:
    factory = EstimatorFactory(model, fitter.seed)
    if introspection.kind_of(factory.example) in ("classification", "regression") and not hasattr(
        factory.example, "fit_predict"
    ):
        raise GateUsageError("cluster() needs a clusterer. Use cross_validate for this model.")
    data = read_data(X, y, "clustering", settings)
    split = folds.all_rows(data, "clustered")
    name = settings.name or introspection.name_of(factory.example)
    (source,) = CrossValidator(fitter, data, split).fit({name: factory}, request)
    return EvaluatedModel(source, data, split, fitter, settings.name)


def holdout(
    model: Any,
    X: Any,
    y: Any,
    train: Any,
    settings: Settings,
    fitter: Fitter,
    request: Request,
    *,
    is_copy: bool = False,
) -> EvaluatedModel:
    """`is_copy` says that X is another evaluation's, which the user cannot edit."""
    name = settings.name or introspection.name_of(model)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise GateUsageError(
            f"holdout needs a fitted model with a predict method, not a {introspection.name_of(model)}. "
            "For the output of anything else, use modelgate.predictions."
        )
    if containers.is_from(
        "sklearn", introspection.last_step(model)
    ) and not introspection.is_fitted(model):
        raise GateUsageError(
            f"The {introspection.name_of(model)} is not fitted, and holdout never fits. "
            "Fit it first, or use modelgate.cross_validate."
        )
    if train is not None and not (isinstance(train, tuple | list) and len(train) == 2):
        raise GateUsageError("train must be the pair (X_train, y_train).")
    values = given_predictions.target_values(y)
    containers.check_lined_up({"X_test": X, "y_test": y})
    _refuse_unlabelled(model, values)
    if train is not None:
        train = _labelled(model, *train)
    labels = [] if train is None else [targets.plain("y_train", train[1])]
    classes, predicted = getattr(model, "classes_", None), None
    kind = "classification" if classes is not None and not settings.task else None
    kind = kind or _supervised_kind(model, values, settings)
    with minding_one_hot(values):
        if _finds_outliers(model):
            labels += [np.array([-1, 1])] * (-1 in targets.distinct(values))
        elif kind == "classification" and classes is None:
            # Only its predictions can tell which classes this model knows.
            ordered = containers.with_columns(X, learnt_order(name, model, X, train and train[0]))
            with seeded(fitter.seed), wrap_user_errors(f"{name}: predict"):
                predicted = model.predict(containers.private_copy(ordered))
            labels.append(
                given_predictions.labels(f"The output of {name}", predicted, [values, *labels])
            )
        elif kind == "classification" and values.ndim == 1:
            labels.append(targets.plain("classes_", classes))
        elif kind == "classification" and isinstance(classes, list):
            labels.append(np.concatenate(classes))
        data = read_data(X, y, kind, settings, labels, values=values, is_copy=is_copy)  # type: ignore[arg-type]
        if _finds_outliers(model):
            seen = set().union(*map(targets.distinct, [values, *labels]))
            data = _with_outliers_positive(data, settings, seen)
        if train is not None:
            data = with_training_rows(data, *train)
        if data.train is not None and data.train.X is not None:
            train_test_overlap.refuse_shared_rows(data, data.train)
            train_test_overlap.refuse_shared_groups(data, data.train, settings.groups)
        known = {}
        if predicted is not None:
            known["predict"] = given_predictions.checked(f"the output of {name}", predicted, data)
        source = HoldoutPredictions(name, model, data, fitter.seed, request, known)
    return EvaluatedModel(source, data, folds.all_rows(data, "holdout"), fitter, settings.name)


def _finds_outliers(model: Any) -> bool:
    return getattr(introspection.tags(model), "estimator_type", None) == "outlier_detector"


def _with_outliers_positive(data: Data, settings: Settings, labels: set[Any]) -> Data:
    # Rows that are all 0 are inliers; rows that are all 1 could be either.
    outlier = targets.outlier_label({0, 1} if labels == {0} else labels)
    if settings.pos_label is not None:
        return data
    return replace(data, target=targets.with_positive(data.target, outlier))


def _unlabelled(model: Any, values: Array) -> Array:
    """Semi-supervised models take -1 for a row without a label."""
    kinds = (kind for part in introspection.parts_of(model) for kind in type(part).__mro__)
    is_semi_supervised = any(k.__module__.startswith("sklearn.semi_supervised") for k in kinds)
    return np.asarray(values == -1) if is_semi_supervised else np.zeros(0, bool)


def _refuse_unlabelled(model: Any, values: Array) -> None:
    if _unlabelled(model, values).any():
        raise GateUsageError(
            f"y holds -1, which {introspection.name_of(model)} takes for a row without a label, and such "
            "rows cannot be scored. Fit it yourself, and pass labelled rows to modelgate.holdout."
        )


def _labelled(model: Any, X: Any, y: Any) -> tuple[Any, Any]:
    containers.check_lined_up({"X_train": X, "y_train": y})
    if not (unlabelled := _unlabelled(model, targets.plain("y_train", y))).any():
        return X, y
    rows = np.flatnonzero(~unlabelled)
    return containers.take(containers.sliceable(X), rows), containers.take(y, rows)


def _supervised_kind(model: Any, values: Array, settings: Settings) -> targets.Kind:
    kind = introspection.kind_of(model)
    if kind == "clustering":
        raise GateUsageError(
            f"{introspection.name_of(model)} finds clusters. Use modelgate.cluster."
        )
    if _finds_outliers(model):
        return "classification"
    return settings.task or kind or targets.guess_kind(values) or "regression"
