"""A column of the reference beside that of the new rows, and what the two are compared on."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from pytest_modelgate.data.table import Column
from pytest_modelgate.utils.typing import Array

type Role = Literal[
    "numbers", "categories", "identifier", "timestamp", "free text", "group", "other kind"
]

# The roles whose values are new in all new rows, and what is compared in their place.
ALWAYS_NEW = {
    "identifier": "missing values, and the length and letter case of text",
    "free text": "missing values, length and letter case",
    "timestamp": "missing values, and the format of text",
    "group": "missing values",
}

_FEWEST_DISTINCT, _SAMPLE, _MOSTLY = 20, 2_000, 0.9
_DATE = (
    r"((19|20)\d\d[-/][01]?\d([-/][0-3]?\d)?|[0-3]?\d[-/][0-3]?\d[-/](19|20)?\d\d"
    r"|[0-3]?\d\.[01]?\d\.(19|20)\d\d)([T ]\d\d?:\d\d.*)?"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index)$|^id[\W_])|[a-z](Id|ID)$|^Unnamed: 0$")
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|_)(ts|at)$")
# The years 2001 to 2096 in seconds, and in three finer units, since 1970; and dates like 20240131.
_TIME_RANGES = [(10.0**power, 4 * 10.0**power) for power in (9, 12, 15, 18)] + [(19e6, 21e6)]


@dataclass(frozen=True)
class ColumnPair:
    name: Any
    role: Role
    # Text on both sides has the same `labels`.
    reference: Column
    new: Column

    @property
    def is_text(self) -> bool:
        return "text" in (self.reference.kind, self.new.kind) and self.role != "other kind"

    @cached_property
    def lengths(self) -> Array:
        """The length of each label. A counter in an identifier may gain digits."""
        labels = self.new.labels
        if self.role == "identifier":
            labels = _without_counters(labels)
        return np.asarray(labels.str.len(), float)

    @cached_property
    def formats(self) -> Array:
        """For each label, a number that stands for all in it but its digits."""
        return np.asarray(pd.factorize(_without_counters(self.new.labels))[0], float)

    @cached_property
    def cases(self) -> Array:
        """For each label: 1 if it is in capitals, 2 if in lower case, or else 0."""
        text = self.new.labels.str
        return np.where(text.isupper(), 1.0, np.where(text.islower(), 2.0, 0.0))

    @cached_property
    def blanks(self) -> tuple[Array, Array]:
        """For each row of each side, whether it is missing or is text with nothing in it."""
        return _blank(self.reference), _blank(self.new)


def looked_up(per_label: Array, codes: Array) -> Array:
    """The number for each row's label, or NaN where it has none."""
    return np.asarray(np.append(per_label, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)])


def present(values: Array) -> Array:
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def paired(name: Any, reference: Column, new: Column, role: Role | None = None) -> ColumnPair:
    """Pass `role` where the user has said what the column is."""
    kinds = {reference.kind, new.kind} - {"empty"}
    if len(kinds) > 1:
        return ColumnPair(name, "other kind", reference, new)
    if kinds == {"text"}:
        role = role or _role_of_text(str(name), reference, new)
        return ColumnPair(name, role, *_on_the_same_labels(reference, new))
    if kinds == {"timestamps"}:
        return ColumnPair(name, "timestamp", reference, new)
    role = role or _role_of_numbers(str(name), present(reference.values), present(new.values))
    if reference.precision is not new.precision:
        coarser = min(reference.precision, new.precision, key=lambda kind: np.dtype(kind).itemsize)
        with np.errstate(over="ignore"):
            reference, new = (
                replace(side, values=side.values.astype(coarser).astype(float))
                for side in (reference, new)
            )
    return ColumnPair(name, role, reference, new)


def _without_counters(labels: pd.Index) -> pd.Index:
    return labels.str.replace("[0-9]+", "0", regex=True)


def _blank(column: Column) -> Array:
    missing = np.isnan(column.values)
    if column.kind == "text" and (empty := np.asarray(column.labels.str.strip() == "")).any():
        missing |= looked_up(empty, column.values) == 1
    return np.asarray(missing)


def _on_the_same_labels(reference: Column, new: Column) -> tuple[Column, Column]:
    codes, labels = pd.factorize(reference.labels.append(new.labels))
    values = looked_up(codes[len(reference.labels) :], new.values)
    return replace(reference, labels=labels), replace(new, values=values, labels=labels)


def sampled(values: Array) -> Array:
    return values[:: max(1, len(values) // _SAMPLE)]


def _role_of_text(name: str, reference: Column, new: Column) -> Role:
    texts = [
        side.labels[sampled(present(side.values)).astype(np.intp)] for side in (reference, new)
    ]
    if len(texts[0]) and all(np.mean(t.str.fullmatch(_DATE)) > 0.98 for t in texts if len(t)):
        return "timestamp"
    counts = np.bincount(present(reference.values).astype(np.intp))
    # The share of values that occur once estimates the share of new values in further rows.
    once = (counts == 1).sum() / max(1, int(counts.sum()))
    if len(counts) < _FEWEST_DISTINCT or once <= 0.5:
        return "categories"
    if np.median(texts[0].str.count(" ")) >= 2:
        return "free text"
    return "identifier" if once > 0.9 or _ID_NAME.search(name) else "categories"


def _role_of_numbers(name: str, reference: Array, new: Array) -> Role:
    if not len(reference):
        return "numbers"
    if _TIME_NAME.search(name):
        low, high = (end(np.append(reference, new)) for end in (np.min, np.max))
        if any(first <= low and high < last for first, last in _TIME_RANGES):
            return "timestamp"
    if len(reference) < _FEWEST_DISTINCT or not _are_serial(sampled(reference), _MOSTLY):
        return "numbers"
    # Measurements that are this close together would repeat about this often.
    repeats = len(reference) ** 2 / (2 * (np.ptp(reference) + 1))
    if _ID_NAME.search(name):
        is_identifier = _are_serial(reference, _MOSTLY)
    else:
        is_identifier = repeats > 15 and _are_serial(reference, 1)
    return "identifier" if is_identifier and _are_serial(new, _MOSTLY) else "numbers"


def _are_serial(values: Array, share: float) -> bool:
    """Whether they are whole numbers, of which at least that share are distinct."""
    whole = np.isfinite(values).all() and (values == np.rint(values)).all()
    return bool(whole and len(pd.unique(values)) >= share * len(values))
