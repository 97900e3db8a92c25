"""Which tests exist and which ran, so that pruning drops only entries seen to be unused."""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from pytest_modelgate.integration.nodeids import full_name, record_name, was_read
from pytest_modelgate.options import record_mode, record_path
from pytest_modelgate.record.deleted_tests import DeletedTests
from pytest_modelgate.record.entries import Key
from pytest_modelgate.results import TestResult


class CollectedTests:
    """What each file and class was seen to hold, before `-k` or the like chose among it."""

    def __init__(self, config: pytest.Config) -> None:
        self._folder = record_path(config).parent
        # Under the empty name stand the tests that ran and passed.
        self._members: dict[str, set[str]] = {"": set()}
        self._deleted = DeletedTests(self._folder)
        self._accepting = record_mode(config) == "accept"
        # After a collection error, a test may be missing for that reason alone.
        self.has_errors = False

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Module | pytest.Class) and was_read(collector, report):
            members = self._members.setdefault(full_name(collector, self._folder), set())
            members.update(record_name(node, self._folder)[0] for node in report.result)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        name, positional = record_name(item, self._folder)
        # Parameters with positional ids share one name, and perhaps only some of them ran.
        if report.when == "call" and report.passed and not positional:
            self._members[""].add(name)
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.has_errors |= report.failed

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output["modelgate_collected"] = {
                name: list(each) for name, each in self._members.items()
            }

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, members in (
            getattr(node, "workeroutput", {}).get("modelgate_collected", {}).items()
        ):
            self._members.setdefault(name, set()).update(members)

    def unused_entries(self, results: list[TestResult]) -> Callable[[Key], bool]:
        used = {Key(*each.key) for test in results for each in test.pending}
        gated = {(key.test, key.metric) for key in used}
        # A gate that was missed may not have reached all its entries.
        unsure = {test.name_in_record for test in results if test.needs_attention or test.error}
        ran = self._members[""] - unsure
        inherited = {Key(*each.old_key) for t in results for each in t.pending if each.old_key}

        def is_unused(key: Key) -> bool:
            if key in inherited:
                return False
            if key.test in ran:
                # An evaluation of another name may be made only where some library is installed.
                return key not in used and (self._accepting or (key.test, key.metric) not in gated)
            return self._is_missing(key.test) and (self._accepting or key.test in self._deleted)

        return is_unused

    def _is_missing(self, test: str) -> bool:
        path, _, rest = test.partition("::")
        if not (self._folder / path).exists():
            return True
        names, bracket, parameters = rest.partition("[")
        *classes, function = names.split("::")
        parent = path
        for name in [*classes, function + bracket + parameters]:
            members = self._members.get(parent)
            if members is None:
                return False
            # A test whose parameters came out empty here, as without its data, has not gone.
            if f"{parent}::{name}" not in members:
                return not any(
                    m.startswith(f"{parent}::{function}[") and "NOTSET" in m for m in members
                )
            parent = f"{parent}::{name}"
        return False
