"""The parameters that belong to a metric itself, such as the k of top-k accuracy."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils import arguments


class Parameter(NamedTuple):
    # Takes the keyword and what the user typed, and returns the value.
    read: Callable[[str, Any], float]
    # The names of the metrics that take it.
    metrics: tuple[str, ...]
    # If those metrics cannot do without it: a value to suggest.
    example: float | None = None


def _count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise GateUsageError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return int(value)


def _fraction(name: str, value: object) -> float:
    if (size := arguments.share(name, value)) in (0, 1):
        raise GateUsageError(f"{name} must be above 0 and below 1, such as 0.9.")
    return size


PARAMETERS = {
    "k": Parameter(
        _count, ("accuracy", "ndcg", "mrr", "average_precision", "precision", "recall", "hit_rate")
    ),
    "quantile": Parameter(_fraction, ("pinball",), example=0.9),
    "level": Parameter(_fraction, ("interval_score",), example=0.9),
}


def read_parameters(metric: str, given: Mapping[str, Any]) -> tuple[tuple[str, float], ...]:
    for name, parameter in PARAMETERS.items():
        if name in given and metric not in parameter.metrics:
            raise GateUsageError(
                f"{metric} takes no {name}=, which is for {', '.join(parameter.metrics)}."
            )
        if name not in given and metric in parameter.metrics and parameter.example is not None:
            raise GateUsageError(f"{metric} needs {name}=, such as {name}={parameter.example}.")
    return tuple(
        (name, each.read(name, given[name])) for name, each in PARAMETERS.items() if name in given
    )
