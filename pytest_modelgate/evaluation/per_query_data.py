"""From the scored rows of a ranking to one entry for each query."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import spans
from pytest_modelgate.data.queries import first_rows
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.metrics.query_scorer import QueryData
from pytest_modelgate.metrics.ranked_lists import RankedLists
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array

NEEDS_TRAINING_QUERIES = (
    "This needs the queries of the training rows. Give groups= the name of a column "
    "that both the training and the tested rows have."
)


def by_query(
    data: Data, sample: ScoringData, folds: Sequence[slice]
) -> tuple[QueryData, list[slice]]:
    """The queries that have something relevant, and the slice of them that each fold tests."""
    if data.groups is None:
        raise GateUsageError(NEEDS_TRAINING_QUERIES)
    firsts = first_rows(data.groups)
    query, fold_of_query = data.groups[sample.rows], np.zeros(len(firsts), np.intp)
    if len(folds) > 1 or len(sample) < len(data):
        # A query that is tested in several folds is ranked anew in each.
        fold = np.repeat(np.arange(len(folds)), [each.stop - each.start for each in folds])
        query, pairs = pd.factorize(fold * len(firsts) + query, sort=True)
        fold_of_query, firsts = pairs // len(firsts), firsts[pairs % len(firsts)]
    lists = RankedLists.from_scores(query, sample.y_true, sample.y_pred)
    counts = np.bincount(fold_of_query[lists.relevant > 0], minlength=len(folds))
    return judged_queries(data, lists, firsts), spans(counts.tolist())


def judged_queries(data: Data, lists: RankedLists, rows: Array) -> QueryData:
    """A query with nothing relevant has no better or worse order, so it is left out."""
    judged = np.flatnonzero(lists.relevant)
    if not len(judged):
        raise UndefinedScore("no tested query has a relevant result")
    rows = rows[judged]
    weight = None if data.weight is None else data.weight[rows]
    return QueryData(data.target, rows, judged, judged, weight=weight, lists=lists)
