"""Red gates as workflow commands, which GitHub Actions shows as annotations on their tests."""

import os
from collections.abc import Iterator
from pathlib import Path

from pytest_modelgate.reports.failure_message import failure_text
from pytest_modelgate.results import Run, TestResult
from pytest_modelgate.utils.formatting import for_log, printable

# GitHub shows no more of each level for one step.
MOST_ANNOTATIONS = 10
_IN_A_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_A_PROPERTY = _IN_A_MESSAGE | {":": "%3A", ",": "%2C"}


def annotations(run: Run, rootdir: Path) -> list[str]:
    """One line for each. There are none outside GitHub Actions."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", rootdir)).resolve()
    lines: dict[str, list[str]] = {"error": [], "warning": []}
    for test in run.tests:
        file = (rootdir / test.file).resolve()
        # GitHub knows a file by its path in the repository, whatever pytest's rootdir is.
        path = file.relative_to(workspace) if file.is_relative_to(workspace) else file
        place = f"file={_property(path.as_posix())},line={test.line + 1}"
        for level, title, text in _trouble(test):
            message = for_log(text).translate(str.maketrans(_IN_A_MESSAGE))
            lines[level].append(f"::{level} {place},title={_property(title)}::{message}")
    return [line for each in lines.values() for line in each[:MOST_ANNOTATIONS]]


def _trouble(test: TestResult) -> Iterator[tuple[str, str, str]]:
    """One annotation of each level holds all of a test's gates, since so few are shown."""
    name = test.test.partition("::")[2]
    if test.outcome == "failed":
        missed = failure_text(test.evaluations)
        if text := "\n".join(filter(None, [test.error, test.raised, missed])):
            yield "error", f"{name}: {_gates(test, 'failed') or 'not judged'}", text
    if text := failure_text(test.evaluations, "warned"):
        yield "warning", f"{name}: {_gates(test, 'warned')}", text


def _gates(test: TestResult, result: str) -> str:
    gates = dict.fromkeys(verdict.gate for verdict in test.verdicts if verdict.result == result)
    return f"{', '.join(gates)} {result}" if gates else ""


def _property(text: str) -> str:
    return printable(text).translate(str.maketrans(_IN_A_PROPERTY))
