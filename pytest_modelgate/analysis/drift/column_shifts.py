"""All that the data gates measure of one column."""

from dataclasses import dataclass, replace

from pytest_modelgate.analysis.drift import distances
from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, Role, looked_up
from pytest_modelgate.analysis.drift.distances import Shift, Sizes, Tally
from pytest_modelgate.data.table import Kind
from pytest_modelgate.utils.typing import Array

type Rows = Array | slice


@dataclass(frozen=True, slots=True)
class ColumnShifts:
    role: Role
    kinds: tuple[Kind, Kind]
    missing: Shift
    unseen: Shift
    drift: Shift
    # Small if the column has turned constant or empty, and chance does not explain that.
    chance_of_constant: float = 1


def measure(pair: ColumnPair, rows: Rows, new_rows: Rows, sizes: Sizes) -> ColumnShifts:
    reference, new = pair.reference.values[rows], pair.new.values[new_rows]
    blank, new_blank = pair.blanks[0][rows], pair.blanks[1][new_rows]
    missing = distances.rise(blank, new_blank, sizes)
    found = ColumnShifts(
        pair.role, (pair.reference.kind, pair.new.kind), missing, Shift(0), Shift(0)
    )
    if pair.role == "other kind":
        filled = [1 - float(each.mean()) for each in (blank, new_blank)]
        return replace(found, unseen=Shift(filled[1]), drift=Shift(max(filled)))
    tally = Tally.of(reference, new)
    # One day's rows may well have one date, and be of one group.
    may_repeat = pair.role == "group" or (
        pair.role == "timestamp" and 2 * (tally.reference > 0).sum() <= tally.present[0]
    )
    if not (may_repeat and tally.present[1]):
        found = replace(found, chance_of_constant=distances.chance_of_constant(tally, sizes))
    if pair.role == "numbers":
        drift = distances.kolmogorov_smirnov(tally, sizes)
        return replace(found, unseen=distances.unseen_ranges(tally, sizes), drift=drift)
    if pair.role == "categories":
        drift = distances.total_variation(tally, sizes)
        return replace(found, unseen=distances.unseen_categories(tally, sizes), drift=drift)
    shifts = [missing, distances.rise(~blank, ~new_blank, sizes)]
    shifts += text_shifts(pair, reference, new, sizes).values()
    return replace(found, drift=max(shifts, key=lambda shift: shift.value))


def text_shifts(pair: ColumnPair, reference: Array, new: Array, sizes: Sizes) -> dict[str, Shift]:
    """For text whose values are always new."""

    def tally(per_label: Array) -> Tally:
        return Tally.of(looked_up(per_label, reference), looked_up(per_label, new))

    if not pair.is_text or pair.role == "group":
        return {}
    if pair.role == "timestamp":
        return {"format": distances.total_variation(tally(pair.formats), sizes)}
    return {
        "length": distances.kolmogorov_smirnov(tally(pair.lengths), sizes),
        "letter case": distances.total_variation(tally(pair.cases), sizes),
    }
