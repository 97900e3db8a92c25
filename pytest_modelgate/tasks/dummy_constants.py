"""What a dummy learns from the targets of some training rows."""

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.utils.typing import Array


def _weights(data: Data, rows: Array) -> Array | None:
    return None if data.weight is None else data.weight[rows]


def mean(data: Data, rows: Array) -> Array:
    return np.asarray(np.average(data.y_true[rows], 0, _weights(data, rows)))


def median(data: Data, rows: Array) -> Array:
    if data.weight is None:
        return np.asarray(np.median(data.y_true[rows], 0))
    return quantile(0.5, data, rows)


def _weighted_quantile(values: Array, share: float, weights: Array | None) -> Array:
    return np.asarray(np.quantile(values, share, 0, weights=weights, method="inverted_cdf"))


def least_relative_error(data: Data, rows: Array) -> Array:
    values = data.y_true[rows]
    weights = 1 / np.maximum(abs(values), 1e-12)
    if data.weight is not None:
        weights = (weights.T * data.weight[rows]).T
    return _weighted_quantile(values, 0.5, weights)


def last(data: Data, rows: Array) -> Array:
    order = rows if data.time is None else data.time[rows]
    latest = rows[order == order.max()][-1]
    return np.asarray(data.y_true[latest])


def commonest_row(data: Data, rows: Array) -> Array:
    distinct, which = np.unique(data.y_true[rows], axis=0, return_inverse=True)
    return np.asarray(distinct[np.bincount(which, _weights(data, rows)).argmax()])


def prior(data: Data, rows: Array) -> Array:
    if data.target.is_multilabel:
        return mean(data, rows)
    y_true, classes = data.y_true[rows], len(data.target.classes)
    sizes = [np.bincount(each, _weights(data, rows), classes) for each in np.atleast_2d(y_true.T)]
    shares = np.array(sizes) / sizes[0].sum()
    return np.asarray(shares if y_true.ndim == 2 else shares[0])


def quantile(share: float, data: Data, rows: Array) -> Array:
    return _weighted_quantile(data.y_true[rows], share, _weights(data, rows))


def class_nearest_the_mean(data: Data, rows: Array) -> Array:
    """For classes that are numbers, such as shades of grey."""
    numbers = np.array(data.target.classes, float)
    means = np.average(numbers[data.y_true[rows]], 0, _weights(data, rows))
    return np.asarray(abs(means[..., None] - numbers).argmin(-1))
