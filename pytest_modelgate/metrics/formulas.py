"""The formulas in the table of metrics that do not fit on a line."""

import numpy as np

from pytest_modelgate.metrics.confusion_counts import Counts
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array

CALIBRATION_BINS = 10


def matthews(counts: Counts) -> tuple[Array, Array]:
    real, predicted = counts.tp + counts.fn, counts.tp + counts.fp

    def total(values: Array) -> Array:
        return np.asarray(values.sum(-1, keepdims=True))

    rows = total(real)
    spread = (rows**2 - total(real**2)) * (rows**2 - total(predicted**2))
    return total(counts.tp) * rows - total(real * predicted), np.sqrt(np.maximum(spread, 0))


def roc_auc(counts: Counts) -> Array:
    """The last axis of `counts` runs over the thresholds, from the highest down."""
    found = np.diff(counts.tp, prepend=0)
    pairs = (np.diff(counts.fp, prepend=0) * (counts.tp - found / 2)).sum(-1)
    return np.asarray(pairs / (counts.tp[..., -1] * counts.fp[..., -1]))


def average_precision(counts: Counts) -> Array:
    precision = counts.tp / np.maximum(counts.tp + counts.fp, np.finfo(float).tiny)
    return np.asarray((np.diff(counts.tp, prepend=0) * precision).sum(-1) / counts.tp[..., -1])


def real_class_scores(sample: ScoringData) -> Array:
    return np.asarray(sample.y_pred[np.arange(len(sample)), sample.y_true])


def log_losses(sample: ScoringData) -> Array:
    floor = np.finfo(sample.y_pred.dtype).eps
    return np.asarray(-np.log(np.maximum(real_class_scores(sample), floor)))


def brier_losses(sample: ScoringData) -> Array:
    squares = np.einsum("ij,ij->i", sample.y_pred, sample.y_pred)
    losses = squares - 2 * real_class_scores(sample) + 1
    return np.asarray(losses / 2 if sample.target.is_binary else losses)


def calibration_bins(sample: ScoringData) -> tuple[Array, Array, Array]:
    """Each row's stated probability, whether it came true, and its bin."""
    if sample.target.is_binary:
        column = sample.target.shown_class
        stated, happened = sample.y_pred[:, column], sample.y_true == column
    else:
        stated, happened = sample.y_pred.max(1), sample.y_pred.argmax(1) == sample.y_true
    inner_edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    return stated, happened, np.searchsorted(inner_edges, stated)


def calibration_gaps(sample: ScoringData) -> list[Array]:
    stated, happened, bins = calibration_bins(sample)
    gaps = stated - happened
    return [gaps * (bins == index) for index in range(CALIBRATION_BINS)]


def r2_terms(sample: ScoringData) -> list[Array]:
    centred = sample.y_true - sample.y_true.mean(0)
    return [(sample.y_pred - sample.y_true) ** 2, centred, centred**2]


def errors(sample: ScoringData) -> Array:
    return np.asarray(sample.y_pred - sample.y_true)


def pinball_losses(sample: ScoringData, quantile: float) -> list[Array]:
    return [np.maximum((1 - quantile) * errors(sample), -quantile * errors(sample))]


def distance_outside(y_true: Array, intervals: Array) -> Array:
    return np.asarray(np.maximum(intervals[:, 0] - y_true, y_true - intervals[:, 1]).clip(0))


def misses(sample: ScoringData) -> Array:
    return np.asarray(distance_outside(sample.y_true, sample.y_pred) > 0, float)


def widths(sample: ScoringData) -> Array:
    return np.asarray(sample.y_pred[:, 1] - sample.y_pred[:, 0])


def interval_scores(sample: ScoringData, level: float) -> list[Array]:
    return [widths(sample) + 2 / (1 - level) * distance_outside(sample.y_true, sample.y_pred)]
