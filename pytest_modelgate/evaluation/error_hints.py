"""Adding a likely cause to an error that was raised further down."""

from collections.abc import Iterator
from contextlib import contextmanager

from pytest_modelgate.data.targets import is_one_hot
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array

_ONE_HOT = (
    "y looks one-hot, and is read as multilabel. If each row has one class, pass y.argmax(1)."
)


def add_advice(error: GateUsageError, advice: str) -> None:
    """Append to the first line, which is all that a report shows of a model's error."""
    if advice not in str(error):
        first, newline, rest = str(error).partition("\n")
        error.args = (f"{first} {advice}{newline}{rest}",)


@contextmanager
def minding_one_hot(y: Array) -> Iterator[None]:
    try:
        yield
    except GateUsageError as error:
        if is_one_hot(y):
            add_advice(error, _ONE_HOT)
        raise
