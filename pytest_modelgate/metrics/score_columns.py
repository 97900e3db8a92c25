"""The columns of `modelgate.scores`, which gates name as they name a metric."""

from math import inf
from typing import Any

from sklearn.metrics import get_scorer_names

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.builtin import ALIASES, METRICS, Metric
from pytest_modelgate.utils.formatting import did_you_mean, listed


def unknown_metric(name: str) -> Metric:
    """A marker is read before the evaluation is made, whose column it may name."""
    return Metric(name, "", "per_row", None, low=-inf, high=inf, tasks=None, has_marker=False)


def is_unknown(metric: Metric) -> bool:
    return metric == unknown_metric(metric.name)


def no_such_metric(name: str) -> GateUsageError:
    advice = did_you_mean(name, [*METRICS, *ALIASES, *get_scorer_names()]) or (
        f" Use a scikit-learn scorer name or one of: {', '.join(METRICS)}."
    )
    return GateUsageError(f"There is no metric called {name!r}.{advice}")


def column_metric(name: str, names: list[str], scores: Any) -> Metric:
    """`scores` is the target of such an evaluation, and `names` are its columns as metrics."""
    columns = scores.classes
    if name not in names:
        hint = did_you_mean(name, columns) or f" They have {listed(map(repr, columns))}."
        raise GateUsageError(f"The scores have no column called {name!r}.{hint}")
    at = names.index(name)
    return unknown_metric(columns[at])._replace(
        higher_is_better=scores.higher_is_better[at], formula=lambda sample: sample.y_pred[:, at]
    )
