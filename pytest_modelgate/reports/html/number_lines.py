"""Scores on a number line: a gate against its limit, its slices, and compared models."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from markupsafe import Markup

from pytest_modelgate.reports.html.labels import tick_labels, width_in_em
from pytest_modelgate.reports.html.page_structure import Ranking
from pytest_modelgate.reports.html.panel import undrawn_on_error
from pytest_modelgate.reports.html.templating import fragment
from pytest_modelgate.reports.table_cells import change_of
from pytest_modelgate.results import Measure, Part, Verdict

MOST_FOLDS, MOST_PARTS = 50, 40
_LEAST_WIDTH_IN_EM = 28


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Self:
        known = [value for value in values if value is not None and math.isfinite(value)]
        low, high = min(known), max(known)
        room = (high - low) / 10 if high - low > 1e-9 * abs(high) else abs(high) / 20 or 0.05
        return cls(low - room, high + room)

    def __call__(self, value: float) -> str:
        return f"{self._share(value):.1%}"

    def width(self, start: float, end: float) -> str:
        return f"{self._share(end) - self._share(start):.1%}"

    def _share(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """A few round numbers, each with its place."""
        choices = (self._ticks(most) for most in (5, 3, 2))
        return next((ticks for ticks in choices if ticks is not None), [])

    def _ticks(self, most: int) -> list[tuple[str, str]] | None:
        """None if their labels would touch on a phone."""
        least = (self.high - self.low) / most
        power = math.floor(math.log10(least))
        step = next(step for size in (1, 2, 5, 10) if (step := size * 10.0**power) >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        values = [at * step for at in steps]
        labels = tick_labels(values)
        size = max(map(width_in_em, labels), default=0) / _LEAST_WIDTH_IN_EM
        if size > step / (self.high - self.low):
            return None
        return [
            (self(value), label)
            for value, label in zip(values, labels, strict=True)
            if size / 3 < self._share(value) < 1 - size / 3
        ]


def _extent(scored: Verdict | Measure | Part) -> list[float]:
    if scored.score is None:
        return []
    return [scored.score - (scored.error or 0), scored.score + (scored.error or 0)]


@undrawn_on_error
def gate(verdict: Verdict) -> Markup:
    if verdict.score is None:
        return Markup()
    reference = None if verdict.is_gap else verdict.reference
    scale = Scale.over([*_extent(verdict), *verdict.folds, verdict.limit, reference])
    folds = verdict.folds
    if len(folds) > MOST_FOLDS:
        folds = statistics.quantiles(folds, n=MOST_FOLDS, method="inclusive")
    return fragment(
        "gate_strip",
        verdict=verdict,
        scale=scale,
        folds=folds,
        reference=reference,
        side="below" if verdict.at_least else "above",
    )


@undrawn_on_error
def parts(verdict: Verdict, result: str) -> Markup:
    """`result` is the gate's, which a part that missed shares."""
    if len(verdict.parts) < 2 and not verdict.is_gap:
        return Markup()
    missed_first = sorted(
        verdict.parts,
        key=lambda part: (part.name != verdict.part, part.result != "failed", part.score is None),
    )
    shown = verdict.parts if len(verdict.parts) <= MOST_PARTS else missed_first[:MOST_PARTS]
    reference = verdict.reference if verdict.is_gap else None
    changes = [change_of(verdict, part) for part in shown]
    values = [value for part in shown for value in (*_extent(part), part.limit, part.reference)]
    return fragment(
        "part_strips",
        verdict=verdict,
        parts=shown,
        changes=changes,
        is_compared=any(changes),
        missed=result,
        scale=Scale.over([*values, reference]),
        reference=reference,
        side=None if verdict.is_gap else "below" if verdict.at_least else "above",
    )


@undrawn_on_error
def ranking(compared: Ranking) -> Markup:
    measures = [each.scores[0] for each in compared.entries]
    boxes = [
        (min(m.folds), *statistics.quantiles(m.folds, method="inclusive"), max(m.folds))
        if len(m.folds) > 1
        else None
        for m in measures
    ]
    ends = [
        each.scores[0].score + side * (each.margin_of_error or 0)
        for each in compared.entries
        for side in (-1, 1)
    ]
    return fragment(
        "ranking",
        entries=compared.entries,
        sections=compared.sections,
        boxes=boxes,
        scale=Scale.over(ends),
        fold_scale=Scale.over(value for m in measures for value in (m.score, *m.folds)),
    )
