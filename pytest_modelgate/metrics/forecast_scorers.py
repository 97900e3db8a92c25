"""Means over rows that need more than their formula: bias, WAPE, coverage and quantile losses."""

from functools import partial

import numpy as np

from pytest_modelgate.metrics.formulas import errors, widths
from pytest_modelgate.metrics.mean_scorer import MeanScorer
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.formatting import listed, number


class BiasScorer(MeanScorer):
    def prepare(self) -> None:
        # The mean of the folds' sizes would be above 0 for a model that has no bias.
        self.always_pooled = True

    def notes(self, sample: ScoringData) -> list[str]:
        signed = np.atleast_1d(np.average(errors(sample), 0, sample.weight))
        if len(signed) > 1:
            return [f"predicted less actual: {listed(map(number, signed), 4)}"]
        side = f"too {'high' if signed[0] > 0 else 'low'}"
        return [f"{'+' * int(signed[0] > 0)}{number(signed[0])}: {side}"] if signed[0] else []


class WapeScorer(MeanScorer):
    def why_undefined(self, sample: ScoringData) -> str | None:
        totals = sample.weights @ abs(sample.y_true)
        return None if np.all(totals) else "the target is 0 in every test row"


class CoverageScorer(MeanScorer):
    is_binomial = True

    def trials(self, sample: ScoringData) -> float | None:
        return sample.effective_rows

    def notes(self, sample: ScoringData) -> list[str]:
        """Any coverage can be had with intervals that are wide enough."""
        width = np.average(widths(sample), weights=sample.weight)
        return [f"mean width {number(width)}"]


class QuantileScorer(MeanScorer):
    def prepare(self) -> None:
        self.formula = partial(self.formula, **dict(self.spec.parameters))


SCORERS = {
    "bias": BiasScorer,
    "wape": WapeScorer,
    "coverage": CoverageScorer,
    "pinball": QuantileScorer,
    "interval_score": QuantileScorer,
}
