"""Every object that a model can reach, through its attributes or the user's code in it."""

import dis
import functools
import gc
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.utils.loaded_classes import is_selector

# A longer collection is data, and its first items stand for the rest.
_MAX_ITEMS = 200
# What Python notes on a class, as when it is first copied.
_BOOKKEEPING = ("__slotnames__", "__firstlineno__", "__annotations_cache__")


def reachable(model: Any, *, every_item: bool = False) -> list[Any]:
    """The model first, then every object that it leads to, the nearest first."""
    found, seen = [model], {id(model)}
    for value in found:
        for inner in leads_to(value, every_item=every_item):
            if id(inner) not in seen and not isinstance(inner, str | int | float | None):
                seen.add(id(inner))
                found.append(inner)
    return found


def defines(value: Any, *methods: str) -> bool:
    """Asked of the class, since proxies and mocks claim to have everything."""
    return all(hasattr(type(value), method) for method in methods)


def leads_to(value: Any, *, every_item: bool) -> Iterable[Any]:
    most = None if every_item else _MAX_ITEMS
    match value:
        case dict() | MappingProxyType():
            return list(islice(value.values(), most))
        case list() | tuple():
            return value[:most]
        case MethodType():
            return value.__self__, value.__func__
        case BuiltinMethodType() if every_item:
            return [value.__self__]
        case functools.partial():
            return value.func, value.args, value.keywords
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case functools.cached_property():
            return [value.func]
        case FunctionType():
            return _named_by(value)
        case type():
            members = [each for name, each in vars(value).items() if name not in _BOOKKEEPING]
            return [*members, *value.__bases__] if is_own(value.__module__) else ()
        case _ if isinstance(value, ModuleType) or is_selector(value):  # It only picks columns.
            return ()
    if defines(value, "cache_info"):
        return [each for each in gc.get_referents(value) if type(each) in (dict, FunctionType)]
    state = getattr(value, "__dict__", {})
    if is_from("sklearn", value):
        # Skip fitted attributes, such as an imputer's regressors: only its own methods use them.
        return [each for name, each in state.items() if every_item or not name.endswith("_")]
    is_part = callable(value) or defines(value, "fit") or defines(value, "predict")
    if is_part or isinstance(value, SimpleNamespace) or is_own(type(value).__module__):
        names = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
        slots = [getattr(value, name, None) for name in names]
        return [*state.values(), *slots, type(value)]
    return ()


def _named_by(function: FunctionType) -> list[Any]:
    cells = [each for cell in function.__closure__ or () for each in gc.get_referents(cell)]
    if not is_own(function.__globals__.get("__name__")):
        return [getattr(function, "__wrapped__", None)]
    names, attributes = _names(function.__code__)
    named = [*cells, *map(function.__globals__.get, names)]
    modules = [each for each in named if isinstance(each, ModuleType)]
    members = [vars(module).get(name) for module in modules for name in attributes]
    return [*named, *members, function.__defaults__, function.__kwdefaults__, vars(function)]


@functools.lru_cache(1024)
def _names(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and all the names in it."""
    named = [each for each in instructions(code) if each.opcode in dis.hasname]
    names = [each.argval for each in named if each.opname == "LOAD_GLOBAL"]
    return names, list(dict.fromkeys(each.argval for each in named))


def is_own(module: object) -> bool:
    """Whether it belongs to the user's project, and not to Python or an installed library."""
    return is_own_file(str(module), getattr(sys.modules.get(str(module)), "__file__", None) or "")


def is_own_file(module: str, file: str) -> bool:
    is_python = module.partition(".")[0] in sys.stdlib_module_names
    return not (is_python or re.search("(site|dist)-packages", file))


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions inside it too."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from instructions(inner) if isinstance(inner, CodeType) else ()
