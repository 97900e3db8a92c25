"""The record as a file. It is the user's data: what cannot be read whole is never rewritten."""

import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record.entries import Entry, Key, Setup
from pytest_modelgate.utils.atomic_write import replace_file

VERSION = 2
_FIELDS = (*Key._fields, *Entry._fields)
_REQUIRED = {*Key._fields, "score", "split", "targets"}
_TEXTS = {*Key._fields, "split", "targets", "blocks", "folds", "gate", "setup"}
_SIZES = {"error", "rows", "target_spread", "seed_spread", "score_error", "tolerance"}
_BLOCKS = re.compile(r"-?\d{1,6}( -?\d{1,6}){19}")
_NUMBERS = re.compile(r"(-?\d+(\.\d+)?(e[-+]\d+)?( |$))+")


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
    is_record = type(version) is int and version >= 1
    if not (is_record and content.keys() - {"setups"} == {"version", "scores"}):
        raise ValueError(f'must hold just "version": {VERSION}, "scores" and "setups".')
    scores, setups = content["scores"], content.get("setups", {})
    if not (isinstance(scores, list) and _is_nested_objects(setups, 3)):
        raise ValueError('must hold just a list in "scores", and objects in "setups".')
    entries: dict[Key, Entry] = {}
    for number, fields in enumerate(scores, 1):
        key, entry = _entry(fields, number, setups)
        if entries.setdefault(key, entry) != entry:
            raise ValueError(f"has two entries for {key}. Keep one.")
    return entries


def _is_nested_objects(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) and depth > 1 else ()
    return isinstance(value, dict) and all(_is_nested_objects(each, depth - 1) for each in inner)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        where = f" in the entry for {fields['test']}" if "test" in fields else ""
        raise ValueError(f'has "{repeated}" twice{where}, as a merge can leave it. Keep one.')
    return fields


def _entry(fields: Any, number: int, setups: dict[str, Setup]) -> tuple[Key, Entry]:
    def wrong(problem: str) -> ValueError:
        names = [fields.get(name) for name in Key._fields] if isinstance(fields, dict) else []
        shown = " ".join(str(name) for name in names if name)
        return ValueError(
            f"has a wrong entry, number {number} ({shown}): {problem}. Mend or delete it."
        )

    if not isinstance(fields, dict):
        raise wrong("it is not an object")
    values = {"name": "", **fields}
    if odd := sorted((values.keys() - _FIELDS) | (_REQUIRED - values.keys())):
        raise wrong(f'"{odd[0]}" is {"missing" if odd[0] in _FIELDS else "not a field"}')
    if "tolerance" not in values and not values.keys() >= {"error", "rows"}:
        raise wrong(f'"{"rows" if "error" in values else "error"}" is missing')
    for name, value in values.items():
        if name in _TEXTS:
            if type(value) is not str:
                raise wrong(f'"{name}" must be text, not {json.dumps(value)}')
        elif type(value) not in (int, float) or not abs(value) < 1e308:
            raise wrong(f'"{name}" must be a finite number, not {json.dumps(value)}')
        elif name in _SIZES and value < 0:
            raise wrong(f'"{name}" cannot be negative')
    if "blocks" in values and not _BLOCKS.fullmatch(values["blocks"]):
        raise wrong('"blocks" must be 20 whole numbers')
    if "folds" in values and not _NUMBERS.fullmatch(values["folds"]):
        raise wrong('"folds" must be numbers with spaces between them')
    key = Key(*map(values.pop, Key._fields))
    # A setup that a merge has lost costs only the explanation of a failure.
    values["setup"] = setups.get(values.get("setup", ""))
    return key, Entry(**values)


def write(path: Path, entries: dict[Key, Entry]) -> None:
    scores, setups, names = [], {}, {}
    for key, entry in sorted(entries.items()):
        fields = dict(zip(_FIELDS, key + entry, strict=True)) | {"name": key.name or None}
        if entry.setup is not None:
            if id(entry.setup) not in names:
                digest = hashlib.sha256(json.dumps(entry.setup).encode())
                names[id(entry.setup)] = digest.hexdigest()[:8]
            fields["setup"] = names[id(entry.setup)]
            setups[fields["setup"]] = entry.setup
        scores.append({name: value for name, value in fields.items() if value is not None})
    content = {"version": VERSION, "scores": scores, "setups": setups}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    replace_file(path, f"{text}\n".encode(errors="backslashreplace"), durable=True)
