"""Running the user's code: seeded, and with its failures laid at the right door."""

import random
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pytest_modelgate.exceptions import GateUsageError, ModelError

_PACKAGE = Path(__file__).parents[1]


@contextmanager
def wrap_user_errors(what: str, advice: str = "") -> Iterator[None]:
    """Turn an exception into a `ModelError` that names `what` and shows only foreign frames."""
    try:
        yield
    except GateUsageError:
        raise
    except (Exception, SystemExit) as error:
        trace = traceback.TracebackException.from_exception(error)
        trace.stack[:] = [
            frame for frame in trace.stack if not Path(frame.filename).is_relative_to(_PACKAGE)
        ]
        headline = f"{what} raised {type(error).__name__}.{advice}"
        raise ModelError(f"{headline}\n\n{''.join(trace.format()).rstrip()}") from error


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Seed the global generators, and put them back. `None` leaves them alone."""
    if seed is None:
        yield
        return
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with _torch_seeded(seed):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextmanager
def _torch_seeded(seed: int) -> Iterator[None]:
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    with torch.random.fork_rng(range(torch.accelerator.device_count())):
        torch.manual_seed(seed)
        yield


@contextmanager
def quietly() -> Iterator[None]:
    """For work that the user did not write, whose warnings must not fail their test."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield
