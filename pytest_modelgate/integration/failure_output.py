"""How a missed gate, a misuse or an exception is shown: the message and the place."""

import traceback
from typing import Any

import pytest
from _pytest.skipping import xfailed_key

from pytest_modelgate import options
from pytest_modelgate.exceptions import GateFailed, GateUsageError, ModelError
from pytest_modelgate.results import TestResult
from pytest_modelgate.utils.formatting import for_log

_MOST_CHARACTERS = 1000


def present(error: BaseException | None, item: pytest.Item, report: pytest.TestReport) -> None:
    kinds = (GateFailed, ModelError, GateUsageError)
    kind = next((each for each in kinds if isinstance(error, each)), None)
    if error is None or kind is None:
        return
    # Nothing public tells which xfail marker, if any, had its condition met.
    asked_for = getattr(item.stash.get(xfailed_key, None), "raises", None)
    # A bare xfail expects the model to fall short, and would hide a gate that never ran.
    if kind is GateUsageError and hasattr(report, "wasxfail") and not asked_for:
        del report.wasxfail
        report.outcome = "failed"
    is_shown = report.failed or hasattr(report, "wasxfail")
    if is_shown and not item.config.getoption("fulltrace", False):
        report.longrepr = _without_traceback(error, kind, item)


def add_exception(result: TestResult, error: BaseException, item: pytest.Item) -> None:
    """Tell the reports what kept a test's gates from being judged."""
    if isinstance(error, ModelError) and error.__cause__:
        error = error.__cause__
    elif isinstance(error, GateUsageError | pytest.skip.Exception):
        return
    result.raised = type(error).__name__
    if frames := _frames_in_test_file(error, item):
        result.raised += f" at {item.path.name}:{frames[-1].lineno}: {frames[-1].line}"
    if options.wants_pictures(item.config) and item.config.getini("modelgate_show_rows"):
        text = "".join(traceback.format_exception_only(error))
        result.exception_text = text.strip()[:_MOST_CHARACTERS]


def _frames_in_test_file(error: BaseException, item: pytest.Item) -> list[traceback.FrameSummary]:
    return [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(item.path)]


def _without_traceback(error: BaseException, kind: type, item: pytest.Item) -> Any:
    path, first_line, _ = item.location
    frames = _frames_in_test_file(error, item)
    line = frames[-1].lineno if frames else (first_line or 0) + 1
    prefix = "" if kind is GateFailed else f"{kind.__name__}: "
    # Hypothesis, for one, tells its failing example in a note.
    message = for_log("\n".join([f"{prefix}{error}", *getattr(error, "__notes__", ())]))
    # Unlike plain text, pytest's own form is written line by line and has a place for --tb=line.
    try:
        pytest.fail(f"{message}\n\n{path}:{line}: {kind.__name__}", pytrace=False)
    except pytest.fail.Exception as failure:
        shown: Any = pytest.ExceptionInfo.from_exception(failure).getrepr(
            style="value", tbfilter=False, chain=False
        )
    shown.reprcrash.path, shown.reprcrash.lineno = str(item.path), line
    shown.reprcrash.message = message
    return shown
