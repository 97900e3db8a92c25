"""Slices that a good average hides."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_modelgate.analysis.slice_search import (
    refuse_too_many_columns,
    searched_columns,
    weak_slices,
)
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import excuse_gap, most_excused
from pytest_modelgate.gates.metric_gate import GapGate, described
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.metrics.uncertainty import (
    best_case,
    critical_difference,
    critical_differences_between,
    direction,
)
from pytest_modelgate.results import Part, Result, Verdict
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, number


class MaxGap(GapGate):
    """No two slices differ by more than the limit, allowing for chance."""

    scopes = ("by",)

    def __init__(self, metric: object, limit: float, *, by: object, **options: Any) -> None:
        super().__init__(metric, limit, options | {"by": by})
        if not self.by:
            raise GateUsageError("by= must name the column whose slices are compared.")

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        judged = [subgroup for subgroup in subgroups if subgroup.applies and not subgroup.small]
        if len(judged) < 2:
            enough = f"only {judged[0].name} has" if judged else "none has"
            raise UndefinedScore(
                f"a gap needs two slices, and {enough} {self.min_rows} rows that "
                f"{self.measures(evaluation)} applies to. Use other slices, or lower min_rows="
            )
        values = np.array([subgroup.score.value for subgroup in judged])
        gaps, chance = (
            values[:, None] - values,
            critical_differences_between([p.score for p in judged]),
        )
        # The widest gap may be one slice's luck, while a narrower one is real.
        unit = self._unit(values[:, None])
        gaps, chance = gaps / unit, chance / unit
        red = (gaps > self.limit) & (gaps > np.minimum(chance, most_excused(self.limit)))
        shown = np.where(red, gaps, -1) if red.any() else gaps - np.eye(len(judged))
        pair = np.unravel_index(shown.argmax(), shown.shape)
        high, low = (judged[at] for at in pair)
        limit_check = self._excused(self._gap(high, low, evaluation), chance[pair])
        lower_is_worse = high.score.higher_is_better is not False
        trailing = red.any(0 if lower_is_worse else 1) & (not limit_check.holds)
        missed = {
            subgroup.name for subgroup, trails in zip(judged, trailing, strict=True) if trails
        }
        worst = low if lower_is_worse else high
        for small, far in self._far_off(
            subgroups, judged[values.argmax()], judged[values.argmin()]
        ):
            missed.add(small.name)
            if limit_check.holds:
                low, high = sorted((small, far), key=lambda subgroup: subgroup.score.value)
                limit_check, worst = self._gap(high, low, evaluation), small
        verdict = described(limit_check.verdict(self, self.measures(evaluation)), high.score)
        verdict.part, verdict.is_gap = worst.name, True
        verdict.parts = [_gap_part(subgroup, subgroup.name in missed) for subgroup in subgroups]
        return verdict

    def _unit(self, higher: Any) -> Any:
        """What a gap is measured in, given the higher of its two scores."""
        return 1

    def _excused(self, gap: LimitCheck, chance: float) -> LimitCheck:
        return excuse_gap(gap, chance)

    def _gap(self, high: Subgroup, low: Subgroup, evaluation: EvaluatedModel) -> LimitCheck:
        return LimitCheck(
            f"the gap in {self.measures(evaluation)} between {low.name} and {high.name}",
            high.score.value - low.score.value,
            self.limit,
            -1,
            float(np.hypot(high.score.error or 0, low.score.error or 0)),
            notes=[
                f"{p.name}: {number(p.score.value)} on {counted(p.rows, 'row')}"
                for p in (low, high)
            ],
        )

    def _far_off(
        self, subgroups: list[Subgroup], highest: Subgroup, lowest: Subgroup
    ) -> Iterator[tuple[Subgroup, Subgroup]]:
        """Each small slice that is surely more than the limit away from one of these two."""
        for subgroup in subgroups:
            for sign, far in ((1, highest), (-1, lowest)) if subgroup.small else ():
                with suppress(UndefinedScore):
                    limit = self.limit * self._unit(max(far.score.value, subgroup.score.value))
                    if sign * (far.score.value - subgroup.score.value) <= limit:
                        continue
                    nearest = best_case(subgroup.score, sign, 2 * subgroup.among)
                    if sign * (best_case(far.score.row_by_row(), -sign, 1) - nearest) > limit:
                        yield subgroup, far


class MinRatio(MaxGap):
    """The lowest slice scores at least that fraction of the highest, allowing for chance."""

    def __init__(self, metric: object, limit: float, *, by: object, **options: Any) -> None:
        if metric is not None and not isinstance(metric, int | float):
            self.ratio = arguments.positive("The limit", arguments.share("The limit", limit))
            limit = 1 - self.ratio  # The widest gap, as a share of the higher score.
        super().__init__(metric, limit, by=by, **options)
        _refuse_counts(self.spec)

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        values = [each.score.value for each in subgroups if each.has_score and not each.small]
        if values and (min(values) < 0 or not max(values)):
            found = "below 0 in a slice" if min(values) < 0 else "0 in every slice"
            raise UndefinedScore(
                f"{self.measures(evaluation)} is {found}, so a ratio means nothing. Use max_gap"
            )
        return super().judge_subgroups(subgroups, evaluation, context)

    def _unit(self, higher: Any) -> Any:
        return np.maximum(higher, 1e-100)

    def _gap(self, high: Subgroup, low: Subgroup, evaluation: EvaluatedModel) -> LimitCheck:
        ratio = low.score.value / high.score.value
        error = np.hypot(low.score.error or 0, ratio * (high.score.error or 0)) / high.score.value
        subject = f"the ratio of the lowest {self.measures(evaluation)} to the highest"
        notes = super()._gap(high, low, evaluation).notes
        return LimitCheck(subject, ratio, self.ratio, 1, float(error), notes=notes)

    def _excused(self, gap: LimitCheck, chance: float) -> LimitCheck:
        if gap.holds or 1 - gap.value > chance:
            return gap
        by_chance = f"hance alone could give a ratio as low as {number(max(0, 1 - chance))}"
        gap.excused = 1 - gap.value <= most_excused(self.limit)
        if gap.excused:
            gap.notes.append(f"under the limit, but c{by_chance}")
        else:
            gap.advice = f"C{by_chance}, so the rows are too few to hold this limit. Test on more."
        return gap


def _refuse_counts(spec: MetricSpec | None) -> None:
    if spec is not None and spec.metric.family == "total":
        raise GateUsageError("A count is smaller in every slice. Use its rate instead.")


def _gap_part(subgroup: Subgroup, missed: bool) -> Part:
    if not subgroup.has_score:
        return subgroup.part(None)
    result: Result = "failed" if missed else "too small" if subgroup.small else "passed"
    return Part(subgroup.name, subgroup.rows, result, subgroup.score.value, subgroup.score.error)


class MaxSliceDrop(GapGate):
    """A search finds no slice that is worse than the whole by more than the limit."""

    scopes = ()

    def __init__(
        self, metric: object, limit: float, *, over: object = None, **options: Any
    ) -> None:
        super().__init__(metric, limit, options)
        self.over = arguments.names(over)
        _refuse_counts(self.spec)
        if self.spec is not None and self.spec.metric.family == "estimator":
            raise GateUsageError("The search needs a metric of (y_true, y_pred), not a scorer.")

    def check_size(self, data: Data) -> None:
        if data.has_columns(self.over):
            refuse_too_many_columns(searched_columns(data, self.over))

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        # Halved row by row, so that a slice of one group or one stretch of time is in both halves.
        whole = subgroups[0].score.row_by_row()
        sign, label = direction(whole), self.measures(evaluation)
        unseen, suspects = weak_slices(evaluation.data, whole, self.over, self.limit)
        judged = []
        for suspect in suspects:
            limit_check = LimitCheck(
                f"the drop in {label} for {suspect.name}",
                sign * (unseen.value - suspect.unseen.value),
                self.limit,
                -1,
                suspect.unseen.error,
            )
            if not limit_check.holds:
                chance = critical_difference(
                    suspect.unseen, unseen, comparisons=len(suspects), same_model=True
                )
                if suspect.rest is not None and suspect.rest.trials is None:
                    # The whole holds the slice's wild predictions too, and cannot show them up.
                    chance = min(
                        chance, critical_differences_between([suspect.unseen, suspect.rest])[0, 1]
                    )
                excuse_gap(limit_check, chance, capped=False)
            judged.append((suspect, limit_check))
        judged.sort(key=lambda pair: (pair[1].holds, pair[1].margin))
        worst, limit_check = judged[0]
        named = [suspect for suspect, each in judged if not each.holds][:3] or [worst]
        limit_check.notes += [
            f"{each.name}: {number(each.score.value)} on {counted(each.score.distinct_rows, 'row')}"
            for each in named
        ]
        limit_check.notes.append(f"all rows: {number(whole.value)}")
        limit_check.notes.append("the drop is taken on the half that the search did not see")
        limit_check.reference, limit_check.reference_name = whole.value, "all rows"
        verdict = described(limit_check.verdict(self, label), whole)
        verdict.part, verdict.is_gap = worst.name, True
        verdict.parts = [
            Part(
                suspect.name,
                suspect.score.distinct_rows,
                "passed" if each.holds else "failed",
                suspect.score.value,
                suspect.score.error,
                whole.value - sign * self.limit,
            )
            for suspect, each in judged
        ]
        return verdict
