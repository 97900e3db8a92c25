"""`@pytest.mark.gate(function)` marks the function, then calls it on the test, which vanishes."""

import ast
from collections.abc import Iterator
from functools import reduce
from typing import Any

import pytest

from pytest_modelgate.gates.registry import MARKERS
from pytest_modelgate.integration.nodeids import was_read

_UNKNOWN = object()


def refuse_swallowed_tests(module: pytest.Module, report: pytest.CollectReport) -> None:
    """Turn the module's report into a collection error, or add the cause to the one it has."""
    try:
        tree = ast.parse(module.path.read_bytes())
    except SyntaxError:
        return
    if was_read(module, report):
        found = _swallowing(tree, module.obj, module.obj)
    elif report.failed and "NameError" not in (error := str(report.longrepr)):
        place = f"{module.path.name}:{{}}:"
        found = (each for each in _suspects(tree) if place.format(each.lineno) in error)
    else:
        return
    if decorator := next(found, None):
        report.outcome, report.result = "failed", []
        report.longrepr = (
            f"{report.longrepr or ''}\n\n{module.path.name}:{decorator.lineno}: "
            f"@{ast.unparse(decorator)}\n"
            "GateUsageError: pytest takes a marker's only argument, if it is a function or a "
            "class, for the thing to mark, and then calls it on the test. "
            "Pass it by keyword: metric=... or baseline=..."
        ).strip()


def _lone_argument(call: ast.expr) -> ast.expr | None:
    match call:
        case ast.Call(args=[argument], keywords=[]) if not isinstance(argument, ast.Constant):
            return argument
    return None


def _suspects(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        for decorator in getattr(node, "decorator_list", ()):
            if _lone_argument(decorator) and _marker(decorator.func, None):
                yield decorator


def _swallowing(scope: ast.Module | ast.ClassDef, owner: Any, module: Any) -> Iterator[ast.expr]:
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            test = getattr(owner, node.name, _UNKNOWN)
            if test is not _UNKNOWN:
                yield from (each for each in node.decorator_list if _swallows(each, test, module))
            if isinstance(node, ast.ClassDef):
                yield from _swallowing(node, test, module)


def _swallows(decorator: ast.expr, test: Any, module: Any) -> bool:
    if not isinstance(decorator, ast.Call):
        # `gate = pytest.mark.beats_baseline(function)` leaves the function itself in `gate`.
        return bool(_gates_on(_value(decorator, module)))
    argument, marker = _lone_argument(decorator), _marker(decorator.func, module)
    if argument is None or marker is None:
        return False
    value = _value(argument, module)
    return marker not in _gates_on(test) if value is _UNKNOWN else marker in _gates_on(value)


def _marker(expression: ast.expr, module: Any) -> str | None:
    if isinstance(expression, ast.Attribute):
        return expression.attr if expression.attr in MARKERS else None
    alias = _value(expression, module)
    return alias.name if isinstance(alias, pytest.MarkDecorator) and alias.name in MARKERS else None


def _value(expression: ast.expr, module: Any) -> Any:
    """Of a dotted name. No code is run, and no marker is looked up, which could warn again."""

    def inside(owner: Any, name: str) -> Any:
        return getattr(owner, "__dict__", {}).get(name, _UNKNOWN)

    return reduce(inside, ast.unparse(expression).split("."), module)


def _gates_on(value: Any) -> set[str]:
    marks = getattr(value, "pytestmark", None) if callable(value) else None
    return {mark.name for mark in marks} & MARKERS if isinstance(marks, list) else set()
