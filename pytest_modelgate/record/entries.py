"""An entry of the record, and the rule for when it changes."""

from typing import Any, Literal, NamedTuple

type Mode = Literal["check", "update", "accept"]
type Change = Literal["added", "raised", "lowered", "refreshed"]
# What a score was made with: "columns", "last_step", "parameters" and "versions", each by name.
type Setup = dict[str, dict[str, Any]]

# On fresh rows a run of updates would otherwise keep the luckiest draw, and then fail fair ones.
_RAISE_ON_OTHER_ROWS = 1.5
# A standard error that has changed by less than this factor is not worth a diff.
_ERROR_CHANGE = 1.25


class Key(NamedTuple):
    test: str
    name: str
    metric: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Entry(NamedTuple):
    """docs/record.md describes the fields."""

    score: float
    split: str
    targets: str
    error: float | None = None
    rows: int | None = None
    dummy: float | None = None
    target_spread: float | None = None
    blocks: str | None = None
    folds: str | None = None
    seed_mean: float | None = None
    seed_spread: float | None = None
    # Where `score` was kept from an earlier run: its own error, and the score of the other fields.
    score_error: float | None = None
    latest: float | None = None
    gate: str | None = None
    setup: Setup | None = None
    # All that format 1 knew of the error.
    tolerance: float | None = None


def rounded(value: float, digits: int = 6) -> float:
    """Short enough to read in a diff, and blind to the last digits that differ between machines."""
    return float(f"{value:.{digits}g}")


def change_for(
    recorded: Entry | None, now: Entry, sign: int, least_gain: float, mode: Mode
) -> Change | None:
    """`sign` is 1 where higher is better. Raised means better, whichever way that is."""
    if mode == "check":
        return None
    if recorded is None:
        return "added"
    gain = sign * (now.score - recorded.score)
    if gain > least_gain:
        return "raised"
    if mode == "accept" and gain < 0:
        return "lowered"
    return "refreshed" if _is_outdated(recorded, now) else None


def least_gain(recorded: Entry, now: Entry, margin_of_error: float) -> float:
    return margin_of_error * (1 if recorded.targets == now.targets else _RAISE_ON_OTHER_ROWS)


def _is_outdated(recorded: Entry, now: Entry) -> bool:
    if recorded.error is None or now.error is None or (now.blocks and not recorded.blocks):
        return True
    same = all(
        getattr(recorded, f) == getattr(now, f) for f in ("targets", "split", "rows", "gate")
    )
    low, high = sorted((recorded.error, now.error))
    return not same or high > _ERROR_CHANGE * low


def refreshed(recorded: Entry, now: Entry, sign: int) -> Entry:
    """Today's entry, with the recorded score unless today's is as good and no less certain."""
    error = recorded.score_error or recorded.error or (recorded.tolerance or 0) / 2
    comparable = recorded.targets == now.targets or (now.error or 0) * _ERROR_CHANGE**2 < error
    gain = sign * (now.score - recorded.score)
    if gain == 0 or (gain > 0 and comparable):
        return now
    return now._replace(score=recorded.score, score_error=rounded(error, 3), latest=now.score)
