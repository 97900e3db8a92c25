"""Making evaluations inside a pytest run: the markers in force, and what the gates will need."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import pytest

from pytest_modelgate import options
from pytest_modelgate.equipment import fitter_for
from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation import rivals
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.needs import Needs, Request
from pytest_modelgate.fixture import Build
from pytest_modelgate.inputs.settings import Settings
from pytest_modelgate.markers import Marks, Node, settings_of
from pytest_modelgate.origins import Origin, resolved


@dataclass
class Maker:
    """The test body or the fixture that is running. A fixture's finaliser, say, has no node."""

    node: Node | None = None
    request: pytest.FixtureRequest | None = None
    fixture: str | None = None
    # The fixtures that it uses, directly or through others.
    inputs: frozenset[str] = frozenset()
    # False where the plugin makes the evaluation, and the user never holds it.
    open_ended: bool = True
    made: list[Evaluation] = field(default_factory=list)


class Workshop:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.marks: dict[pytest.Item, Marks] = {}
        self.origins: WeakKeyDictionary[Evaluation, Origin] = WeakKeyDictionary()
        self._fitter = fitter_for(config, self.marks.keys)
        self._elsewhere = Needs()
        self._makers: list[Maker] = []
        self.fixture_inputs: dict[str, frozenset[str]] = {}
        self._splits: dict[Iterator[Any], Iterator[Any]] = {}

    def plan(self) -> None:
        """Once all marks are read: a fit that several tests may share serves them all."""
        everything = Needs.union(marks.needs for marks in self.marks.values())
        self._elsewhere = Needs(tuple(dict.fromkeys(_on_test_rows(everything).reads)))

    def with_inputs(self, fixtures: Collection[str]) -> frozenset[str]:
        """These fixtures, and all that they were made from."""
        return frozenset(fixtures).union(*(self.fixture_inputs.get(name, ()) for name in fixtures))

    @contextmanager
    def working_for(self, maker: Maker) -> Iterator[None]:
        self._makers.append(maker)
        try:
            yield
        finally:
            self._makers.pop()

    def make(
        self, keywords: dict[str, Any], takes: tuple[str, ...], X: Any, build: Build, *models: Any
    ) -> list[Evaluation]:
        maker = self._makers[-1] if self._makers else Maker()
        seen = settings_of(maker.node) if maker.node else {}
        defaults = {"cv": self._config.getini("modelgate_cv")} | {
            name: value for name, value in seen.items() if name in takes and value is not None
        }
        values = keywords | {
            name: resolved(name, value, X, maker.request)
            for name, value in defaults.items()
            if name not in keywords
        }
        evaluations = self._built(build, Settings(**values), maker)
        origin = Origin(takes, seen, defaults | keywords, models, maker.inputs)
        self.origins |= dict.fromkeys(evaluations, origin)
        for baseline in self._baselines(maker):
            rivals.keep_baseline(baseline, evaluations[0])
        maker.made += evaluations
        return evaluations

    def _built(self, build: Build, settings: Settings, maker: Maker) -> list[Evaluation]:
        def attempt(needs: Needs) -> list[Evaluation]:
            pictured = options.wants_pictures(self._config)
            request = Request(needs, self._elsewhere, maker.open_ended, pictured)
            return build(replace(settings, cv=self._replayed(settings.cv)), self._fitter, request)

        needs = Needs.union(marks.needs for marks in self._marks_for(maker))
        plain = _on_test_rows(needs)
        if not maker.fixture or plain == needs:
            return attempt(needs)
        # One test's change to the inputs must not break a fixture that others share.
        with suppress(GateUsageError):
            return attempt(needs)
        return attempt(plain)

    def _replayed(self, cv: Any) -> Any:
        """A generator on a marker serves many tests, and each must get all its folds."""
        if not isinstance(cv, Iterator):
            return cv
        if cv not in self._splits:
            (self._splits[cv],) = itertools.tee(cv, 1)
        return itertools.tee(self._splits[cv], 1)[0]

    def _marks_for(self, maker: Maker) -> list[Marks]:
        """Those of the tests that may judge what it makes."""
        if isinstance(maker.node, pytest.Item):
            return [self.marks[maker.node]] if maker.node in self.marks else []
        return [
            marks
            for item, marks in self.marks.items()
            if maker.fixture in (*getattr(item, "fixturenames", ()), *marks.baseline_fixtures)
            and maker.node in item.listchain()
        ]

    def _baselines(self, maker: Maker) -> Iterable[Any]:
        """Those that exist by now. No fixture is set up early for this."""
        fixtures = getattr(maker.node, "funcargs", None) or {}
        named = (gate.baseline for marks in self._marks_for(maker) for gate in marks.gates)
        found = (fixtures.get(each) if isinstance(each, str) else each for each in named)
        return {id(each): each for each in found}.values()


def _on_test_rows(needs: Needs) -> Needs:
    return replace(needs, reads=tuple(read for read in needs.reads if read[0] == "test"))
