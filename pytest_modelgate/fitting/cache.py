"""Fits on disk, as plain arrays. Any failure here only means that the model is fitted again."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from pytest_modelgate.fitting.job import FitResult
from pytest_modelgate.utils.atomic_write import replace_file
from pytest_modelgate.utils.file_lock import locked_folder
from pytest_modelgate.utils.typing import Array

_CHECKSUM_BYTES = 32
_JSON_TYPES = frozenset({str, int, float, bool, type(None)})


class FitCache:
    def __init__(self, find_folder: Callable[[], Path], max_bytes: int, is_shared: bool) -> None:
        self._find_folder, self._max_bytes = find_folder, max_bytes
        self._is_shared = is_shared
        self._written = 0

    @cached_property
    def _folder(self) -> Path:
        return self._find_folder()

    @contextmanager
    def taking_turns(self, keys: list[str]) -> Iterator[None]:
        """Waits for any other xdist worker that is fitting one of these, to reuse its fits."""
        with ExitStack() as stack:
            # In one order, so that no two wait for each other. Short names keep the locks few.
            for name in sorted({key[:3] for key in keys}) if self._is_shared else ():
                with suppress(OSError):
                    stack.enter_context(locked_folder(self._folder / "locks" / name))
            yield

    def get(self, key: str) -> FitResult | None:
        try:
            content = (self._folder / key).read_bytes()
        except OSError:
            return None
        body = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(key, body):
            return None
        with suppress(OSError):
            os.utime(self._folder / key)
        stream = io.BytesIO(body)
        offers, texts, raised = json.loads(stream.readline())
        outputs = {
            name: np.load(stream, allow_pickle=False) if text is None else np.array(text, object)
            for name, text in texts.items()
        }
        return FitResult(tuple(offers), outputs, raised, key=key, reused=True)

    def put(self, key: str, fit: FitResult) -> None:
        """Adds to what earlier fits under this key gave."""
        earlier = self.get(key) or FitResult(())
        outputs, raised = earlier.outputs | fit.outputs, earlier.raised | fit.raised
        if any(map(_needs_a_pickle, outputs.values())):
            return
        if sum(values.nbytes for values in outputs.values()) > self._max_bytes / 4:
            return
        stream = io.BytesIO()
        texts = {n: each.tolist() if each.dtype.hasobject else None for n, each in outputs.items()}
        stream.write(json.dumps([fit.offers, texts, raised]).encode() + b"\n")
        for values in outputs.values():
            if not values.dtype.hasobject:
                np.save(stream, values, allow_pickle=False)
        body = stream.getvalue()
        with suppress(OSError):
            replace_file(self._folder / key, _checksum(key, body) + body)
        self._written += len(body)
        if self._written > self._max_bytes / 10:
            self.trim()

    def trim(self) -> None:
        """Drops the entries that were used longest ago, down to the size cap."""
        if not self._written:
            return
        self._written = 0
        entries = []
        with suppress(OSError):
            for path in self._folder.iterdir():
                with suppress(OSError):  # Another run may be trimming too.
                    entries.append((path.stat(), path))
        size = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            size += status.st_size
            if size > self._max_bytes:
                with suppress(OSError):
                    path.unlink()


def _needs_a_pickle(values: Array) -> bool:
    return values.dtype.hasobject and not _JSON_TYPES.issuperset(map(type, values.flat))


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
