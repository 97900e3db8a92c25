"""A metric as the user asked for it: a name, scorer or function, with its options."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from sklearn.metrics import get_scorer_names

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics import custom
from pytest_modelgate.metrics.builtin import ALIASES, LABELS, METRICS, SCORES, Metric
from pytest_modelgate.metrics.parameters import PARAMETERS, read_parameters
from pytest_modelgate.metrics.score_columns import (
    column_metric,
    is_unknown,
    no_such_metric,
    unknown_metric,
)
from pytest_modelgate.metrics.top_k import top_k_accuracy
from pytest_modelgate.utils import arguments

AVERAGES = ("macro", "weighted", "micro", "samples")
# The options that pick an operating point, and the metric that each holds fixed.
POINTS = {"at_precision": "precision", "at_recall": "recall", "at_fpr": "false_positive_rate"}
OPTIONS = ("average", "label", "threshold", *POINTS, *PARAMETERS)


@dataclass(frozen=True)
class MetricSpec:
    metric: Metric
    average: str | None = None
    label: Any = None
    threshold: float | None = None
    point: tuple[str, float] | None = None
    # Asked for by a `neg_` name.
    negated: bool = False
    # The metric's own parameters, in the order of `PARAMETERS`.
    parameters: tuple[tuple[str, float], ...] = ()

    @classmethod
    def parse(cls, asked: object, **options: Any) -> Self:
        arguments.only_known(options, OPTIONS)
        given = {name: value for name, value in options.items() if value is not None}
        if asked == "top_k_accuracy" and "k" not in given:
            raise GateUsageError("top_k_accuracy needs its k. Write min_accuracy(0.9, k=5).")
        metric, average = _look_up("accuracy" if asked == "top_k_accuracy" else asked)
        if is_unknown(metric) and given:
            raise no_such_metric(metric.name)
        parameters = read_parameters(metric.name, given)
        if metric is METRICS["accuracy"] and parameters:
            metric = top_k_accuracy(given["k"])
        if average and given.setdefault("average", average) != average:
            raise GateUsageError(f"{asked} names its average already. Leave out average=.")
        _check_class_options(metric, given)
        chosen = [name for name in ("threshold", *POINTS) if name in given]
        if len(chosen) > 1:
            raise GateUsageError(f"{chosen[0]}= and {chosen[1]}= both set the threshold. Keep one.")
        if chosen and (metric.reads != LABELS or not metric.applies_to("binary")):
            raise GateUsageError(
                f"{chosen[0]}= turns scores into labels, which {metric.name} does not look at. "
                "Leave it out, or gate a metric such as recall or precision."
            )
        if chosen and POINTS.get(chosen[0]) == metric.name:
            raise GateUsageError(
                f"{chosen[0]}= holds {metric.name} fixed, so the gate could not fail. Gate the "
                "other side of the trade-off, as in min_recall(0.6, at_precision=0.9)."
            )
        threshold = given.get("threshold")
        points = [(name, arguments.share(name, given[name])) for name in chosen if name in POINTS]
        return cls(
            metric,
            given.get("average"),
            given.get("label"),
            None if threshold is None else arguments.finite("threshold", threshold),
            points[0] if points else None,
            isinstance(asked, str) and asked.startswith("neg_") and not is_unknown(metric),
            parameters,
        )

    @classmethod
    def default(cls, target: Target, **options: Any) -> Self:
        return cls.parse(target.default_metric, **{**target.default_options, **options})

    def on(self, target: Target) -> Self:
        """Among scores from elsewhere, a name stands for a column."""
        if target.task != "scores":
            if is_unknown(self.metric):
                raise no_such_metric(self.metric.name)
            return self
        # A column may be named like a metric, which can have several spellings.
        names = [str(self.parse(column)) for column in target.classes]
        return type(self)(column_metric(str(self), names, target))

    def parameter(self, name: str) -> Any:
        """The value of one of the metric's own parameters, or None."""
        return dict(self.parameters).get(name)

    @property
    def sign(self) -> int:
        return -1 if self.negated else 1

    @property
    def uses_threshold(self) -> bool:
        return self.threshold is not None or self.point is not None

    def methods(self, target: Target) -> tuple[str, ...]:
        """The model methods that can feed this metric, in scikit-learn's order of preference."""
        if target.task == "scores" or target.is_ranking:
            return LABELS
        multiclass_auc = (
            self.metric.name == "roc_auc" and target.one_class_per_row and not target.is_binary
        )
        return SCORES if self.uses_threshold or multiclass_auc else self.metric.reads

    def __str__(self) -> str:
        options = [
            *(f"{name}={value}" for name, value in self.parameters),
            self.average,
            None if self.label is None else f"label={self.label}",
            None if self.threshold is None else f"threshold={self.threshold}",
            None if self.point is None else "{}={}".format(*self.point),
        ]
        shown = ", ".join(filter(None, options))
        return f"{self.metric.name}({shown})" if shown else self.metric.name


def takes_label(metric: Metric) -> bool:
    return metric.applies_to("binary") and metric.average is None


def _look_up(asked: object) -> tuple[Metric, str | None]:
    """The metric, and the average that its name includes."""
    if not isinstance(asked, str):
        return custom.from_callable(asked), None
    parts = re.fullmatch(rf"(neg_)?(.*?)(?:_({'|'.join(AVERAGES)}))?", asked, re.DOTALL)
    assert parts is not None
    negated, name, average = parts.groups()
    metric = METRICS.get(ALIASES.get(name, name))
    if metric is not None and not (negated and metric.higher_is_better is not False):
        return metric, average
    scorers = get_scorer_names()
    for scorer in (asked, f"neg_{asked}"):
        if scorer in scorers:
            return custom.from_scorer_name(scorer), None
    return unknown_metric(asked), None


def _check_class_options(metric: Metric, given: dict[str, Any]) -> None:
    if "label" in given and not takes_label(metric):
        raise GateUsageError(
            f"{metric.name} is not a score of one class, so label= and per_class= do not apply. "
            "Leave it out, or gate recall, precision or f1."
        )
    if isinstance(label := given.get("label"), Iterable) and not isinstance(label, str | bytes):
        raise GateUsageError("label= names one class. Repeat the marker, or use per_class=True.")
    if "average" not in given:
        return
    if metric.average is not None or metric.family not in ("share", "ranking"):
        raise GateUsageError(f"{metric.name} is not averaged over classes. Leave out average=.")
    if given["average"] not in AVERAGES:
        raise GateUsageError(
            f"average={given['average']!r} is not one of {', '.join(AVERAGES)}. "
            "For a single class, use label= or pos_label."
        )
    if "label" in given:
        raise GateUsageError(
            "average= combines classes, and label= or per_class= scores them one by one. Keep one."
        )
