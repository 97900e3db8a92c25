"""Clustering: the model gets no y. Known labels, if any, are only compared with its clusters."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from pytest_modelgate.data import targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.utils.typing import Array


class Clustering(Target):
    task = "clustering"
    default_metric = "silhouette"
    usual_metrics = ("silhouette", "adjusted_rand_score")
    wrong_metric_advice = "Use silhouette, or a scorer name such as adjusted_rand_score."
    plots = ("silhouettes",)
    is_supervised = False

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        return cls() if y is None else cls(targets.find_classes(values, other_labels))

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        if scorer.sample.method == "predict":
            clusters = scorer.sample.y_pred
            yield "random clusters", partial(scorer.random, lambda rng: rng.permutation(clusters))
        else:
            for name, measure in scorer.on_random_points():
                yield name, partial(scorer.cached, name, measure)
