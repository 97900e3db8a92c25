"""What the kind of model says about y: its task, its outliers and its unlabelled rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.introspection import finds_outliers, kind_of, name_of, parts_of
from pytest_modelgate.models.rankers import query_keyword
from pytest_modelgate.utils.typing import Array


def with_outliers_positive(data: Data, settings: Settings, labels: set[Any]) -> Data:
    # Rows that are all 0 are inliers; rows that are all 1 could be either.
    outlier = targets.outlier_label({0, 1} if labels == {0} else labels)
    if settings.pos_label is not None:
        return data
    return replace(data, target=targets.with_positive(data.target, outlier))


def _unlabelled(model: Any, values: Array) -> Array:
    """Semi-supervised models take -1 for a row without a label."""
    kinds = (kind for part in parts_of(model) for kind in type(part).__mro__)
    is_semi_supervised = any(k.__module__.startswith("sklearn.semi_supervised") for k in kinds)
    return np.asarray(values == -1) if is_semi_supervised else np.zeros(0, bool)


def refuse_unlabelled(model: Any, values: Array) -> None:
    if _unlabelled(model, values).any():
        raise GateUsageError(
            f"y holds -1, which {name_of(model)} takes for a row without a label, and such "
            "rows cannot be scored. Fit it yourself, and pass labelled rows to modelgate.holdout."
        )


def labelled_rows(model: Any, X: Any, y: Any) -> tuple[Any, Any]:
    containers.check_lined_up({"X_train": X, "y_train": y})
    if not (unlabelled := _unlabelled(model, targets.plain("y_train", y))).any():
        return X, y
    rows = np.flatnonzero(~unlabelled)
    return containers.take(containers.sliceable(X), rows), containers.take(y, rows)


def supervised_kind(model: Any, values: Array, settings: Settings) -> targets.Kind:
    kind = "ranking" if query_keyword(model) else kind_of(model)
    if kind == "clustering":
        raise GateUsageError(f"{name_of(model)} finds clusters. Use modelgate.cluster.")
    if finds_outliers(model):
        return "classification"
    return settings.task or kind or targets.guess_kind(values) or "regression"
