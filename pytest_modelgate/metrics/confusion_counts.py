"""True and false positives and negatives, for every class at once."""

from typing import NamedTuple, Self

import numpy as np

from pytest_modelgate.metrics.scoring_data import ScoringData, sum_by
from pytest_modelgate.utils.typing import Array


class Counts(NamedTuple):
    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def from_margins(cls, tp: Array, real: Array, predicted: Array, rows: Array) -> Self:
        return cls(tp, predicted - tp, real - tp, rows - real - predicted + tp)

    def without_each(self) -> Self:
        """The counts of all cells but one, for each cell on the first axis."""
        return type(self)(*(count.sum(0) - count for count in self))


def class_counts(sample: ScoringData, cells: Array | None = None, count: int = 1) -> Counts:
    """Counts of shape (cells, classes). A guessing dummy gets the counts that it can expect."""
    if cells is None:
        cells = np.zeros(len(sample), np.intp)
    weight, classes = sample.weight, len(sample.target.classes)
    rows = np.bincount(cells, weight, count)[:, None]
    if sample.target.is_multilabel:
        labelled = sample.y_pred if sample.chances is None else sample.chances[sample.y_pred]
        tp, real, predicted = (
            sum_by(cells, count, marks * sample.weights[:, None])
            for marks in (sample.y_true * labelled, sample.y_true, labelled)
        )
        return Counts.from_margins(tp, real, predicted, rows)

    def tally(codes: Array, weights: Array | None, width: int = classes) -> Array:
        slots = cells.astype(np.intp) * width + codes
        return np.bincount(slots, weights, count * width).reshape(count, width).astype(float)

    if sample.chances is None:
        right, predicted = sample.y_true == sample.y_pred, tally(sample.y_pred, weight)
    else:
        right = sample.chances[sample.y_pred, sample.y_true]
        predicted = tally(sample.y_pred, weight, len(sample.chances)) @ sample.chances
    tp = tally(sample.y_true, right if weight is None else right * weight)
    return Counts.from_margins(tp, tally(sample.y_true, weight), predicted, rows)


def row_counts(sample: ScoringData) -> Counts:
    """Counts over the labels of each row of multilabel data."""
    y_true, predicted = sample.y_true, sample.y_pred
    labels = np.array(y_true.shape[1])
    return Counts.from_margins((y_true * predicted).sum(1), y_true.sum(1), predicted.sum(1), labels)


def ratio(part: Array, whole: Array) -> Array:
    """Nothing out of nothing is 0, as in scikit-learn."""
    return np.asarray(np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0))
