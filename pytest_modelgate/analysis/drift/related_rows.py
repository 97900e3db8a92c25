"""Rows of one group or period resemble each other, so they are worth fewer independent rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, present
from pytest_modelgate.analysis.drift.distances import Sizes
from pytest_modelgate.metrics.jackknife_blocks import FEW
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True)
class RelatedRows:
    """The number of each row's group or period, on the sides where that is known."""

    reference: Array | None = None
    new: Array | None = None
    are_periods: bool = False

    @classmethod
    def in_time(cls, reference: Array | None, new: Array) -> Self:
        """From each row's rank in time."""
        return cls(None if reference is None else _periods(reference), _periods(new), True)

    def likeness(self, pair: ColumnPair) -> float:
        """The correlation within a block. A break in the new rows must not excuse itself."""
        if self.reference is not None:
            return _correlation(pair.reference.values, self.reference)
        return 0.0 if self.new is None else _correlation(pair.new.values, self.new)

    def block_sizes(
        self, reference: Array | slice, new: Array | slice, rows: tuple[int, int]
    ) -> tuple[float, float]:
        """How many of these rows share the average row's block."""
        if self.new is None:
            return 1, 1
        of_new = _block_size(self.new[new])
        if self.reference is None:
            return min(of_new, rows[0]), of_new
        of_reference = _block_size(self.reference[reference])
        # New rows vary together for as long as one of the reference's periods lasts.
        return of_reference, min(of_reference, rows[1]) if self.are_periods else of_new


def worth(rows: tuple[int, int], block_sizes: tuple[float, float], likeness: float) -> Sizes:
    return Sizes(*(n / (1 + (m - 1) * likeness) for n, m in zip(rows, block_sizes, strict=True)))


def _periods(ranks: Array) -> Array:
    return np.asarray(np.searchsorted(np.sort(ranks), ranks) * FEW // len(ranks))


def _block_size(blocks: Array) -> float:
    sizes = np.bincount(pd.factorize(blocks)[0]).astype(float)
    return float(sizes @ sizes / len(blocks))


def _correlation(values: Array, blocks: Array) -> float:
    """The largest intraclass correlation of being missing, or of being up to a quartile."""
    sizes = np.bincount(blocks).astype(float)
    count, size, known = np.count_nonzero(sizes), sizes @ sizes / len(blocks), present(values)
    if count < 2 or size == 1 or not len(known):
        return 0.0
    cuts = np.quantile(known, [0.25, 0.5, 0.75], method="lower")
    effects = [1.0]
    for flags in (np.isnan(values), values < cuts[0], *(values <= cut for cut in cuts)):
        if 0 < (share := float(flags.mean())) < 1:
            off = np.bincount(blocks, flags) - share * sizes
            effects.append(off @ off * count / (count - 1) / (len(blocks) * share * (1 - share)))
    return float(min(1, (max(effects) - 1) / (size - 1)))
