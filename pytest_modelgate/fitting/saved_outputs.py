"""The outputs of a model that came fitted, reused under its `cache_key`."""

from collections.abc import Callable
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting import fit_warnings
from pytest_modelgate.fitting.cache_keys import environment
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.job import FitResult
from pytest_modelgate.models import cacheability
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.introspection import name_of, parts_of
from pytest_modelgate.models.library_state import Namespaces
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors
lazy from pytest_modelgate.models.declared_key import UNREADABLE_ROWS, declared_key


class SavedOutputs:
    def __init__(self, model: Any, cache_key: Any, fitter: Fitter) -> None:
        self._cache, self._name = fitter.cache, name_of(model)
        self._key: str | None = None
        self.any_reused = False
        if cache_key is not None:
            declared, libraries = (
                declared_key(cache_key, model),
                Namespaces().behind(parts_of(model)),
            )
            if libraries and cacheability.is_unpatched():
                self._key = fingerprint([declared, libraries, environment(fitter.seed)])

    def get(self, question: object, ask: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """`question` holds the rows, and whatever else decides the answer."""
        if self._key is None or self._cache is None:
            return ask()
        if (key := fingerprint([self._key, question])) is None:
            raise GateUsageError(UNREADABLE_ROWS)
        with self._cache.taking_turns([key]):
            if (saved := self._cache.get(key)) is None:
                saved = FitResult((), raised={"predict": []})
                with fit_warnings.recorded(saved.raised["predict"]):
                    saved.outputs = ask()
                self._cache.put(key, saved)
        self.any_reused |= saved.reused
        with wrap_user_errors(f"{self._name}: predict"):
            fit_warnings.replay(saved.raised["predict"])
        return saved.outputs
