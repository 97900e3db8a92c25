"""The `@metric` decorator."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils import arguments


def is_higher(better: object) -> bool:
    if not (isinstance(better, str) and better in ("higher", "lower")):
        raise GateUsageError(f"better must be 'higher' or 'lower', not {better!r}.")
    return better == "higher"


class UserMetric:
    """It has no `__name__`, so pytest never takes it for the test that a marker decorates."""

    def __init__(self, function: Callable[..., Any], higher_is_better: bool, per_row: bool) -> None:
        self.function, self.higher_is_better, self.per_row = function, higher_is_better, per_row
        self.__signature__, self.__doc__ = inspect.signature(function), function.__doc__
        # What a per-row function has answered, by its arguments.
        self.answers: dict[object, float] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def metric(
    *, better: Literal["higher", "lower"], per_row: bool = False
) -> Callable[[Callable[..., Any]], UserMetric]:
    """Make a metric of a function of `(y_true, y_pred)`.

    Any further parameter gets the column of X or of `slices` that has its name, and one called
    `X` gets the rows. Call the second one `y_proba` or `y_score` to get scores in place of labels.
    Leave out `y_true` if the function needs no labels.

    Parameters
    ----------
    better : {"higher", "lower"}
        Which way the metric is better.
    per_row : bool, default False
        The function scores one row, and the metric is its mean. It is called only once for each
        row in a run, so it may be slow or cost money.

    Returns
    -------
    callable
        The decorator.

    Examples
    --------
    >>> @metric(better="lower")
    ... def cost(y_true, y_pred, amount):
    ...     return (amount * (y_true != y_pred)).mean()
    """
    higher, each = is_higher(better), arguments.flag("per_row", per_row)
    return lambda function: UserMetric(function, higher, each)
