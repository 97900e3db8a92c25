"""Changing the record, once, at the end of a run."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record import json_file
from pytest_modelgate.record.entries import Entry, Key, Mode, change_for, refreshed
from pytest_modelgate.results import PendingEntry
from pytest_modelgate.utils.file_lock import locked_folder
from pytest_modelgate.utils.formatting import number

_MOST_LISTED = 40
_LOSSES = ("lowered", "replaced", "dropped")


def update(
    path: Path, mode: Mode, pending: list[PendingEntry], is_unused: Callable[[Key], bool] | None
) -> list[str]:
    """Returns what was done, in words."""
    _require_distinct(pending)
    with locked_folder(path.resolve().parent):
        # Read again: another run may have written since this one began.
        entries = json_file.read(path)
        before = dict(entries)
        changes = [change for each in pending for change in _apply(each, before, entries, mode)]
        for key in [key for key in entries if is_unused and is_unused(key)]:
            changes.append(("dropped", f"{key}: {number(entries.pop(key).score)}"))
        if changes:
            json_file.write(path, entries)
    kinds = [kind for kind, _ in changes]
    totals = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds))
    # What was lost matters most, so it is never among those left unlisted.
    changes.sort(key=lambda change: change[0] not in _LOSSES)
    most = max(_MOST_LISTED, sum(map(kinds.count, _LOSSES)))
    lines = [f"  {kind} {what}" for kind, what in changes[:most]]
    lines += [f"  and {len(changes) - most:,} more"] * (len(changes) > most)
    return [f"{path.name}: {totals or 'nothing to change'}", *lines]


def _apply(
    pending: PendingEntry, before: dict[Key, Entry], entries: dict[Key, Entry], mode: Mode
) -> Iterator[tuple[str, str]]:
    key = Key(*pending.key)
    if pending.score is None and key in entries:
        yield "dropped", f"{key}: {number(entries.pop(key).score)}"
    if pending.old_key and key not in entries and (old := Key(*pending.old_key)) in before:
        entries[key] = before[old]
        entries.pop(old, None)
        yield "moved", f"{old} -> {key}"
    if pending.entry is None:
        return
    recorded, now = entries.get(key), Entry(**pending.entry)
    change = change_for(
        None if pending.replaces else recorded, now, pending.sign, pending.least_gain, mode
    )
    if recorded and change == "refreshed" and mode != "accept":
        now = refreshed(recorded, now, pending.sign)
    if change and now != recorded:
        entries[key] = now
        shown = number(now.score, recorded.score if recorded else None)
        if recorded and recorded.score != now.score:
            shown = f"{number(recorded.score, now.score)} -> {shown}"
        yield "replaced" if pending.replaces else change, f"{key}: {shown}"


def _require_distinct(pending: list[PendingEntry]) -> None:
    scores: dict[Key, float | None] = {}
    for each in pending:
        if scores.setdefault(key := Key(*each.key), each.score) != each.score:
            raise GateUsageError(
                f"Several parameters of one test would share the entry {key}. "
                "Give the parameters ids=, or each evaluation a name of its own."
            )
