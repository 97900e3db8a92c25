"""Fresh, seeded copies of a user's model, which itself is never changed."""

import copy
from collections import Counter
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from pytest_modelgate.data.excluded_columns import ExcludedColumns
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models import introspection
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors

_USE_A_FUNCTION = "Pass a function of no arguments that builds it: lambda: {}(...)."


class EstimatorFactory:
    def __init__(self, model: Any, seed: int) -> None:
        self.seed = seed
        builds = isinstance(model, type) or (callable(model) and not hasattr(model, "fit"))
        self._build = model if builds else None
        # Looked at, never fitted. Being a copy, it does not follow later edits of the model.
        self.example = self._seeded(self._built() if builds else _copied(model))
        # What holds no user code can be copied safely, even after the function's variables move on.
        self._rebuilds = builds and fingerprint(self.example) is None
        # Whether it has shown that it remembers no rows, which takes a fit.
        self.is_cleared = False
        self._set_aside: ExcludedColumns | None = None

    def do_without(self, columns: ExcludedColumns) -> None:
        self._set_aside = columns
        columns.adapt(self.example)

    def fresh(self) -> Any:
        if self._rebuilds:
            model = self._seeded(self._built())
            if self._set_aside:
                self._set_aside.adapt(model)
            return model
        return _copied(self.example) if self._build is None else copy.deepcopy(self.example)

    def _built(self) -> Any:
        assert self._build is not None
        with seeded(self.seed), wrap_user_errors("The function that builds the model"):
            model = self._build()
        _require_model(model)
        try:
            return copy.deepcopy(model)  # Its steps may be objects that the user keeps.
        except Exception:
            return model

    def _seeded(self, model: Any) -> Any:
        earlier: Counter[type] = Counter()
        for part in introspection.parts_of(model):
            if isinstance(part, FrozenEstimator):
                continue
            # With one seed, the members of an ensemble would all be the same model.
            seed = (self.seed + earlier[type(part)]) % 2**32
            earlier[type(part)] += 1
            if hasattr(part, "set_params"):
                if part.get_params(deep=False).get("random_state", 0) is None:
                    part.set_params(random_state=seed)
            elif getattr(part, "random_state", 0) is None:
                part.random_state = seed
        return model


def with_seeded_encoders(model: Any, seed: int, task: str) -> Any:
    """A TargetEncoder has no seed, and shuffles by the global generator unless given a splitter."""
    for part in introspection.parts_of(model):
        if (
            isinstance(part, TargetEncoder)
            and isinstance(part.cv, int)
            and vars(part).get("shuffle", "deprecated") == "deprecated"
            and vars(part).get("random_state", "deprecated") == "deprecated"
        ):
            has_classes = task in ("binary", "multiclass") and part.target_type != "continuous"
            splitter = StratifiedKFold if has_classes else KFold
            part.cv = splitter(part.cv, shuffle=True, random_state=seed)
    return model


def _require_model(model: Any) -> None:
    if not hasattr(model, "fit"):
        raise GateUsageError(
            f"The model must have a fit method, and this is a {type(model).__name__}. The order is "
            "(model, X, y). For a model that cannot be fitted here, use holdout or predictions."
        )


def _copied(model: Any) -> Any:
    _require_model(model)
    name = type(model).__name__
    with wrap_user_errors(f"Copying the {name}", f" {_USE_A_FUNCTION.format(name)}"):
        fresh = clone(model, safe=False)
    if fresh is model and not isinstance(model, FrozenEstimator):
        raise GateUsageError(
            f"The {name} does not let itself be copied. {_USE_A_FUNCTION.format(name)}"
        )
    return fresh
