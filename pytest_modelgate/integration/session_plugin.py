"""The hooks of the process that gathers results: it alone writes the record and the reports."""

import re
import sys
from collections.abc import Generator
from contextlib import suppress

import pytest

from pytest_modelgate import options
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.integration.stash_keys import COLLECTED_TESTS, REPORT_ATTRIBUTE
from pytest_modelgate.reports.report_files import report_files
from pytest_modelgate.results import Run, TestResult
from pytest_modelgate.utils.formatting import counted, for_log
lazy from pytest_modelgate.record import json_file
lazy from pytest_modelgate.record.update import update
lazy from pytest_modelgate.reports.github import annotations
lazy from pytest_modelgate.reports.terminal import section


class SessionPlugin:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._record = options.record_path(config)
        # By worker and node id, until the teardown: a node id alone can stand for several tests.
        self._running: dict[tuple[object, str], TestResult] = {}
        self._ended: list[TestResult] = []
        self._run = Run([])
        # Whatever can be refused is refused before any test runs.
        try:
            asked = config.getoption("modelgate_report")
            self._files = report_files(asked, config.invocation_params.dir, self._record)
            if options.changes_record(config):
                json_file.read(self._record)
        except GateUsageError as error:
            raise pytest.UsageError(for_log(str(error))) from None

    def take(self, report: pytest.TestReport) -> None:
        key = getattr(report, "node", None), report.nodeid
        if not (report.passed or report.failed or report.skipped):
            self._running.pop(key, None)  # It will be run again.
        elif hasattr(report, REPORT_ATTRIBUTE):
            result = self._running[key] = TestResult.loads(getattr(report, REPORT_ATTRIBUTE))
            if report.skipped:
                result.outcome = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            elif not report.passed:
                result.outcome = "failed"
        elif key in self._running and report.when not in ("setup", "call"):
            # A teardown, or xdist's word that the worker has crashed.
            self._ended.append(self._running.pop(key))
            if report.failed:
                self._ended[-1].outcome = "failed"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.getoption("collectonly"):
            return
        run = self._run = Run(sorted([*self._ended, *self._running.values()], key=_place))
        if options.changes_record(self._config):
            try:
                run.notices += self._change_record()
            except (GateUsageError, OSError) as error:
                self._fail(session, f"{self._record.name} was not changed: {error}")
        run.succeeded = session.exitstatus == pytest.ExitCode.OK
        for each in self._files:
            try:
                each.write(run)
            except OSError as error:
                self._fail(session, f"{each.path} was not written: {error}")

    @pytest.hookimpl(specname="pytest_sessionfinish", wrapper=True, tryfirst=True)
    def pytest_sessionfinish_last(self, session: pytest.Session) -> Generator[None]:
        """The exit status can change after the summary, as it does under --max-warnings."""
        yield
        succeeded = session.exitstatus == pytest.ExitCode.OK
        if succeeded != self._run.succeeded and not self._config.getoption("collectonly"):
            self._run.succeeded = succeeded
            for each in self._files:
                with suppress(OSError):  # Reported at the first attempt.
                    each.write(self._run)

    def _fail(self, session: pytest.Session, problem: str) -> None:
        self._run.errors.append(f"ERROR: {problem}")
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            print(for_log(self._run.errors[-1]), file=sys.stderr)

    def _change_record(self) -> list[str]:
        mode, collected = (
            options.record_mode(self._config),
            self._config.stash.get(COLLECTED_TESTS, None),
        )
        proposing = [test for test in self._run.tests if test.pending and mode != "check"]
        # A test that ran more than once, as under --dist=each, must have passed every time.
        unsound = {test.test for test in self._running.values()}
        unsound |= {test.test for test in self._ended if test.outcome != "passed"}
        passed = [test for test in proposing if test.test not in unsound]
        pending = [each for test in passed for each in test.pending]
        is_unused = (
            collected.unused_entries(self._run.tests)
            if collected and not collected.has_errors
            else None
        )
        notices = update(self._record, mode, pending, is_unused)
        if collected and collected.has_errors:
            notices.append("  nothing was pruned, because of errors during collection")
        if left := len(proposing) - len(passed):
            notices.append(f"  not recorded: {counted(left, 'test')} that did not pass")
        return notices

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        run = self._run
        if not (run.notices or run.errors or any(test.outcome != "skipped" for test in run.tests)):
            return
        terminalreporter.section("model gates")
        width = self._config.get_terminal_writer().fullwidth
        # Line by line: on a stream that cannot encode a name, pytest escapes the whole write.
        for line in section(run, width, self._config.get_verbosity() > 0):
            terminalreporter.line(for_log(line.text), **({line.style: True} if line.style else {}))
        for annotation in annotations(run, self._config.rootpath):
            terminalreporter.line(annotation)


def _place(test: TestResult) -> tuple[object, ...]:
    """Source order, whichever order the tests ran in, with `[2]` before `[10]`."""
    natural = re.sub(r"\d+", lambda digits: digits[0].zfill(20), test.test)
    return test.test.partition("::")[0], test.line, natural, test.test
