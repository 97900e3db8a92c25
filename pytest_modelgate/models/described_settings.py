"""What the score record can say of a model that has no `get_params`."""

import inspect
from typing import Any

from pytest_modelgate.models.functions import TrainFunction
from pytest_modelgate.models.introspection import is_function, name_of
from pytest_modelgate.models.reachable_objects import reachable
from pytest_modelgate.models.torch_modules import is_module
from pytest_modelgate.models.transformers_pipelines import TransformersAdapter

_LIBRARIES = {"torch", "transformers", "lightgbm", "xgboost", "statsmodels"}


def settings_of(model: Any) -> dict[str, Any]:
    if TransformersAdapter.accepts(model):
        return {"checkpoint": model.model.name_or_path} | settings_of(model.model)
    if is_module(model):
        return {"layers": repr(model), "weights": sum(each.numel() for each in model.parameters())}
    function = model.function if isinstance(model, TrainFunction) else model
    if not is_function(function):
        return {}
    parameters = inspect.signature(function).parameters.values()
    plain = {p.name: p.default for p in parameters if isinstance(p.default, int | float | str)}
    return {"function": name_of(function)} | plain


def libraries_of(model: Any) -> set[str]:
    """The frameworks that it is built with, or that its code names."""
    if hasattr(model, "get_params"):
        return set()
    kinds = (part if isinstance(part, type) else type(part) for part in reachable(model))
    modules = [base.__module__ for kind in kinds for base in kind.__mro__]
    modules += [part.__name__ for part in reachable(model) if inspect.ismodule(part)]
    return {str(name).partition(".")[0] for name in modules} & _LIBRARIES
