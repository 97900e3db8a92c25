"""The likely causes of a drop: how today's entry differs from the recorded one."""

from collections.abc import Iterator
from typing import Any

from pytest_modelgate.record.entries import Entry
from pytest_modelgate.utils.formatting import listed, number

CONSTANT = "constant"
# Hashed text starts with this.
HASHED = "#"


def what_changed(before: Entry, now: Entry) -> list[str]:
    """The likeliest first."""
    if before.setup is None or now.setup is None:
        return []

    def both(section: str) -> tuple[dict[str, Any], dict[str, Any]]:
        return (before.setup or {}).get(section, {}), (now.setup or {}).get(section, {})

    same_rows = before.targets == now.targets
    given = list(_columns(*both("columns"), same_rows))
    # A change to X shows at the last step too, where it would be named twice.
    inner = [] if given else list(_columns(*both("last_step"), same_rows))
    causes = [
        *given,
        *_settings(*both("parameters"), "the default"),
        *(f"as it reaches the last step, {each}" for each in inner),
    ]
    if before.rows and now.rows and before.rows != now.rows:
        place = 0 if now.rows < 0.8 * before.rows else len(causes)
        causes.insert(place, f"the number of rows went from {before.rows:,} to {now.rows:,}")
    elif not same_rows:
        causes.append("the targets have other values, or another order")
    if before.split != now.split:
        causes.append(f"the split was {before.split}")
    if not same_rows and before.dummy and now.dummy and abs(now.dummy / before.dummy - 1) > 0.05:
        causes.append(f"a dummy's score went from {number(before.dummy)} to {number(now.dummy)}")
    return causes + list(_settings(*both("versions"), "not used"))


def _columns(before: dict[str, str], now: dict[str, str], same_rows: bool) -> Iterator[str]:
    if not (before and now):
        return
    lost, new = [n for n in before if n not in now], [n for n in now if n not in before]
    if same_rows:  # A column that has only moved or been renamed keeps its hash.
        old_hashes, new_hashes = ({*each.values()} - {CONSTANT} for each in (before, now))
        lost = [n for n, h in before.items() if h not in new_hashes and now.get(n) != h]
        new = [n for n, h in now.items() if h not in old_hashes and before.get(n) != h]
    constant = [n for n, h in now.items() if h == CONSTANT and before.get(n, h) != h]
    if [*now.values()].count(CONSTANT) <= [*before.values()].count(CONSTANT):
        constant = []
    kinds = {
        "turned constant": constant,
        "went missing": [n for n in lost if n not in new and n not in constant],
        "changed in value": [n for n in lost if n in new and n not in constant],
        "appeared": [n for n in new if n not in lost and n not in constant],
    }
    yield from (f"{listed(names, 4)} {what}" for what, names in kinds.items() if names)


def _settings(before: dict[str, Any], now: dict[str, Any], absent: str) -> Iterator[str]:
    # A seed is seldom the cause.
    for name in sorted(before | now, key=lambda name: name.endswith("random_state")):
        old, new = before.get(name, absent), now.get(name, absent)
        if old != new:
            is_hashed = any(str(each).startswith(HASHED) for each in (old, new))
            yield f"{name} has changed" if is_hashed else f"{name} went from {old} to {new}"
