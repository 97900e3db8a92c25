"""Queries that are tested although most of their rows were also trained on."""

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import critical_difference
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array


def duplicate_query_leaks(
    evaluation: EvaluatedModel, whole: Score, duplicated: Array, least: float, confidence: float
) -> tuple[list[str], list[str]]:
    """`duplicated` says which tested rows have a duplicate in training."""
    queries = evaluation.data.queries
    assert queries is not None
    tested = queries[evaluation.split.tested]
    seen = (2 * np.bincount(tested, duplicated) > np.bincount(tested))[queries[whole.sample.rows]]
    if not seen.any():
        return [], []
    found = f"{seen.mean():.1%} of the tested queries have most of their rows in training too"
    remedy = "Drop the repeated queries, or give their copies one id."
    if seen.sum() >= len(seen) - 1:
        return [f"{found}. {remedy}"], [found]
    clean = whole.within(~seen)
    effect = f"{whole.label} {number(whole.value)} with them, {number(clean.value)} without"
    chance = critical_difference(whole, clean, confidence, same_model=True)
    if whole.value - clean.value > max(least, chance):
        return [f"{found}, which inflates the score: {effect}. {remedy}"], [found]
    return [], [f"{found}: {effect}"]
