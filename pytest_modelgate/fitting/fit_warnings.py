"""Warnings as plain data, so that a fit warns the same in a thread, a worker or the cache."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

# The category's module and name, the message, the file and the line.
type RecordedWarning = tuple[str, str, str, str, int]


# While fits run on threads: the list for each thread's warnings.
_this_thread = threading.local()
# scikit-learn says this when it finds no filters, which one thread can cause in another.
_NO_FILTERS = "`sklearn.utils.parallel.delayed` should be used with"


@contextmanager
def recorded(into: list[RecordedWarning], *, on_thread: bool = False) -> Iterator[None]:
    """`on_thread` works only inside `recorded_by_thread`."""
    _this_thread.into = into
    with nullcontext() if on_thread else recorded_by_thread():
        warnings.simplefilter("always")
        try:
            yield
        finally:
            _this_thread.into = None


@contextmanager
def recorded_by_thread() -> Iterator[None]:
    """Threads share the filters and scikit-learn changes them, so they are put back only here."""
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = _record  # type: ignore[assignment]
        yield


def _record(message: Any, category: type[Warning], filename: str, line: int, *_: Any) -> None:
    into = getattr(_this_thread, "into", None)
    warning = (category.__module__, category.__name__, str(message), filename, line)
    # The garbage collector raises ResourceWarning, about objects that are not the fit's.
    is_ours = category is not ResourceWarning and not str(message).startswith(_NO_FILTERS)
    if into is not None and is_ours and warning not in into:
        into.append(warning)


def replay(raised: Iterable[RecordedWarning]) -> None:
    """Raise recorded warnings again, under the test's filters."""
    for module, name, message, filename, line in raised:
        category: Any = getattr(sys.modules.get(module), name, UserWarning)
        warnings.warn_explicit(message, category, filename, line, module=_module_of(filename))


def _module_of(filename: str) -> str:
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") == filename:
            return name
    return filename
