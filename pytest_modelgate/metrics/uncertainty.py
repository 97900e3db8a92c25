"""Confidence bounds, and the margin of error of a difference between two scores."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.score import Score

CONFIDENCE = 0.95
# Folds share training rows, so their errors move together more than the test rows show.
_CROSS_VALIDATION = math.sqrt(2)
# A standard error counts as at most this many times its reference's. Heavy tails need this much.
_MAX_ERROR_RATIO = 5
# With fewer groups or periods, the margin of error is so wide that any drop would pass. The rows
# are then treated as independent.
_FEWEST_BLOCKS = 5


class Expected(NamedTuple):
    """A score that does not move with the tested rows, such as a mean over random draws."""

    value: float
    error: float = 0.0
    dof: float = math.inf


def direction(score: Score) -> int:
    """1 where higher is better, -1 where lower is."""
    if score.higher_is_better is None:
        advice = (
            "Use make_scorer(function, greater_is_better=...)."
            if score.metric.family == "custom"
            else "Use it with min_score, max_score or max_gap."
        )
        raise GateUsageError(f"It is not known which way {score.label} is better. {advice}")
    return 1 if score.higher_is_better else -1


def critical_difference(
    score: Score,
    other: Score,
    confidence: float = CONFIDENCE,
    *,
    comparisons: int = 1,
    same_model: bool = False,
    reference: Score | None = None,
) -> float:
    """The margin of error of the difference between two scores on the same blocks of rows.

    If a drop within the margin passes, give the score before the drop as `reference`, to cap the
    margin. Without a cap, one extreme prediction would widen the margin as much as it worsens the
    score, so the drop would always pass.
    """
    if reference is not None and _has_few_blocks(score):
        score, other, reference = (each.row_by_row() for each in (score, other, reference))
    error = float(np.linalg.norm(_paired_deviations(score, other)))
    if reference is not None:
        error = min(error, _MAX_ERROR_RATIO * reference.required_error())
    error = max(error, min(score.least_error, other.least_error))
    if score.blocks.cross_validated and not same_model:
        error *= _CROSS_VALIDATION
    level = 1 - (1 - confidence) / comparisons
    return float(stdtrit(min(score.dof, other.dof), level)) * error


def required_lead(score: Score, other: Score | Expected, confidence: float) -> float:
    """How far ahead of `other` a score must be for its lead to be more than chance."""
    if isinstance(other, Expected):
        widening, dof = _autocorrelation_correction(score, _largest(score.deviations.values()))
        error = math.hypot(widening * score.required_error(), other.error)
    else:
        deviations = _paired_deviations(score, other)
        widening, dof = _autocorrelation_correction(score, deviations)
        error = max(widening * float(np.linalg.norm(deviations)), score.least_error)
    # The scores of queries are skewed, which would let a random order win too often.
    if score.blocks.cross_validated or score.sample.target.is_ranking:
        error *= _CROSS_VALIDATION
    return float(stdtrit(min(dof, other.dof), confidence)) * error


def _paired_deviations(score: Score, other: Score) -> np.ndarray:
    score.required_error()
    other.required_error()
    ways = score.deviations.keys() | other.deviations.keys()
    return _largest(np.asarray(_deviation(score, way) - _deviation(other, way)) for way in ways)


def _largest(deviations: Iterable[np.ndarray]) -> np.ndarray:
    return max(deviations, key=lambda each: float(np.linalg.norm(each)))


def _autocorrelation_correction(score: Score, deviations: np.ndarray) -> tuple[float, float]:
    """The factor by which autocorrelation widens the error, and the degrees of freedom left."""
    deviations = deviations[deviations != 0]
    if score.blocks.time is None or (count := len(deviations)) < 3:
        return 1.0, score.dof
    seen = deviations[1:] @ deviations[:-1] / (deviations @ deviations)
    if score.blocks.windows is not None:
        # Each window starts afresh from its origin, and so only what is seen is allowed for.
        return math.sqrt((1 + max(seen, 0)) / (1 - max(seen, 0))), score.dof
    # A short series understates its own autocorrelation by about this much.
    correlation = np.clip(seen + (1 + 4 * seen) / count, 0, 0.99)
    independent = max(count * (1 - correlation) / (1 + correlation), 1)
    return math.sqrt(count / independent), max(independent - 1, 1)


def critical_differences_between(slices: list[Score]) -> np.ndarray:
    """The margin of error of each pair of disjoint slices, corrected for the number of pairs."""
    slices = [score.row_by_row() if _has_few_blocks(score) else score for score in slices]
    errors = np.array([score.error or 0 for score in slices])
    if slices[0].trials is None:
        # Cap each slice's error, so that one extreme prediction cannot hide a weak slice.
        roots = np.sqrt([score.distinct_rows for score in slices])
        errors = np.minimum(
            errors, _MAX_ERROR_RATIO * np.quantile(errors * roots, 0.5, method="lower") / roots
        )
    dof = np.array([max(score.dof, 1) for score in slices])
    alpha = (1 - CONFIDENCE) / (len(slices) * (len(slices) - 1))
    reach = stdtrit(dof, 1 - alpha) * errors
    return np.asarray(np.hypot.outer(reach, reach))


def _has_few_blocks(score: Score) -> bool:
    return score.blocks.rows_depend and score.dof + 1 < _FEWEST_BLOCKS


def _deviation(score: Score, way: str) -> np.ndarray | float:
    if way == "threshold":
        return score.deviations.get(way, 0.0)
    return score.deviations[way if way in score.deviations else next(iter(score.deviations))]


def bound(score: Score, confidence: float, *, lower: bool) -> float:
    """The one-sided confidence bound."""
    error, alpha = score.required_error(), 1 - confidence
    widening, dof = _autocorrelation_correction(score, _largest(score.deviations.values()))
    reach = widening * float(stdtrit(dof, confidence))
    if score.trials is None or (score.metric.low, score.metric.high) != (0, 1):
        # Even if no error was seen, the expected number of errors can be up to -ln(alpha).
        margin = max(reach * error, -math.log(alpha) * score.least_error)
        return score.value - margin if lower else score.value + margin
    share = min(1.0, max(0.0, score.value if lower else 1 - score.value))
    trials = independent = score.trials
    if score.blocks.groups is not None:
        independent = min(trials, len(np.unique(score.blocks.groups[score.sample.rows])))
    plain = score.scorer.is_binomial and score.sample.weight is None
    is_exact = plain and not score.blocks.rows_depend and not score.scorer.spec.point
    if 0 < share < 1 and not is_exact and error > score.least_error:
        # As many independent trials as would give this standard error.
        wider = reach / float(ndtri(confidence)) if confidence > 0.5 else 1
        implied = share * (1 - share) / (error * wider) ** 2
        trials = min(trials, implied) if score.scorer.is_binomial else implied
    safe = 0.0
    if share > 0 and independent > 0:
        exact = float(betaincinv(share * trials, (1 - share) * trials + 1, alpha))
        safe = min(exact, alpha ** (1 / independent))
    return safe if lower else 1 - safe


def best_case(score: Score, sign: int, among: int) -> float:
    """The best true score that these rows could have come from, in any of `among` slices."""
    level = 1 - (1 - CONFIDENCE) / among
    return bound(score, level, lower=sign < 0) + sign * score.scorer.chance_bias(score.sample)
