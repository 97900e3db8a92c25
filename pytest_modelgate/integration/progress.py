"""A count of the fits that are done, for a person who is watching. A CI log gets none."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import pytest

from pytest_modelgate.options import is_worker

_QUIET_SECONDS = 1.0


@contextmanager
def progress(config: pytest.Config, total: int) -> Iterator[Callable[[int], None]]:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    capture = config.pluginmanager.get_plugin("capturemanager")
    watched = reporter and reporter.isatty() and not (os.environ.get("CI") or is_worker(config))
    start, shown = time.monotonic(), False

    def draw(text: str) -> None:
        assert reporter is not None
        # Save the cursor, clear the rest of the line, write without wrapping, and go back.
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            print(f"\x1b7\x1b[K\x1b[?7l{text}\x1b[?7h\x1b8", end="", flush=True)

    def show(done: int) -> None:
        nonlocal shown
        if watched and time.monotonic() - start > _QUIET_SECONDS:
            shown = True
            draw(f" fitted {done:,} of {total:,}")

    try:
        yield show
    finally:
        if shown:
            draw("")
