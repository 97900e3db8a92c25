"""The hooks that every pytest run calls. The rest loads only once a test uses a gate."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING

import pytest

from pytest_modelgate import catalogue, options, spelling
from pytest_modelgate.catalogue import CENSUS, CONTROLLER, REPORT_ATTRIBUTE, RUNNER

# Not lazy imports: pytest reads every attribute of a plugin's module, which would load them.
if TYPE_CHECKING:
    from pytest_modelgate.controller import Controller
    from pytest_modelgate.fixture import ModelGate
    from pytest_modelgate.runner import Runner


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


def pytest_configure(config: pytest.Config) -> None:
    for line in catalogue.help_lines():
        config.addinivalue_line("markers", line)
    options.check_ini(config)
    config.pluginmanager.register(Switch(config), "modelgate-switch")
    if config.getoption("modelgate_prune"):
        from pytest_modelgate.census import Census

        config.pluginmanager.register(Census(options.record_path(config).parent), CENSUS)
    if options.writes_files(config) and not options.is_worker(config):
        _controller(config)


@pytest.fixture(scope="session")
def modelgate(pytestconfig: pytest.Config) -> ModelGate:
    """Evaluates models for the gates: cross_validate, holdout, predictions, cluster, compare."""
    return _runner(pytestconfig).fixture


class Switch:
    """Turns the plugin on at the first sign that it is used."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.marks = spelling.MarkNames(config)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Module) and _mentions_a_marker(collector):
            from pytest_modelgate.swallowed import refuse_swallowed_tests

            refuse_swallowed_tests(collector, report)
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if any(map(self.marks.concern_us, session.items)):
            _runner(self.config).prepare(session.items)

    # Innermost, so that the gates run inside output capture and the test's warning filters.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        # A fixture can add a marker, so collection does not have the last word.
        if self.config.pluginmanager.has_plugin(RUNNER) or self.marks.concern_us(item):
            with _runner(self.config).judging(item):
                return (yield)
        outcome = yield
        if self.marks.concern_us(item):  # The body has added one.
            with _runner(self.config).judging(item):
                pass
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        wanted = hasattr(report, REPORT_ATTRIBUTE) or self.config.pluginmanager.has_plugin(
            CONTROLLER
        )
        if wanted and not options.is_worker(self.config):
            _controller(self.config).take(report)


def _mentions_a_marker(module: pytest.Module) -> bool:
    with suppress(OSError):
        source = module.path.read_bytes()
        return any(name.encode() in source for name in catalogue.MARKERS)
    return False


def _runner(config: pytest.Config) -> Runner:
    from pytest_modelgate.runner import Runner

    return _registered(config, RUNNER, Runner)


def _controller(config: pytest.Config) -> Controller:
    from pytest_modelgate.controller import Controller

    return _registered(config, CONTROLLER, Controller)


def _registered[T](config: pytest.Config, name: str, kind: Callable[[pytest.Config], T]) -> T:
    plugin: T | None = config.pluginmanager.get_plugin(name)
    if plugin is None:
        plugin = kind(config)
        config.pluginmanager.register(plugin, name)
    return plugin
