"""The plugin's names, and each marker's help. Every pytest run loads this, so it stays light."""

from pytest_modelgate.metrics.builtin import METRICS

SETTINGS_MARKER = "modelgate"
# Where results travel on pytest's reports, and what the parts of the plugin are registered as.
REPORT_ATTRIBUTE = "modelgate"
RUNTEST_PLUGIN, SESSION_PLUGIN, COLLECTED_TESTS = (
    "modelgate-runner",
    "modelgate-controller",
    "modelgate-census",
)

# Marker: (module and class under `gates`, arguments, what must hold).
GATES = {
    "min_score": ("fixed_limits.AtLeast", "metric, limit", "any metric is at least the limit"),
    "max_score": ("fixed_limits.AtMost", "metric, limit", "any metric is at most the limit"),
    "beats_baseline": (
        "baselines.BeatsBaseline",
        "metric=None, *, margin=0, confidence=0.95, baseline=None",
        "the model is ahead of the strongest dummy, or of the baseline, by more than noise",
    ),
    "no_worse_than": (
        "baselines.NoWorseThan",
        "baseline, metric, *, tolerance=None",
        "the model is not significantly behind the baseline",
    ),
    "no_regression": (
        "no_regression.NoRegression",
        "*metrics, tolerance=None",
        "the score is no worse than the committed record, less its tolerance",
    ),
    "is_best": (
        "baselines.IsBest",
        "name, metric=None",
        "no other model in the comparison is significantly ahead",
    ),
    "max_overfit": (
        "overfitting.MaxOverfit",
        "metric, limit",
        "the train score is ahead of the test score by at most the limit",
    ),
    "min_rows_per_feature": (
        "overfitting.MinRowsPerFeature",
        "n=10",
        "the data has that many rows per input column",
    ),
    "max_confusion": (
        "confusion.MaxConfusion",
        "limit, *, actual=None, predicted=None",
        "at most that share of a class is taken for another",
    ),
    "max_gap": (
        "slice_gaps.MaxGap",
        "metric, limit, *, by",
        "no two slices differ by more than the limit and more than chance",
    ),
    "max_slice_drop": (
        "slice_gaps.MaxSliceDrop",
        "metric, limit, *, over=None",
        "no slice found by searching the columns trails the whole by more than the limit",
    ),
    "no_leakage": (
        "leakage.NoLeakage",
        "*, allow=()",
        "no feature gives the answer away, and copied rows do not flatter the score",
    ),
    "max_drop": (
        "robustness.MaxDrop",
        "metric, limit, *, under",
        "the score drops by at most the limit when the test inputs are changed",
    ),
    "min_invariance": (
        "robustness.MinInvariance",
        "limit, *, under, tolerance=None",
        "at least that share of predictions stays the same when the test inputs are changed",
    ),
    "max_latency": (
        "latency_and_size.MaxLatency",
        "ms, *, rows=1",
        "predicting that many rows takes at most that many milliseconds",
    ),
    "max_model_size": (
        "latency_and_size.MaxModelSize",
        "mb",
        "the pickled model takes at most that many MB",
    ),
}

METRIC_MARKERS = {metric.marker: metric for metric in METRICS.values() if metric.has_marker}
MARKERS = frozenset({SETTINGS_MARKER, *GATES, *METRIC_MARKERS})


def help_lines() -> list[str]:
    lines = [
        f"{SETTINGS_MARKER}(**settings): how the test's model is evaluated: model, X, y, X_test, "
        "y_test, X_train and y_train name fixtures; cv, groups, time, sample_weight, pos_label, "
        "slices, name, task, classes, refit and enforce set options."
    ]
    for name, metric in METRIC_MARKERS.items():
        side = "at least" if metric.higher_is_better else "at most"
        lines.append(f"{name}(limit): model gate: {metric.summary} is {side} the limit.")
    return lines + [
        f"{name}({takes}): model gate: {holds}." for name, (_, takes, holds) in GATES.items()
    ]
