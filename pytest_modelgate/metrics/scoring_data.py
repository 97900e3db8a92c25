"""What a metric looks at: true values beside one kind of model output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.utils.array_cache import ArrayCache
from pytest_modelgate.utils.typing import Array

_picked_rows = ArrayCache()


@dataclass(frozen=True)
class ScoringData:
    target: Target
    # Each entry's position in the data. A row that several folds test appears several times.
    rows: Array
    y_true: Array
    # Labels or numbers from `predict`; one column per class from a scoring method.
    y_pred: Array
    method: str = "predict"
    weight: Array | None = None
    # For a dummy that guesses: each class's chance, in the row of this table that `y_pred` names.
    chances: Array | None = None
    # The threshold that turned scores into these labels.
    threshold: float | None = None
    # What MASE divides each error by.
    scale: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Array | slice) -> Self:
        return replace(
            self,
            rows=self._rows_at(which),
            y_true=self.y_true[which],
            y_pred=self.y_pred[which],
            weight=None if self.weight is None else self.weight[which],
            scale=None if self.scale is None else self.scale[which],
        )

    def _rows_at(self, which: Array | slice) -> Array:
        """For a shared slice the same array each time, so that its blocks are found once."""
        rows = self.rows
        if isinstance(which, slice) or not is_shared(which):
            return rows[which]
        # The entry holds `rows`, so that no other array can get its id.
        return _picked_rows.get(which, id(rows), lambda: (rows[which], rows))[0]

    @cached_property
    def cache(self) -> ArrayCache:
        """For what the scores of all classes share."""
        return ArrayCache()

    @cached_property
    def has_weight(self) -> bool:
        return bool(len(self) if self.weight is None else self.weight.any())

    @cached_property
    def distinct_rows(self) -> int:
        return len(np.unique(self.rows))

    @property
    def distinct_positives(self) -> int:
        """For one class against the rest: the rows of that class, each counted once."""
        return len(np.unique(self.rows[self.y_true == 1]))

    @cached_property
    def with_squared_weights(self) -> Self:
        return replace(self, weight=self.weights**2)

    @cached_property
    def weights(self) -> Array:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def support(self) -> Array:
        """The weight of each class among the true labels."""
        if self.target.is_multilabel:
            return np.asarray(self.weights @ self.y_true)
        return np.bincount(self.y_true, self.weight, len(self.target.classes))

    @cached_property
    def has_both_sides(self) -> Array:
        """For each class, whether some rows are of it and some are not."""
        return np.asarray((self.support > 0) & (self.support < self.weights.sum() * (1 - 1e-12)))

    def effective_count(self, total: Callable[[Self], Any]) -> Array:
        """Kish's effective sample size for a sum of weights."""
        sums = np.asarray(total(self), float)
        if self.weight is None:
            return sums
        squares = np.asarray(total(self.with_squared_weights))
        return np.asarray(np.divide(sums**2, squares, out=np.zeros_like(sums), where=squares > 0))

    @cached_property
    def effective_rows(self) -> float:
        if self.weight is None:
            return float(len(self))
        return float(self.effective_count(lambda sample: sample.weights.sum()))

    @cached_property
    def effective_support(self) -> Array:
        return self.effective_count(lambda sample: sample.support)

    def is_class(self, position: int) -> Array:
        multilabel = self.target.is_multilabel
        return np.asarray(self.y_true[:, position] == 1 if multilabel else self.y_true == position)

    def one_against_rest(self, position: int) -> Self:
        chances, output = self.chances, self.y_pred
        if chances is not None:
            chances = np.column_stack([1 - chances[:, position], chances[:, position]])
        elif self.method != "predict":
            output = both_sides(output[:, position], self.method)
        elif self.target.is_multilabel:
            output = output[:, position]
        else:
            output = (output == position).view(np.int8)
        y_true = self.is_class(position).view(np.int8)
        return replace(
            self,
            target=self.target.converted("binary"),
            y_true=y_true,
            y_pred=output,
            chances=chances,
        )

    def column(self, index: int) -> Self:
        """One output of a multi-output classification."""
        guessed = self.chances is not None
        return replace(
            self,
            target=self.target.converted("multiclass"),
            y_true=self.y_true[:, index],
            y_pred=self.y_pred if guessed else self.y_pred[:, index],
            chances=None if self.chances is None else self.chances[:, index],
        )


def is_shared(which: Array) -> bool:
    """The slices of `by=` serve many gates, and are made read-only to say so."""
    return not which.flags.writeable


def both_sides(scores: Array, method: str) -> Array:
    """Two columns from one class's scores: the other class first, then that class."""
    return np.stack([1 - scores if method == "predict_proba" else -scores, scores]).T


def sum_by(cells: Array, count: int, values: Array) -> Array:
    """The sum of the rows of `values` in each of `count` cells."""
    if values.ndim == 1:
        return np.bincount(cells, values, count)
    return np.column_stack([np.bincount(cells, column, count) for column in values.T])
