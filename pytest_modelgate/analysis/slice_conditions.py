"""Conditions on one or two columns, and the search for those under which a loss is highest."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.slices import FEWEST_ROWS, value_name
from pytest_modelgate.data.containers import column_label
from pytest_modelgate.utils.typing import Array

_BINS, _MOST_EXACT_NUMBERS, _MOST_CATEGORIES = 20, 50, 200
_ORDERED = ("date", "datetime", "period", "decimal")
_COLUMNS_IN_PAIRS = 12
# A pair of conditions is more likely to look weak by chance, so its strength is reduced by this
# share and by one standard error.
_COST_OF_A_SECOND = 0.1


class Binned:
    """A column as numbered bins, then one for missing values and one for rare categories."""

    def __init__(self, name: object, values: pd.Series) -> None:
        self.name = name
        ordered = values.dtype.kind in "iufmM" or pd.api.types.infer_dtype(values) in _ORDERED
        which, distinct = pd.factorize(values, sort=ordered)
        self.is_ordered = ordered
        self.exact = not ordered or len(distinct) <= _MOST_EXACT_NUMBERS
        if ordered:
            first = np.arange(len(distinct))
            if not self.exact:
                shares = np.arange(_BINS) / _BINS
                first = np.unique(np.quantile(which[which >= 0], shares, method="lower"))
            codes = np.searchsorted(first, which, "right") - 1
        else:
            sizes = np.bincount(which + 1, minlength=len(distinct) + 1)[1:]
            first = np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES]
            places = np.full(len(distinct) + 1, len(first) + 1)
            places[first] = np.arange(len(first))
            codes = places[which]
        self.starts = distinct[first]
        self.bins = len(self.starts)
        self.codes = np.where(values.isna(), self.bins, codes).astype(np.int16)
        # Each possible condition is a run of bins, from `low` up to but not including `high`.
        each = np.arange(self.bins)
        low, high = np.triu_indices(self.bins + 1, 1) if ordered else (each, each + 1)
        self.low, self.high = np.append(low, self.bins), np.append(high, self.bins + 1)
        one_value = self.exact & (self.high == self.low + 1)
        self.simple = np.flatnonzero(one_value | (self.low == 0) | (self.high >= self.bins))


@dataclass(frozen=True)
class Condition:
    column: Binned
    which: int

    def holds(self, rows: Array) -> Array:
        codes, at = self.column.codes[rows], self.which
        return np.asarray((codes >= self.column.low[at]) & (codes < self.column.high[at]))

    def __str__(self) -> str:
        column = self.column
        low, high, name = column.low[self.which], column.high[self.which], column_label(column.name)
        if low == column.bins:
            return value_name(column.name, None)
        if column.exact and high == low + 1:
            return value_name(column.name, column.starts[low])
        if high == column.bins:
            return f"{name} >= {_shown(column.starts[low])}"
        below = f"{name} < {_shown(column.starts[high])}"
        return below if low == 0 else f"{_shown(column.starts[low])} <= {below}"


def _shown(bound: object) -> str:
    return f"{bound:.6g}" if isinstance(bound, float | np.floating) else str(bound)


def candidates(
    columns: list[Binned], rows: Array, excess: Array, mass: Array
) -> list[tuple[Condition, ...]]:
    """The best condition on each column and pair of columns, strongest first.

    Strength is the sum of `excess` over the rows that meet it, in standard errors.
    """
    values = (excess, mass**2, mass > 0)
    total = int(values[2].sum())

    def strongest(*picked: Binned) -> tuple[float, tuple[Condition, ...]]:
        widths = [column.bins + 3 for column in picked]
        cells = np.ravel_multi_index([column.codes[rows] + 1 for column in picked], widths)
        sums = np.stack([np.bincount(cells, v, np.prod(widths)).reshape(widths) for v in values])
        choices = [c.simple if len(picked) > 1 else np.arange(len(c.low)) for c in picked]
        for axis, (column, choice) in enumerate(zip(picked, choices, strict=True), 1):
            running = sums.cumsum(axis)
            sums = running.take(column.high[choice], axis) - running.take(column.low[choice], axis)
        usable = (sums[2] >= FEWEST_ROWS) & (sums[2] < total)
        strength = np.where(usable, sums[0] / np.sqrt(np.maximum(sums[1], 1e-300)), -np.inf)
        best = np.unravel_index(strength.argmax(), strength.shape)
        found = tuple(
            Condition(c, each[at]) for c, each, at in zip(picked, choices, best, strict=True)
        )
        errors = strength[best] / spread
        return errors - (_COST_OF_A_SECOND * abs(errors) + 1 if len(picked) > 1 else 0), found

    spread = (
        float(np.sqrt(((excess - excess.sum() / mass.sum() * mass) ** 2).sum() / values[1].sum()))
        or 1
    )
    found = sorted(map(strongest, columns), key=lambda each: -each[0])
    leading = [conditions[0].column for _, conditions in found[:_COLUMNS_IN_PAIRS]]
    found += [strongest(*pair) for pair in combinations(leading, 2)]
    found.sort(key=lambda each: -each[0])
    return [conditions for strength, conditions in found if strength > -np.inf]
