"""What happened to a column, in words. Values from the rows are quoted only on request."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.drift import distances
from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, paired, present, sampled
from pytest_modelgate.analysis.drift.column_shifts import measure, text_shifts
from pytest_modelgate.analysis.drift.comparison import RowPair
from pytest_modelgate.analysis.drift.distances import Sizes, Tally
from pytest_modelgate.data.table import Column
from pytest_modelgate.utils.formatting import listed, number
from pytest_modelgate.utils.typing import Array

_SPELLINGS: dict[str, Callable[[pd.Index], pd.Index]] = {
    "letter case": lambda labels: labels.str.lower(),
    "spaces": lambda labels: labels.str.strip(),
    "letter case, spaces or punctuation": (
        lambda labels: labels.str.lower().str.replace(r"[-\s_.,'\"]", "", regex=True)
    ),
}


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def change_of_kind(pair: ColumnPair) -> str:
    text = f"{pair.reference.kind} turned to {pair.new.kind}"
    if (pair.reference.kind, pair.new.kind) == ("numbers", "text"):
        is_number = pd.to_numeric(pd.Series(pair.new.labels), errors="coerce").notna().to_numpy()
        share = 1 - is_number[present(pair.new.values).astype(np.intp)].mean()
        text += f", {percent(share)} of which is no number" if 0 < share < 1 else ""
    return text


def value_text(pair: ColumnPair, value: float) -> str:
    return repr(pair.new.labels[int(value)][:60]) if pair.is_text else f"{value:.6g}"


class Causes:
    """Of one column in one slice."""

    def __init__(self, pair: ColumnPair, rows: RowPair, sizes: Sizes, show_rows: bool) -> None:
        self._pair, self._sizes, self._show_rows = pair, sizes, show_rows
        self._sides = pair.reference.values[rows.reference], pair.new.values[rows.new]
        blanks = pair.blanks[0][rows.reference], pair.blanks[1][rows.new]
        self._blank = [float(each.mean()) for each in blanks]
        self._tally = Tally.of(*self._sides)

    def missing(self) -> str:
        before, after = self._blank
        way = "rose" if after > before else "fell"
        return f"missing values {way} from {percent(before)} to {percent(after)} of rows"

    def unseen(self, share: float) -> str:
        pair, tally = self._pair, self._tally
        if pair.role == "other kind":
            return change_of_kind(pair)
        if not tally.present[0]:
            return f"{percent(share)} of rows have a value, and none in the reference has"
        if pair.role == "categories":
            return f"{percent(share)} of rows are unseen categories{self._about_unseen()}"
        counts = distances.rows_out_of_range(tally, self._sizes)
        places = ("below the reference's range", "above the reference's range", "in a gap in it")
        if max(counts) < 0.9 * sum(counts):
            where = "in ranges that the reference lacks"
        else:
            where = places[counts.index(max(counts))].replace("in it", "in the reference's range")
        cause = self._units() or self._one_value(share)
        return f"{percent(share)} of rows are {where}{f'; {cause}' if cause else ''}"

    def drift(self, distance: float) -> str:
        pair, tally = self._pair, self._tally
        if pair.role == "other kind":
            return change_of_kind(pair)
        if abs(self._blank[1] - self._blank[0]) > 0.75 * distance or not all(tally.present):
            return self.missing()
        if pair.role not in ("numbers", "categories"):
            shifts = text_shifts(pair, *self._sides, self._sizes)
            return f"the {max(shifts, key=lambda way: shifts[way].value)} of its text changed"
        if np.count_nonzero(tally.new) == 1 < tally.present[1]:
            return f"it turned constant{self._quoted(tally.new.argmax(), ' at {}')}"
        if pair.role == "numbers":
            return self._units() or self._one_value(distance) or self._moved()
        if (unseen := tally.new[tally.reference == 0].sum() / tally.rows[1]) > distance / 2:
            return self.unseen(unseen)
        shares = tally.reference / tally.rows[0], tally.new / tally.rows[1]
        return self._share_of("one category", np.abs(shares[1] - shares[0]).argmax())

    def _quoted(self, at: Any, form: str = " ({})") -> str:
        value = value_text(self._pair, self._tally.values[at])
        return form.format(value) if self._show_rows else ""

    def _share_of(self, what: str, at: Any) -> str:
        tally = self._tally
        before, after = tally.reference[at] / tally.rows[0], tally.new[at] / tally.rows[1]
        way = "rose" if after > before else "fell"
        return f"{what}{self._quoted(at)} {way} from {percent(before)} to {percent(after)} of rows"

    def _about_unseen(self) -> str:
        pair, tally = self._pair, self._tally
        is_unseen = tally.reference == 0
        counts, values = tally.new[is_unseen], tally.values[is_unseen]
        commonest = values[np.argsort(-counts, kind="stable")[:3]]
        text = f", such as {listed(value_text(pair, value) for value in commonest)}"
        text *= self._show_rows
        for what, plain in _SPELLINGS.items() if pair.is_text else ():
            labels = plain(pair.new.labels[tally.values.astype(np.intp)])
            if counts[labels[is_unseen].isin(labels[~is_unseen])].sum() > 0.8 * counts.sum():
                return f"{text}; they match known ones but for {what}"
        return text

    def _one_value(self, share: float) -> str:
        """A placeholder for missing values, say."""
        tally = self._tally
        gains = tally.new / tally.rows[1] - tally.reference / tally.rows[0]
        at = gains.argmax()
        was_rare = tally.reference[at] / tally.rows[0] < gains[at]
        is_most = gains[at] > 0.75 * share and tally.new[at] > 1
        return self._share_of("a single value", at) if was_rare and is_most else ""

    def _units(self) -> str:
        """Whether one factor turns the reference into the new rows."""
        before, after = (sampled(side[np.isfinite(side) & (side != 0)]) for side in self._sides)
        if min(len(before), len(after)) < 20:
            return ""
        levels = np.linspace(0.2, 0.8, 7)
        ratios = np.quantile(np.abs(after), levels) / np.quantile(np.abs(before), levels)
        factor, lows = float(np.median(ratios)), [np.mean(side < 0) for side in (before, after)]
        size = max(factor, 1 / factor)
        if size < 2 or np.ptp(np.log(ratios)) > np.log(size) / 3 or abs(lows[1] - lows[0]) > 0.1:
            return ""
        way = "larger" if factor > 1 else "smaller"
        return f"values are about {float(f'{size:.2g}'):,g} times {way}, as if in other units"

    def _moved(self) -> str:
        levels = [0.25, 0.5, 0.75]
        before, after = (np.quantile(present(s), levels, method="lower") for s in self._sides)
        (running, new_running), (rows, new_rows) = self._tally.running, self._tally.present
        ahead = running / rows - new_running / new_rows
        up, down = ahead.max(), -ahead.min()
        if min(up, down) > max(up, down) / 2:
            return f"the spread {'widened' if ahead.argmin() < ahead.argmax() else 'narrowed'}"
        way = "rose" if up > down else "fell"
        if np.sign(after[1] - before[1]) != np.sign(up - down):
            return f"some values {way}, though the median did not"
        values = f" from {number(before[1], after[1])} to {number(after[1], before[1])}"
        return f"the median {way}" + values * self._show_rows


def swapped(pairs: list[ColumnPair], rows: RowPair) -> dict[Any, Any]:
    """For each of these columns that seems to have changed places with another, the other."""
    before = {pair.name: _sample(pair.reference, rows.reference) for pair in pairs}
    after = {pair.name: _sample(pair.new, rows.new) for pair in pairs}

    def distance(old: Any, new: Any) -> float:
        pair = paired(old, before[old], after[new])
        sizes = Sizes(len(pair.reference.values), len(pair.new.values))
        return measure(pair, slice(None), slice(None), sizes).drift.value

    apart = {(old, new): distance(old, new) for old in before for new in after}
    return {
        one: other
        for one, other in apart
        if 3 * max(apart[one, other], apart[other, one]) < min(apart[one, one], apart[other, other])
    }


def _sample(column: Column, rows: Array | slice) -> Column:
    return replace(column, values=sampled(column.values[rows]))
