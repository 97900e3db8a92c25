"""A lock between processes, which the system releases if its holder is killed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import fcntl

lazy from filelock import FileLock


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Only Windows needs a file for it."""
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        with FileLock(folder / ".modelgate.lock"):
            yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        # Closing alone would leave it locked by any child process that has been forked.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
