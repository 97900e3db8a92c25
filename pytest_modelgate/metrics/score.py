"""A score over folds, with the standard error that its rows give it."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError, NotApplicable, UndefinedScore
from pytest_modelgate.metrics.count_scorer import CountScorer
from pytest_modelgate.metrics.jackknife_blocks import Assignment, Blocks
from pytest_modelgate.metrics.scorer import Scorer
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly
lazy from pytest_modelgate.metrics.custom_scorer import CustomScorer, useless_predictions
lazy from pytest_modelgate.metrics.estimator_scorer import EstimatorScorer
lazy from pytest_modelgate.metrics.forecast_scorers import SCORERS
lazy from pytest_modelgate.metrics.mean_scorer import MeanScorer
lazy from pytest_modelgate.metrics.per_row_scorer import PerRowScorer
lazy from pytest_modelgate.metrics.query_scorer import QueryScorer
lazy from pytest_modelgate.metrics.rank_scorer import RankScorer

FEWEST_ROWS_IN_FOLD = 5
# The lambdas put off importing a scorer until it is used.
_SCORERS: dict[str, Callable[[], type[Scorer]]] = {
    "share": lambda: CountScorer,
    "total": lambda: CountScorer,
    "ranking": lambda: RankScorer,
    "mean": lambda: MeanScorer,
    "per_row": lambda: PerRowScorer,
    "custom": lambda: CustomScorer,
    "estimator": lambda: EstimatorScorer,
}


def scorer_for(spec: MetricSpec, target: Target) -> Scorer:
    spec = spec.on(target)
    metric = spec.metric
    if target.is_ranking:
        return QueryScorer(spec, target)
    if spec.parameter("k") and metric.applies_to("ranking"):
        raise GateUsageError(f"{spec} scores a ranking. Pass task='ranking', or leave out k=.")
    if metric.family == "mean" and metric.name in SCORERS:
        return SCORERS[metric.name](spec, target)
    return _SCORERS[metric.family]()(spec, target)


class Score:
    """`folds` holds the slice of the sample that each fold tests."""

    def __init__(
        self,
        scorer: Scorer,
        sample: ScoringData,
        folds: Sequence[slice],
        blocks: Blocks,
        *,
        viewed: bool = False,
        is_slice: bool = False,
        scale: float | None = None,
    ) -> None:
        self.scorer, self.metric, self.blocks = scorer, scorer.metric, blocks
        self.folds = folds
        self._before_threshold = None if viewed or sample.method == "predict" else sample
        self.sample = sample if viewed else scorer.view(sample)
        self.label = str(scorer.spec)
        # A total counts each row once, however often it is tested.
        self._scale = scale or (1 / blocks.repeats if self.metric.family == "total" else 1.0)
        self.is_slice = is_slice
        if not self.sample.has_weight:
            raise NotApplicable(f"{self.label} is undefined: no test row has any weight")
        why_undefined = scorer.why_undefined_on_slice if is_slice else scorer.why_undefined
        if reason := why_undefined(self.sample):
            raise NotApplicable(f"{self.label} is undefined: {reason}")
        by_fold = (
            not scorer.always_pooled and scorer.spec.point is None and self._can_score_each_fold
        )
        self.pooled = len(folds) > 1 and not by_fold
        if len(folds) > 1 and by_fold:
            self.value = float(np.mean(self.fold_values))
        else:
            self.value = self._value_of(self.sample) * self._scale
        if not math.isfinite(self.value):
            raise UndefinedScore(f"{self.label} is {self.value}, not a finite number")

    def _value_of(self, sample: ScoringData) -> float:
        with nullcontext() if self.metric.family == "custom" else quietly():
            return self.scorer.value(sample)

    @cached_property
    def _fold_samples(self) -> list[ScoringData]:
        return [self.sample.take(fold) for fold in self.folds]

    @cached_property
    def _can_score_each_fold(self) -> bool:
        if len(self.folds) == 1:
            return True
        return all(fold.stop - fold.start >= FEWEST_ROWS_IN_FOLD for fold in self.folds) and all(
            fold.has_weight and self.scorer.can_score_fold(fold, self.sample)
            for fold in self._fold_samples
        )

    @cached_property
    def fold_values(self) -> list[float]:
        if len(self.folds) == 1:
            return [self.value]
        if not self._can_score_each_fold:
            raise UndefinedScore(
                f"{self.label} has no score per fold: a fold has under {FEWEST_ROWS_IN_FOLD} rows "
                "or lacks a class that it needs. Use fewer folds"
            )
        return [self._value_of(fold) for fold in self._fold_samples]

    @property
    def shown_folds(self) -> list[float]:
        """The fold scores, if the score is their mean."""
        return [] if self.pooled or len(self.folds) == 1 else self.fold_values

    @property
    def described_sample(self) -> ScoringData:
        """What a verdict reads its threshold, target and notes from."""
        return self.sample

    def within(self, which: Array | slice, blocks: Blocks | None = None) -> Score:
        """The score of some of the tested rows, taken together, at the same threshold."""
        part = self.sample.take(which)
        if blocks is None and isinstance(which, slice):
            blocks = self.blocks.of_one_fold(part.rows)
        return Score(
            self.scorer,
            part,
            [slice(0, len(part))],
            blocks or self.blocks,
            viewed=True,
            is_slice=True,
            scale=1 if isinstance(which, slice) else None,  # One fold holds no repeats.
        )

    def of_other(self, sample: ScoringData) -> Score:
        """The score of other predictions for the same rows."""
        return self._like(self.scorer.view(sample), self.blocks)

    def row_by_row(self) -> Score:
        """The same score, with the standard error that independent rows would give it."""
        return self._like(self.sample, self.blocks.row_by_row) if self.blocks.rows_depend else self

    def _like(self, sample: ScoringData, blocks: Blocks) -> Score:
        return Score(
            self.scorer,
            sample,
            self.folds,
            blocks,
            viewed=True,
            is_slice=self.is_slice,
            scale=self._scale,
        )

    @cached_property
    def positive_class(self) -> object | None:
        """The class that the score is of, if the other of the two would score differently."""
        target = self.scorer.target
        if target.positive is not None:
            try:
                scorer_for(self.scorer.spec, replace(target, positive=None))
            except GateUsageError:
                return target.classes[target.positive]  # type: ignore[no-any-return]
        return None

    @cached_property
    def higher_is_better(self) -> bool | None:
        with quietly():
            return self.scorer.higher_is_better(self.sample)

    @cached_property
    def values_when_wrong(self) -> list[float]:
        """The score of useless predictions of classes; in the last, every row is wrong."""
        target = self.sample.target
        if self.sample.method != "predict" or not (target.has_classes or target.is_multioutput):
            return []
        folds = [slice(None)] if self.pooled else self.folds
        with quietly():
            return [
                float(np.mean([self.scorer.value_or_nan(bad.take(fold)) for fold in folds]))
                for bad in useless_predictions(self.sample)
            ]

    @cached_property
    def distinct_rows(self) -> int:
        if self.blocks.repeats == 1:
            return len(self.sample)
        return self.sample.distinct_rows

    @cached_property
    def trials(self) -> float | None:
        """The right-or-wrong outcomes behind the score. Repeats and uneven weights add none."""
        trials = self.scorer.trials(self.sample)
        return None if trials is None else trials * self.distinct_rows / len(self.sample)

    @cached_property
    def least_error(self) -> float:
        """A perfect score is not a certain one: the next row could have gone wrong."""
        if self.metric.family == "total":
            return float(self.sample.weights.mean())
        if self.trials is not None:
            return 1 / (self.trials + 1)
        with quietly():
            change = np.nan_to_num(self.scorer.least_error(self.sample), posinf=0)
        return max(float(change), 1e-9 * abs(self.value))

    @cached_property
    def _blocks(self) -> Assignment:
        return self._blocks_of(self.sample)

    def _blocks_of(self, sample: ScoringData) -> Assignment:
        return self.blocks.assign(sample.rows, many=self.scorer.has_shortcut)

    @cached_property
    def dof(self) -> int:
        """Degrees of freedom: one less than the number of blocks that hold rows."""
        return int(np.count_nonzero(self._blocks.used)) - 1

    @cached_property
    def deviations(self) -> dict[str, Array]:
        """How far each block moves the score, for each way of computing it.

        A vector's length is a standard error, and the difference of two models' vectors gives the
        error of their difference. Where there are several ways, the largest counts.
        """
        blocks, used = self._blocks
        count = len(used)
        by_fold = len(self.folds) > 1 and not self.pooled
        # A user's metric may grow with the number of rows, so it is computed per fold if the
        # score is.
        is_custom = self.metric.family == "custom"
        deviations = {}
        with quietly():
            if by_fold and (is_custom or self.blocks.rows_depend):
                each = [
                    self.scorer.leave_out(sample, self._blocks_of(sample).blocks, count)
                    for sample in self._fold_samples
                ]
                deviations["folds"] = block_deviations(np.nanmean(each, axis=0), used)
            if not (by_fold and is_custom) or self.blocks.rows_depend:
                values = self.scorer.leave_out(self.sample, blocks, count) * self._scale
                if by_fold and is_custom:
                    values *= np.fmin(1, abs(self.value / np.nanmean(values)))
                deviations["rows"] = block_deviations(values, used)
            if self.scorer.spec.point and self._before_threshold is not None:
                deviations["threshold"] = self._threshold_deviations(self._before_threshold)
        return deviations

    def _threshold_deviations(self, scores: ScoringData) -> Array:
        """The threshold was chosen on these rows, so it moves with them."""
        blocks, used = self.blocks.assign(scores.rows, many=False)
        values = np.full(len(used), np.nan)
        for block in np.flatnonzero(used):
            try:
                values[block] = self.scorer.value(self.scorer.view(scores.take(blocks != block)))
            except UndefinedScore:
                continue
        return block_deviations(values * self._scale, used)

    @cached_property
    def error(self) -> float | None:
        """The standard error; `None` where a single block holds all the rows."""
        if self.dof < 1:
            return None
        return max(self.least_error, *(float(np.linalg.norm(s)) for s in self.deviations.values()))

    def required_error(self) -> float:
        if self.error is None:
            raise UndefinedScore(
                f"the standard error of {self.label} cannot be estimated from a single row, group "
                "or time"
            )
        return self.error


def block_deviations(left_out: Array, used: Array) -> Array:
    usable = used & np.isfinite(left_out)
    count = int(usable.sum())
    if count < 2:
        return np.zeros(len(left_out))
    scale = math.sqrt((count - 1) / count)
    return np.asarray(np.where(usable, scale * (left_out[usable].mean() - left_out), 0))
