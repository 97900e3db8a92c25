"""The hooks of the process that runs the tests: judge in the call phase, and report plain data."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pytest

from pytest_modelgate import options
from pytest_modelgate.api import ModelGate
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.integration import nodeids
from pytest_modelgate.integration.evaluation_factory import Caller, EvaluationFactory
from pytest_modelgate.integration.failure_output import add_exception, present
from pytest_modelgate.integration.gated_test import GatedTest, SessionState
from pytest_modelgate.integration.markers import Marks, read_marks
from pytest_modelgate.integration.misspelt_markers import MarkNames
from pytest_modelgate.integration.stash_keys import REPORT_ATTRIBUTE
from pytest_modelgate.integration.unittest_support import is_unittest, method_within
from pytest_modelgate.record.lookup import Record
from pytest_modelgate.reports import junit
from pytest_modelgate.results import TestResult

__tracebackhide__ = True


class RuntestPlugin:
    def __init__(self, config: pytest.Config) -> None:
        self._names, self._factory = MarkNames(config), EvaluationFactory(config)
        record = Record(options.record_path(config), options.record_mode(config))
        self._shared = SessionState(self._factory, record)
        self.fixture = ModelGate(self._factory.make)
        # From the start of a test's call phase until its report is made.
        self._gated_test: GatedTest | None = None
        self._in_call = False
        self._misuse: GateUsageError | None = None

    def prepare(self, items: list[pytest.Item]) -> None:
        for item in items:
            self._marks(item)
        self._factory.plan()

    def _marks(self, item: pytest.Item) -> Marks:
        """Read again if a fixture or the body has added one."""
        marks = self._factory.marks.get(item)
        if marks is None or marks.count != sum(1 for _ in item.iter_markers()):
            marks = self._factory.marks[item] = read_marks(item, self._names)
            if marks.gates:
                self._shared.snapshots.expect(item, marks.model_fixtures)
            # The public way to fixtures that a marker names and the test does not.
            fixtures = getattr(item, "fixturenames", ["request"])
            if (marks.gates or marks.settings) and "request" not in fixtures:
                item.fixturenames = [*fixtures, "request"]  # type: ignore[attr-defined]
        return marks

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # A rerun uses the same item again.
        item.user_properties[:] = junit.of_others(item.user_properties)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        name, factory = fixturedef.argname, self._factory
        snapshot = self._shared.snapshots.watch_fixture(name, request)
        inputs = factory.fixture_inputs[name] = factory.with_inputs(fixturedef.argnames)
        with factory.working_for(Caller(request.node, request, name, inputs)):
            value = yield
        snapshot(value)
        return value

    @contextmanager
    def judging(self, item: pytest.Item) -> Iterator[None]:
        """Around a test's call phase."""
        if problem := self._marks(item).problem:
            raise problem
        gated_test = self._gated_test = GatedTest(item, self._shared)
        around = partial(self._around_body, item, gated_test)
        self._in_call = True
        try:
            with (
                self._factory.working_for(gated_test.body),
                method_within(item, around) if is_unittest(item) else around(),
            ):
                yield
        finally:
            self._in_call = False

    @contextmanager
    def _around_body(self, item: pytest.Item, gated_test: GatedTest) -> Iterator[None]:
        gated_test.resolver.snapshot_attributes()
        try:
            yield
            gated_test.judge(self._marks(item))
        except GateUsageError as error:
            # Kept, because unittest's expectedFailure does not pass on what it caught.
            self._misuse = error
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = self._misuse or (call.excinfo.value if call.excinfo else None)
        present(error, item, report)
        if self._in_call and self._gated_test:  # A report from within the body is a subtest's.
            self._gated_test.subtest_failed |= report.failed
            return report
        gated_test, self._gated_test, self._misuse = self._gated_test, None, None
        if call.when == "teardown" or item.config.getoption("setuponly", False):
            return report
        if self._marks(item).is_gated or (gated_test and gated_test.results):
            result = _result(item, gated_test, report, error)
            result.name_in_record = nodeids.record_name(item, self._shared.record.path.parent)[0]
            item.user_properties += junit.properties(result)
            setattr(report, REPORT_ATTRIBUTE, result.dumps())
        return report


def _result(
    item: pytest.Item,
    gated_test: GatedTest | None,
    report: pytest.TestReport,
    error: BaseException | None,
) -> TestResult:
    result = TestResult(nodeids.full_name(item, item.config.rootpath), item.location[1] or 0)
    result.file = item.location[0]
    if gated_test and gated_test.results:
        result.evaluations, result.pending, result.error = (
            gated_test.results,
            gated_test.pending,
            gated_test.misuse,
        )
    elif report.when == "setup" and report.passed:
        # This stands only if no report of the call follows, as after a crash or Ctrl-C.
        result.outcome, result.error = "failed", "the test was cut short"
    elif isinstance(error, GateUsageError):
        result.error = error.summary
    elif report.skipped and not hasattr(report, "wasxfail"):
        result.error = "the test was skipped"
    else:
        result.error = "the test failed before its gates were judged"
        if report.passed:
            report.outcome = "failed"
            report.longrepr = "The gates were not judged, because the body did not pass as a whole."
    if result.error and error:
        add_exception(result, error, item)
    return result
