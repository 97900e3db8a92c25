"""Scoring with a user's function or a scikit-learn scorer, which can only be called."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pytest_modelgate.data.tensors import as_array
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.custom import MetricFunction
from pytest_modelgate.metrics.scorer import Scorer, has_all_classes
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly, wrap_user_errors

_REPEATS = 4
_PROBED_ROWS = 5000


class CustomScorer(Scorer):
    has_shortcut = False

    def prepare(self) -> None:
        assert isinstance(self.metric.finish, MetricFunction)
        self._function = self.metric.finish
        # The first sample seen. Slices and dummies come later, and share what was learnt from it.
        self._whole: ScoringData | None = None
        self._function.require_target(self.target)
        if self.target.task == "clustering" and not self.target.classes:
            raise GateUsageError(
                f"{self.metric.name} compares clusters with known labels. "
                "Pass them as modelgate.cluster(model, X, y)."
            )
        if self.metric.needs == "positive" and self.label is None and self.viewed.is_binary:
            self.label = self.target.required_positive(self.metric.name)

    def view(self, sample: ScoringData) -> ScoringData:
        sample = super().view(sample)
        if self._whole is None:
            self._whole = sample
            if self._function.known_direction is None:
                self._require_deterministic(sample)
        return sample

    def _require_deterministic(self, sample: ScoringData) -> None:
        """Randomness in a metric would inflate its standard error, and so let any drop pass."""
        with quietly():
            values = [self.value_or_nan(sample) for _ in range(_REPEATS)]
        if not np.allclose(values, values[0], 1e-6, 1e-12, equal_nan=True):
            raise GateUsageError(
                f"The metric {self.metric.name} gives different values for the same rows: "
                f"{', '.join(f'{value:.7g}' for value in values)}. Seed it inside the function, "
                "or score one row at a time under @pytest_modelgate.metric(per_row=True)."
            )

    def value(self, sample: ScoringData) -> float:
        with wrap_user_errors(f"the metric {self.metric.name}"):
            value = self._function(sample, self.inputs)
        return one_number(self.metric.name, value)

    def asks_for_positive(self, sample: ScoringData) -> bool:
        return self.label is None and self._function.wants_positive(sample)

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        return has_all_classes(fold, whole)

    def higher_is_better(self, sample: ScoringData) -> bool | None:
        name, function = self.metric.name, self._function
        if function.stated is not None:
            return function.stated
        stated, known = function.greater_is_better, function.known_direction
        if known is not None and stated not in (None, known):
            raise GateUsageError(
                f"For {name}, {'higher' if known else 'lower'} is better, and its scorer says "
                f"otherwise. Use make_scorer(..., greater_is_better={known})."
            )
        if known is not None or stated is False:
            return self.metric.higher_is_better
        # True is also what a scorer says when nothing was stated.
        if stated and self._probed is False:
            raise GateUsageError(
                f"{name} is lowest for perfect predictions, and its scorer says that higher is "
                "better. Use make_scorer(..., greater_is_better=False). If higher really is "
                "better, do so with a function that returns the negative."
            )
        return stated or self._probed

    @cached_property
    def _probed(self) -> bool | None:
        """Whether perfect predictions score higher than useless ones. None if that is unclear."""
        assert self._whole is not None
        random = np.random.default_rng(0)
        sample = self._whole.take(random.permutation(len(self._whole))[:_PROBED_ROWS])

        def value_of(predicted: Array) -> float:
            return self.value_or_nan(replace(sample, y_pred=_as_output(predicted, sample)))

        perfect = value_of(sample.y_true)
        gains = np.array([perfect - value_of(bad.y_pred) for bad in useless_predictions(sample)])
        rises, falls = (gains > 0).any(), (gains < 0).any()
        if rises == falls:
            return None
        span = np.nanmax(abs(gains))
        beyond_perfect = (self.value_or_nan(sample) - perfect) * (1 if rises else -1)
        if beyond_perfect > 1e-6 * span:
            return None
        if sample.target.is_numeric:
            # A metric that jumps at perfect predictions, such as the share of rows that are
            # overestimated, has no better direction.
            noise = 1e-6 * sample.y_true.std(0) * random.normal(size=sample.y_true.shape)
            if abs(value_of(sample.y_true + noise) - perfect) > span / 10:
                return None
        return bool(rises)


def one_number(name: str, value: Any) -> float:
    value = as_array(value)
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        raise GateUsageError(
            f"The metric {name} must return one number, not a {type(value).__name__}."
        )
    return float(value)


def _as_output(predicted: Array, sample: ScoringData) -> Array:
    """Predictions as the sample's method would give them, if it were almost certain."""
    if sample.method == "predict":
        return predicted
    multilabel = sample.target.is_multilabel
    chosen = (
        predicted == 1
        if multilabel
        else predicted[:, None] == np.arange(len(sample.target.classes))
    )
    if sample.method == "predict_proba":
        return np.where(chosen, 1 - 1e-12, 1e-12)
    return np.where(chosen, 30.0, -30.0)


def useless_predictions(sample: ScoringData) -> list[ScoringData]:
    """The same rows with useless predictions: extremes, a shuffle, then every class wrong."""
    y_true = sample.y_true
    outputs = [np.full_like(y_true, value) for value in (y_true.min(), y_true.max())]
    outputs.append(np.random.default_rng(0).permutation(y_true))
    # Cluster scores ignore the names of the clusters, so renumbering changes nothing.
    if sample.target.has_classes or sample.target.is_multioutput:
        classes = 2 if sample.target.is_multilabel else len(sample.target.classes)
        outputs.append((y_true.astype(np.intp) + 1) % classes)
    return [replace(sample, y_pred=output) for output in outputs]
