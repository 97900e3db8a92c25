"""unittest keeps a method's outcome to itself and tears down at once, so gates run inside it."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import pytest

__tracebackhide__ = True


def is_unittest(item: pytest.Item) -> bool:
    unittest = sys.modules.get("unittest")
    return unittest is not None and isinstance(getattr(item, "instance", None), unittest.TestCase)


@contextmanager
def method_within(item: Any, around: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
    """For now, the test's method runs within `around()`, between setUp and tearDown."""
    method = item.obj

    @functools.wraps(method)
    def plain(*args: Any, **kwargs: Any) -> Any:
        with around():
            return method(*args, **kwargs)

    @functools.wraps(method)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with around():
            return await method(*args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        if inspect.iscoroutinefunction(method):
            patch.setitem(vars(item.instance), item.name, awaited)
        else:
            patch.setattr(item, "obj", plain)
        yield
