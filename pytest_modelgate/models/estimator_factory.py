"""Fresh, seeded clones of a user's model, which itself is never changed."""

import copy
from collections import Counter
from typing import Any, Self

from sklearn.frozen import FrozenEstimator

from pytest_modelgate.data.excluded_columns import ExcludedColumns
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.closures import Closures
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.fold_params import read_params
from pytest_modelgate.models.functions import TrainFunction
from pytest_modelgate.models.introspection import name_of, parts_of
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors
lazy from pytest_modelgate.models.declared_key import declared_key


class EstimatorFactory:
    def __init__(self, model: Any, seed: int, params: Any = None, cache_key: Any = None) -> None:
        self.seed = self._first_seed = seed
        self.params = read_params(params)
        if TrainFunction.fits(model):
            model = TrainFunction(model)
        elif adapter_for(model).has_one_output and adapter_for(model).is_fitted():
            raise GateUsageError(
                f"{name_of(model)} can only predict, and each fold needs a newly trained model. "
                "Pass a function train(X, y) that returns one, or use modelgate.holdout."
            )
        builds = isinstance(model, type) or (callable(model) and not adapter_for(model).can_fit())
        self._build = model if builds else None
        # Only inspected, never fitted. It is a clone, so later edits of the model do not reach it.
        self.example = self._seeded(self._built() if builds else _cloned(model), 0)
        # A model without user code is safe to copy, so its function is called only once.
        self._rebuilds = builds and fingerprint(self.example) is None
        self._closures = Closures([self._build, self.example])
        self.declared_key: str | None = None
        if cache_key is not None:
            self.declared_key = declared_key(cache_key, [self._build, self.example, self.params])
        # The check that it remembers no rows takes a fit, so it is done only once.
        self.passed_memory_check = False
        self._excluded: ExcludedColumns | None = None

    @property
    def uses_randomness(self) -> bool:
        """False only if `with_seed` is sure to give the same fits."""
        return adapter_for(self.example).uses_randomness()

    def with_seed(self, seed: int) -> Self:
        """The same model under another seed. Seeds that the user fixed move by as much."""
        other = copy.copy(self)
        other.seed = seed
        other.example = other._seeded(self.fresh(), seed - self.seed)
        return other

    def exclude(self, columns: ExcludedColumns) -> None:
        self._excluded = columns
        columns.adapt(self.example)

    def fresh(self) -> Any:
        if self._build is None or self._rebuilds:
            self._closures.require_unchanged()
        if not self._rebuilds:
            return _cloned(self.example) if self._build is None else copy.deepcopy(self.example)
        model = self._seeded(self._built(), self.seed - self._first_seed)
        if self._excluded:
            self._excluded.adapt(model)
        return model

    def _built(self) -> Any:
        assert self._build is not None
        with seeded(self.seed), wrap_user_errors("The function that builds the model"):
            model = self._build()
        _require_fit(model)
        try:
            return copy.deepcopy(model)  # Its steps may be objects that the user keeps.
        except Exception:
            return model

    def _seeded(self, model: Any, offset: int) -> Any:
        earlier: Counter[type] = Counter()
        for part in list(parts_of(model)) or [model]:
            if not isinstance(part, FrozenEstimator):
                # With one seed, the members of an ensemble would all be the same model.
                adapter_for(part).set_seed((self.seed + earlier[type(part)]) % 2**32, offset)
                earlier[type(part)] += 1
        return model


def _require_fit(model: Any) -> None:
    if not adapter_for(model).can_fit():
        raise GateUsageError(
            f"The model must have a fit method, and this is a {type(model).__name__}. The order is "
            "(model, X, y). For a model that cannot be fitted here, use holdout or predictions."
        )


def _cloned(model: Any) -> Any:
    _require_fit(model)
    name = type(model).__name__
    advice = f"Pass a function of no arguments that builds it: lambda: {name}(...)."
    with wrap_user_errors(f"Copying the {name}", f" {advice}"):
        fresh = adapter_for(model).clone()
    if fresh is model and not isinstance(model, FrozenEstimator):
        raise GateUsageError(f"The {name} does not let itself be copied. {advice}")
    return fresh
