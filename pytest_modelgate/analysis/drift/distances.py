"""Distances between two samples as shares of rows, and how large chance alone makes them."""

import bisect
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaln

from pytest_modelgate.analysis.drift.column_pairs import present
from pytest_modelgate.utils.typing import Array

# The chance that one gate is red on two samples of one source, over all that it compares.
FALSE_ALARMS = 0.002
# Past either of these, the total variation of two samples is mostly chance.
_MANY_CATEGORIES, _MUCH_CHANCE = 50, 0.1
_RARE = 1e-6
# Stands for infinity, whose last bits cannot be set.
_HUGE = 2.0**1023


class Sizes(NamedTuple):
    """How many independent rows each side is worth."""

    reference: float
    new: float

    @property
    def variance(self) -> float:
        return 1 / self.reference + 1 / self.new


@dataclass(frozen=True, slots=True)
class Shift:
    """A share of rows, and its standard error."""

    value: float
    error: float = 0
    # On two samples of one source: its mean, its standard deviation, and one row's weight in it.
    expected: float = 0
    spread: float = 0
    step: float = 0
    # Whether the share that chance gives has been taken off the value.
    is_adjusted: bool = False

    def chance(self, comparisons: int) -> float:
        """What chance alone may give. Bernstein's bound, which holds for rare values too."""
        log_odds = math.log(2 * comparisons / FALSE_ALARMS)
        jump = self.step * log_odds / 3
        return min(1, self.expected + jump + math.sqrt(jump**2 + 2 * log_odds * self.spread**2))


@dataclass(frozen=True)
class Tally:
    """The distinct values of two samples in order, and how many rows of each sample hold each."""

    values: Array
    reference: Array
    new: Array
    # All the rows of each, with those whose value is missing.
    rows: tuple[int, int]

    @classmethod
    def of(cls, reference: Array, new: Array) -> Self:
        first, second = present(reference), present(new)
        both = np.concatenate([first, second])
        np.clip(both, -_HUGE, _HUGE, out=both)
        # Rounded to 13 digits, so that 0.1 + 0.2 is 0.3 and a trip through a file changes nothing.
        bits = both.view(np.int64)
        bits += 128
        bits &= ~255
        # The freed last bit marks the side, since sorting is many times faster than argsort.
        bits[len(first) :] |= 1
        both.sort()
        is_new = bits.astype(np.int8) & 1
        bits &= ~1
        is_last = np.append(both[1:] != both[:-1], len(both) > 0)
        counts = 1 - is_new, is_new
        if not is_last.all():
            ends = np.flatnonzero(is_last)
            of_new = np.diff(_running(is_new)[ends], prepend=0)
            both, counts = both[ends], (np.diff(ends, prepend=-1) - of_new, of_new)
        return cls(both, *counts, (len(reference), len(new)))

    @cached_property
    def present(self) -> tuple[int, int]:
        reference, new = (int(side[-1]) if len(side) else 0 for side in self.running)
        return reference, new

    @cached_property
    def running(self) -> tuple[Array, Array]:
        return _running(self.reference), _running(self.new)

    @cached_property
    def with_missing(self) -> tuple[Array, Array]:
        """The counts, with missing as a last value."""
        sides = zip((self.reference, self.new), self.rows, self.present, strict=True)
        reference, new = (np.append(counts, rows - known) for counts, rows, known in sides)
        return reference, new


def _running(counts: Array) -> Array:
    """In place and in 32 bits, which is several times faster than a cumsum that converts."""
    totals = counts.astype(np.int32)
    return np.cumsum(totals, dtype=np.int32, out=totals)


def _difference(before: float, after: float, pooled: float, sizes: Sizes) -> Shift:
    error = math.sqrt(
        max(0, before * (1 - before) / sizes.reference + after * (1 - after) / sizes.new)
    )
    spread = math.sqrt(pooled * (1 - pooled) * sizes.variance)
    return Shift(after - before, error, 0, spread, 1 / min(sizes))


def rise(reference: Array, new: Array, sizes: Sizes) -> Shift:
    """How much the share of true values has risen, or 0."""
    before, after = int(np.count_nonzero(reference)), int(np.count_nonzero(new))
    pooled = (before + after) / (len(reference) + len(new))
    shift = _difference(before / len(reference), after / len(new), pooled, sizes)
    return Shift(max(0, shift.value), shift.error, 0, shift.spread, shift.step)


def kolmogorov_smirnov(tally: Tally, sizes: Sizes) -> Shift:
    """A missing value counts as one above all others."""
    if not len(tally.values):
        return Shift(0)
    (before, after), (rows, new_rows) = tally.running, tally.rows
    gaps = before * (new_rows / rows)
    gaps -= after
    at = int(np.abs(gaps, out=gaps).argmax())
    # Chance is at its largest where the running share of both samples is nearest to a half.
    half = (rows + new_rows) / 2
    middle = bisect.bisect(range(len(before)), half, key=lambda at: before[at] + after[at])
    near = slice(max(0, middle - 1), middle + 1)
    pooled = min((before[near] + after[near]) / (2 * half), key=lambda share: abs(share - 0.5))
    shift = _difference(float(before[at]) / rows, float(after[at]) / new_rows, pooled, sizes)
    return Shift(abs(shift.value), shift.error, 0, shift.spread, shift.step)


def total_variation(tally: Tally, sizes: Sizes) -> Shift:
    """Missing counts as a category."""
    (reference, new), (rows, new_rows) = tally.with_missing, tally.rows
    risen = new / new_rows > reference / rows
    shares = float(reference[risen].sum()) / rows, float(new[risen].sum()) / new_rows
    shift = _difference(*shares, 0, sizes)
    totals = reference + new
    mean, spread = _variation_by_chance(totals[totals > 0], rows, new_rows)
    wider = math.sqrt(sizes.variance / Sizes(rows, new_rows).variance)
    if np.count_nonzero(totals) <= _MANY_CATEGORIES and mean <= _MUCH_CHANCE:
        return Shift(shift.value, shift.error, mean * wider, spread * wider, shift.step)
    # Of the rows that chance would leave in place, the share that has moved.
    room = 1 - mean
    if room < 1e-9:
        return Shift(shift.value)
    value, expected = max(0, shift.value - mean) / room, mean * (wider - 1) / room
    return Shift(value, shift.error / room, expected, spread * wider / room, shift.step, True)


def _variation_by_chance(totals: Array, rows: int, new_rows: int) -> tuple[float, float]:
    """The mean and spread of the total variation if the rows were dealt to the sides at random."""
    held, times = np.unique(totals, return_counts=True)
    held, everything = held.astype(float), rows + new_rows
    if len(totals) == 1:
        return 0.0, 0.0
    # The mean absolute deviation of a hypergeometric count has a closed form.
    above = np.floor(held * new_rows / everything) + 1
    log_mass = (
        _log_choose(held, above)
        + _log_choose(everything - held, new_rows - above)
        - _log_choose(everything, new_rows)
    )
    deviation = 2 * above * (rows - held + above) / everything * np.exp(log_mass)
    share = held / everything
    variance = share * (1 - share) * rows * new_rows / (everything - 1)
    scale = (1 / rows + 1 / new_rows) / 2
    # Doubled, since what one category gains another loses.
    spread = math.sqrt(2 * max(0, float(times @ (variance - deviation**2))))
    return scale * float(times @ deviation), scale * spread


def _log_choose(n: Array | float, k: Array | float) -> Array:
    return np.asarray(-np.log1p(n) - betaln(n - k + 1, k + 1))


def unseen_categories(tally: Tally, sizes: Sizes) -> Shift:
    # Good and Turing: categories that occur once are as common as those that do not occur.
    once = (np.count_nonzero(tally.reference == 1) + 1) / (tally.rows[0] + 1)
    return _unseen(int(tally.new[tally.reference == 0].sum()), float(once), tally, sizes)


def unseen_ranges(tally: Tally, sizes: Sizes) -> Shift:
    return _unseen(sum(rows_out_of_range(tally, sizes)), 2 / (tally.rows[0] + 1), tally, sizes)


def rows_out_of_range(tally: Tally, sizes: Sizes) -> tuple[int, int, int]:
    """The new rows below the reference, above it, and crowded between two of its values."""
    seen = np.flatnonzero(tally.reference > 0)
    if not len(seen):
        return 0, tally.present[1], 0
    # New values fall between old ones all the time, but never many between the same two.
    in_a_row = math.log(len(seen) / _RARE) / math.log1p(sizes.reference / sizes.new)
    too_many = in_a_row * tally.rows[1] / sizes.new
    so_far = tally.running[1][seen]
    between = np.diff(so_far) - tally.new[seen[1:]]
    below, above = so_far[0] - tally.new[seen[0]], tally.present[1] - so_far[-1]
    return int(below), int(above), int(between[between > too_many].sum())


def _unseen(count: int, expected: float, tally: Tally, sizes: Sizes) -> Shift:
    share = count / tally.rows[1]
    expected = min(1, expected * tally.rows[0] / sizes.reference)
    spread = math.sqrt(expected * (sizes.variance + 1 / sizes.reference))
    error = math.sqrt(share * (1 - share) / sizes.new)
    return Shift(share, error, expected, spread, 1 / min(sizes))


def chance_of_constant(tally: Tally, sizes: Sizes) -> float:
    """How likely chance is to leave the new rows with one value or none. 1 if they have more."""
    if np.count_nonzero(tally.new) > 1:
        return 1.0
    held = np.flatnonzero(tally.new)
    (rows, new_rows), others = tally.rows, tally.present[0]
    if len(held):
        (rows, new_rows), most = tally.present, tally.reference.max()
        others -= int(tally.reference[held[0]] or most)
        new_rows -= 1  # One row is always constant.
    # The chance that all rows with another value are dealt to the reference.
    worth, new_worth = sizes.reference / tally.rows[0], sizes.new / tally.rows[1]
    places, dealt = rows * worth, others * worth
    everything = places + new_rows * new_worth
    return float(np.exp(_log_choose(places, dealt) - _log_choose(everything, dealt)))
