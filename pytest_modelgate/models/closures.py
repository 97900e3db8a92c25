"""Noticing that a variable which a model's code closes over has been given another value."""

import gc
from types import FunctionType
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.reachable_objects import instructions, is_own, reachable


class Closures:
    """A lambda that is made in a loop sees the loop's last value, if it is called later."""

    def __init__(self, model: Any) -> None:
        parts = (each for each in reachable(model) if type(each) is FunctionType)
        functions = [each for each in parts if each.__closure__ and is_own(each.__module__)]
        steps = (step for each in functions for step in instructions(each.__code__))
        # The code's own state, such as a count of its calls.
        assigned = {step.argval for step in steps if step.opname == "STORE_DEREF"}
        self._cells = [
            (name, cell, value)
            for each in functions
            for name, cell in zip(each.__code__.co_freevars, each.__closure__ or (), strict=True)
            for value in gc.get_referents(cell)
            if name not in assigned
        ]

    def require_unchanged(self) -> None:
        for name, cell, value in self._cells:
            if not any(each is value for each in gc.get_referents(cell)):
                raise GateUsageError(
                    f"The model must be fitted again, but its code reads the variable {name!r}, "
                    "which has changed since the call. Bind the value to the function, as in "
                    f"lambda X, {name}={name}: ..., or use functools.partial."
                )
