"""Metrics of predicted labels: shares and totals of true and false positives and negatives."""

from dataclasses import replace

import numpy as np

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.confusion_counts import Counts, class_counts, ratio, row_counts
from pytest_modelgate.metrics.one_against_rest import OneAgainstRest
from pytest_modelgate.metrics.scorer import Scorer, has_all_classes
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array


class CountScorer(Scorer):
    def prepare(self) -> None:
        metric = self.metric
        self.always_pooled = is_total = metric.family == "total"
        usual = None if self.viewed.is_binary else "micro" if is_total else "macro"
        self.average = metric.average or self.spec.average or usual
        # With several outputs, a row is right when all of them are.
        is_accuracy = metric.name in ("accuracy", "error_rate")
        self.whole_rows = is_accuracy and not self.viewed.one_class_per_row
        self.is_binomial = is_accuracy or (self.average is None and metric.name != "f1")
        self.is_binary_precision = metric.name == "precision" and self.average is None
        self.has_shortcut = self.average != "samples"
        # Whether a guessing dummy can be scored at its expected counts.
        self.takes_chances = self.has_shortcut and not self.whole_rows
        self.positive = 1
        if self.average is None and self.label is None:
            self.positive = self.target.required_positive(metric.name)
        if metric.name == "selection_rate" and not (
            self.viewed.is_binary or self.viewed.is_multilabel
        ):
            raise GateUsageError("selection_rate is the share of one class. Name it with label=.")

    def view(self, sample: ScoringData) -> ScoringData:
        has_labels = sample.method == "predict" and sample.chances is None
        if self.label is not None and has_labels and sample.target.one_class_per_row:
            return OneAgainstRest(sample, self.label)
        sample = super().view(sample)
        if not self.whole_rows:
            return sample
        right = (sample.y_true == sample.y_pred).all(1).view(np.int8)
        return replace(
            sample,
            target=sample.target.converted("binary"),
            y_true=np.ones_like(right),
            y_pred=right,
        )

    def value(self, sample: ScoringData) -> float:
        if self.average == "samples":
            return float(np.average(self._row_values(sample), weights=sample.weight))
        ours = sample.chances is not None or sample.target.is_multioutput
        if self.metric.sklearn and not (ours or isinstance(sample, OneAgainstRest)):
            options: dict[str, object] = {}
            if self.metric.average is None:
                options = {"average": self.average or "binary", "zero_division": 0}
                options |= {} if self.average else {"pos_label": self.positive}
            return self.call_sklearn(sample, sample.y_true, sample.y_pred, **options)
        values = [self._combine(_counts(each)) for each in _outputs(sample)]
        return float(self._over_outputs(values)[0])

    def leave_out(self, sample: ScoringData, blocks: Array, count: int) -> Array:
        if not self.has_shortcut:
            return self.mean_without_each(self._row_values(sample), sample, blocks, count)
        rests = (_counts(s, blocks, count).without_each() for s in _outputs(sample))
        return self._over_outputs([self._combine(rest) for rest in rests])

    def _row_values(self, sample: ScoringData) -> Array:
        return ratio(*self.formula(row_counts(sample)))

    def _over_outputs(self, values: list[Array]) -> Array:
        total = np.sum(values, axis=0)
        return np.asarray(total if self.metric.family == "total" else total / len(values))

    def _combine(self, counts: Counts) -> Array:
        part, whole = self.formula(counts)
        if self.average is None:
            part, whole = part[:, [self.positive]], whole[:, [self.positive]]
        if self.metric.family == "total":
            return np.asarray(part.sum(1))
        if self.average in (None, "micro"):
            return ratio(part.sum(1), whole.sum(1))
        weights = self._class_weights(counts)
        return np.asarray((ratio(part, whole) * weights).sum(1) / weights.sum(1))

    def _class_weights(self, counts: Counts) -> Array:
        real = counts.tp + counts.fn
        if self.average == "weighted":
            return np.asarray(real)
        if self.viewed.is_multilabel:
            return np.ones_like(real)
        # As in scikit-learn: balanced accuracy counts real classes, the rest predicted ones too.
        seen = real if self.metric.average else real + counts.fp
        return np.asarray(seen > 1e-12 * real.sum(1, keepdims=True), float)

    def why_undefined(self, sample: ScoringData) -> str | None:
        needs = self.metric.needs
        if needs is None or sample.target.is_multioutput:
            return None
        present = sample.support > 0
        if self.average is None:
            wanted = self.positive if needs == "positive" else 1 - self.positive
            return None if present[wanted] else self.absent(needs == "positive")
        if self.viewed.is_multilabel:
            return None if present.any() or needs == "negative" else "no test row has any label"
        one_class = needs != "positive" and present.sum() < 2
        return "all test rows are of one class" if one_class else None

    def why_undefined_on_slice(self, sample: ScoringData) -> str | None:
        """A slice without positives can still be full of false alarms."""
        reason = self.why_undefined(sample)
        if reason is None or self.metric.name == "balanced_accuracy":
            return None
        if self.metric.name not in ("precision", "f1", "jaccard"):
            return reason
        flagged = _counts(sample).fp[0]
        return (
            None if (flagged[self.positive] if self.average is None else flagged.any()) else reason
        )

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        each_class_counts = self.average == "macro" or self.metric.needs == "both"
        complete = not each_class_counts or has_all_classes(fold, whole)
        return complete and super().can_score_fold(fold, whole)

    def trials(self, sample: ScoringData) -> float:
        if sample.target.is_multioutput or self.average in ("samples", "weighted"):
            return sample.effective_rows
        if self.average is None:
            wholes = sample.effective_count(lambda each: self.formula(_counts(each))[1])
            trials = float(wholes[0, self.positive])
            # With nothing flagged the precision is 0, as surely as there were positives to flag.
            unflagged = self.is_binary_precision and not trials
            return float(sample.effective_support[self.positive]) if unflagged else trials
        if self.average == "micro" and self.metric.needs != "both":
            return sample.effective_rows
        return balanced_trials(sample.effective_support)


def balanced_trials(support: Array) -> float:
    """Where each class counts the same, the rarest one decides how much a single row can move."""
    present = support[support > 0]
    return float(len(present) * (present.min() + 1) - 1) if len(present) else 0.0


def _counts(sample: ScoringData, cells: Array | None = None, count: int = 1) -> Counts:
    if isinstance(sample, OneAgainstRest):
        return sample.counts(cells, count)
    return class_counts(sample, cells, count)


def _outputs(sample: ScoringData) -> list[ScoringData]:
    if not sample.target.is_multioutput:
        return [sample]
    return [sample.column(index) for index in range(sample.y_true.shape[1])]
