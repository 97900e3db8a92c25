"""Checks on the plain values that users type into markers and calls."""

import math
from collections.abc import Collection, Iterable
from numbers import Real

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import did_you_mean


def finite(name: str, value: object) -> float:
    if isinstance(value, str):
        raise GateUsageError(
            f"{name} must be a number, not the text {value!r}. Write it without quotes."
        )
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise GateUsageError(f"{name} must be a finite number, such as 0.8, not {value!r}.")
    return float(value)


def not_negative(name: str, value: object) -> float:
    size = finite(name, value)
    if size < 0:
        raise GateUsageError(f"{name} is a distance and cannot be negative. Write {-size:g}.")
    return size


def positive(name: str, value: object) -> float:
    size = finite(name, value)
    if size <= 0:
        raise GateUsageError(f"{name} must be above 0, not {size:g}.")
    return size


def share(name: str, value: object) -> float:
    size = finite(name, value)
    if not 0 <= size <= 1:
        raise GateUsageError(f"{name} is a share from 0 to 1, not {size:g}.{percent_hint(size)}")
    return size


def percent_hint(value: float) -> str:
    return f" For {value:g}%, write {value / 100:g}." if 1 <= value <= 100 else ""


def confidence_level(value: object) -> float:
    level = share("confidence", value)
    if not 0.5 <= level < 1:
        raise GateUsageError(
            f"confidence must be at least 0.5 and below 1, such as 0.95, not {level:g}."
        )
    return level


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise GateUsageError(f"{name} must be True or False, not {value!r}.")
    return value


def names(value: object) -> tuple[object, ...]:
    """One column name or several, as a tuple."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def only_known(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            advice = did_you_mean(name, known) or f" The options here: {', '.join(known)}."
            raise GateUsageError(f"{name}= is not an option here.{advice}")
