"""The classes, folds and slices that a gate judges one by one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_modelgate.exceptions import GateUsageError, ModelError, NotApplicable, UndefinedScore
from pytest_modelgate.gates.base import LimitCheck
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.results import Part
from pytest_modelgate.utils.formatting import counted, listed
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.metrics.slice_sums import summed_scores

OTHERS = "others"


@dataclass(frozen=True)
class Subgroup:
    """The whole evaluation, or one class, fold or slice of it."""

    name: str
    spec: MetricSpec
    rows: int
    # Its score, or why it has none.
    measured: Score | GateUsageError
    which: Array | slice | None = None
    # A small slice is red only where its rows leave no doubt.
    small: bool = False
    # How many pieces like it, small or not, the gate judges.
    among: int = 1
    # What to call the number, if not by its metric.
    called: str | None = None

    @property
    def has_score(self) -> bool:
        return isinstance(self.measured, Score)

    @property
    def applies(self) -> bool:
        return not isinstance(self.measured, NotApplicable)

    @property
    def score(self) -> Score:
        if isinstance(self.measured, Score):
            return self.measured
        raise UndefinedScore(f"for {self.name}, {self.measured.summary.rstrip('.')}")

    @property
    def subject(self) -> str:
        return self.called or (f"{self.spec} for {self.name}" if self.name else str(self.spec))

    def of(self, whole: Score) -> Score:
        """The same piece of another score."""
        if self.which is None:
            return whole
        rows, which = self.score.sample.rows, self.which
        complete = len(whole.sample) >= len(whole.blocks.tested)
        if not (complete and np.array_equal(whole.sample.rows[which], rows)):
            # A baseline on other folds has the rows in another order, and a silhouette only some.
            which = np.flatnonzero(np.isin(whole.sample.rows, rows))
        return whole.within(which, self.score.blocks)

    def limit_check(self, limit: float, sign: int, **more: Any) -> LimitCheck:
        return LimitCheck(self.subject, self.score.value, limit, sign, self.score.error, **more)

    def part(self, limit_check: LimitCheck | None) -> Part:
        if limit_check is None:
            return Part(self.name, self.rows, "too small" if self.applies else "does not apply")
        value, limit = float(limit_check.value), float(limit_check.limit)
        numbers = value, limit_check.error, limit, limit_check.reference
        if not limit_check.holds:
            return Part(self.name, self.rows, "failed", *numbers)
        return Part(self.name, self.rows, "too small" if self.small else "passed", *numbers)


def slice_subgroups(
    whole: Score,
    spec: MetricSpec,
    slices: Iterable[tuple[str, Array]],
    min_rows: int,
    max_unjudged: float,
) -> Iterator[Subgroup]:
    """Each slice, and the small ones together."""

    def subgroup(name: str, which: Array, is_pooled: bool) -> Subgroup:
        rows = len(which) if whole.blocks.repeats == 1 else len(np.unique(whole.sample.rows[which]))
        # A count is no less sure for having few rows behind it.
        small = rows < min_rows and whole.metric.family != "total"
        small = small and (is_pooled or len(which) <= max_unjudged * tested)
        score = None if small else summed.get(id(which))
        return Subgroup(name, spec, rows, _measured(whole, which, small, score), which, small)

    named = list(slices)
    summed = summed_scores(whole, [which for _, which in named])
    tested = sum(len(which) for _, which in named)
    subgroups = [subgroup(name, which, is_pooled=True) for name, which in named]
    small = [which for (_, which), each in zip(named, subgroups, strict=True) if each.small]
    for (name, which), each in zip(named, subgroups, strict=True):
        yield subgroup(name, which, is_pooled=False) if each.small and len(small) == 1 else each
    if len(small) > 1:
        yield subgroup(OTHERS, np.sort(np.concatenate(small)), is_pooled=False)


def _measured(
    whole: Score, which: Array, small: bool, score: Score | None
) -> Score | GateUsageError:
    try:
        score = score or whole.within(which, whole.blocks.row_by_row if small else None)
        # A slice that is a single group or period gets its standard error from its rows.
        return score if score.dof else score.row_by_row()
    except (UndefinedScore, ModelError) as error:
        return error


def counted_among(subgroups: list[Subgroup]) -> list[Subgroup]:
    scored = [subgroup.small for subgroup in subgroups if subgroup.has_score]
    among = {small: max(1, scored.count(small)) for small in (False, True)}
    return [replace(subgroup, among=among[subgroup.small]) for subgroup in subgroups]


def slice_notes(subgroups: list[Subgroup]) -> list[str]:
    small = [subgroup.name for subgroup in subgroups if subgroup.small]
    ruled_out = [
        subgroup.name for subgroup in subgroups if not subgroup.applies and not subgroup.small
    ]
    notes = []
    if (
        any(subgroup.name.endswith(OTHERS) and not subgroup.small for subgroup in subgroups)
        and small
    ):
        notes.append(f"{OTHERS} pools {counted(len(small), 'small slice')}: {listed(small, 4)}")
    elif small:
        notes.append(f"too few rows to judge exactly: {listed(small, 4)}")
    return notes + [f"does not apply to {listed(ruled_out, 4)}"] * bool(ruled_out)
