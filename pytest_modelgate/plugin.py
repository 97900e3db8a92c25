"""The hooks that every pytest run calls. The rest loads only once a test uses a gate."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING

import pytest

from pytest_modelgate import options
from pytest_modelgate.gates import registry
from pytest_modelgate.integration import misspelt_markers
from pytest_modelgate.integration.stash_keys import (
    COLLECTED_TESTS,
    REPORT_ATTRIBUTE,
    RUNTEST_PLUGIN,
    SESSION_PLUGIN,
)

# Not lazy imports: pytest reads every attribute of a plugin's module, which would load them.
if TYPE_CHECKING:
    from pytest_modelgate.api import ModelGate
    from pytest_modelgate.integration.runtest_plugin import RuntestPlugin
    from pytest_modelgate.integration.session_plugin import SessionPlugin


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


def pytest_configure(config: pytest.Config) -> None:
    for line in registry.help_lines() if config.getoption("markers") else registry.MARKERS:
        config.addinivalue_line("markers", line)
    options.check(config)
    config.pluginmanager.register(Activator(config), "modelgate-activator")
    if config.getoption("modelgate_prune"):
        from pytest_modelgate.integration.collected_tests import CollectedTests

        _registered(config, COLLECTED_TESTS, CollectedTests)
    if options.writes_files(config) and not options.is_worker(config):
        _session_plugin(config)


@pytest.fixture(scope="session")
def modelgate(pytestconfig: pytest.Config) -> ModelGate:
    """Evaluates models for the gates: cross_validate, holdout, predictions, cluster, compare."""
    return _runtest_plugin(pytestconfig).fixture


class Activator:
    """Turns the plugin on at the first sign that it is used."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.marks = misspelt_markers.MarkNames(config)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Module) and _mentions_a_marker(collector):
            from pytest_modelgate.integration.function_as_marker_argument import (
                refuse_swallowed_tests,
            )

            refuse_swallowed_tests(collector, report)
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if any(map(self.marks.concern_us, session.items)):
            _runtest_plugin(self.config).prepare(session.items)

    # Innermost, so that the gates run inside output capture and the test's warning filters.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        # A fixture can add a marker, so collection does not have the last word.
        if RUNTEST_PLUGIN in self.config.stash or self.marks.concern_us(item):
            with _runtest_plugin(self.config).judging(item):
                return (yield)
        outcome = yield
        if self.marks.concern_us(item):  # The body has added one.
            with _runtest_plugin(self.config).judging(item):
                pass
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        wanted = hasattr(report, REPORT_ATTRIBUTE) or SESSION_PLUGIN in self.config.stash
        if wanted and not options.is_worker(self.config):
            _session_plugin(self.config).take(report)


def _mentions_a_marker(module: pytest.Module) -> bool:
    with suppress(OSError):
        source = module.path.read_bytes()
        return any(name.encode() in source for name in registry.MARKERS)
    return False


def _runtest_plugin(config: pytest.Config) -> RuntestPlugin:
    from pytest_modelgate.integration.runtest_plugin import RuntestPlugin

    return _registered(config, RUNTEST_PLUGIN, RuntestPlugin)


def _session_plugin(config: pytest.Config) -> SessionPlugin:
    from pytest_modelgate.integration.session_plugin import SessionPlugin

    return _registered(config, SESSION_PLUGIN, SessionPlugin)


def _registered[T](
    config: pytest.Config, key: pytest.StashKey[T], kind: Callable[[pytest.Config], T]
) -> T:
    if key not in config.stash:
        config.stash[key] = kind(config)
        config.pluginmanager.register(config.stash[key])
    return config.stash[key]
