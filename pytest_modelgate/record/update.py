"""Changing the record, once, at the end of a run."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record import json_file
from pytest_modelgate.record.entries import Entry, Key, Mode, change_for
from pytest_modelgate.results import PendingEntry
from pytest_modelgate.utils.formatting import number

_LOCK_SECONDS = 60
_MOST_LISTED = 40


def update(
    path: Path, mode: Mode, pending: list[PendingEntry], is_gone: Callable[[str], bool] | None
) -> list[str]:
    """Returns what was done, in words."""
    _require_distinct(pending)
    # Beside the record, the lock would be one more file in the user's repository.
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"modelgate-{name}.lock"), _LOCK_SECONDS, 0o666):
        # Read again: another run may have written since this one began.
        entries = json_file.read(path)
        changes = _apply(entries, mode, pending)
        for key in [key for key in entries if is_gone and is_gone(key.test)]:
            changes.append(("dropped", f"{key}: {number(entries.pop(key).score)}"))
        if changes:
            json_file.write(path, entries)
    kinds = [kind for kind, _ in changes]
    totals = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds))
    # What was lost matters most, so it is never among those left unlisted.
    changes.sort(key=lambda change: change[0] not in ("lowered", "dropped"))
    most = max(_MOST_LISTED, kinds.count("lowered") + kinds.count("dropped"))
    lines = [f"  {kind} {what}" for kind, what in changes[:most]]
    lines += [f"  and {len(changes) - most:,} more"] * (len(changes) > most)
    return [f"{path.name}: {totals or 'nothing to change'}", *lines]


def _apply(
    entries: dict[Key, Entry], mode: Mode, pending: list[PendingEntry]
) -> list[tuple[str, str]]:
    changes: list[tuple[str, str]] = []
    for claim in pending:
        key, now = Key(*claim.key), Entry(**claim.entry)
        before = entries.get(key)
        if change := change_for(before, now, claim.sign, claim.tolerance, mode):
            was = "" if before is None else f"{number(before.score, now.score)} -> "
            changes.append(
                (change, f"{key}: {was}{number(now.score, before.score if before else None)}")
            )
            entries[key] = now
    return changes


def _require_distinct(pending: list[PendingEntry]) -> None:
    seen: dict[Key, PendingEntry] = {}
    for claim in pending:
        key = Key(*claim.key)
        if seen.setdefault(key, claim).entry != claim.entry:
            raise GateUsageError(
                f"Several parameters of one test would share the entry {key}. "
                "Give the parameters ids=, or each evaluation a name of its own."
            )
