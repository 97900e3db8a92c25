"""Whether a model came fitted, seen at the moment it came, so that test order cannot matter."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import pytest

from pytest_modelgate.models import introspection
from pytest_modelgate.models.registry import is_fitted


@dataclass(frozen=True)
class FittedSnapshot:
    fitted: bool
    # A copy from before any test fitted it, of a model that `clone` cannot make blank again.
    blank: Any = None

    @classmethod
    def at(cls, model: Any) -> Self:
        try:
            if is_fitted(model):
                return cls(True)
        except Exception:
            # A mock, say. Taken for fitted, it is never silently replaced by a fresh copy.
            return cls(True)
        if hasattr(model, "fit") and not hasattr(model, "get_params"):
            with suppress(Exception):
                return cls(False, copy.deepcopy(model))
        return cls(False)


class FittedSnapshots:
    def __init__(self) -> None:
        # Where some gated test takes its model or baseline from; those tests and their classes.
        self.names: set[str] = set()
        self.gated: set[object] = set()
        self._shared: dict[int, tuple[Any, FittedSnapshot]] = {}
        self._returned: dict[tuple[str, int], FittedSnapshot] = {}

    def expect(self, item: pytest.Item, names: set[str]) -> None:
        """A gated test may take models from the fixtures, parameters or attributes so named."""
        self.names |= names
        self.gated |= {item, item.parent}
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        for name in names & parameters.keys():
            self.at_shared(parameters[name])

    def at_shared(self, model: Any) -> FittedSnapshot:
        """For a parameter or a class attribute, which many tests share: the first look counts."""
        if id(model) not in self._shared:
            self._shared[id(model)] = model, FittedSnapshot.at(model)
        return self._shared[id(model)][1]

    def watch_fixture(self, name: str, request: pytest.FixtureRequest) -> Callable[[Any], None]:
        """Call this before the fixture runs, and what it returns with the fixture's value."""
        is_private = isinstance(request.node, pytest.Item) and request.node not in self.gated
        if name not in self.names or is_private:
            return lambda _: None
        parameter = getattr(request, "param", None)
        shared = self._shared.get(id(parameter))
        before = introspection.learnt_state(parameter) if shared and not shared[1].fitted else None

        def snapshot(value: Any) -> None:
            # A parameter that is handed on untouched may have been fitted by an earlier test.
            untouched = (
                before is not None
                and value is parameter
                and introspection.same_state(before, introspection.learnt_state(value))
            )
            key = name, id(value)
            self._returned[key] = self.at_shared(value) if untouched else FittedSnapshot.at(value)
            request.addfinalizer(lambda: self._returned.pop(key, None))

        return snapshot

    def of(self, name: str, value: Any) -> FittedSnapshot:
        return self._returned.get((name, id(value))) or FittedSnapshot.at(value)
