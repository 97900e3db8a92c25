"""Accuracy with `k=`: the true class is among the k that score highest."""

from functools import cache, partial

import numpy as np

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.builtin import METRICS, ONE_LABEL, SCORES, Metric
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array


@cache
def top_k_accuracy(k: int) -> Metric:
    return METRICS["accuracy"]._replace(
        family="per_row", sklearn=None, formula=partial(_hits, k), tasks=ONE_LABEL, reads=SCORES
    )


def _hits(k: int, sample: ScoringData) -> Array:
    """A tie counts as the chance of being in the top k, so a constant earns no more than luck."""
    if k >= (classes := len(sample.target.classes)):
        raise GateUsageError(
            f"There are {classes} classes, so the true one is always in the top {k}. Lower k=."
        )
    true = sample.y_pred[np.arange(len(sample)), sample.y_true][:, None]
    ahead, tied = (sample.y_pred > true).sum(1), (sample.y_pred == true).sum(1)
    return np.asarray(np.clip((k - ahead) / tied, 0, 1))
