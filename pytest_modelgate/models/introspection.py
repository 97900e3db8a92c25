"""Looking at a user's model: what it is, what it is made of, and whether it is fitted."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import cloudpickle
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from pytest_modelgate.data.targets import Kind

_KINDS: dict[str, Kind] = {
    "classifier": "classification",
    "regressor": "regression",
    "clusterer": "clustering",
}


def tags(model: Any) -> Any:
    try:
        return get_tags(model)
    except AttributeError:
        return None


def kind_of(model: Any) -> Kind | None:
    if kind := _KINDS.get(getattr(tags(model), "estimator_type", "")):
        return kind
    return "classification" if hasattr(last_step(model), "predict_proba") else None


def is_pairwise(model: Any, outer: tuple[int, ...] = ()) -> bool:
    """Whether X is a precomputed kernel or distance matrix. Many wrappers drop that tag."""
    if not hasattr(type(model), "fit") or id(model) in outer:
        return False
    if (found := tags(model)) and found.input_tags.pairwise:
        return True
    state = getattr(model, "__dict__", {})
    if isinstance(steps := state.get("steps"), list):
        inner = [step for _, step in steps if hasattr(step, "fit")][:1]
    else:
        inner = [each for name, each in state.items() if not name.startswith("final_estimator")]
        if isinstance(members := state.get("estimators"), list):
            inner += [each[-1] if isinstance(each, tuple) else each for each in members]
    return any(is_pairwise(each, (*outer, id(model))) for each in inner)


def finds_outliers(model: Any) -> bool:
    return getattr(tags(model), "estimator_type", None) == "outlier_detector"


def last_step(model: Any) -> Any:
    steps = getattr(model, "steps", None)
    return last_step(steps[-1][1]) if isinstance(steps, list) and steps else model


def name_of(model: Any) -> str:
    if is_function(model) and required_arguments(model):
        name = getattr(model.func if isinstance(model, partial) else model, "__name__", None)
        return name if isinstance(name, str) and name != "<lambda>" else type(model).__name__
    return str(getattr(model, "__dict__", {}).get("shown_name") or type(last_step(model)).__name__)


def is_function(model: Any) -> bool:
    """Whether calling it is all that can be done with it."""
    has_methods = hasattr(model, "fit") or hasattr(model, "predict")
    return callable(model) and not (has_methods or isinstance(model, type))


def required_arguments(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError, TypeError:
        return []
    variable = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [p.name for p in parameters if p.default is p.empty and p.kind not in variable]


def parts_of(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """The model, and every estimator and splitter among its parameters."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    inner: Any = ()
    if isinstance(value, dict):
        inner = value.values()
    elif isinstance(value, list | tuple):
        inner = value
    elif hasattr(value, "fit") or hasattr(value, "get_n_splits"):
        yield value
        if hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
            inner = value.get_params(deep=False).values()
    for each in inner:
        if not isinstance(each, str | int | float | None):
            yield from parts_of(each, seen)


def learnt_state(model: Any) -> list[Any]:
    """The fitted attributes. Fitting again replaces them with other objects."""
    return [
        value
        for part in parts_of(model)
        for name, value in getattr(part, "__dict__", {}).items()
        if name.endswith("_") and not name.startswith("__") and value is not None
    ]


def same_state(one: list[Any], other: list[Any]) -> bool:
    return list(map(id, one)) == list(map(id, other))


def has_grown(model: Any) -> bool:
    """Whether it has attributes that a fresh clone lacks, whatever their names."""
    try:
        blank = vars(clone(model))
    except Exception:
        return False
    return any(v is not None and blank.get(name) is None for name, v in vars(model).items())


class _ByteCounter:
    def __init__(self, limit: float) -> None:
        self.size, self.limit = 0, limit

    def write(self, chunk: Any) -> None:
        self.size += memoryview(chunk).nbytes
        if self.size > self.limit:
            raise OverflowError


def pickled_size(model: Any, limit: float = float("inf")) -> int:
    """Bytes that the model takes as a pickle. Counting stops once they pass `limit`."""
    counter = _ByteCounter(limit)
    try:
        cloudpickle.dump(model, counter, protocol=5)
    except OverflowError:
        if counter.size <= limit:
            raise
    return counter.size
