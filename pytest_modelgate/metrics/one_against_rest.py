"""One class against the rest, from counts that all the classes share.

Marking the rows anew for each class would take time and memory in rows times classes.
"""

from functools import cached_property
from typing import Any

import numpy as np

from pytest_modelgate.metrics.confusion_counts import Counts, class_counts
from pytest_modelgate.metrics.scoring_data import ScoringData, is_shared
from pytest_modelgate.utils.typing import Array

# Below this, a table of counts for all classes would be larger than the marked rows.
_FEWEST_ROWS_IN_CELL = 4


class OneAgainstRest(ScoringData):
    """Equal to `whole.one_against_rest(position)`, for predicted labels of one class per row."""

    _whole: ScoringData
    _position: int

    def __new__(cls, *source: Any, **fields: Any) -> Any:
        # `dataclasses.replace` passes the fields, and what it changes is no longer in the counts.
        return ScoringData(**fields) if fields else super().__new__(cls)

    def __init__(self, whole: ScoringData, position: int) -> None:
        vars(self).update(
            _whole=whole,
            _position=position,
            target=whole.target.converted("binary"),
            rows=whole.rows,
            weight=whole.weight,
        )

    @property
    def y_true(self) -> Array:
        return self._whole.is_class(self._position).view(np.int8)

    @property
    def y_pred(self) -> Array:
        return np.asarray(self._whole.y_pred == self._position).view(np.int8)

    @property
    def weights(self) -> Array:
        return self._whole.weights

    @property
    def has_weight(self) -> bool:
        return self._whole.has_weight

    @property
    def distinct_rows(self) -> int:
        return self._whole.distinct_rows

    @property
    def with_squared_weights(self) -> OneAgainstRest:
        return OneAgainstRest(self._whole.with_squared_weights, self._position)

    @cached_property
    def support(self) -> Array:
        support = self._whole.support
        return np.array([support.sum() - support[self._position], support[self._position]])

    @property
    def distinct_positives(self) -> int:
        whole = self._whole

        def of_each_class() -> Array:
            first = np.unique(whole.rows, return_index=True)[1]
            return np.bincount(whole.y_true[first], minlength=len(whole.target.classes))

        return int(whole.cache.get(whole.rows, "distinct", of_each_class)[self._position])

    def take(self, which: Array | slice) -> Any:
        whole = self._whole
        if isinstance(which, slice):
            part = whole.cache.get(whole.rows, which, lambda: whole.take(which))
        elif is_shared(which):
            part = whole.cache.get(which, "part", lambda: whole.take(which))
        else:
            return super().take(which)
        return OneAgainstRest(part, self._position)

    def counts(self, cells: Array | None = None, count: int = 1) -> Counts:
        whole = self._whole
        if len(whole) < _FEWEST_ROWS_IN_CELL * count:
            return class_counts(whole.one_against_rest(self._position), cells, count)
        every = whole.cache.get(
            whole.rows if cells is None else cells,
            "counts",
            lambda: class_counts(whole, cells, count),
        )
        # For the rest, true positives are true negatives and false positives are false negatives.
        own = np.array([each[:, self._position] for each in every])
        return Counts(*np.stack([own[::-1], own], axis=-1))
