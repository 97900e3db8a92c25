"""What a test has at hand: evaluations that it receives, or a model and data to make one from."""

import dis
import inspect
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any, Literal

import pytest

from pytest_modelgate.api import ModelGate
from pytest_modelgate.evaluation.call import Call
from pytest_modelgate.evaluation.comparison import Comparison
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.evaluation import Evaluation, unwrapped
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.integration.fitted_snapshots import FittedSnapshot, FittedSnapshots
from pytest_modelgate.integration.markers import ROLES, Marks
from pytest_modelgate.utils.formatting import listed

_DEEPEST, _MOST_NESTED = 6, 200

# Evaluations, each with the name of its fixture.
type Received = dict[EvaluatedModel, str]


def fixture_value(request: pytest.FixtureRequest | None, name: str) -> Any:
    try:
        if request is not None:
            return request.getfixturevalue(name)
    except pytest.FixtureLookupError as error:
        if error.argname != name:
            raise
    except pytest.fail.Exception as error:
        raise GateUsageError(
            f"Name the fixture {name!r} among the test's arguments.\n{error}"
        ) from None
    raise GateUsageError(f"There is no fixture called {name!r}. Check its name, or define it.")


class FixtureResolver:
    """A test's fixtures and parameters, and the attributes of its class."""

    def __init__(self, item: pytest.Item, snapshots: FittedSnapshots) -> None:
        self._item, self._snapshots = item, snapshots
        self._fixtures: dict[str, Any] = getattr(item, "funcargs", None) or {}
        self.request: pytest.FixtureRequest | None = self._fixtures.get("request")
        self._instance = getattr(item, "instance", None)
        self._attribute_snapshots: dict[int, FittedSnapshot] = {}
        self._named: set[str] = set()

    def snapshot_attributes(self) -> None:
        """Just before the body, when `setUp` has run."""
        for name in self._snapshots.names if self._item.parent in self._snapshots.gated else ():
            if (value := self._attribute(name)) is not None:
                own = name in vars(self._instance)
                self._attribute_snapshots[id(value)] = (
                    FittedSnapshot.at(value) if own else self._snapshots.at_shared(value)
                )

    def _attribute(self, name: str) -> Any:
        value = getattr(self._instance, name, None)
        # A fixture that the class defines is an attribute too, but not the fixture's value.
        return None if type(value).__module__.startswith("_pytest.") else value

    def has(self, name: str) -> bool:
        return name in self._fixtures or self._attribute(name) is not None

    def get(self, name: str) -> Any:
        if name in self._fixtures:
            return unwrapped(self._fixtures[name])
        value = self._attribute(name)
        return unwrapped(fixture_value(self.request, name) if value is None else value)

    def model(self, name: str) -> tuple[Any, FittedSnapshot]:
        value = self.get(name)
        return value, self._attribute_snapshots.get(id(value)) or self._snapshots.of(name, value)

    def _arguments(self) -> list[str]:
        function = getattr(self._item, "function", None)
        names = inspect.signature(function).parameters if function else ()
        return [name for name in names if name != "self"]

    def used_by_body(self) -> set[str]:
        """The names in the body's code. An argument that is not among them is never read."""
        code = getattr(inspect.unwrap(getattr(self._item, "function", id)), "__code__", None)
        steps = dis.get_instructions(code) if code else ()
        values = (s.argval if isinstance(s.argval, tuple) else [s.argval] for s in steps)
        hidden = set(self._arguments()).difference(code.co_varnames if code else ())
        return hidden | {each for value in values for each in value if isinstance(each, str)}

    def evaluations(
        self, marks: Marks, made: list[EvaluatedModel]
    ) -> tuple[list[EvaluatedModel], Received, Received]:
        """Baselines aside: those made; for want of them, the nearest received; and the others.

        One that it does not name, such as an autouse fixture's, counts only for want of any other.
        """
        asked = [name for name in self._arguments() if name in self._fixtures]
        # What the body fetched with request.getfixturevalue.
        asked += sorted(set(self.request.fixturenames if self.request else ()) - {*self._fixtures})
        owners = [] if self._instance is None else [self._instance, *type(self._instance).__mro__]
        attributes = dict(ChainMap(*(dict(vars(each)) for each in owners)))
        marked = [name for mark in self._item.iter_markers("usefixtures") for name in mark.args]
        read = sorted(self.used_by_body() & attributes.keys())
        self._named = {*asked, *marked, *read}
        baselines = {id(self.get(name)) for name in marks.baseline_fixtures}
        # A baseline's fixture may hand back what the body has made.
        made = [each for each in made if id(each) not in baselines]

        def among(values: dict[str, Any]) -> Received:
            found: Received = {}
            for name, value in values.items():
                for evaluation in _evaluations_in(value):
                    if id(evaluation) not in baselines and evaluation not in made:
                        found.setdefault(evaluation, name)
            return found

        main = {} if made else among({name: self.get(name) for name in asked})
        # An evaluation behind the test's own model, one that chose it perhaps, is not the subject.
        if not (made or main or (marks.model in asked and self.plan(marks))):
            main = among(self._fixtures) or among(attributes)
        named = among({n: self.get(n) for n in asked + marked} | {n: attributes[n] for n in read})
        return made, main, {each: name for each, name in named.items() if each not in main}

    def has_own_model(self, marks: Marks, made: bool) -> bool:
        """Whether the test itself, and not just its fixtures, has a model that is no baseline."""
        name = marks.model
        of_class = not made and self._attribute(name) is not None
        if not (name in self._named or of_class or "model" in marks.own):
            return False
        model = self.get(name)
        if name in marks.baseline_fixtures or any(gate.baseline is model for gate in marks.gates):
            return False
        if self.plan(marks):
            return hasattr(model, "predict") or callable(model)
        return name in self._arguments() and hasattr(model, "predict")

    def is_fixture(self, name: str) -> bool:
        return name in self._fixtures or self._attribute(name) is None

    def plan(self, marks: Marks) -> Literal["holdout", "folds"] | None:
        """The evaluation that the names of the test's own fixtures call for."""
        settings = marks.settings

        def present(*roles: str) -> bool:
            return all(role in settings or self.has(role) for role in ("model", *roles))

        refit = settings.get("refit")
        asks_for_holdout = {"X_test", "y_test"} & settings.keys() and not refit
        asks_for_folds = refit or {"X", "y"} & settings.keys() or "cv" in marks.own
        if present("X_test", "y_test") and (asks_for_holdout or not asks_for_folds):
            return "holdout"
        return "folds" if present("X", "y") and not asks_for_holdout else None

    def call(self, marks: Marks, has_others: bool) -> Call:
        settings, plan = marks.settings, self.plan(marks)
        name = {role: settings.get(role, role) for role in ROLES}

        def values(*roles: str) -> tuple[Any, ...]:
            return tuple(self.get(name[role]) for role in roles)

        if plan is None:
            raise GateUsageError(
                _no_rows(marks.model) if has_others else self._nothing_to_judge(marks)
            )
        if plan == "holdout":
            pair = "X_train", "y_train"
            has_train = any(role in settings for role in pair) or all(map(self.has, pair))
            train = values(*pair) if has_train else None
            return _call(ModelGate.holdout, *values("model", "X_test", "y_test"), train=train)
        model, snapshot = self.model(name["model"])
        if snapshot.fitted and not settings.get("refit"):
            raise GateUsageError(_already_fitted(name))
        return _call(
            ModelGate.cross_validate,
            model if snapshot.blank is None else snapshot.blank,
            *values("X", "y"),
        )

    def _nothing_to_judge(self, marks: Marks) -> str:
        fixtures = listed(self._arguments()) or "none"
        has = f"This test has gates, and evaluates nothing (fixtures: {fixtures})."
        if asking := sorted({"cv", "refit"} & marks.own):
            return (
                f"{has}\nWith {asking[0]}= it is cross-validated, so it needs the fixtures model, "
                'X and y, or names for them: @pytest.mark.modelgate(X="features", y="labels").'
            )
        return (
            f"{has}\nDo one of these:\n"
            "- call modelgate.cross_validate(model, X, y) in it, or in a fixture that it takes\n"
            "- give it the fixtures model, X and y, or model, X_test and y_test\n"
            '- name its own: @pytest.mark.modelgate(model="clf", X="features", y="labels")'
        )


def _call(method: Any, *args: Any, **kwargs: Any) -> Call:
    bound = inspect.signature(method).bind(None, *args, **kwargs)
    bound.apply_defaults()
    return Call(method.__name__, bound.arguments)


def _no_rows(name: str) -> str:
    return (
        f"This test takes {name!r}, and none of its evaluations is of that model.\n"
        "To judge it too, give the test the fixtures X and y, or X_test and y_test.\n"
        "To leave it out, name what each gate judges with only=."
    )


def _already_fitted(name: dict[str, str]) -> str:
    return (
        f"{name['model']!r} is fitted already, and cross-validation would judge clones of it.\n"
        "To judge unfitted clones with the same settings: @pytest.mark.modelgate(refit=True)\n"
        "To judge it as it is, on rows that it has not seen: "
        f'@pytest.mark.modelgate(X_test="{name["X"]}", y_test="{name["y"]}")'
    )


def _evaluations_in(value: Any, depth: int = 0) -> Iterator[EvaluatedModel]:
    """The value itself, or what a comparison, a tuple or the like holds, however nested."""
    if isinstance(value := unwrapped(value), EvaluatedModel):
        yield value
        return
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    elif is_dataclass(value):
        value = [getattr(value, each.name, None) for each in fields(value)]
    if isinstance(value, Comparison | dict | list | tuple | set) and depth < _DEEPEST:
        # A long list holds rows of data, which are not worth looking into.
        is_short = len(value) <= _MOST_NESTED
        for each in value.values() if isinstance(value, Comparison | dict) else value:
            if is_short or isinstance(each, (Evaluation, Comparison)):
                yield from _evaluations_in(each, depth + 1)
