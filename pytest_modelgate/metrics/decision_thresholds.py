"""Turning scores into labels, at a given threshold or at the best one that meets a condition."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import confusion_matrix_at_thresholds

from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.metrics.builtin import METRICS, Metric
from pytest_modelgate.metrics.confusion_counts import Counts, ratio
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import POINTS, MetricSpec
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array

_ROUNDING = 1e-12


def labels_at_threshold(sample: ScoringData, spec: MetricSpec) -> ScoringData:
    multilabel = sample.target.is_multilabel
    if not sample.target.is_binary and not (multilabel and spec.point is None):
        raise GateUsageError(
            f"A threshold separates one class from the rest, and this task is "
            f"{sample.target.task}. Name the class with label=."
        )
    threshold = _best_threshold(sample, spec) if spec.threshold is None else spec.threshold
    if sample.method == "predict_proba" and spec.point is None and not 0 < threshold <= 1:
        raise GateUsageError(
            f"threshold={threshold:g} applies to a probability, so it must be above 0 and at "
            "most 1."
        )
    if multilabel:
        labels = sample.y_pred >= threshold
    else:
        positive = sample.target.required_positive("A threshold")
        labels = (sample.y_pred[:, positive] >= threshold) == bool(positive)
    return replace(sample, y_pred=labels.view(np.int8), method="predict", threshold=threshold)


def counts_at_each_threshold(sample: ScoringData, positive: int) -> tuple[Counts, Array]:
    tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds(
        sample.is_class(positive), sample.y_pred[:, positive], sample_weight=sample.weight
    )
    return Counts(tp, fp, fn, tn), thresholds


def at_thresholds(metric: Metric, counts: Counts) -> Array:
    """A metric of counts at each threshold."""
    assert metric.formula is not None
    if metric.average is None:
        part, whole = metric.formula(counts)
        return np.asarray(part) if metric.family == "total" else ratio(part, whole)
    other_class = Counts(counts.tn, counts.fn, counts.fp, counts.tp)
    part, whole = metric.formula(Counts(*np.stack([counts, other_class], axis=-1)))
    micro = metric.average == "micro"
    return ratio(part.sum(-1), whole.sum(-1)) if micro else np.asarray(ratio(part, whole).mean(-1))


def slack(point: tuple[str, float], counts: Counts) -> Array:
    """By how much each threshold meets the condition. Negative where it does not."""
    held = METRICS[POINTS[point[0]]]
    sign = 1 if held.higher_is_better else -1
    return np.asarray(sign * (at_thresholds(held, counts) - point[1]) + _ROUNDING)


def _best_threshold(sample: ScoringData, spec: MetricSpec) -> float:
    assert spec.point is not None
    option, wanted = spec.point
    positive = sample.target.required_positive(option)
    if not sample.support.all():
        raise UndefinedScore(f"{option} needs rows of both classes, and these have only one")
    counts, thresholds = counts_at_each_threshold(sample, positive)
    room = slack(spec.point, counts)
    if room.max() < 0:
        nearest = room.argmax()
        reached = at_thresholds(METRICS[POINTS[option]], counts)[nearest]
        raise UndefinedScore(
            f"no threshold reaches {option}={wanted:g}; the nearest is "
            f"{number(reached, wanted)}, at threshold {thresholds[nearest]:.6g}"
        )
    goal = spec.metric
    if goal.family == "custom" or goal.higher_is_better is None or spec.average:
        goal = METRICS["precision" if option == "at_recall" else "recall"]
    merit = np.where(
        room >= 0, at_thresholds(goal, counts) * (1 if goal.higher_is_better else -1), -np.inf
    )
    return float(thresholds[merit.argmax()])
