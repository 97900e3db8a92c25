"""The bars that the HTML report draws for a column: shares of rows in a few wide bins."""

from itertools import pairwise
from typing import Any

import numpy as np

from pytest_modelgate.analysis.drift.causes import change_of_kind, value_text
from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, looked_up, present
from pytest_modelgate.analysis.drift.comparison import comparison_of
from pytest_modelgate.analysis.drift.distances import Tally
from pytest_modelgate.data.containers import column_label
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly

MOST_COLUMNS, _MOST_CATEGORIES, _BINS = 6, 6, 5

# A label, and how many rows of the reference and of the new data it holds.
type Bin = tuple[str, float, float]


def column_pictures(
    evaluation: EvaluatedModel, names: list[Any], show_rows: bool
) -> list[dict[str, Any]]:
    comparison = comparison_of(evaluation.data)
    with quietly():
        return [
            _picture(comparison.column(name), show_rows)
            for name in list(dict.fromkeys(names))[:MOST_COLUMNS]
        ]


def _picture(pair: ColumnPair, show_rows: bool) -> dict[str, Any]:
    sides = pair.reference.values, pair.new.values
    rows, known = [len(side) for side in sides], [len(present(side)) for side in sides]
    bins: list[Bin]
    if pair.role == "other kind":
        of = change_of_kind(pair)
        bins = [(pair.reference.kind, known[0], 0), (pair.new.kind, 0, known[1])]
    elif pair.role == "categories":
        of, bins = "categories", _categories(pair, Tally.of(*sides), show_rows)
    elif pair.role == "numbers" and known[0]:
        of, bins = "values", _ranges(Tally.of(*sides), show_rows)
    elif pair.is_text and pair.role in ("identifier", "free text") and known[0]:
        lengths = (looked_up(pair.lengths, side) for side in sides)
        of, bins = "lengths of text", _ranges(Tally.of(*lengths), show_rows)
    else:
        of, bins = "missing values", [("present", known[0], known[1])]
    bins.append(("missing", rows[0] - known[0], rows[1] - known[1]))
    return {
        "name": column_label(pair.name),
        "of": of,
        "shows_values": show_rows,
        "bars": [
            [label, round(float(before) / rows[0], 4), round(float(after) / rows[1], 4)]
            for label, before, after in bins
            if before or after
        ],
    }


def _bin(label: str, tally: Tally, which: Array | slice) -> Bin:
    return label, tally.reference[which].sum(), tally.new[which].sum()


def _categories(pair: ColumnPair, tally: Tally, show_rows: bool) -> list[Bin]:
    """Those that changed most, numbered from the reference's commonest."""
    commonest = np.argsort(-tally.reference, kind="stable")[: np.count_nonzero(tally.reference)]
    change = np.abs(tally.new / tally.rows[1] - tally.reference / tally.rows[0])[commonest]
    ranks = np.sort(np.argsort(-change, kind="stable")[:_MOST_CATEGORIES])
    bins = [
        _bin(value_text(pair, tally.values[at]) if show_rows else f"category {rank + 1}", tally, at)
        for rank, at in zip(ranks, commonest[ranks], strict=True)
    ]
    rest = _bin("other known", tally, np.delete(commonest, ranks))
    return [*bins, rest, _bin("unseen", tally, tally.reference == 0)]


def _ranges(tally: Tally, show_rows: bool) -> list[Bin]:
    """Fifths of the reference, as nearly as equal values allow."""
    share = tally.running[0] / tally.present[0]
    first = int(np.flatnonzero(tally.reference)[0])
    ends = np.searchsorted(share, np.linspace(0, 1, _BINS + 1)[1:] - 1e-12) + 1
    # A value that fills a fifth alone gets a bin of its own.
    heavy = np.flatnonzero(tally.reference >= tally.present[0] / _BINS)
    starts = [at for at in heavy if at > first and share[at - 1] > 0]
    edges = np.unique([first, *starts, *ends])
    if show_rows:
        lows, highs = tally.values[edges[:-1]], tally.values[edges[1:] - 1]
        style = _telling_apart(np.r_[lows, highs[-1]], "g", 6)
        labels = [
            " to ".join(dict.fromkeys((f"{low:{style}}", f"{high:{style}}")))
            for low, high in zip(lows, highs, strict=True)
        ]
    else:
        percents = 100 * np.r_[0, share[edges[1:] - 1]]
        style = _telling_apart(percents, "f", 0)
        labels = [f"{low:{style}}\N{EN DASH}{high:{style}}%" for low, high in pairwise(percents)]
    bins = [
        _bin(label, tally, slice(*ends))
        for label, ends in zip(labels, pairwise(edges), strict=True)
    ]
    below, above = _bin("lower", tally, slice(first)), _bin("higher", tally, slice(edges[-1], None))
    return [below, *bins, above]


def _telling_apart(numbers: Array, kind: str, fewest_digits: int) -> str:
    """A format with enough digits for different numbers to read differently."""
    for digits in range(fewest_digits, 20):
        style = f".{digits}{kind}"
        if len({f"{number:{style}}" for number in numbers}) == len(set(numbers)):
            break
    return style
