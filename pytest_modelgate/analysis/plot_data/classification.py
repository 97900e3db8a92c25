"""Plot data for a classifier: confusions, classes, curves over the threshold, calibration."""

from typing import Any

import numpy as np

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.evaluation.classification_tables import classification_report, confusions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS, METRICS, PROBABILITIES, SCORES
from pytest_modelgate.metrics.confusion_counts import class_counts, ratio
from pytest_modelgate.metrics.decision_thresholds import at_thresholds, counts_at_each_threshold
from pytest_modelgate.metrics.formulas import (
    CALIBRATION_BINS,
    average_precision,
    calibration_bins,
    roc_auc,
)
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array

MOST_CLASSES, MOST_CURVES, MOST_POINTS = 120, 4, 200


def confusion(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """The cells that are not empty, among the classes with the most errors."""
    if (sample := at_hand(evaluation, LABELS)) is None:
        return None
    classes, repeats = sample.target.classes, evaluation.blocks.repeats
    actual, predicted, weight = confusions(sample)
    wrong = weight * (actual != predicted)
    errors = np.bincount(actual, wrong, len(classes)) + np.bincount(predicted, wrong, len(classes))
    kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    shown = np.isin(actual, kept) & np.isin(predicted, kept) & (weight > 0)
    return {
        "classes": [str(classes[at]) for at in kept],
        "of": len(classes),
        "support": sample.support[kept] / repeats,
        "actual": np.searchsorted(kept, actual[shown]),
        "predicted": np.searchsorted(kept, predicted[shown]),
        "count": weight[shown] / repeats,
    }


def per_class(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """The weakest classes, in their own order."""
    if at_hand(evaluation, LABELS) is None:
        return None
    report = classification_report(evaluation)
    kept = report.iloc[np.sort(np.argsort(report["f1"].to_numpy(), kind="stable")[:MOST_CLASSES])]
    rows = [{"name": str(name), **row.to_dict()} for name, row in kept.iterrows()]
    return {"rows": rows, "of": len(report)}


def threshold_curves(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """For the positive class, or else for the weakest few, each against the rest."""
    if (sample := at_hand(evaluation, SCORES)) is None:
        return None
    labels, target = at_hand(evaluation, LABELS), sample.target
    order = [target.shown_class] if target.is_binary else _weakest_first(sample, labels)
    drawable = [at for at in order if sample.has_both_sides[at]]
    curves = [_curve(sample, labels, at) for at in drawable[:MOST_CURVES]]
    return {"curves": curves, "of": len(order), "method": sample.method} if curves else None


def _weakest_first(scores: ScoringData, labels: ScoringData | None) -> list[int]:
    if labels is None:
        classes = range(len(scores.target.classes))
        merit = np.array([scores.y_pred[scores.is_class(at), at].mean() for at in classes])
    else:
        tp, fp, fn, _ = (count[0] for count in class_counts(labels))
        merit = ratio(2 * tp, 2 * tp + fp + fn)
    return [int(at) for at in np.argsort(merit, kind="stable")]


def _rates(counts: Any) -> dict[str, Array]:
    names = ("recall", "precision", "false_positive_rate")
    return {name: at_thresholds(METRICS[name], counts) for name in names}


def _curve(scores: ScoringData, labels: ScoringData | None, position: int) -> dict[str, Any]:
    counts, thresholds = counts_at_each_threshold(scores, position)
    rates = _rates(counts)
    kept = _thinned([*rates.values(), thresholds / (np.ptp(thresholds) or 1)])
    curve = {
        "name": str(scores.target.classes[position]),
        "roc_auc": roc_auc(counts),
        "average_precision": average_precision(counts),
        "prevalence": scores.support[position] / scores.weights.sum(),
        "threshold": thresholds[kept],
        **{name: values[kept].round(4) for name, values in rates.items()},
    }
    if labels is not None:
        predicted = _rates(class_counts(labels))
        curve["predicted"] = {name: values[0, position] for name, values in predicted.items()}
    return curve


def _thinned(series: list[Array]) -> Array:
    """Points at even steps along the line, so that its bends and both ends are kept."""
    if len(series[0]) <= MOST_POINTS:
        return np.arange(len(series[0]))
    travelled = np.cumsum(sum(abs(np.diff(each, prepend=each[0])) for each in series))
    after = np.searchsorted(travelled, np.linspace(0, travelled[-1], MOST_POINTS // 2))
    # With the point before each, a jump stays a jump.
    return np.unique(np.concatenate([after, np.maximum(after - 1, 0)]))


def calibration(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    if (sample := at_hand(evaluation, PROBABILITIES)) is None:
        return None
    stated, happened, bins = calibration_bins(sample)
    weight, stated_sums, seen = (
        np.bincount(bins, sample.weights * values, CALIBRATION_BINS)
        for values in (1, stated, happened)
    )
    used, target = weight > 0, sample.target
    return {
        "name": str(target.classes[target.shown_class]) if target.is_binary else None,
        "stated": stated_sums[used] / weight[used],
        "happened": seen[used] / weight[used],
        "shares": weight / weight.sum(),
    }
