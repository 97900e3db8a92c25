"""ROC AUC and average precision: how well the scores rank the rows."""

import numpy as np

from pytest_modelgate.metrics.confusion_counts import Counts
from pytest_modelgate.metrics.count_scorer import balanced_trials
from pytest_modelgate.metrics.scorer import Scorer, has_all_classes
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array

# The standard error is exact up to this many distinct scores of positives, and close beyond.
_MOST_THRESHOLDS = 256


class RankScorer(Scorer):
    def prepare(self) -> None:
        self.average = self.spec.average or (None if self.viewed.is_binary else "macro")
        self.has_shortcut = self.average != "samples"
        if self.average is None and self.label is None and self.metric.name != "roc_auc":
            self.target.required_positive(self.metric.name)

    def _classes(self, sample: ScoringData) -> list[int]:
        if self.average is None:
            return [sample.target.shown_class]
        if self.average in ("micro", "samples"):
            return list(range(len(sample.target.classes)))
        return np.flatnonzero(sample.has_both_sides).tolist()

    def value(self, sample: ScoringData) -> float:
        if self.average == "samples":
            return float(np.average(self._row_values(sample), weights=sample.weight))
        classes = self._classes(sample)
        if len(classes) == 1:
            return self.call_sklearn(
                sample, sample.is_class(classes[0]).view(np.int8), sample.y_pred[:, classes[0]]
            )
        y_true = np.column_stack([sample.is_class(position) for position in classes])
        return self.call_sklearn(sample, y_true, sample.y_pred[:, classes], average=self.average)

    def leave_out(self, sample: ScoringData, blocks: Array, count: int) -> Array:
        if not self.has_shortcut:
            return self.mean_without_each(self._row_values(sample), sample, blocks, count)
        classes = self._classes(sample)
        if self.average == "micro":
            real = np.concatenate([sample.is_class(position) for position in classes])
            weights, blocks = (np.tile(each, len(classes)) for each in (sample.weights, blocks))
            return self._values_without_each(real, sample.y_pred.T.ravel(), weights, blocks, count)
        values = [
            self._values_without_each(
                sample.is_class(c), sample.y_pred[:, c], sample.weight, blocks, count
            )
            for c in classes
        ]
        shares = None
        if self.average == "weighted":
            sizes = [
                np.bincount(blocks, sample.weights * sample.is_class(c), count) for c in classes
            ]
            shares = [size.sum() - size for size in sizes]
        return np.asarray(np.average(values, axis=0, weights=shares))

    def _row_values(self, sample: ScoringData) -> Array:
        """How well each row's labels are ranked. scikit-learn would loop over the rows."""
        order = np.argsort(sample.y_pred, axis=1)[:, ::-1]
        scores, real = (np.take_along_axis(v, order, 1) for v in (sample.y_pred, sample.y_true))
        # Tied labels are flagged together, once the last of them is reached.
        is_last = np.ones(scores.shape, bool)
        is_last[:, :-1] = scores[:, :-1] != scores[:, 1:]
        tp, fp = (np.maximum.accumulate(v.cumsum(1) * is_last, axis=1) for v in (real, 1 - real))
        with np.errstate(invalid="ignore"):
            values = self.formula(Counts(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp))
        # As in scikit-learn, a row without labels has an average precision of 0, and no AUC.
        values = values if self.metric.name == "roc_auc" else np.nan_to_num(values)
        return np.asarray(np.where(sample.weights > 0, values, 0))

    def _values_without_each(
        self, real: Array, scores: Array, weight: Array | None, blocks: Array, count: int
    ) -> Array:
        edges = np.unique(scores[real])
        edges = edges[:: -(-len(edges) // _MOST_THRESHOLDS)]
        above = np.searchsorted(edges, scores)
        # Scores equal to an edge get a bin of their own, so that ties stay ties.
        bins = 2 * above + (np.append(edges, np.inf)[above] == scores)
        width = 2 * len(edges) + 1
        slots = (blocks.astype(np.intp) * 2 + real) * width + bins
        tally = np.bincount(slots, weight, count * 2 * width).reshape(count, 2, width)
        fp, tp = np.cumsum((tally.sum(0) - tally)[..., ::-1], axis=-1).transpose(1, 0, 2)
        return np.asarray(self.formula(Counts(tp, fp, tp[:, -1:] - tp, fp[:, -1:] - fp)))

    def why_undefined(self, sample: ScoringData) -> str | None:
        if sample.has_both_sides.any():
            return None
        if self.viewed.is_binary:
            return self.absent(not sample.support[sample.target.shown_class])
        return "no class has test rows both in and out of it"

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        same_sides = (fold.has_both_sides == whole.has_both_sides).all()
        return bool(same_sides) and has_all_classes(fold, whole)

    def trials(self, sample: ScoringData) -> float:
        support = sample.effective_support
        if self.average is None and self.metric.name != "roc_auc":
            return float(support[sample.target.shown_class])
        return (
            balanced_trials(support) if self.average in (None, "macro") else sample.effective_rows
        )
