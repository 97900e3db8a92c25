"""Warnings as plain data, so that a fit warns the same in a thread, a worker or the cache."""

import _py_warnings
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

# The category's module and name, the message, the file and the line.
type RecordedWarning = tuple[str, str, str, str, int]


@contextmanager
def recorded(into: list[RecordedWarning]) -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    into.extend(
        dict.fromkeys(
            (w.category.__module__, w.category.__name__, str(w.message), w.filename, w.lineno)
            for w in caught
            # The garbage collector raises these, about objects that are not the fit's.
            if w.category is not ResourceWarning
        )
    )


def replay(raised: Iterable[RecordedWarning]) -> None:
    """Raise them again, under the filters of the test."""
    for module, name, message, filename, line in raised:
        category: Any = getattr(sys.modules.get(module), name, UserWarning)
        warnings.warn_explicit(message, category, filename, line, module=_module_of(filename))


def _module_of(filename: str) -> str:
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") == filename:
            return name
    return filename


@contextmanager
def filters_per_thread() -> Iterator[None]:
    """Python's `-X context_aware_warnings`, for a while.

    Without it, threads that use `catch_warnings`, as scikit-learn does in every fit, overwrite
    each other's filters. Python has no public way to switch it after start-up.
    """
    before = _py_warnings._use_context
    _py_warnings._use_context = True
    try:
        yield
    finally:
        _py_warnings._use_context = before
