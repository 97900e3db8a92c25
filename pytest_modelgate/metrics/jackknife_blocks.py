"""Blocks of rows that are independent of each other, which the jackknife leaves out in turn."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_modelgate.utils.array_cache import ArrayCache
from pytest_modelgate.utils.typing import Array

# More blocks give a steadier error. Few are used for periods, which must stay long, and for a
# metric without a shortcut, which is called once per block.
MANY, FEW = 100, 20
# With fewer windows, a useless forecast too often wins them all by luck.
FEWEST_WINDOWS = 5


class Assignment(NamedTuple):
    # The block of each row, and whether each block holds any row.
    blocks: Array
    used: Array


@dataclass(frozen=True)
class Blocks:
    rows: int
    tested: Array
    groups: Array | None
    time: Array | None
    cross_validated: bool
    # Each row's window of a forecast. Its rows share an origin, and so go wrong together.
    windows: Array | None = None

    @property
    def rows_depend(self) -> bool:
        return self.groups is not None or self.time is not None

    @cached_property
    def row_by_row(self) -> Blocks:
        return replace(self, groups=None, time=None, windows=None) if self.rows_depend else self

    @cached_property
    def repeats(self) -> float:
        """How often a tested row is tested, on average."""
        if not self.cross_validated:
            return 1.0
        return len(self.tested) / int(np.count_nonzero(np.bincount(self.tested)))

    def of_one_fold(self, rows: Array) -> Blocks:
        """A single window has only its own periods to go by."""
        return self if self.windows is None else replace(self, tested=rows, windows=None)

    def of(self, rows: Array, many: bool) -> tuple[Array, int]:
        """The block of each of these rows, and the number of blocks."""
        if many and self.time is None:
            return self._assignment.take(rows), MANY
        return self._assignment.take(rows) % FEW, FEW

    def assign(self, rows: Array, many: bool) -> Assignment:
        """Worked out once for all the scores of the same rows."""

        def assigned() -> Assignment:
            blocks, count = self.of(rows, many)
            return Assignment(blocks, np.bincount(blocks, minlength=count) > 0)

        return self._cache.get(rows, many, assigned)

    @cached_property
    def _cache(self) -> ArrayCache:
        return ArrayCache()

    @cached_property
    def _assignment(self) -> Array:
        if self.windows is not None:
            count = self.windows.max() + 1
            return np.asarray(self.windows.clip(0) * min(count, FEW) // count, np.int8)
        if self.time is not None:
            ordered = np.sort(self.time[self.tested])
            periods = np.searchsorted(ordered, self.time) * FEW // len(ordered)
            return np.asarray(np.minimum(periods, FEW - 1), np.int8)
        groups = self.groups
        in_use = np.zeros(self.rows if groups is None else groups.max() + 1, bool)
        in_use[self.tested if groups is None else groups[self.tested]] = True
        count = np.count_nonzero(in_use)
        dealt = np.tile(np.arange(MANY, dtype=np.int8), count // MANY + 1)[:count]
        # The record compares block by block, so this uses the generator that NumPy never changes,
        # with a seed that no user has shuffled their own rows with.
        np.random.RandomState(list(b"jackknife")).shuffle(dealt)
        block_of_unit = np.zeros(len(in_use), np.int8)
        block_of_unit[in_use] = dealt
        return block_of_unit if groups is None else np.asarray(block_of_unit[groups])
