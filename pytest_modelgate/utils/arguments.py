"""Checks on the plain values that users type into markers and calls."""

import math
import re
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any, NamedTuple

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


class Tolerance(NamedTuple):
    """A distance in a score's own units, or a share of the score, as "2%" gives."""

    size: float
    is_relative: bool = False

    @classmethod
    def parse(cls, name: str, value: object) -> Tolerance:
        if not (isinstance(value, str) and (found := re.fullmatch(r" *(\d*\.?\d+) *% *", value))):
            return cls(not_negative(name, value))
        if float(found[1]) >= 100 and name != "margin":
            raise GateUsageError(f"A {name} of {value} allows anything. Choose one below 100%.")
        return cls(float(found[1]) / 100, True)

    def of[T: Any](self, reference: T) -> T | float:
        return self.size * abs(reference) if self.is_relative else self.size

    def __str__(self) -> str:
        return f"{100 * self.size:g}%" if self.is_relative else f"{self.size:g}"
