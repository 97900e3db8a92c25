"""A fresh clone of a model, split into the steps that can be shared or reused."""

import hashlib
import platform
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from pytest_modelgate.models import cacheability
from pytest_modelgate.models.adapter import Capabilities
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.registry import adapter_for

_LIBRARIES = ("sklearn", "numpy", "scipy", "pandas", "joblib", "narwhals")


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    model: Any
    capabilities: Capabilities

    @classmethod
    def of(cls, name: str, model: Any, is_unpatched: bool) -> Self:
        capabilities = adapter_for(model).capabilities() if is_unpatched else Capabilities()
        return cls(name, model, capabilities)


def steps_of(model: Any, is_unpatched: bool) -> list[Step]:
    pairs = model.steps if _can_split(model) else [("model", model)]
    return [Step.of(n, s, is_unpatched) for n, s in pairs if not isinstance(s, str | None)]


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


def environment(seed: int) -> list[object]:
    """Everything besides the model and the data that a cached fit can depend on."""
    versions = [sys.modules[name].__version__ for name in _LIBRARIES]
    config = sklearn.get_config()
    return [seed, versions, config, np.geterr(), sys.version, platform.machine(), _own_code()]


@cache
def _own_code() -> str:
    """Stands in for a version number, which an install from git does not change."""
    package = Path(__file__).parent.parent
    files = sorted(package.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
