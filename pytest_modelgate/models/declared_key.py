"""`cache_key=`: the user's word that a model's outputs depend on nothing else."""

import hashlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import BuiltinMethodType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import joblib

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.cacheability import is_booster
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.library_state import installed_packages
from pytest_modelgate.models.reachable_objects import (
    defines,
    instructions,
    is_own,
    is_own_file,
    leads_to,
    reachable,
)

UNREADABLE_ROWS = (
    "cache_key= needs data made of plain values, arrays, frames or tensors, to tell when it has "
    "changed. For files, put their names in X as text, and their folder in cache_key."
)


def declared_key(cache_key: Any, model: Any) -> str | None:
    """A digest of the key, and of as much of the model as shows: one key may serve many models."""
    if isinstance(cache_key, bool):
        raise GateUsageError(
            f"cache_key is not a switch, so it cannot be {cache_key}. Pass what the outputs depend "
            "on, such as ['v2', Path('weights.pt')], or None to run the model every time."
        )
    parts = reachable(model, every_item=True)
    return fingerprint([_read(cache_key), [_outline(part) for part in parts], installed_packages()])


def _read(key: Any) -> object:
    match key:
        case os.PathLike():
            return {"contents": _contents(Path(key))}
        case Mapping():
            return [(_read(name), _read(value)) for name, value in key.items()]
        case list() | tuple():
            return list(map(_read, key))
        # Text may be a path too. Unlike Path.exists, this takes text of any length.
        case str() if key.strip("./\\") and os.path.exists(key):  # noqa: PTH110
            return [key, _contents(Path(key))]
    if hasattr(key, "fit") or (digest := fingerprint(key)) is None:
        raise GateUsageError(
            f"cache_key takes plain values and paths, and lists or dicts of them, not a "
            f"{type(key).__name__}. For code, pass the path of its file."
        )
    return digest


def _contents(path: Path) -> list[tuple[str, str]]:
    """Not its place or its date, which differ in every checkout."""
    files = [path]
    if path.is_dir():
        # Python and pytest write into these folders on every run.
        written = {"__pycache__", ".pytest_cache"}
        files = sorted(
            file
            for file in path.rglob("*", recurse_symlinks=True)
            if file.is_file() and written.isdisjoint(file.relative_to(path).parts)
        )
    try:
        return [(file.relative_to(path).as_posix(), _digest(file)) for file in files]
    except OSError as error:
        raise GateUsageError(
            f"cache_key names {error.filename}, which cannot be read: {error.strerror}. "
            f"A relative path starts from {Path.cwd()}."
        ) from None


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _outline(part: Any) -> list[object]:
    """Its kind, its code or contents, and the plain values that it holds."""
    named = part if isinstance(part, type | FunctionType) else type(part)
    library = part.__name__ if isinstance(part, ModuleType) else str(named.__module__)
    version = getattr(sys.modules.get(library.partition(".")[0]), "__dict__", {}).get("__version__")
    held = [
        repr(each) if isinstance(each, str | int | float | None) else type(each).__name__
        for each in leads_to(part, every_item=True)
    ]
    is_leaf = held in ([], ["type"])
    return [library, named.__qualname__, str(version), held, _body(part, is_leaf=is_leaf)]


def _body(part: Any, *, is_leaf: bool) -> object:
    match part:
        case FunctionType():
            return [_code(part.__code__), list(map(_own_source, _imported_by(part)))]
        case ModuleType():
            return _own_source(part.__name__)
        case BuiltinMethodType():
            return part.__qualname__
        case dict() | MappingProxyType():
            return [fingerprint(name) or repr(name) for name in part]
        case PurePath() | Enum():
            return str(part)
        case type() | list() | tuple():
            return None
    with suppress(Exception):  # What cannot be read is covered by the user's word.
        # A pickle takes in what an estimator has learnt, and all of an object such as a dtype.
        if defines(part, "get_params") or is_booster(part):
            return joblib.hash(part)
        return fingerprint(part) or (joblib.hash(part) if is_leaf else None)
    members = getattr(part, "__dict__", {}).values() if is_leaf else ()
    # A template, for one, holds its text as a function.
    return [_code(m.__code__) if type(m) is FunctionType else fingerprint(m) for m in members]


def _imported_by(function: FunctionType) -> list[str]:
    """The modules that a function of the user's imports only when it runs."""
    if not is_own(function.__module__):
        return []
    names = [i.argval for i in instructions(function.__code__) if i.opname == "IMPORT_NAME"]
    # A relative import is from the function's own package.
    return [*names, function.__globals__.get("__package__") or ""] if names else []


def _own_source(module: str) -> list[str]:
    """All the code of the package that a module is in, if that is the user's."""
    root = module.partition(".")[0]
    with suppress(ImportError, ValueError):
        if spec := find_spec(root):
            folders = map(Path, spec.submodule_search_locations or ())
            own = (folder for folder in folders if is_own_file(root, str(folder)))
            files = sorted(file for folder in own for file in folder.rglob("*.py"))
            if spec.origin and spec.has_location and is_own_file(root, spec.origin):
                files.append(Path(spec.origin))
            return list(map(_digest, files))
    return []


def _code(code: CodeType) -> list[object]:
    constants = [_code(c) if isinstance(c, CodeType) else fingerprint(c) for c in code.co_consts]
    return [code.co_code, code.co_names, constants]
