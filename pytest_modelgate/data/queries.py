"""The queries of a ranking task. Each is scored whole, so nothing may cut one in two."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

NEEDS_QUERIES = "Ranking needs to know each row's query. Pass the query ids as groups=."


def first_rows(queries: Array) -> Array:
    """For each query, the row that stands for it."""
    firsts = np.full(queries.max() + 1, len(queries))
    np.minimum.at(firsts, queries, np.arange(len(queries)))
    return firsts


def varies_within(queries: Array, values: Any) -> bool:
    codes = pd.factorize(values)[0]
    return bool((codes != codes[first_rows(queries)][queries]).any())


def check_queries(queries: Array | None, relevance: Array, weight: Array | None) -> None:
    if queries is None:
        raise GateUsageError(NEEDS_QUERIES)
    one_of_each = np.empty(queries.max() + 1, relevance.dtype)
    one_of_each[queries] = relevance
    if (one_of_each[queries] == relevance).all():
        raise GateUsageError(
            "No query has two rows that differ in relevance, so every order is as good as any "
            "other. Check that groups= holds the query ids, and keep the irrelevant rows."
        )
    if weight is not None and varies_within(queries, weight):
        raise GateUsageError(
            "sample_weight differs within a query, and a ranking is scored query by query. "
            "Give all the rows of a query the same weight."
        )


def refuse_cut_queries(queries: Array, sizes: Array, test: Array, where: str) -> None:
    tested = np.bincount(queries[test], minlength=len(sizes))
    if ((tested > 0) & (tested != sizes)).any():
        raise GateUsageError(
            f"{where} tests only some of the rows of a query. Keep each query whole in cv. If the "
            "folds follow time, give all the rows of a query the same time, or pass time=False."
        )
