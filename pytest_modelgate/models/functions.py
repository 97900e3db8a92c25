"""The adapters for a function of X, and for a function `train(X, y)` that returns a model."""

import inspect
from functools import partial
from typing import Any
lazy import dis

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models import torch_modules
from pytest_modelgate.models.adapter import Adapter
from pytest_modelgate.models.introspection import is_function, name_of, required_arguments
from pytest_modelgate.models.reachable_objects import reachable
from pytest_modelgate.utils.typing import Array

_SUPPLIED = ("seed", "groups", "sample_weight")


class FunctionAdapter(Adapter):
    has_one_output = True

    @staticmethod
    def accepts(model: Any) -> bool:
        if not is_function(model):
            return False
        try:
            inspect.signature(model).bind("X")
        except TypeError:
            return False
        except ValueError:  # A compiled function need not have a signature.
            pass
        return True

    def offers(self, method: str) -> bool:
        return method == "predict"

    def predict(self, X: Any, method: str = "predict") -> Any:
        return self.model(X)

    def is_fitted(self) -> bool:
        """One that needs no argument may as well be a function that builds a model."""
        return bool(required_arguments(self.model))

    def size(self, limit: float = float("inf")) -> int:
        raise GateUsageError(
            f"The size of {name_of(self.model)} cannot be measured, since a function does not "
            "show which model it calls. Evaluate the model itself."
        )


class TrainFunction:
    """Stands for `train(X, y)` wherever an unfitted estimator is expected."""

    def __init__(self, function: Any) -> None:
        self.function, self.shown_name = function, name_of(function)
        self.random_state = function.keywords.get("seed") if isinstance(function, partial) else None

    @staticmethod
    def fits(model: Any) -> bool:
        needed = required_arguments(model) if is_function(model) else []
        return len([name for name in needed if name not in _SUPPLIED]) >= 2

    def __sklearn_clone__(self) -> TrainFunction:
        clone = TrainFunction(self.function)
        clone.random_state = self.random_state
        return clone

    def fit(
        self, X: Any, y: Any, weight: Array | None, groups: Array | None, /, **params: Any
    ) -> Any:
        """Unlike an estimator's, it returns another object: the model."""
        takes = inspect.signature(self.function).parameters
        if weight is not None and "sample_weight" not in takes:
            raise GateUsageError(
                f"{self.shown_name} takes no sample_weight, so the weights would be ignored. "
                "Give it that parameter, or leave them out."
            )
        supplied = dict(zip(_SUPPLIED, (self.random_state, groups, weight), strict=True))
        needed = required_arguments(self.function)
        keywords = {
            name: value
            for name, value in supplied.items()
            if name in needed or (name in takes and value is not None)
        }
        return self.function(X, y, **keywords | params)


def _unused_rows(function: Any) -> list[str]:
    """Its first two parameters, if it reads neither, as when it fits on global variables."""
    parameters = list(inspect.signature(function).parameters)[:2]
    function = function.func if isinstance(function, partial) else function
    if not inspect.isfunction(function) or not {*parameters} <= {*function.__code__.co_varnames}:
        return []
    operands = (each.argval for each in dis.get_instructions(function))
    # One instruction can load two variables.
    used = [name for each in operands for name in (each if type(each) is tuple else [each])]
    return [] if any(name in used for name in [*parameters, "locals"]) else parameters


class TrainFunctionAdapter(Adapter):
    @staticmethod
    def accepts(model: Any) -> bool:
        return isinstance(model, TrainFunction)

    def fit(
        self,
        X: Any,
        y: Any,
        weight: Array | None = None,
        groups: Array | None = None,
        /,
        **params: Any,
    ) -> Any:
        name = self.model.shown_name
        outside = [each for each in reachable(self.model) if torch_modules.is_module(each)]
        before = torch_modules.checksums(outside)
        fitted = self.model.fit(X, y, weight, groups, **params)
        if torch_modules.checksums(outside) != before or any(fitted is each for each in outside):
            raise GateUsageError(
                f"{name} trains or returns a module that was made outside it, so the folds share "
                "it and it sees their test rows. Build the module inside the function, or start "
                "from copy.deepcopy(module)."
            )
        if not (hasattr(fitted, "predict") or callable(fitted)) or isinstance(fitted, type):
            raise GateUsageError(
                f"{name} must return the trained model, or a function of X, and it returned "
                f"{'nothing' if fitted is None else f'a {type(fitted).__name__}'}."
            )
        if unused := _unused_rows(self.model.function):
            raise GateUsageError(
                f"{name} reads neither {' nor '.join(unused)}, so its model does not come from "
                "the training rows, and may have seen the test rows. Train on those arguments, "
                "or evaluate a trained model with modelgate.holdout."
            )
        return fitted
