"""Fitting a clusterer, and computing silhouettes on the features that its last step saw."""

from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.metrics import silhouette_samples

from pytest_modelgate.data import targets
from pytest_modelgate.data.containers import private_copy, row_count, take, take_pairs
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.introspection import last_step
from pytest_modelgate.utils.typing import Array

OFFERS = ("predict", "silhouette", "space")
NOISE = -1
MOST_SILHOUETTE_ROWS = 10_000
# Enough points to estimate the spread of the random data that the baseline is fitted on.
_MOST_SPACE_ROWS, _MOST_SPACE_CELLS = 2_000, 2_000_000


def cluster(model: Any, X: Any, keywords: dict[str, Any]) -> dict[str, Array]:
    if hasattr(model, "fit_predict"):
        found = model.fit_predict(private_copy(X), **keywords)
    else:
        model.fit(private_copy(X), **keywords)
        found = model.labels_ if hasattr(model, "labels_") else model.predict(X)
    labels = targets.plain("The clusterer's output", found)
    if labels.shape != (row_count("X", X),) or targets.is_text(labels):
        raise GateUsageError("The clusterer must give one cluster number for each row.")
    # HDBSCAN has further negative labels, for rows with missing or infinite values.
    labels = np.maximum(labels.astype(np.int64), NOISE)
    final = last_step(model)
    if final is not model:
        X = model[:-1].transform(X)
    return {
        "test:predict": labels,
        "test:silhouette": _silhouettes(final, X, labels),
        "test:space": _space(final, X),
    }


def _sample_of(rows: Array, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _metric(model: Any) -> Any:
    """The distance metric. None where X holds similarities."""
    affinity = getattr(model, "affinity", None)
    if affinity == "precomputed":
        return None
    if affinity == "precomputed_nearest_neighbors":
        return "precomputed"
    return getattr(model, "metric", None) or "euclidean"


def _silhouettes(model: Any, X: Any, labels: Array) -> Array:
    """NaN for rows that are noise or outside the sample."""
    values, metric = np.full(len(labels), np.nan), _metric(model)
    clustered = np.flatnonzero(labels != NOISE)
    sample = _sample_of(clustered, MOST_SILHOUETTE_ROWS)
    # A cluster that the sample misses is still the nearest other cluster to some rows.
    missed = clustered[~np.isin(labels[clustered], labels[sample])]
    firsts = missed[np.unique(labels[missed], return_index=True)[1]]
    rows = np.r_[sample, _sample_of(firsts, MOST_SILHOUETTE_ROWS)]
    if metric is None or not 2 <= len(np.unique(labels[rows])) < len(rows):
        return values
    options = dict(getattr(model, "metric_params", None) or {})
    if metric == "minkowski":
        options.setdefault("p", getattr(model, "p", None) or 2)
    points = take_pairs(X, rows, rows) if metric == "precomputed" else take(X, rows)
    # A graph of neighbours leaves out the long distances, which would be read as 0.
    if metric == "precomputed" and sparse.issparse(X) and points.nnz < len(rows) * (len(rows) - 1):
        return values
    with sklearn.config_context(working_memory=64):
        found = silhouette_samples(points, labels[rows], metric=metric, **options)
    values[sample] = found[: len(sample)]
    return values


def _space(model: Any, X: Any) -> Array:
    """Some rows as the clusterer saw them; none where they are not plain points."""
    if sparse.issparse(X) or _metric(model) in (None, "precomputed"):
        return np.empty((0, 0))
    points: Array = np.asarray(take(X, _sample_of(np.arange(row_count("X", X)), _MOST_SPACE_ROWS)))
    if points.ndim != 2 or points.dtype.kind not in "biuf":
        return np.empty((0, 0))
    points = points[np.isfinite(points).all(1)]
    return points[: max(200, _MOST_SPACE_CELLS // points.shape[1])].astype(float)
