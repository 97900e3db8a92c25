"""How much of a score, or of a difference between two, is the luck of a seed."""

import math
from contextlib import suppress
from statistics import fmean, variance

from scipy.special import stdtrit

from pytest_modelgate.evaluation.baselines import paired_score
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.other_seeds import under_other_seeds
from pytest_modelgate.exceptions import UndefinedScore
from pytest_modelgate.gates.base import LimitCheck
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.utils.formatting import number


def scores_under_other_seeds(
    model: EvaluatedModel, subgroup: Subgroup, evaluation: EvaluatedModel
) -> list[Score]:
    """The model's scores on a subgroup of `evaluation`."""
    scores = []
    for other in under_other_seeds(model, subgroup.spec):
        with suppress(UndefinedScore):
            scores.append(subgroup.of(paired_score(other, evaluation, subgroup.spec)))
    return scores


def average_over_seeds(
    check: LimitCheck,
    subgroup: Subgroup,
    models: tuple[EvaluatedModel, EvaluatedModel],
    margin_of_error: float,
    level: float,
) -> float:
    """If a comparison is red or close, make it one of means over seeds.

    Returns the margin of error that the seeds leave, which is 0 if there are none to try.
    """
    # A lead can be a lucky seed, and seeds seldom move a score by more than two standard errors.
    close = max(margin_of_error / 2, 2 * (check.error or 0) if check.strict else 0)
    if subgroup.small or check.margin > close:
        return 0.0
    assert check.reference is not None
    ours, theirs = (
        [first, *(each.value for each in scores_under_other_seeds(model, subgroup, models[0]))]
        for model, first in zip(models, (check.value, check.reference), strict=True)
    )
    varied = [each for each in (ours, theirs) if len(set(each)) > 1]
    if not varied:
        return 0.0
    error = math.sqrt(sum(variance(each) / len(each) for each in varied))
    of_seeds = float(stdtrit(sum(len(each) - 1 for each in varied), level)) * error
    # A gate that demands a lead is strict, and a wider margin moves its limit the other way.
    outwards = check.sign * (1 if check.strict else -1)
    check.limit += fmean(theirs) - check.reference + outwards * max(of_seeds - margin_of_error, 0)
    check.value, check.reference = fmean(ours), fmean(theirs)
    check.notes = [f"{check.reference_name}: {number(check.reference)}"]
    check.notes.append(f"means of {len(varied[0])} seeds")
    check.reason = (
        f"Over {len(varied[0])} seeds, {check.reference_name} scores {number(check.reference)}, "
        f"and the margin of error is {number(max(of_seeds, margin_of_error))}."
    )
    return of_seeds
