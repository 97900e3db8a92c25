"""Remembering what was worked out from an array, which cannot be the key of a dict."""

import weakref
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from pytest_modelgate.utils.typing import Array


class ArrayCache:
    """Goes by identity, so it is for arrays that are never edited. Entries go with their array."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Array], dict[Hashable, Any]]] = {}

    def get[T](self, array: Array, key: Hashable, make: Callable[[], T]) -> T:
        identity = id(array)
        if identity not in self._entries:
            # Held weakly, so that the cache is freed with its owner and not by a later collection.
            forget = partial(_forget, weakref.ref(self), identity)
            self._entries[identity] = weakref.ref(array, forget), {}
        known = self._entries[identity][1]
        if key not in known:
            known[key] = make()
        return known[key]  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[type[ArrayCache], tuple[()]]:
        """A copy starts empty, since the copied arrays have other identities."""
        return ArrayCache, ()


def _forget(cache: weakref.ref[ArrayCache], identity: int, _: object) -> None:
    if alive := cache():
        del alive._entries[identity]
