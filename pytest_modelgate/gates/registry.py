"""The markers, and the gate behind each. Every pytest run loads this, so it stays light."""

import importlib
from typing import Any

from pytest_modelgate.metrics.builtin import METRICS

SETTINGS_MARKER = "modelgate"

# Marker: its module and class. The class has the arguments, and the help in its docstring.
GATES = {
    "min_score": "fixed_limits.AtLeast",
    "max_score": "fixed_limits.AtMost",
    "beats_baseline": "baselines.BeatsBaseline",
    "no_worse_than": "baselines.NoWorseThan",
    "no_regression": "no_regression.NoRegression",
    "is_best": "baselines.IsBest",
    "max_overfit": "overfitting.MaxOverfit",
    "min_rows_per_feature": "overfitting.MinRowsPerFeature",
    "max_confusion": "confusion.MaxConfusion",
    "max_gap": "slice_gaps.MaxGap",
    "min_ratio": "slice_gaps.MinRatio",
    "max_slice_drop": "slice_gaps.MaxSliceDrop",
    "no_leakage": "leakage.NoLeakage",
    "max_drop": "robustness.MaxDrop",
    "min_invariance": "behaviour.MinInvariance",
    "min_monotonicity": "behaviour.MinMonotonicity",
    "max_flips": "behaviour.MaxFlips",
    "max_latency": "latency_and_size.MaxLatency",
    "max_model_size": "latency_and_size.MaxModelSize",
    "same_schema": "schema.SameSchema",
    "max_missing": "data_gates.MaxMissing",
    "max_unseen": "data_gates.MaxUnseen",
    "max_drift": "data_gates.MaxDrift",
    "max_prediction_drift": "data_gates.MaxPredictionDrift",
}
METRIC_MARKERS = {metric.marker: metric for metric in METRICS.values() if metric.has_marker}
MARKERS = frozenset({SETTINGS_MARKER, *GATES, *METRIC_MARKERS})


def gate_class(marker: str) -> Any:
    module, name = GATES[f"{marker[:3]}_score" if marker in METRIC_MARKERS else marker].split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)


def usage(marker: str) -> str:
    return f"{marker}({'limit' if marker in METRIC_MARKERS else gate_class(marker).arguments()})"


def help_lines() -> list[str]:
    """This imports every gate, so it is only for `pytest --markers`."""
    lines = [
        f"{SETTINGS_MARKER}(**settings): how the test's model is evaluated: model, X, y, X_test, "
        "y_test, X_train and y_train name fixtures; cv, groups, time, sample_weight, pos_label, "
        "slices, name, task, classes, params, horizon, gap, season, series, refit and enforce "
        "set options."
    ]
    for name, metric in METRIC_MARKERS.items():
        side = "at least" if metric.higher_is_better else "at most"
        lines.append(f"{usage(name)}: model gate. The {metric.summary} is {side} the limit.")
    return lines + [f"{usage(name)}: model gate. {gate_class(name).__doc__}" for name in GATES]
