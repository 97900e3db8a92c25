"""From a test's marks to its gates and settings."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_modelgate.data.settings import KEYWORDS
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Gate
from pytest_modelgate.gates.registry import (
    MARKERS,
    METRIC_MARKERS,
    SETTINGS_MARKER,
    gate_class,
    usage,
)
from pytest_modelgate.integration.misspelt_markers import MarkNames
from pytest_modelgate.utils import arguments

ROLES = ("model", "X", "y", "X_test", "y_test", "X_train", "y_train")
FLAGS = ("refit", "enforce")

type Node = pytest.Item | pytest.Collector


@dataclass
class Marks:
    """What the marks on one test ask for."""

    count: int
    gates: list[Gate] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    # The settings on the test itself, which unlike those of its class or module must all apply.
    own: frozenset[str] = frozenset()
    problem: GateUsageError | None = None

    @property
    def is_gated(self) -> bool:
        return bool(self.gates or self.problem)

    @property
    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.union(gate.needs() for gate in self.gates)

    @property
    def baseline_fixtures(self) -> list[str]:
        return [gate.baseline for gate in self.gates if isinstance(gate.baseline, str)]

    @property
    def model(self) -> str:
        return str(self.settings.get("model", "model"))

    @property
    def model_fixtures(self) -> set[str]:
        return {self.model, *self.baseline_fixtures}


def read_marks(item: pytest.Item, names: MarkNames) -> Marks:
    marks = Marks(sum(1 for _ in item.iter_markers()))
    try:
        if mistake := names.mistake(item):
            raise GateUsageError(mistake)
        marks.settings = settings_of(item)
        own = (mark.kwargs for mark in item.own_markers if mark.name == SETTINGS_MARKER)
        marks.own = frozenset(k for each in own for k in each if marks.settings[k] is not None)
        for node in item.listchain():
            # pytest lists decorators bottom up, and people read them top down.
            for mark in reversed(node.own_markers) if node is item else node.own_markers:
                if mark.name in MARKERS and mark.name != SETTINGS_MARKER:
                    marks.gates += _gates(mark)
    except GateUsageError as error:
        marks.gates, marks.problem = [], error
    return marks


def settings_of(node: Node) -> dict[str, Any]:
    """The nearest wins, key by key: parameter, function, subclass, base class, module."""
    settings: dict[str, Any] = {}
    for mark in (mark for each in node.listchain() for mark in each.own_markers):
        if mark.name == SETTINGS_MARKER:
            try:
                _check_settings(mark)
            except GateUsageError as error:
                raise GateUsageError(f"{SETTINGS_MARKER}: {error}") from None
            settings |= mark.kwargs
    return settings


def _check_settings(mark: pytest.Mark) -> None:
    if mark.args:
        raise GateUsageError("This marker takes keywords only, such as cv=10.")
    arguments.only_known(mark.kwargs, (*ROLES, *KEYWORDS, *FLAGS))
    for name, value in mark.kwargs.items():
        if name in FLAGS:
            arguments.flag(name, value)
        elif name in ROLES and not isinstance(value, str):
            raise GateUsageError(f"{name}= takes a fixture's name, not a {type(value).__name__}.")


def _gates(mark: pytest.Mark) -> list[Gate]:
    calls = [mark.args]
    if mark.name == "no_regression":
        lists = (each if isinstance(each, list | tuple) else [each] for each in mark.args)
        calls = [(metric,) for each in lists for metric in each] or [()]
    try:
        return [make_gate(mark.name, args, mark.kwargs) for args in calls]
    except GateUsageError as error:
        raise GateUsageError(f"{mark.name}: {error}") from None
    except Exception as error:
        # Marks are read during collection, where one odd argument would end the whole run.
        raise GateUsageError(f"{mark.name}: Its arguments cannot be used: {error!r}") from error


def make_gate(name: str, args: tuple[Any, ...], kwargs: Any) -> Gate:
    kind = gate_class(name)
    if metric := METRIC_MARKERS.get(name):
        args = (metric.name, *args)
    if misplaced := [key for key in kwargs if key in (*KEYWORDS, *FLAGS) and key != "name"]:
        raise GateUsageError(
            f"{misplaced[0]}= is a setting for all of a test's gates. "
            f"Move it to @pytest.mark.modelgate({misplaced[0]}=...)."
        )
    options = dict(kwargs)
    only = options.pop("only", None)
    try:
        inspect.signature(kind).bind(*args, **options)
    except TypeError as error:
        example = f", such as {name}(0.8)" if metric else ""
        raise GateUsageError(f"{error}. Write {usage(name)}{example}.") from None
    gate: Gate = kind(*args, **options)
    gate.marker = name
    if only is not None:
        if gate.only is not None or not isinstance(only, str):
            raise GateUsageError("only= takes one evaluation's name, on a gate that names none.")
        gate.only = only
    return gate
