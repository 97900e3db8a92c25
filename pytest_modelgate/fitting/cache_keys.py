"""The keys of fits in the cache, which cover everything that a fit can depend on."""

import hashlib
import platform
import sys
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np
import sklearn

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fold_data import FoldData, Inputs
from pytest_modelgate.fitting.job import FitResult
from pytest_modelgate.fitting.pipeline_steps import Step, cache_keys, steps_of
from pytest_modelgate.models import cacheability
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fingerprint import fingerprint, library_version
from pytest_modelgate.models.introspection import parts_of
from pytest_modelgate.models.library_state import Namespaces
lazy from pytest_modelgate.models.declared_key import UNREADABLE_ROWS

_LIBRARIES = ("sklearn", "numpy", "scipy", "pandas", "joblib", "narwhals")
# The parts of the plugin that a model's outputs pass through on their way to the cache.
_OWN_PACKAGES = ("evaluation", "fitting", "tasks", "models", "data", "utils")


def environment(seed: int) -> list[object]:
    """A booster's version is in the fingerprint of the model that holds it."""
    versions = list(map(library_version, _LIBRARIES))
    config = sklearn.get_config()
    return [seed, versions, config, np.geterr(), sys.version, platform.machine(), _own_code()]


@cache
def _own_code() -> str:
    """Stands in for a version number, which an install from git does not change."""
    package = Path(__file__).parent.parent
    files = sorted(path for name in _OWN_PACKAGES for path in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _fit_arguments(rows: Inputs | FoldData, inputs: Inputs) -> list[object]:
    target = inputs.target
    return [rows.X, rows.y, rows.weight, rows.groups, target.task, target.classes]


@dataclass(frozen=True)
class Entry:
    """Where a fit is in the cache."""

    key: str
    # After the user's own steps, a row set is stored under the digest of what they made of it.
    stored_names: dict[str, str] = field(default_factory=dict)

    def to_store(self, fit: FitResult) -> FitResult:
        return _renamed(fit, self.stored_names)

    def from_store(self, fit: FitResult) -> FitResult:
        return _renamed(fit, {stored: name for name, stored in self.stored_names.items()})


class FoldKeys:
    """The keys for these models on these rows."""

    def __init__(
        self, factories: dict[str, EstimatorFactory], inputs: Inputs, has_cache: bool
    ) -> None:
        self._factories, self._inputs, self._has_cache = factories, inputs, has_cache
        namespaces, is_unpatched = Namespaces(), cacheability.is_unpatched()
        self._libraries = {
            name: namespaces.behind(parts_of(each.example)) if is_unpatched else None
            for name, each in factories.items()
        }
        self.examples = {
            name: steps_of(each.example, each, self.is_unpatched(name))
            for name, each in factories.items()
        }
        is_declared = any(each.declared_key for each in factories.values())
        hashes_rows = is_declared or any(all(cache_keys(s)) for s in self.examples.values())
        self._rows = fingerprint(_fit_arguments(inputs, inputs)) if hashes_rows else None
        if hashes_rows and self._rows is None:
            if is_declared:
                raise GateUsageError(UNREADABLE_ROWS)
            # Rows that hold the user's own objects put user code into every fit.
            self._libraries = dict.fromkeys(factories)

    def is_unpatched(self, name: str) -> bool:
        return self._libraries[name] is not None

    def of_models(self) -> list[str]:
        """Equal wherever the keys of two models' folds could be, and known before any step runs."""
        last_steps = (
            each.declared_key or self.examples[name][-1].capabilities.cache_key
            for name, each in self._factories.items()
        )
        return list(filter(None, last_steps))

    def of_checks(self, name: str) -> str | None:
        """For the note that a model with a `cache_key` was not found to be trained already."""
        rest = self._besides_rows(name, []) if self._factories[name].declared_key else None
        return rest and fingerprint(["checked", self._rows, rest])

    def of_fold(
        self, name: str, steps: list[Step], fold: Fold, data: FoldData | None
    ) -> Entry | None:
        """For these steps, fitted on `data` or else on the fold's raw rows."""
        if (rest := self._besides_rows(name, steps)) is None:
            return None
        if data is None:
            key = self._rows and fingerprint([self._rows, fold.test, fold.listed_train, rest])
            return Entry(key) if key else None
        # The same for two tests, whichever rows each has predicted besides the test rows.
        digests = {row_set: fingerprint(rows) for row_set, rows in data.row_sets.items()}
        fitted_on = _fit_arguments(data, self._inputs)
        key = fingerprint([fitted_on, digests.get("test"), data.raised, rest])
        if key is None or not all(digests.values()):
            return None
        return Entry(key, {row_set: f"{row_set}@{each}" for row_set, each in digests.items()})

    def _besides_rows(self, name: str, steps: list[Step]) -> str | None:
        factory = self._factories[name]
        model = [factory.declared_key] if factory.declared_key else cache_keys(steps)
        if not (self._has_cache and self.is_unpatched(name) and all(model)):
            return None
        # A function's one column of scores is read as that of the positive class.
        positive = self._inputs.target.positive if factory.declared_key else None
        return fingerprint([model, positive, self._libraries[name], environment(factory.seed)])


def _renamed(fit: FitResult, names: dict[str, str]) -> FitResult:
    def renamed[T](by_output: dict[str, T]) -> dict[str, T]:
        parts = ((*name.rpartition(":"), value) for name, value in by_output.items())
        return {names.get(rows, rows) + colon + what: value for rows, colon, what, value in parts}

    return replace(fit, outputs=renamed(fit.outputs), raised=renamed(fit.raised))
