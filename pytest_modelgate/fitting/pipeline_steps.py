"""A fresh copy of a model, taken apart into the steps that can be shared or reused."""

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

from pytest_modelgate.models import cacheability, introspection
from pytest_modelgate.models.fingerprint import fingerprint

_LIBRARIES = ("sklearn", "numpy", "scipy", "pandas", "joblib", "narwhals")


@dataclass(frozen=True, eq=False)
class PipelineSteps:
    steps: list[tuple[str, Any]]
    # Each step's fingerprint; None for a step that holds user code.
    fingerprints: list[str | None]
    pairwise: bool

    @classmethod
    def of(cls, model: Any, library_is_unpatched: bool) -> Self:
        steps = [("model", model)]
        if _can_take_apart(model):
            steps = [(n, s) for n, s in model.steps if s is not None and not isinstance(s, str)]
        fingerprints = [fingerprint(step) if library_is_unpatched else None for _, step in steps]
        return cls(steps, fingerprints, introspection.is_pairwise(model))

    @property
    def is_reusable(self) -> bool:
        return self.fingerprints[-1] is not None

    @property
    def head(self) -> int:
        """How many steps must run every time for the rest to be keyed on their output."""
        if not self.is_reusable:
            return 0
        return max(
            (at + 1 for at, step_key in enumerate(self.fingerprints) if step_key is None), default=0
        )

    def prefixes(self) -> list[tuple[object, ...]]:
        """A key for each run of first steps, equal in two plans where those steps are."""
        fingerprints = [
            step_key or fingerprint(step, this_call_only=True) or id(step)
            for (_, step), step_key in zip(self.steps[:-1], self.fingerprints, strict=False)
        ]
        return [(self.pairwise, *fingerprints[: at + 1]) for at in range(len(fingerprints))]

    def steps_from(self, start: int) -> list[tuple[str, Any, bool]]:
        pairs = zip(self.steps[start:], self.fingerprints[start:], strict=True)
        return [(name, step, step_key is not None) for (name, step), step_key in pairs]


def _can_take_apart(model: Any) -> bool:
    return (
        type(model) is Pipeline
        and hasattr(model.steps[-1][1], "fit")
        and not cacheability.reads_outside(model)
        and not any(map(callable, vars(model).values()))
        and not sklearn.get_config()["enable_metadata_routing"]
        and cacheability.is_untouched(Pipeline)
    )


def surroundings(seed: int) -> list[object]:
    """Everything besides the model and the data that a library fit can depend on."""
    versions = [sys.modules[name].__version__ for name in _LIBRARIES]
    config = sklearn.get_config()
    return [seed, versions, config, np.geterr(), sys.version, platform.machine(), _own_code()]


@cache
def _own_code() -> str:
    """Stands in for a version number, which an install from git does not change."""
    package = Path(__file__).parent.parent
    files = sorted(package.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
