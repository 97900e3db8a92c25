"""Making evaluations inside a pytest run: the markers in force, and what the gates will need."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import pytest

from pytest_modelgate import options
from pytest_modelgate.data.packed_folds import Replays
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.call import Call
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.kept_models import KeptModels
from pytest_modelgate.fitting.required_outputs import Output, RequiredOutputs
from pytest_modelgate.gates.run_gates import check_sizes
from pytest_modelgate.integration.evaluation_settings import EvaluationSettings, resolved
from pytest_modelgate.integration.fitter_setup import cache_bytes, fitter_for
from pytest_modelgate.integration.markers import Marks, Node, settings_of
lazy from pytest_modelgate.evaluation import baselines
lazy from pytest_modelgate.evaluation.first_folds import as_far_as_fitted, on_all_folds
lazy from pytest_modelgate.gates.beyond_doubt import (
    can_be_bounded,
    is_beyond_doubt,
    until_beyond_doubt,
)


@dataclass
class Caller:
    """The test body or the fixture that is running. A fixture's finaliser, say, has no node."""

    node: Node | None = None
    request: pytest.FixtureRequest | None = None
    fixture: str | None = None
    # The fixtures that it uses, directly or through others.
    inputs: frozenset[str] = frozenset()
    # False where the plugin makes the evaluation, and the user never holds it.
    open_ended: bool = True
    made: list[EvaluatedModel] = field(default_factory=list)


class EvaluationFactory:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.marks: dict[pytest.Item, Marks] = {}
        self.origins: WeakKeyDictionary[EvaluatedModel, EvaluationSettings] = WeakKeyDictionary()
        self._fitter = fitter_for(config, self.marks.keys)
        self._is_quick: bool = config.getoption("modelgate_quick")
        self._elsewhere: tuple[Output, ...] = ()
        self._callers: list[Caller] = []
        self.fixture_inputs: dict[str, frozenset[str]] = {}
        self._replays = Replays()

    def plan(self) -> None:
        """Once all marks are read: a fit that several tests may share serves them all."""
        everything = RequiredOutputs.union(marks.needs for marks in self.marks.values())
        self._elsewhere = tuple(dict.fromkeys(_on_test_rows(everything).outputs))
        if len(self.marks) > 1 and any(_needs_a_model(m.needs) for m in self.marks.values()):
            self._fitter = replace(self._fitter, kept=KeptModels(cache_bytes(self._config)))

    def with_inputs(self, fixtures: Collection[str]) -> frozenset[str]:
        """These fixtures, and all that they were made from."""
        return frozenset(fixtures).union(*(self.fixture_inputs.get(name, ()) for name in fixtures))

    @contextmanager
    def working_for(self, caller: Caller) -> Iterator[None]:
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.pop()

    def make(self, call: Call, caller: Caller | None = None) -> list[EvaluatedModel]:
        """`caller` defaults to the test body or fixture that is running."""
        caller = caller or (self._callers[-1] if self._callers else Caller())
        takes, keywords = call.takes, call.keywords
        seen = settings_of(caller.node) if caller.node else {}
        defaults = {"cv": self._config.getini("modelgate_cv")} | {
            name: value for name, value in seen.items() if name in takes and value is not None
        }
        values = keywords | {
            name: resolved(name, value, call.X, caller.request)
            for name, value in defaults.items()
            if name not in keywords
        }
        gates = [gate for marks in self._marks_for(caller) for gate in marks.gates]
        quick = self._is_quick and call.method == "cross_validate" and bool(gates)
        quick = quick and all(map(can_be_bounded, gates))
        evaluations = self._built(call, Settings(**values), caller, quick)
        if quick:
            evaluations = [until_beyond_doubt(each, gates) for each in evaluations]
        origin = EvaluationSettings(takes, seen, defaults | keywords, call.models, caller.inputs)
        self.origins |= dict.fromkeys(evaluations, origin)
        for baseline in self._baselines(caller):
            baselines.keep_baseline(baseline, evaluations[0])
        caller.made += evaluations
        return evaluations

    def to_judge(self, evaluation: EvaluatedModel, marks: Marks) -> EvaluatedModel:
        """With all its folds, if a test has read its scores or these gates need them."""
        if not self._is_quick:
            return evaluation
        is_enough = is_beyond_doubt(evaluation, marks.gates)
        return as_far_as_fitted(evaluation) if is_enough else on_all_folds(evaluation)

    def _built(
        self, call: Call, settings: Settings, caller: Caller, quick: bool
    ) -> list[EvaluatedModel]:
        def attempt(needs: RequiredOutputs) -> list[EvaluatedModel]:
            pictured = options.wants_pictures(self._config)
            required = replace(
                needs,
                optional=self._elsewhere,
                open_ended=caller.open_ended,
                every_output=pictured,
                quick=quick,
            )
            replayed = replace(settings, cv=self._replays.of(settings.cv))
            return call.evaluate(replayed, self._fitter, required, partial(check_sizes, gates))

        # One test's gates must not break a fixture that others share.
        own = [] if caller.fixture else self._marks_for(caller)
        gates = [gate for marks in own for gate in marks.gates]
        needs = RequiredOutputs.union(marks.needs for marks in self._marks_for(caller))
        plain = _on_test_rows(needs)
        if not caller.fixture or plain == needs:
            return attempt(needs)
        # One test's change to the inputs must not break a fixture that others share.
        with suppress(GateUsageError):
            return attempt(needs)
        return attempt(plain)

    def _marks_for(self, caller: Caller) -> list[Marks]:
        """Those of the tests that may judge what it makes."""
        if isinstance(caller.node, pytest.Item):
            return [self.marks[caller.node]] if caller.node in self.marks else []
        return [
            marks
            for item, marks in self.marks.items()
            if caller.fixture in (*getattr(item, "fixturenames", ()), *marks.baseline_fixtures)
            and caller.node in item.listchain()
        ]

    def _baselines(self, caller: Caller) -> Iterable[Any]:
        """Those that exist by now. No fixture is set up early for this."""
        fixtures = getattr(caller.node, "funcargs", None) or {}
        named = (gate.baseline for marks in self._marks_for(caller) for gate in marks.gates)
        found = (fixtures.get(each) if isinstance(each, str) else each for each in named)
        return {id(each): each for each in found}.values()


def _needs_a_model(needs: RequiredOutputs) -> bool:
    """Outputs for the test rows are computed by whichever test fits first, and these are not."""
    return needs.model or needs.every_model or _on_test_rows(needs) != needs


def _on_test_rows(needs: RequiredOutputs) -> RequiredOutputs:
    return replace(needs, outputs=tuple(each for each in needs.outputs if each[0] == "test"))
