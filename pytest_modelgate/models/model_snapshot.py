"""A fitted model as it was when it was handed over."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_modelgate.models import introspection
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.user_code import quietly

_MAX_BYTES = 2**26


class ModelSnapshot:
    """Holds the model, and a copy of it if it is small and can be copied."""

    def __init__(self, model: Any, *, copied: bool = True, measured: bool = False) -> None:
        self.original = model
        self.size: int | None = None
        versions = [model]
        with suppress(Exception), quietly():
            if measured:  # A copy need not pickle to the same size.
                self.size = adapter_for(model).size()
            if copied and (self.size or adapter_for(model).size(_MAX_BYTES)) <= _MAX_BYTES:
                versions.insert(0, copy.deepcopy(model))
        self._states = [(each, introspection.learnt_state(each)) for each in versions]

    def versions(self) -> Iterator[Any]:
        """The copy and the model, leaving out any that has been fitted again."""
        for model, state in self._states:
            if introspection.same_state(state, introspection.learnt_state(model)):
                yield model

    def accept(self, model: Any) -> None:
        """Take the model's present state as unchanged, since predicting can set attributes."""
        self._states = [
            (each, introspection.learnt_state(each) if each is model else state)
            for each, state in self._states
        ]
