"""Making a `Metric` from a scikit-learn scorer or a plain function."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from math import inf
from typing import Any

from sklearn.metrics import get_scorer

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.builtin import LABELS, ONE_LABEL, PROBABILITIES, SCORES, Metric
from pytest_modelgate.metrics.decorator import UserMetric
from pytest_modelgate.metrics.row_inputs import RowInputs
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.typing import Array

# How scikit-learn ends the names of its metrics, and whether higher is then better.
_ENDINGS = {
    True: ("_score", "_corrcoef", "positive_likelihood_ratio"),
    False: ("_loss", "_error", "_deviance", "negative_likelihood_ratio"),
}
# What a function under `@metric` gets, by the name of its parameter.
_OUTPUTS = {"y_pred": LABELS, "y_proba": PROBABILITIES, "y_prob": PROBABILITIES, "y_score": SCORES}


def from_scorer_name(name: str) -> Metric:
    metric = from_callable(get_scorer(name))._replace(name=name.removeprefix("neg_"))
    if name.endswith("likelihood_ratio"):
        return metric._replace(tasks=ONE_LABEL, needs="positive")
    return metric


def from_callable(asked: Any) -> Metric:
    if not callable(asked):
        raise GateUsageError(
            f"The metric must be a name such as 'f1', a scorer or a function, not {asked!r}."
        )
    if isinstance(asked, UserMetric) or _takes_estimator(asked):
        return _from_own(asked)
    # scikit-learn has no public way to ask a scorer what it is made of.
    if hasattr(asked, "_score_func"):
        call = MetricFunction(asked._score_func, asked._kwargs, asked._sign > 0)
        methods = asked._response_method
        reads = (methods,) if isinstance(methods, str) else tuple(methods)
    else:
        call, reads = MetricFunction(asked, {}, None), LABELS
    # If users wrap their own function in a scorer, trust the response method that they chose.
    if reads == LABELS and (call.greater_is_better is None or call.known_direction is not None):
        _refuse_labels_for_scores(_function_name(call.function), call.parameters)
    better = call.greater_is_better if call.known_direction is None else call.known_direction
    return Metric(
        call.name,
        "",
        "custom",
        better,
        finish=call,
        low=-inf,
        high=inf,
        tasks=None,
        reads=reads,
    )


def _from_own(asked: Any) -> Metric:
    """A function under `@metric`, or a scorer of (estimator, X, y)."""
    call = MetricFunction(asked, {}, None)
    metric = Metric(
        call.name,
        "",
        "custom",
        call.stated,
        finish=call,
        low=-inf,
        high=inf,
        tasks=None,
        has_marker=False,
    )
    if _takes_estimator(asked):
        return metric._replace(family="estimator")
    family: Any = "per_row" if asked.per_row else "custom"
    return metric._replace(family=family, reads=_OUTPUTS.get(call.positional[-1], LABELS))


def _takes_estimator(function: Any) -> bool:
    if hasattr(function, "_score_func"):
        return False
    names = [name.lower() for name in inspect.signature(function).parameters]
    if len(names) < 3 or names[0].startswith("y"):
        return False
    return names[0] in ("estimator", "model", "clf") or names[1].partition("_")[0] == "x"


class MetricFunction:
    """A function of (y_true, y_pred), called on a sample with the options that it should get."""

    def __init__(
        self, function: Any, options: Mapping[str, Any], greater_is_better: bool | None
    ) -> None:
        """`options` and `greater_is_better` are those of its scorer, if it came in one."""
        # The direction and the answers so far of a function under `@metric`.
        self.stated: bool | None = None
        self.answers: dict[object, float] = {}
        if isinstance(function, UserMetric) and greater_is_better is None:
            self.stated, self.answers = function.higher_is_better, function.answers
        function = function.function if isinstance(function, UserMetric) else function
        self.function, self._options = function, dict(options)
        self.greater_is_better, self._in_scorer = greater_is_better, greater_is_better is not None
        is_partial = isinstance(function, partial)
        # The name is a key in the score record, so its form must not change.
        shown = repr(function) if is_partial and self._in_scorer else _function_name(function)
        self.name = _stable_name(shown, options)
        self._fixed = (function.keywords if is_partial else {}) | self._options
        self.known_direction = _known_direction(function.func if is_partial else function)
        signature = inspect.signature(function)
        self.parameters = signature.parameters
        names = list(self.parameters)
        self._needs_labels = self.stated is None or not (names and names[0] in _OUTPUTS)
        count = 3 if _takes_estimator(function) else 2 if self._needs_labels else 1
        self.positional = [*names, "y_pred", "y_pred"][:count]
        supplied = dict.fromkeys(self.parameters.keys() & {"sample_weight", "pos_label"})
        self._columns = [
            name
            for name, each in list(self.parameters.items())[count:]
            if self.stated is not None and name not in (*supplied, *self._fixed)
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        try:
            signature.bind(
                *self.positional, **supplied | dict.fromkeys(self._columns) | self._options
            )
        except TypeError:
            raise GateUsageError(
                f"A metric function takes (y_true, y_pred); this one takes {signature}. "
                "Fix its other arguments with make_scorer or functools.partial, or have them "
                "filled from columns with @pytest_modelgate.metric(better=...)."
            ) from None

    def require_target(self, target: Target) -> None:
        if target.task == "data" or (target.task.startswith("label-free") and self._needs_labels):
            raise GateUsageError(target.wrong_metric_advice)

    def __call__(self, sample: ScoringData, inputs: RowInputs) -> Any:
        options = self._options | self.weights(sample) | self.positive_option(sample)
        columns, named = self.row_arguments(sample, inputs)
        return self.function(*columns, **options, **named)

    def row_arguments(
        self, sample: ScoringData, inputs: RowInputs
    ) -> tuple[list[Array], dict[str, Any]]:
        """Its positional and its keyword arguments that have an entry for each row."""
        predicted = _output(sample, (self._fixed | self.positive_option(sample)).get("pos_label"))
        y_true = [sample.target.decode(sample.y_true).copy()] if self._needs_labels else []
        named = {}
        for name in self._columns:
            is_required = self.parameters[name].default is inspect.Parameter.empty
            if is_required or name == "X" or inputs.has(name):
                try:
                    named[name] = inputs.get(name, sample.rows)
                except GateUsageError as error:
                    raise GateUsageError(f"The metric {self.name} takes {name}. {error}") from None
        return [*y_true, predicted.copy()], named

    def positive_option(self, sample: ScoringData) -> dict[str, Any]:
        is_wanted = sample.target.is_binary and self.wants_positive(sample)
        return {"pos_label": self._positive(sample.target)} if is_wanted else {}

    def weights(self, sample: ScoringData) -> dict[str, Array]:
        parameter = self.parameters.get("sample_weight")
        if sample.weight is None:
            required = parameter and parameter.default is parameter.empty
            if not required or "sample_weight" in self._fixed:
                return {}
        elif parameter is None and not (
            self._in_scorer and any(p.kind is p.VAR_KEYWORD for p in self.parameters.values())
        ):
            raise GateUsageError(
                f"The rows have weights, and {self.name} would ignore them. "
                "Give it a sample_weight parameter."
            )
        return {"sample_weight": sample.weights.copy()}

    def wants_positive(self, sample: ScoringData) -> bool:
        averaged = sample.method == "predict" and self._fixed.get("average", "binary") != "binary"
        return "pos_label" in self.parameters and "pos_label" not in self._fixed and not averaged

    def _positive(self, target: Target) -> Any:
        default = self.parameters["pos_label"].default
        if self._in_scorer and default not in (1, None, inspect.Parameter.empty):
            return default  # The user's own choice, which scikit-learn obeys too.
        if default is None and self.known_direction is not None:
            return target.classes[target.shown_class]  # Brier scores are the same for both.
        return target.classes[target.required_positive(self.name)]


def _output(sample: ScoringData, pos_label: object) -> Array:
    """As a scorer gives it: of two classes' scores, those of `pos_label`, or else of the second."""
    target = sample.target
    if sample.method == "predict":
        return sample.y_pred if target.task == "clustering" else target.decode(sample.y_pred)
    if not target.is_binary:
        return sample.y_pred
    return sample.y_pred[:, 1 if pos_label is None else target.position(pos_label, "pos_label")]


def _known_direction(function: Any) -> bool | None:
    if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics."):
        return None
    name = _function_name(function)
    return next((better for better, ends in _ENDINGS.items() if name.endswith(ends)), None)


def _refuse_labels_for_scores(name: str, parameters: Collection[str]) -> None:
    if {"y_score", "y_proba", "y_prob", "pred_decision"}.intersection(parameters):
        raise GateUsageError(
            f"{name} wants scores, and would be given labels. "
            f"Use make_scorer({name}, response_method='predict_proba')."
        )


def _function_name(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return _stable_name(_function_name(function.func), function.keywords)
    return str(getattr(function, "__name__", type(function).__name__))


def _stable_name(function: str, options: Mapping[str, Any]) -> str:
    """A name without memory addresses, so that it is the same in every run."""
    shown = ", ".join(f"{key}={value}" for key, value in options.items())
    return re.sub(r" at 0x[0-9a-fA-F]+", "", f"{function}({shown})" if shown else function)
