"""Metrics that average something over the rows: errors, losses, silhouettes."""

from dataclasses import replace

import numpy as np

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.formulas import calibration_bins
from pytest_modelgate.metrics.scorer import Scorer, has_all_classes
from pytest_modelgate.metrics.scoring_data import ScoringData, sum_by
from pytest_modelgate.utils.typing import Array


class MeanScorer(Scorer):
    def prepare(self) -> None:
        # Chance alone adds to the calibration error, and the more so the fewer the rows.
        self.always_pooled = self.metric.name == "calibration_error"
        if self.viewed.is_multioutput and isinstance(self.target.classes[0], str):
            raise GateUsageError(f"{self.metric.name} needs numbers, and these labels are text.")

    def view(self, sample: ScoringData) -> ScoringData:
        sample = super().view(sample)
        if self.viewed.is_multioutput:
            y_true, output = (
                self.target.decode(codes).astype(float) for codes in (sample.y_true, sample.y_pred)
            )
            sample = replace(
                sample, target=self.target.converted("regression"), y_true=y_true, y_pred=output
            )
        if self.metric.name == "mape" and (zeros := int((sample.y_true == 0).sum())):
            raise GateUsageError(
                f"MAPE is undefined where the target is 0, which it is in {zeros:,} of the tested "
                "rows. Use mae or rmse, or leave those rows out."
            )
        return sample

    def value(self, sample: ScoringData) -> float:
        if self.metric.sklearn is None:
            terms = [np.average(term, 0, sample.weight) for term in self.formula(sample)]
            return float(np.mean(self._finish(terms)))
        if self.viewed.is_binary:
            return self.call_sklearn(sample, sample.y_true, sample.y_pred[:, 1], labels=[0, 1])
        if self.viewed.one_class_per_row:
            labels = np.arange(len(self.target.classes))
            return self.call_sklearn(sample, sample.y_true, sample.y_pred, labels=labels)
        return self.call_sklearn(sample, sample.y_true, sample.y_pred)

    def leave_out(self, sample: ScoringData, blocks: Array, count: int) -> Array:
        blocks = blocks.astype(np.intp)

        def sums_without(values: Array) -> Array:
            sums = sum_by(blocks, count, values).reshape(count, -1)
            return np.asarray(sums.sum(0) - sums)

        weights = sums_without(sample.weights)
        means = [
            sums_without(term if sample.weight is None else (term.T * sample.weight).T) / weights
            for term in self.formula(sample)
        ]
        values = self._finish(means)
        # R2 is undefined for a constant output, so that output is left out.
        return np.asarray(np.nanmean(np.where(np.isfinite(values), values, np.nan), axis=1))

    def _finish(self, means: list[Array]) -> Array:
        return self.metric.finish(*means) if self.metric.finish else means[0]

    def why_undefined(self, sample: ScoringData) -> str | None:
        flat = self.metric.name == "r2" and not np.ptp(sample.y_true, axis=0).any()
        return "the target is the same in every test row" if flat else None

    def chance_bias(self, sample: ScoringData) -> float:
        if self.metric.name != "calibration_error":
            return 0.0
        stated, _, bins = calibration_bins(sample)
        variances = np.bincount(bins, sample.weights**2 * stated * (1 - stated))
        return float(np.sqrt(2 / np.pi * variances).sum() / sample.weights.sum())

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        return has_all_classes(fold, whole) and super().can_score_fold(fold, whole)

    def trials(self, sample: ScoringData) -> float | None:
        return sample.effective_rows if sample.method == "predict_proba" else None
