"""The base class of the scorers. Each family of metrics has one subclass."""

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.metrics

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.metrics.decision_thresholds import labels_at_threshold
from pytest_modelgate.metrics.row_inputs import RowInputs
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import MetricSpec, takes_label
from pytest_modelgate.utils.typing import Array


class Scorer:
    """A metric applied to one kind of target."""

    # Taken over all rows at once, because a mean over folds would mislead.
    always_pooled = False
    # Whether the value is successes out of trials, for which an exact interval exists.
    is_binomial = False
    # Whether `leave_out` costs about one pass over the rows, and so can be given many blocks.
    has_shortcut = True
    # Set by the evaluation, for a user's metric that reads columns or models.
    inputs: RowInputs

    def __init__(self, spec: MetricSpec, target: Target) -> None:
        self.spec, self.metric, self.target = spec, spec.metric, target
        self.formula: Any = spec.metric.formula
        self.label = None
        if spec.label is not None:
            if not target.has_classes:
                raise GateUsageError(
                    f"label= and per_class= pick a class, and this task is {target.task}."
                )
            self.label = target.position(spec.label, "label")
        # The target as the metric sees it, and the class that a binary metric is about.
        self.viewed = target if self.label is None else target.converted("binary")
        self.scored_class = target.shown_class if self.label is None else self.label
        if not self.metric.applies_to(self.viewed.task):
            raise GateUsageError(self._wrong_task())
        if spec.average == "samples" and not self.viewed.is_multilabel:
            raise GateUsageError("average='samples' is for multilabel data. Use 'macro'.")
        self.prepare()

    def prepare(self) -> None:
        """Check and work out what is particular to this family of metrics."""

    def _wrong_task(self) -> str:
        advice = self.viewed.wrong_metric_advice
        if self.viewed.is_multilabel and takes_label(self.metric):
            advice = "Ask for it label by label, with label= or per_class=True."
        if self.metric.tasks == ("clustering",):
            advice = "Evaluate the model with modelgate.cluster(model, X)."
        if self.metric.tasks in (("ranking",), ("interval",)) and not self.viewed.is_ranking:
            advice = f"To use it, pass task={self.metric.tasks[0]!r}."
        return f"{self.metric.name} does not apply to a {self.viewed.task} task. {advice}"

    def view(self, sample: ScoringData) -> ScoringData:
        """The sample as the metric sees it, after `label=` and any threshold."""
        if self.label is not None:
            sample = sample.one_against_rest(self.label)
        if self.spec.uses_threshold and sample.method != "predict":
            sample = labels_at_threshold(sample, self.spec)
        return sample

    def value(self, sample: ScoringData) -> float:
        raise NotImplementedError

    def value_or_nan(self, sample: ScoringData) -> float:
        """The value, or NaN on failure: a metric need not work on rows that the plugin made up."""
        if not sample.has_weight or self.why_undefined(sample):
            return np.nan
        try:
            return self.value(sample)
        except ModelError:
            return np.nan

    def why_undefined(self, sample: ScoringData) -> str | None:
        return None

    def why_undefined_on_slice(self, sample: ScoringData) -> str | None:
        return self.why_undefined(sample)

    def asks_for_positive(self, sample: ScoringData) -> bool:
        """Whether a metric function takes `pos_label` for this kind of output."""
        return False

    def chance_bias(self, sample: ScoringData) -> float:
        """The error that even a perfect model would show on these rows, by chance alone."""
        return 0.0

    def notes(self, sample: ScoringData) -> list[str]:
        """What a verdict must show beside the value."""
        return []

    def can_score_fold(self, fold: ScoringData, whole: ScoringData) -> bool:
        return self.why_undefined(fold) is None

    def leave_out(self, sample: ScoringData, blocks: Array, count: int) -> Array:
        """The value without each block of rows in turn; NaN where there is none."""
        values = np.full(count, self.value(sample))
        for block in np.unique(blocks):
            values[block] = self.value_or_nan(sample.take(blocks != block))
        return values

    def mean_without_each(
        self, values: Array, sample: ScoringData, blocks: Array, count: int
    ) -> Array:
        """`leave_out` for average='samples', where each row has one of these values."""
        means = np.full(count, np.nan)
        for block in range(count):
            rest = replace(sample, weight=sample.weights * (blocks != block))
            if rest.has_weight and not self.why_undefined(rest):
                means[block] = np.average(values, weights=rest.weight)
        return means

    def trials(self, sample: ScoringData) -> float | None:
        """How many right-or-wrong outcomes the value rests on, where that has a meaning."""
        return None

    def least_error(self, sample: ScoringData) -> float:
        """For a metric without trials: how much one small error changes the value."""
        return abs(self.value_or_nan(_with_one_small_error(sample)) - self.value(sample))

    def higher_is_better(self, sample: ScoringData) -> bool | None:
        return self.metric.higher_is_better

    def call_sklearn(
        self, sample: ScoringData, y_true: Array, output: Array, **options: object
    ) -> float:
        function = getattr(sklearn.metrics, str(self.metric.sklearn))
        with sklearn.config_context(skip_parameter_validation=True):
            return float(function(y_true, output, sample_weight=sample.weight, **options))

    def absent(self, positive: bool) -> str:
        name = self.target.classes[self.scored_class]
        return f"no test row is of {'class' if positive else 'a class other than'} {name!r}"


def has_all_classes(fold: ScoringData, whole: ScoringData) -> bool:
    if not whole.target.has_classes:
        return True
    return bool(((fold.support > 0) == (whole.support > 0)).all())


def _with_one_small_error(sample: ScoringData) -> ScoringData:
    """Numbers off by a rounding error, or one row of the rarest class got wrong."""
    if sample.target.is_numeric:
        return replace(sample, y_pred=sample.y_pred + 1e-6 * sample.y_true.std(0))
    if not sample.target.one_class_per_row or sample.method != "predict":
        return sample
    rarest = np.where(sample.support > 0, sample.support, np.inf).argmin()
    output = sample.y_pred.copy()
    row = np.argmax((sample.y_true == rarest) & (output == rarest))
    output[row] = (rarest + 1) % len(sample.target.classes)
    return replace(sample, y_pred=output)
