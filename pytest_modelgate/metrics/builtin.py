"""The table of metrics. A metric's marker, help text and checks all follow from its row."""

from collections.abc import Callable
from math import inf
from typing import Any, Literal, NamedTuple

lazy from pytest_modelgate.metrics import formulas, text

# The model methods that a metric can read, in order of preference.
LABELS = ("predict",)
PROBABILITIES = ("predict_proba",)
RANKING = ("decision_function", "predict_proba")
SCORES = ("predict_proba", "decision_function")
SILHOUETTES = ("silhouette",)

ONE_LABEL = ("binary", "multiclass")
CLASSES = (*ONE_LABEL, "multilabel", "multioutput")
NUMBERS = ("regression", "multioutput")


class Metric(NamedTuple):
    name: str
    summary: str
    family: Literal["share", "total", "ranking", "mean", "per_row", "custom", "estimator"]
    higher_is_better: bool | None
    # The function in sklearn.metrics that gives the value, if there is one.
    sklearn: str | None = None
    # The same value from sums over rows, which makes standard errors cheap. By family:
    #   share, total: counts -> (numerator, denominator)
    #   ranking: counts at each threshold -> value
    #   mean: ScoringData -> the per-row terms to average
    #   per_row: ScoringData -> each row's score, which is worked out once
    formula: Callable[..., Any] | None = None
    # Mean: from those averages to the value. Custom: from a sample to the value.
    finish: Callable[..., Any] | None = None
    low: float = 0
    high: float = 1
    # The names of the tasks that it applies to. None means all.
    tasks: tuple[str, ...] | None = CLASSES
    reads: tuple[str, ...] = LABELS
    # The true class without which the value means nothing.
    needs: Literal["positive", "negative", "both"] | None = None
    # How classes are combined, for a metric that takes neither average= nor a positive class.
    average: str | None = None
    has_marker: bool = True

    def applies_to(self, task: str) -> bool:
        return self.tasks is None or task in self.tasks

    @property
    def marker(self) -> str:
        return f"{'min' if self.higher_is_better else 'max'}_{self.name}"


# fmt: off
_ROWS = (
    Metric("accuracy", "share of rows that are predicted right", "share", True, "accuracy_score",
           lambda c: (c.tp, c.tp + c.fn), average="micro"),
    Metric("error_rate", "share of rows that are predicted wrong", "share", False, "zero_one_loss",
           lambda c: (c.fn, c.tp + c.fn), average="micro"),
    Metric("balanced_accuracy", "mean recall over the classes", "share", True,
           "balanced_accuracy_score", lambda c: (c.tp, c.tp + c.fn),
           tasks=(*ONE_LABEL, "multioutput"), needs="both", average="macro"),
    Metric("precision", "share of predicted positives that are real", "share", True,
           "precision_score", lambda c: (c.tp, c.tp + c.fp), tasks=(*CLASSES, "ranking"),
           needs="positive"),
    Metric("recall", "share of real positives that are found", "share", True, "recall_score",
           lambda c: (c.tp, c.tp + c.fn), tasks=(*CLASSES, "ranking"), needs="positive"),
    Metric("specificity", "share of real negatives that are left alone", "share", True, None,
           lambda c: (c.tn, c.tn + c.fp), needs="negative"),
    Metric("f1", "harmonic mean of precision and recall", "share", True, "f1_score",
           lambda c: (2 * c.tp, 2 * c.tp + c.fp + c.fn), needs="positive"),
    Metric("jaccard", "overlap of real and predicted positives", "share", True, "jaccard_score",
           lambda c: (c.tp, c.tp + c.fp + c.fn), needs="positive", has_marker=False),
    Metric("mcc", "Matthews correlation of real and predicted classes", "share", True,
           "matthews_corrcoef", lambda c: formulas.matthews(c), low=-1,
           tasks=(*ONE_LABEL, "multioutput"), needs="both", average="micro"),
    Metric("false_positive_rate", "share of real negatives that are flagged", "share", False, None,
           lambda c: (c.fp, c.tn + c.fp), needs="negative", has_marker=False),
    Metric("false_negative_rate", "share of real positives that are missed", "share", False, None,
           lambda c: (c.fn, c.tp + c.fn), needs="positive", has_marker=False),
    Metric("selection_rate", "share of rows that are predicted positive", "share", None, None,
           lambda c: (c.tp + c.fp, c.tp + c.fp + c.fn + c.tn), has_marker=False,
           tasks=(*CLASSES, "label-free binary")),
    Metric("false_positives", "number of real negatives that are flagged", "total", False, None,
           lambda c: (c.fp, c.tn + c.fp), high=inf, needs="negative", has_marker=False),
    Metric("false_negatives", "number of real positives that are missed", "total", False, None,
           lambda c: (c.fn, c.tp + c.fn), high=inf, needs="positive", has_marker=False),
    Metric("roc_auc", "area under the ROC curve", "ranking", True, "roc_auc_score",
           lambda c: formulas.roc_auc(c), tasks=(*ONE_LABEL, "multilabel"), reads=RANKING,
           needs="both"),
    Metric("average_precision", "area under the precision-recall curve", "ranking", True,
           "average_precision_score", lambda c: formulas.average_precision(c),
           tasks=(*ONE_LABEL, "multilabel", "ranking"), reads=RANKING, needs="both"),
    Metric("log_loss", "mean negative log of the probability given to the real class", "mean",
           False, "log_loss", lambda s: [formulas.log_losses(s)], high=inf, tasks=ONE_LABEL,
           reads=PROBABILITIES),
    Metric("brier", "mean squared error of the probabilities", "mean", False, "brier_score_loss",
           lambda s: [formulas.brier_losses(s)], tasks=ONE_LABEL, reads=PROBABILITIES),
    Metric("calibration_error", "mean distance from stated probability to observed share", "mean",
           False, None, lambda s: formulas.calibration_gaps(s), lambda *gaps: sum(map(abs, gaps)),
           tasks=ONE_LABEL, reads=PROBABILITIES),
    Metric("r2", "share of the target's variance that is explained", "mean", True, "r2_score",
           lambda s: formulas.r2_terms(s), lambda error, y, y2: 1 - error / (y2 - y * y),
           low=-inf, tasks=NUMBERS),
    Metric("mae", "mean absolute error", "mean", False, "mean_absolute_error",
           lambda s: [abs(s.y_pred - s.y_true)], high=inf, tasks=NUMBERS),
    Metric("mse", "mean squared error", "mean", False, "mean_squared_error",
           lambda s: [(s.y_pred - s.y_true) ** 2], high=inf, tasks=NUMBERS),
    Metric("rmse", "root mean squared error", "mean", False, "root_mean_squared_error",
           lambda s: [(s.y_pred - s.y_true) ** 2], lambda error: abs(error) ** 0.5, high=inf,
           tasks=NUMBERS),
    Metric("mape", "mean absolute error as a share of the target (0.1 is 10%)", "mean", False,
           "mean_absolute_percentage_error", lambda s: [abs((s.y_pred - s.y_true) / s.y_true)],
           high=inf, tasks=NUMBERS),
    Metric("mase", "mean absolute error relative to that of a naive forecast in training", "mean",
           False, None, lambda s: [abs(formulas.errors(s)) / s.scale], high=inf,
           tasks=("regression",)),
    Metric("wape", "total absolute error as a share of the total target", "mean", False, None,
           lambda s: [abs(formulas.errors(s)), abs(s.y_true)], lambda error, y: error / y,
           high=inf, tasks=("regression",)),
    Metric("bias", "size of the mean error", "mean", False, None,
           lambda s: [abs(formulas.errors(s)), formulas.errors(s)], lambda _, error: abs(error),
           high=inf, tasks=("regression",)),
    Metric("pinball", "mean loss of a forecast of one quantile", "mean", False, None,
           lambda s, quantile: formulas.pinball_losses(s, quantile), high=inf,
           tasks=("regression",), has_marker=False),
    Metric("coverage", "share of targets that are inside their interval", "mean", True, None,
           lambda s: [formulas.misses(s)], lambda missed: 1 - missed, tasks=("interval",)),
    Metric("interval_width", "mean width of the intervals", "mean", False, None,
           lambda s: [formulas.widths(s)], high=inf, tasks=("interval",), has_marker=False),
    Metric("interval_score", "mean width plus a penalty for each miss", "mean", False, None,
           lambda s, level: formulas.interval_scores(s, level), high=inf, tasks=("interval",),
           has_marker=False),
    # The formulas of ranking metrics are in ranked_lists.py.
    Metric("ndcg", "discounted gain of a query's results as a share of the best possible", "mean",
           True, tasks=("ranking",)),
    Metric("mrr", "mean reciprocal rank of the first relevant result", "mean", True,
           tasks=("ranking",)),
    Metric("hit_rate", "share of queries with a relevant result in the top k", "mean", True,
           tasks=("ranking",), has_marker=False),
    Metric("silhouette", "how much nearer rows are to their own cluster than to the next", "mean",
           True, None, lambda s: [s.y_pred], low=-1, tasks=("clustering",), reads=SILHOUETTES),
    Metric("exact_match", "share of answers that equal a reference", "per_row", True, None,
           lambda s: text.exact_match(s.target, s.y_true, s.y_pred), tasks=("text",)),
    Metric("token_f1", "overlap of an answer's words with those of a reference", "per_row", True,
           None, lambda s: text.token_f1(s.target, s.y_true, s.y_pred), tasks=("text",)),
)
# fmt: on

METRICS = {metric.name: metric for metric in _ROWS}

# Other names for the rows above, scikit-learn's among them.
ALIASES = {
    "sensitivity": "recall",
    "auc": "roc_auc",
    "roc_auc_ovr": "roc_auc",
    "pr_auc": "average_precision",
    "matthews_corrcoef": "mcc",
    "brier_score": "brier",
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_percentage_error": "mape",
}
