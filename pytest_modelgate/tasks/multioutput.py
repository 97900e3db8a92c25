"""Multi-output classification: several columns of y, each with one class per row."""

from collections.abc import Iterator
from functools import partial

from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.tasks.classification import Classification
from pytest_modelgate.tasks.dummy_scorer import DummyScorer
from pytest_modelgate.utils.typing import Array


class Multioutput(Classification):
    task = "multioutput"
    usual_metrics = ("accuracy", "balanced_accuracy")
    is_multioutput = True

    def constant_dummies(self, scorer: DummyScorer, prior: Array) -> Iterator[tuple[str, Array]]:
        yield "the commonest classes", self.one_hot(prior.argmax(-1))
        yield "the commonest row", self.one_hot(scorer.fitted(dummy_constants.commonest_row))
        if not isinstance(self.classes[0], str):
            yield "the median", self.one_hot(scorer.fitted(partial(dummy_constants.quantile, 0.5)))
            yield "the mean", self.one_hot(scorer.fitted(dummy_constants.class_nearest_the_mean))
