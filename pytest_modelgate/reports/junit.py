"""Verdicts as properties of a test case in `--junitxml`."""

from pytest_modelgate.results import TestResult
from pytest_modelgate.utils.formatting import printable

PREFIX = "modelgate "


def of_others(properties: list[tuple[str, object]]) -> list[tuple[str, object]]:
    return [each for each in properties if not str(each[0]).startswith(PREFIX)]


def properties(test: TestResult) -> list[tuple[str, object]]:
    return [
        (
            printable(f"{PREFIX}{evaluation.model} {verdict.title} {verdict.scope}".rstrip()),
            printable("; ".join([f"{verdict.result}: {verdict.message}", *verdict.causes])),
        )
        for evaluation in test.evaluations
        for verdict in evaluation.verdicts
    ]
