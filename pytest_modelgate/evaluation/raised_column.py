"""Raising one column of X, for `min_monotonicity`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data import containers
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import did_you_mean
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True)
class RaisedColumn:
    """Each row gets the value of a random row that has a higher one, so every value is real."""

    column: str | int

    @property
    def __name__(self) -> str:
        return f"higher {containers.column_label(self.column)}"

    def __call__(self, X: Any) -> Any:
        name, names = self.column, containers.column_names(X)
        if name not in names:
            hint = did_you_mean(name, map(str, names))
            raise GateUsageError(f"under={name!r} is neither a column of X nor a function.{hint}")
        if sparse.issparse(X) or isinstance(X, list | tuple) or containers.is_from("pyarrow", X):
            raise GateUsageError("A column is raised only in a frame or an array. Pass a function.")
        donors = _donors(containers.column(X, name))
        if isinstance(X, pd.DataFrame):
            X[name] = X[name].array[donors]
        elif containers.is_from("polars", X):
            X = X.with_columns(X[name].gather(donors))
        else:
            X[:, name] = X[donors, name]
        return X


def _donors(values: pd.Series) -> Array:
    if not (values.dtype.kind in "biufmM" or getattr(values.dtype, "ordered", False)):
        raise GateUsageError(
            f"The values of {values.name!r} have no order, so they cannot be raised. "
            "Make it an ordered category, or pass a function of X."
        )
    ranks = pd.factorize(values, sort=True)[0]
    order = np.argsort(ranks, kind="stable")
    first_higher = np.searchsorted(ranks[order], ranks, "right")
    stays = (ranks < 0) | (first_higher == len(ranks))
    drawn = np.random.randint(np.where(stays, 0, first_higher), len(ranks))
    return np.where(stays, np.arange(len(ranks)), order[drawn])
