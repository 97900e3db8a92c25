"""How pytest shows a missed gate or a misuse: the message and the place, with no traceback."""

import traceback
from typing import Any

import pytest
from _pytest.skipping import xfailed_key

from pytest_modelgate.exceptions import GateFailed, GateUsageError, ModelError
from pytest_modelgate.utils.formatting import for_log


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


def _without_traceback(error: BaseException, kind: type, item: pytest.Item) -> Any:
    path, first_line, _ = item.location
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(item.path)]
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
