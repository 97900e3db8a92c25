"""Gates on a metric, which may have to hold for every class, fold or slice."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, final

import numpy as np

from pytest_modelgate.analysis.slices import FEWEST_ROWS, refuse_too_many_slices, slices_by
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, ModelError, UndefinedScore
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates import unjudged_rows
from pytest_modelgate.gates.base import Context, Gate, LimitCheck
from pytest_modelgate.gates.margin_of_error_caps import excuse_small_slice
from pytest_modelgate.gates.subgroups import Subgroup, counted_among, slice_notes, slice_subgroups
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import OPTIONS, MetricSpec
from pytest_modelgate.results import Verdict
from pytest_modelgate.tasks.classification import YES_OR_NO
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import listed

SCOPES = ("per_class", "per_fold", "by")


class MetricGate(Gate):
    about_predictions = True
    # False for a gate that is about some of the classes, or about none.
    covers_all_classes = True
    scopes: tuple[str, ...] = SCOPES
    spec_options: tuple[str, ...] = OPTIONS

    def __init__(self, metric: object, options: dict[str, Any]) -> None:
        """No metric means the task's default."""
        of_slices = ["min_rows"] if "by" in self.scopes else []
        known = (*self.spec_options, *self.scopes, *of_slices, "max_unjudged", *self.own_options())
        arguments.only_known(options, (*known, "only"))
        if "min_rows" in options and options.get("by") is None:
            raise GateUsageError("min_rows= is the size of a slice. Add by=, or leave it out.")
        self.min_rows = math.ceil(
            arguments.positive("min_rows", options.pop("min_rows", FEWEST_ROWS))
        )
        self.max_unjudged = arguments.share(
            "max_unjudged", options.pop("max_unjudged", unjudged_rows.MAX_UNJUDGED)
        )
        self.per_class = arguments.flag("per_class", options.pop("per_class", False))
        self.per_fold = arguments.flag("per_fold", options.pop("per_fold", False))
        self.by = arguments.names(options.pop("by", None))
        scopes = ["per class"] * self.per_class + ["per fold"] * self.per_fold
        self.scope = ", ".join(scopes + [f"by {listed(self.by)}"] * bool(self.by))
        if self.per_class and options.get("label") is not None:
            raise GateUsageError("per_class=True covers every label. Leave out label=.")
        if metric is None and (options or self.per_class):
            raise GateUsageError("These options need a metric. Name one, such as 'f1'.")
        self.spec = None if metric is None else MetricSpec.parse(metric, **options)
        if self.per_class:
            MetricSpec.parse(metric, **options | {"label": "each"})

    @classmethod
    def own_options(cls) -> list[str]:
        parameters = inspect.signature(cls).parameters.values()
        return [each.name for each in parameters if each.kind != each.VAR_KEYWORD]

    def distance(self, what: str, value: object) -> arguments.Tolerance:
        found = arguments.Tolerance.parse(what, value)
        self.require_reachable(what, None if found.is_relative else found.size)
        return found

    def require_reachable(self, what: str, distance: float | None) -> None:
        """Refuse a distance that no two scores can be apart, which was meant as a percentage."""
        if self.spec is not None and distance is not None:
            row = self.spec.metric
            if distance >= (1 if row.name in ("mape", "wape") else row.high - max(row.low, -1)):
                raise GateUsageError(
                    f"A {what} of {distance:g} is in units of {row.name}, and too wide to tell "
                    f"good from bad.{arguments.percent_hint(distance)}"
                )

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(self.spec)

    def check_size(self, data: Data) -> None:
        refuse_too_many_slices(data, self.by)

    def spec_for(self, evaluation: EvaluatedModel) -> MetricSpec:
        return self.spec or MetricSpec.default(evaluation.data.target)

    def measures(self, evaluation: EvaluatedModel) -> str:
        return str(self.spec_for(evaluation))

    def measure(self, evaluation: EvaluatedModel, spec: MetricSpec) -> Score:
        return evaluation.measure(spec)

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        raise NotImplementedError

    @final
    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        subgroups = self.subgroups(evaluation)
        verdict = self.judge_subgroups(subgroups, evaluation, context)
        verdict.notes += slice_notes(subgroups)
        left_out = list(unjudged_rows.left_out_by_slices(subgroups))
        if self.covers_all_classes:
            left_out += unjudged_rows.left_out_by_metric(evaluation, self.spec_for(evaluation))
        unjudged_rows.require_judged(verdict, left_out, self.max_unjudged)
        if verdict.positive_class:
            verdict.message += f" The positive class is {verdict.positive_class}."
        return verdict

    def judge_subgroups(
        self, subgroups: list[Subgroup], evaluation: EvaluatedModel, context: Context
    ) -> Verdict:
        limit_checks = [self._limit_check(subgroup, evaluation, context) for subgroup in subgroups]
        judged = [(p, f) for p, f in zip(subgroups, limit_checks, strict=True) if f is not None]
        if not judged:
            raise UndefinedScore("no slice has rows enough to be judged. Use coarser slices")
        subgroup, worst = min(
            judged, key=lambda pair: (pair[1].holds, pair[0].small, pair[1].margin)
        )
        verdict = described(worst.verdict(self, self.measures(evaluation)), subgroup.score)
        if subgroup.name:
            verdict.part = subgroup.name
            verdict.parts = [p.part(f) for p, f in zip(subgroups, limit_checks, strict=True)]
        if others := [p.name for p, f in judged if not f.holds and f is not worst]:
            verdict.message += f" Also missed: {listed(others)}."
        return verdict

    def _limit_check(
        self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context
    ) -> LimitCheck | None:
        if not subgroup.applies:
            return None
        try:
            return excuse_small_slice(self.check(subgroup, evaluation, context), subgroup)
        except UndefinedScore, ModelError:
            if subgroup.small:  # Its rows are judged with those of the other small slices.
                return None
            raise

    def subgroups(self, evaluation: EvaluatedModel) -> list[Subgroup]:
        spec, target = self.spec_for(evaluation), evaluation.data.target
        specs = {"": spec}
        if self.per_class:
            if not target.has_classes:
                raise GateUsageError(f"per_class= needs classes, and this task is {target.task}.")
            specs = {f"class {label}": replace(spec, label=label) for label in target.classes}
        subgroups = [
            replace(subgroup, called=f"{spec} for {subgroup.name}") if self.per_class else subgroup
            for name, each in specs.items()
            for rows in self._row_subgroups(name, each, evaluation)
            for subgroup in self.divided(rows)
        ]
        if not any(subgroup.applies for subgroup in subgroups):
            raise UndefinedScore(f"{spec} does not apply to any slice: {subgroups[0].measured}")
        return counted_among(subgroups)

    def divided(self, subgroup: Subgroup) -> list[Subgroup]:
        """For a gate that has pieces of its own within each fold or slice."""
        return [subgroup]

    def _rows_behind(self, score: Score) -> int:
        return score.sample.distinct_positives if self.per_class else score.distinct_rows

    def _row_subgroups(
        self, name: str, spec: MetricSpec, evaluation: EvaluatedModel
    ) -> Iterator[Subgroup]:
        whole = self.measure(evaluation, spec)
        folds: dict[str, slice | None] = {"": None}
        if self.per_fold:
            if evaluation.source.kind != "cross-validation":
                raise GateUsageError("per_fold= needs folds. Use modelgate.cross_validate.")
            folds = {
                evaluation.split.folds[at].name or f"fold {at + 1}": fold
                for at, fold in enumerate(whole.folds[: len(whole.fold_values)])
            }
        for fold_name, fold in folds.items():
            prefix = [each for each in (name, fold_name) if each]
            if not self.by:
                score = whole if fold is None else whole.within(fold)
                yield Subgroup(", ".join(prefix), spec, self._rows_behind(score), score, fold)
                continue
            slices = slices_by(evaluation.data, self.by, whole.sample.rows, fold)
            for subgroup in slice_subgroups(whole, spec, slices, self.min_rows, self.max_unjudged):
                yield replace(subgroup, name=", ".join([*prefix, subgroup.name]))


def described(verdict: Verdict, score: Score) -> Verdict:
    """Add how the score was taken."""
    sample = score.described_sample
    verdict.pooled, verdict.threshold = score.pooled, sample.threshold
    verdict.label = None if (label := score.scorer.spec.label) is None else str(label)
    own = score.scorer.target
    of_one_class = score.positive_class is not None or score.scorer.asks_for_positive(sample)
    if of_one_class and own.positive is not None and own is not YES_OR_NO:
        verdict.positive_class = str(own.classes[own.positive])
    if verdict.score == score.value:
        verdict.folds = score.shown_folds
    if score.scorer.spec.point and verdict.threshold is not None:
        verdict.notes.append(f"at threshold {verdict.threshold:.6g}")
    verdict.notes += score.scorer.notes(sample)
    target = sample.target
    if target.has_classes and not target.is_binary and not (score.is_slice or sample.support.all()):
        untested = [target.classes[at] for at in np.flatnonzero(sample.support == 0)]
        verdict.notes.append(f"no test row of class {listed(untested, 4)}")
    return verdict


def require_can_fail(limit_check: LimitCheck, score: Score) -> LimitCheck:
    """A limit that even the worst possible score would meet proves nothing."""
    worst = score.metric.low if limit_check.sign > 0 else score.metric.high
    if limit_check.sign * (limit_check.limit - worst) <= 0:
        raise UndefinedScore(
            f"{limit_check.subject} would pass with any score (required {limit_check.required}). "
            "It needs more rows, a smaller tolerance or a better score to compare with"
        )
    return limit_check


class GapGate(MetricGate):
    """A limit on the distance between two scores, in the metric's own units."""

    def __init__(self, metric: object, limit: float, options: dict[str, Any]) -> None:
        if metric is None or isinstance(metric, int | float):
            raise GateUsageError("The metric comes first, then the limit: ('f1', 0.05).")
        super().__init__(metric, options)
        self.limit = arguments.not_negative("The limit", limit)
        self.require_reachable("limit", self.limit)
