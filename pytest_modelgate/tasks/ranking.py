"""Ranking: the results of each query, put in order of relevance."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pytest_modelgate.data import targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.query_scorer import QueryData
from pytest_modelgate.metrics.ranked_lists import RankedLists
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.tasks.regression import Regression
from pytest_modelgate.utils.typing import Array


class Ranking(Regression):
    """A row for each result, with its relevance and a score. The groups are the queries."""

    task = "ranking"
    default_metric = "ndcg"
    usual_metrics = ("ndcg", "mrr", "average_precision")
    wrong_metric_advice = "Use ndcg, mrr or average_precision, or recall with k=."
    plots = ("score_by_k",)
    is_ranking = groups_are_queries = True

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        if values.ndim != 1 or targets.is_text(values):
            raise GateUsageError(
                "Ranking needs one number for each row: its relevance, with 0 for none. Give each "
                "result a row and pass the query ids as groups=, or use modelgate.rankings."
            )
        if (values < 0).any():
            raise GateUsageError("Relevance cannot be negative. Use 0 for an irrelevant result.")
        return cls()

    def read_y_score(self, y_score: Any, values: Array, classes: Any) -> dict[str, Array]:
        return {"predict": self.read_predictions("y_score", values, (len(values),))}

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        for name, lists in random_orders(scorer.score):
            yield name, partial(_scored, scorer.score, lists)


class RankedIds(Ranking):
    """A row for each query. Its target is a checksum of what is relevant to it."""

    groups_are_queries = is_numeric = False


def random_orders(score: Score) -> Iterator[tuple[str, RankedLists]]:
    assert isinstance(score.sample, QueryData)
    lists, asked = score.sample.lists, (score.metric.name, score.scorer.spec.parameter("k"))
    if lists.collection is None:
        yield "a random order", lists.shuffled
        return
    yield "a random order of all ids", lists.drawn_at_random
    # Lists may be candidates that the model only puts in order. But where their order does not
    # count, as for the recall of whole lists, a shuffle of them is the model itself.
    shuffled, best = (each.values(*asked) for each in (lists.shuffled, lists.best_order))
    if not np.allclose(shuffled, best, equal_nan=True):
        yield "the same lists in a random order", lists.shuffled


def _scored(score: Score, lists: RankedLists) -> Score:
    assert isinstance(score.sample, QueryData)
    return score.of_other(replace(score.sample, lists=lists))
