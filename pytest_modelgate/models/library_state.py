"""What a library's version does not tell: edits to its files, and to its tables and constants."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from pytest_modelgate.models.cacheability import BOOSTERS, is_trusted
from pytest_modelgate.models.reachable_objects import is_own

_FOLLOWED = ("sklearn", *BOOSTERS)
_DISTRIBUTIONS = {"sklearn": ("scikit_learn",), "xgboost": ("xgboost", "xgboost_cpu")}
_PLAIN = (bool, int, float, str, bytes, np.generic, type(None))
# These change as a run goes on, or only validate parameters.
_SKIPPED = frozenset({"_parameter_constraints", "_global_config", "_CPU_COUNTS", "aliases"})
_DEEPEST = 4


@cache
def installed_files(library: str) -> str:
    """A digest of the files that were written after the library was installed.

    It is the same for every fresh install, so a cache that CI restores stays valid.
    """
    folder = Path(sys.modules[library].__path__[0])
    records = (
        record
        for name in _DISTRIBUTIONS.get(library, (library,))
        for record in folder.parent.glob(f"{name}-*.dist-info/RECORD")
    )
    installed = min((record.stat().st_mtime for record in records), default=0)
    digest = hashlib.sha256()
    for path in sorted(Path(e) for e in _code_files(folder) if e.stat().st_mtime > installed):
        digest.update(bytes(path.relative_to(folder)) + path.read_bytes())
    return digest.hexdigest()


def _code_files(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        if entry.name.endswith((".py", ".so", ".pyd", ".dll", ".dylib")):
            yield entry
        elif entry.is_dir() and entry.name not in ("tests", "__pycache__"):
            yield from _code_files(entry.path)


def installed_packages() -> list[str]:
    """The name and version of each, as the folders of their metadata give them."""
    return sorted({each.name for folder in sys.path for each in Path(folder).glob("*.dist-info")})


class _UserCode(Exception):
    pass


class Namespaces:
    """The values in the libraries' modules and classes, as they are now."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[str, set[str]]] = {}

    def behind(self, parts: Iterable[Any]) -> str | None:
        """A digest of the modules of these estimators, and of all that those import from.

        Which other modules a run has loaded plays no part. `None` if they hold the user's code.
        """
        waiting = {base.__module__ for part in parts for base in type(part).__mro__}
        found: dict[str, str] = {}
        try:
            while waiting:
                name = waiting.pop()
                if name not in found and name.partition(".")[0] in _FOLLOWED:
                    if name not in self._read:
                        self._read[name] = _read(name)
                    found[name], imported = self._read[name]
                    waiting |= imported
        except _UserCode:
            return None
        return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


def _read(name: str) -> tuple[str, set[str]]:
    module = sys.modules.get(name)
    if module is None or hasattr(module, "__path__"):  # A package gains names with each import.
        return "", set()
    texts, imported = [], set()
    for key, value in list(vars(module).items()):
        if key.startswith("__") or key in _SKIPPED:
            continue
        texts += [key, _text(value, name)]
        if isinstance(value, ModuleType):
            imported.add(value.__name__)
        elif isinstance(value, type) and value.__module__ == name:
            members = vars(value).items()
            texts += [
                key + _text(each, name)
                for key, each in members
                if key not in _SKIPPED and (key[:2] != "__" or type(each) is FunctionType)
            ]
        elif callable(value):
            imported.add(str(getattr(value, "__module__", "")))
    return hashlib.sha256(repr(texts).encode()).hexdigest(), imported


def _text(value: Any, within: str, depth: int = 0) -> str:
    kind = type(value)
    if kind is FunctionType:
        _refuse_user_code(value.__globals__.get("__name__"), within)
        # An imported function's defaults are read in its own module.
        has_defaults = value.__module__ == within and (value.__defaults__ or value.__kwdefaults__)
        defaults = [value.__defaults__, value.__kwdefaults__] if has_defaults else None
        return f"{value.__module__}.{value.__qualname__}{_text(defaults, '', depth)}"
    if isinstance(value, _PLAIN):
        return repr(value)
    if kind in (dict, list, tuple, set, frozenset) and depth < _DEEPEST:
        items = [*value, *value.values()] if kind is dict else value
        texts = [_text(each, within, depth + 1) for each in items]
        return repr(sorted(texts) if kind in (set, frozenset) else texts)
    if kind is np.ndarray:
        return _text(value.tolist(), within, depth)
    if kind in (staticmethod, classmethod, property):
        return _text(value.fget if kind is property else value.__func__, within, depth)
    named = value if isinstance(value, type) else kind
    if callable(value):
        _refuse_user_code(named.__module__, within)
    return f"{named.__module__}.{named.__qualname__}"


def _refuse_user_code(module: object, within: str) -> None:
    if module != within and _is_user_code(str(module)):
        raise _UserCode


@cache
def _is_user_code(module: str) -> bool:
    return module == "unittest.mock" or (is_own(module) and not is_trusted(module))
