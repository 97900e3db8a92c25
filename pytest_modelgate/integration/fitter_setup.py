"""The fitter of a pytest run, with its cache and its worker processes as the options ask."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest

from pytest_modelgate.fitting.cache import FitCache
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.parallel import Workers
from pytest_modelgate.integration.progress import progress
from pytest_modelgate.options import is_worker


def fitter_for(config: pytest.Config, items: Callable[[], Iterable[pytest.Item]]) -> Fitter:
    cache, neighbours = None, getattr(config, "workerinput", {}).get("workercount", 1)
    if not config.getoption("modelgate_no_cache"):
        cache = FitCache(partial(_cache_folder, config), cache_bytes(config), neighbours > 1)
        config.add_cleanup(cache.trim)
    workers = Workers(
        config.getini("modelgate_jobs") or None, neighbours, lambda: _local_modules(config, items())
    )
    return Fitter(config.getini("modelgate_seed"), cache, workers, partial(progress, config))


def cache_bytes(config: pytest.Config) -> int:
    return int(config.getini("modelgate_cache_mb")) * 10**6


def _cache_folder(config: pytest.Config) -> Path:
    """Without pytest's cache, fits are still shared within the run."""
    if (cache := getattr(config, "cache", None)) is not None:
        with suppress(OSError):
            return Path(cache.mkdir("modelgate"))
    # xdist gives each worker on this machine a folder inside that of the run.
    if is_worker(config) and (own := config.getoption("basetemp")):
        return Path(own).parent / "modelgate"
    folder = tempfile.TemporaryDirectory(prefix="modelgate-")
    config.add_cleanup(folder.cleanup)
    return Path(folder.name)


def _local_modules(config: pytest.Config, items: Iterable[pytest.Item]) -> list[ModuleType]:
    """Those that a worker process may be unable to import."""
    plugins = config.pluginmanager.get_plugins()
    conftests = [
        p for p in plugins if Path(getattr(p, "__file__", None) or "").name == "conftest.py"
    ]
    tests = {getattr(item, "module", None) for item in items}
    return [module for module in [*conftests, *tests] if isinstance(module, ModuleType)]
