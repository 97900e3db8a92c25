"""For `--modelgate-quick`: whether the folds so far tell the verdict of all the folds."""

import math
from statistics import stdev

from scipy.special import stdtrit

from pytest_modelgate.evaluation.cross_val_predictions import CrossValPredictions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.first_folds import FirstFolds, with_folds
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.base import Gate
from pytest_modelgate.gates.baselines import BeatsBaseline
from pytest_modelgate.gates.fixed_limits import AtLeast, AtMost
from pytest_modelgate.gates.metric_gate import MetricGate
from pytest_modelgate.metrics.builtin import METRICS
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.metrics.uncertainty import bound
from pytest_modelgate.models.steadiness import is_steady
from pytest_modelgate.utils.user_code import quietly

_CONFIDENCE = 0.999
# Each fold has a model of its own, which adds to the error that the test rows show.
_OTHER_MODELS = math.sqrt(2)
# A fold's score lies between two ends, so no one row can move the mean of the folds far.
_FAMILIES = ("share", "ranking", "mean")


def can_be_bounded(gate: Gate) -> bool:
    is_fixed = isinstance(gate, AtLeast | AtMost) and gate.confidence is None
    is_dummy = isinstance(gate, BeatsBaseline) and gate.baseline is None
    if not (isinstance(gate, MetricGate) and (is_fixed or is_dummy)) or gate.scope:
        return False
    return gate.spec is None or _is_bounded(gate.spec)


def _is_bounded(spec: MetricSpec) -> bool:
    metric = spec.metric
    is_built_in = METRICS.get(metric.name) is metric and metric.family in _FAMILIES
    return is_built_in and math.isfinite(metric.high - metric.low) and spec.point is None


def until_beyond_doubt(evaluation: EvaluatedModel, gates: list[Gate]) -> EvaluatedModel:
    """Doubles the number of folds, so that there are few chances to stop by luck."""
    while not is_beyond_doubt(evaluation, gates):
        evaluation = with_folds(evaluation, 2 * len(evaluation.split.folds))
    return evaluation


def is_beyond_doubt(evaluation: EvaluatedModel, gates: list[Gate]) -> bool:
    if not isinstance(evaluation.split, FirstFolds):
        return True
    try:
        with quietly():
            return all(_is_decided(gate, evaluation, evaluation.split) for gate in gates)
    except GateUsageError:  # It is raised again, if at all, when the gate judges all the folds.
        return False


def _is_decided(gate: Gate, evaluation: EvaluatedModel, split: FirstFolds) -> bool:
    if not can_be_bounded(gate):
        return False
    assert isinstance(gate, MetricGate) and isinstance(evaluation.source, CrossValPredictions)
    (subgroup,) = gate.subgroups(evaluation)
    if subgroup.score.pooled or not _is_bounded(subgroup.spec):
        return False
    check = gate.check(subgroup, evaluation, None)  # type: ignore[arg-type]
    reach = _reach(
        subgroup.score,
        len(split.whole.folds),
        downwards=check.sign * check.margin > 0,
        steady=is_steady(evaluation.source.factory.example),
    )
    if isinstance(gate, BeatsBaseline):
        # The dummy's score can move too. And more folds lower the limit, so a miss is not final.
        return check.margin > 2 * reach
    return abs(check.margin) > reach


def _reach(score: Score, folds: int, *, downwards: bool, steady: bool) -> float:
    """How far the mean of all the folds can be from that of the first ones."""
    fitted = len(score.fold_values)
    of_rows = _OTHER_MODELS * abs(bound(score, _CONFIDENCE, lower=downwards) - score.value)
    of_folds, error = stdev(score.fold_values) / math.sqrt(fitted), score.required_error()
    # If training may move the score more than the rows do, there are only the folds to go by.
    if not steady or of_folds > 2 * error:
        of_rows = max(of_rows, float(stdtrit(fitted - 1, _CONFIDENCE)) * max(of_folds, error))
    return of_rows * math.sqrt(1 - fitted / folds)
