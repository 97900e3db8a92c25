"""The hooks of the process that runs the tests: judge in the call phase, and report plain data."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pytest

from pytest_modelgate import identity, options
from pytest_modelgate.catalogue import REPORT_ATTRIBUTE
from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.failures import present
from pytest_modelgate.fixture import ModelGate
from pytest_modelgate.markers import Marks, read_marks
from pytest_modelgate.record.ledger import Ledger
from pytest_modelgate.reports import junit
from pytest_modelgate.results import TestResult
from pytest_modelgate.spelling import MarkNames
from pytest_modelgate.trial import Shared, Trial
from pytest_modelgate.unittests import is_unittest, method_within
from pytest_modelgate.workshop import Maker, Workshop

__tracebackhide__ = True


class Runner:
    def __init__(self, config: pytest.Config) -> None:
        self._names, self._workshop = MarkNames(config), Workshop(config)
        ledger = Ledger(options.record_path(config), options.record_mode(config))
        self._shared = Shared(self._workshop, ledger)
        self.fixture = ModelGate(self._workshop)
        # From the start of a test's call phase until its report is made.
        self._trial: Trial | None = None
        self._in_call = False
        self._misuse: GateUsageError | None = None

    def prepare(self, items: list[pytest.Item]) -> None:
        for item in items:
            self._marks(item)
        self._workshop.plan()

    def _marks(self, item: pytest.Item) -> Marks:
        """Read again if a fixture or the body has added one."""
        marks = self._workshop.marks.get(item)
        if marks is None or marks.count != sum(1 for _ in item.iter_markers()):
            marks = self._workshop.marks[item] = read_marks(item, self._names)
            if marks.gates:
                self._shared.looks.expect(item, marks.model_fixtures)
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
        name, workshop = fixturedef.argname, self._workshop
        look = self._shared.looks.watch_fixture(name, request)
        inputs = workshop.fixture_inputs[name] = workshop.with_inputs(fixturedef.argnames)
        with workshop.working_for(Maker(request.node, request, name, inputs)):
            value = yield
        look(value)
        return value

    @contextmanager
    def judging(self, item: pytest.Item) -> Iterator[None]:
        """Around a test's call phase."""
        if problem := self._marks(item).problem:
            raise problem
        trial = self._trial = Trial(item, self._shared)
        around = partial(self._around_body, item, trial)
        self._in_call = True
        try:
            with (
                self._workshop.working_for(trial.body),
                method_within(item, around) if is_unittest(item) else around(),
            ):
                yield
        finally:
            self._in_call = False

    @contextmanager
    def _around_body(self, item: pytest.Item, trial: Trial) -> Iterator[None]:
        trial.belongings.look_at_attributes()
        try:
            yield
            trial.judge(self._marks(item))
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
        if self._in_call and self._trial:  # A report from within the body is a subtest's.
            self._trial.subtest_failed |= report.failed
            return report
        trial, self._trial, self._misuse = self._trial, None, None
        if call.when == "teardown" or item.config.getoption("setuponly", False):
            return report
        if self._marks(item).is_gated or (trial and trial.results):
            result = _result(item, trial, report, error)
            item.user_properties += junit.properties(result)
            setattr(report, REPORT_ATTRIBUTE, result.dumps())
        return report


def _result(
    item: pytest.Item, trial: Trial | None, report: pytest.TestReport, error: BaseException | None
) -> TestResult:
    result = TestResult(identity.full_name(item, item.config.rootpath), item.location[1] or 0)
    if trial and trial.results:
        result.evaluations, result.claims, result.error = trial.results, trial.claims, trial.misuse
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
    return result
