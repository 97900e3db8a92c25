"""The column order that a model was fitted on. Some models silently go by position."""

from collections.abc import Iterator
from typing import Any

from pytest_modelgate.data.containers import column_names, is_reordered
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.formatting import listed

_MAX_DEPTH, _MAX_MEMBERS = 5, 10


def training_columns(name: str, model: Any, X: Any, X_train: Any = None) -> list[Any]:
    """X's column names, in the order of the model's feature names or else of X_train."""
    given = column_names(X)
    if not hasattr(X, "columns") or len(set(given)) < len(given):
        return given
    parts = list(_parts(model))
    for part in parts:
        learnt = _feature_names(part)
        # LightGBM writes an underscore for a space, and the boosters make text of numbers.
        for spelt in (map(str, given), (str(each).replace(" ", "_") for each in given)):
            known = dict(zip(spelt, given, strict=True))
            if len(learnt) == len(given) and set(learnt) == set(known):
                return [known[each] for each in learnt]
    learnt = _feature_names(model)
    picks_by_name = any(hasattr(part, "transformers_") for part in parts)
    if len(learnt) == len(given) and isinstance(given[0], str) and not picks_by_name:
        lacking = [each for each in learnt if each not in known and each not in given]
        raise GateUsageError(
            f"X has other columns than those that {name} learnt from: it lacks "
            f"{listed(map(repr, lacking))}. Give it those columns, under the same names."
        )
    trained = column_names(X_train) if hasattr(X_train, "columns") else []
    return trained if is_reordered(trained, given) else given


def _feature_names(model: Any) -> list[str]:
    names = adapter_for(model).feature_names()
    names = list(map(str, names)) if hasattr(names, "__len__") else []
    are_placeholders = names == [f"Column_{position}" for position in range(len(names))]
    return [] if are_placeholders else names


def _parts(value: Any, depth: int = 0) -> Iterator[Any]:
    """The model and those within it, outermost first, whatever wraps them."""
    inner: Any = ()
    if isinstance(value, list | tuple):
        inner = value[:_MAX_MEMBERS]
    elif isinstance(value, dict):
        inner = value.values() if len(value) <= _MAX_MEMBERS else ()
    elif not isinstance(value, type) and any(hasattr(value, m) for m in ("predict", "transform")):
        yield value
        inner = list(getattr(value, "__dict__", {}).values())
    for each in inner if depth < _MAX_DEPTH else ():
        yield from _parts(each, depth + 1)
