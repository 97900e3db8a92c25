"""The adapter for any object with `fit` or `predict`. Other adapters override what differs."""

import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from pytest_modelgate.data.containers import private_copy
from pytest_modelgate.models import fit_params, introspection
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True)
class Capabilities:
    """How the fits of an unfitted model may be run. The defaults are safe for any code."""

    # Differs whenever the fit could. Without one, the model is fitted on every run.
    cache_key: str | None = None
    # Its folds may be fitted at the same time, on threads.
    is_thread_safe: bool = False
    # Its warnings are recorded and raised after the fit. Cached and threaded fits need this.
    records_warnings: bool = False
    # Its folds go to worker processes when `modelgate_jobs` is set.
    uses_processes: bool = True
    # It grows the same trees on any number of threads.
    is_forest: bool = False
    # Its `predict` gives the class that has the largest probability.
    predicts_likeliest: bool = False


class Adapter:
    # `predict` gives all that there is, be it labels, numbers or class scores.
    has_one_output = False
    # That output is a network's, so scores that are not probabilities are logits.
    gives_logits = False

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def accepts(model: Any) -> bool:
        return True

    def can_fit(self) -> bool:
        return hasattr(self.model, "fit")

    def clone(self) -> Any:
        return clone(self.model, safe=False)

    def fit(
        self,
        X: Any,
        y: Any,
        weight: Array | None = None,
        groups: Array | None = None,
        /,
        **params: Any,
    ) -> Any:
        """Returns the fitted model, which need not be the same object."""
        fit_params.fit_model(self.model, X, y, weight, groups, params)
        return self.model

    def offers(self, method: str) -> bool:
        return hasattr(self.model, method) and not isinstance(self.model, type)

    def protected(self, X: Any) -> Any:
        """X for `predict`, such that the model cannot write into the original."""
        return private_copy(X)

    def predict(self, X: Any, method: str = "predict") -> Any:
        return getattr(self.model, method)(X)

    def is_fitted(self) -> bool:
        model = self.model
        if not self.offers("predict") or not self.can_fit():
            return self.offers("predict")
        if introspection.tags(model) is None:
            return bool(introspection.learnt_state(model))
        try:
            check_is_fitted(model)
        except NotFittedError:
            return self._is_fitted_after_all()
        return True

    def _is_fitted_after_all(self) -> bool:
        """`check_is_fitted` sees only attributes that end in an underscore."""
        model = self.model
        return not hasattr(model, "__sklearn_is_fitted__") and introspection.has_grown(model)

    def feature_names(self) -> Any:
        return getattr(self.model, "feature_names_in_", None)

    def set_seed(self, seed: int, offset: int) -> None:
        """Use `seed` if the model has none, or else move its own seed by `offset`."""
        model = self.model
        has_params = hasattr(model, "set_params")
        params = model.get_params(deep=False) if has_params else {}
        for name in ("random_state", "seed", "random_seed"):
            value = params.get(name, "absent") if has_params else getattr(model, name, "absent")
            if offset and isinstance(value, np.random.RandomState):
                value = copy.deepcopy(value).randint(2**31)
            if value is None and name == "random_state":
                value = seed
            elif offset and isinstance(value, Integral):
                value = (int(value) + offset) % 2**31
            else:
                continue
            if has_params:
                model.set_params(**{name: value})
            else:
                setattr(model, name, value)

    def uses_randomness(self) -> bool:
        """False only if another seed is sure to give the same fit."""
        return True

    def capabilities(self) -> Capabilities:
        return Capabilities()

    def size(self, limit: float = float("inf")) -> int:
        """In bytes. Counting may stop once it passes `limit`."""
        return introspection.pickled_size(self.model, limit)

    def size_is_of(self) -> str:
        return "pickled"
