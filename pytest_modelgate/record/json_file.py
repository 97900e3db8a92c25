"""The record as a file. It is the user's data: what cannot be read whole is never rewritten."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record.entries import Entry, Key
from pytest_modelgate.utils.atomic_write import replace_file

VERSION = 1
_FIELDS = (*Key._fields, *Entry._fields)


def read(path: Path) -> dict[Key, Entry]:
    try:
        return _parsed(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError) as error:
        problem = f"cannot be read ({error}). It must be a readable file in UTF-8."
    except json.JSONDecodeError as error:
        problem = (
            f"is not valid JSON ({error.msg}, line {error.lineno}). "
            "Mend it, or restore it from version control."
        )
    except ValueError as error:
        problem = str(error)
    raise GateUsageError(f"The record {path} {problem} It was left as it is.")


def _parsed(text: str) -> dict[Key, Entry]:
    if marker := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
        line = text.count("\n", 0, marker.start()) + 1
        raise ValueError(f"has merge conflict markers, first on line {line}. Resolve the conflict.")
    content = json.loads(text, object_pairs_hook=_without_repeats)
    version = content.get("version") if isinstance(content, dict) else None
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade pytest-modelgate."
        )
    is_record = (
        type(version) is int and version == VERSION and content.keys() == {"version", "scores"}
    )
    if not (is_record and isinstance(content["scores"], list)):
        raise ValueError(f'must hold just "version": {VERSION} and a list of "scores".')
    entries: dict[Key, Entry] = {}
    for number, fields in enumerate(content["scores"], 1):
        key, entry = _entry(fields, number)
        if entries.setdefault(key, entry) != entry:
            raise ValueError(f"has two entries for {key}. Keep one.")
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        where = f" in the entry for {fields['test']}" if "test" in fields else ""
        raise ValueError(f'has "{repeated}" twice{where}, as a merge can leave it. Keep one.')
    return fields


def _entry(fields: Any, number: int) -> tuple[Key, Entry]:
    def wrong(problem: str) -> ValueError:
        names = [fields.get(name) for name in Key._fields] if isinstance(fields, dict) else []
        shown = " ".join(str(name) for name in names if name)
        return ValueError(
            f"has a wrong entry, number {number} ({shown}): {problem}. Mend or delete it."
        )

    if not isinstance(fields, dict):
        raise wrong("it is not an object")
    values = {"name": "", **fields}
    if odd := sorted(values.keys() ^ _FIELDS):
        raise wrong(f'"{odd[0]}" is {"missing" if odd[0] in _FIELDS else "not a field"}')
    for name, value in values.items():
        if name in ("score", "tolerance"):
            if type(value) not in (int, float) or not abs(value) < 1e308 or math.isnan(value):
                raise wrong(f'"{name}" must be a finite number, not {json.dumps(value)}')
        elif type(value) is not str:
            raise wrong(f'"{name}" must be text, not {json.dumps(value)}')
    if values["tolerance"] < 0:
        raise wrong('"tolerance" cannot be negative')
    ordered = [values[name] for name in _FIELDS]
    return Key(*ordered[:3]), Entry(*ordered[3:])


def write(path: Path, entries: dict[Key, Entry]) -> None:
    scores = [
        {
            name: value
            for name, value in zip(_FIELDS, key + entry, strict=True)
            if name != "name" or value
        }
        for key, entry in sorted(entries.items())
    ]
    text = json.dumps({"version": VERSION, "scores": scores}, indent=2, ensure_ascii=False)
    replace_file(path, f"{text}\n".encode(errors="backslashreplace"), durable=True)
