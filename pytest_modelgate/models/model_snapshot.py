"""A fitted model as it was when it was handed over."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_modelgate.models import introspection
from pytest_modelgate.utils.user_code import quietly

_MOST_BYTES = 2**26


class ModelSnapshot:
    """A copy where the model is small and allows one, and the model itself while untouched."""

    def __init__(self, model: Any, *, copied: bool = True, measured: bool = False) -> None:
        self.original = model
        self.size: int | None = None
        versions = [model]
        with suppress(Exception), quietly():
            if measured:  # A copy need not pickle to the same size.
                self.size = introspection.pickled_size(model)
            if (
                copied
                and (self.size or introspection.pickled_size(model, _MOST_BYTES)) <= _MOST_BYTES
            ):
                versions.insert(0, copy.deepcopy(model))
        self._states = [(each, introspection.learnt_state(each)) for each in versions]

    def versions(self) -> Iterator[Any]:
        """Those that have not been fitted again."""
        for model, state in self._states:
            if introspection.same_state(state, introspection.learnt_state(model)):
                yield model

    def accept(self, model: Any) -> None:
        """Predicting may leave traces of its own."""
        self._states = [
            (each, introspection.learnt_state(each) if each is model else state)
            for each, state in self._states
        ]
