"""A fresh clone of a model, split into the steps that can be shared or reused."""

from dataclasses import dataclass, replace
from typing import Any, Self

import sklearn
from sklearn.pipeline import Pipeline

from pytest_modelgate.models import cacheability
from pytest_modelgate.models.adapter import Capabilities
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.registry import adapter_for


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    model: Any
    capabilities: Capabilities

    @classmethod
    def of(cls, name: str, model: Any, factory: EstimatorFactory, is_unpatched: bool) -> Self:
        can = adapter_for(model).capabilities() if is_unpatched else Capabilities()
        if factory.params and can.cache_key:
            key = fingerprint([can.cache_key, factory.params])
            is_plain = key and not cacheability.names_outside(factory.params)
            can = replace(can, cache_key=key) if is_plain else Capabilities()
        return cls(
            name, model, replace(can, records_warnings=True) if factory.declared_key else can
        )


def steps_of(model: Any, factory: EstimatorFactory, is_unpatched: bool) -> list[Step]:
    # The keywords for fit may be meant for any step.
    pairs = model.steps if not factory.params and _can_split(model) else [("model", model)]
    return [Step.of(n, s, factory, is_unpatched) for n, s in pairs if not isinstance(s, str | None)]


def cache_keys(steps: list[Step]) -> list[str | None]:
    return [step.capabilities.cache_key for step in steps]


def uncached_count(steps: list[Step]) -> int:
    """How many first steps must run every time, for the rest to be cached by their output."""
    keys = cache_keys(steps)
    return len(keys) - keys[::-1].index(None) if keys[-1] and None in keys else 0


def prefixes(steps: list[Step], pairwise: bool) -> list[tuple[object, ...]]:
    """A key for the first step, the first two, and so on. Equal steps give equal keys."""
    keys = [
        step.capabilities.cache_key or fingerprint(step.model, this_call_only=True) or id(step)
        for step in steps[:-1]
    ]
    return [(pairwise, *keys[: at + 1]) for at in range(len(keys))]


def _can_split(model: Any) -> bool:
    return (
        type(model) is Pipeline
        and hasattr(model.steps[-1][1], "fit")
        and not cacheability.reads_outside(model)
        and not any(map(callable, vars(model).values()))
        and not sklearn.get_config()["enable_metadata_routing"]
        and cacheability.is_untouched(Pipeline)
    )
