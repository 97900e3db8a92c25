"""Which tests still exist, so that pruning drops only entries whose test is seen to be gone."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_modelgate.integration.nodeids import full_name, record_name, was_read
from pytest_modelgate.options import record_path


class CollectedTests:
    """What each file and class was seen to hold, before `-k` or the like chose among it."""

    def __init__(self, config: pytest.Config) -> None:
        self._folder = record_path(config).parent
        self._members: dict[str, set[str]] = {}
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

    def is_gone(self, test: str) -> bool:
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
