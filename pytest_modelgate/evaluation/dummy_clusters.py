"""The baseline for a silhouette: the same clusterer on data that has no clusters.

Random labels would be too easy to beat, since k-means gets a silhouette of 0.4 on random points.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import all_rows
from pytest_modelgate.evaluation.cross_val_predictions import CrossValidator, CrossValPredictions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.metrics.uncertainty import Expected
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.introspection import last_step
from pytest_modelgate.tasks.clustering import Clustering
from pytest_modelgate.utils.typing import Array

_DRAWS = 5


def references(evaluation: EvaluatedModel) -> Iterator[tuple[str, Callable[[], Expected]]]:
    points = evaluation.source.output("test", "space")
    if not points.size:
        raise GateUsageError(
            "The baseline for a silhouette needs dense points, not sparse rows or distances. "
            "Reduce them first, as with TruncatedSVD, or use min_silhouette."
        )
    assert isinstance(evaluation.source, CrossValPredictions)
    whole = evaluation.source.factory
    clusterer = EstimatorFactory(lambda: last_step(whole.fresh()), whole.seed)
    # A clusterer that picks the number of clusters uses density, so it needs the full row count.
    has_count = any(
        getattr(clusterer.example, name, None) for name in ("n_clusters", "n_components")
    )
    rows = len(points) if has_count else len(evaluation.data)
    centre = points.mean(0)
    axes = np.linalg.svd(points - centre, full_matrices=False).Vh
    spread = ((points - centre) @ axes.T).std(0)
    random, size = np.random.default_rng(0), (rows, len(spread))
    # Both have the points' own variance. A box around the points would be less dense than they are.
    shapes: dict[str, Callable[[], Array]] = {
        "one even cloud": lambda: random.uniform(-spread, spread, size) * np.sqrt(3),
        "one bell-shaped cloud": lambda: random.normal(0, spread, size),
    }
    measure = partial(_silhouette_on, evaluation, clusterer)
    for name, draw in shapes.items():
        yield name, partial(measure, lambda draw=draw: draw() @ axes + centre)


def _silhouette_on(
    evaluation: EvaluatedModel, clusterer: EstimatorFactory, draw: Callable[..., Array]
) -> Expected:
    values = []
    for _ in range(_DRAWS):
        points = draw()
        data = Data(points, None, np.zeros(len(points), np.int8), Clustering())
        cross_validator = CrossValidator(evaluation.fitter, data, all_rows(data, ""))
        (source,) = cross_validator.fit({evaluation.name: clusterer}, RequiredOutputs())
        silhouettes = source.output("test", "silhouette")
        # Finding no clusters where there are none scores 0.
        values.append(np.nanmean(silhouettes) if np.isfinite(silhouettes).any() else 0.0)
    # The user's points count as one more draw, so this is the error of a prediction interval.
    error = np.std(values, ddof=1) * np.sqrt(1 + 1 / _DRAWS)
    return Expected(float(np.mean(values)), float(error), _DRAWS - 1)
