"""How much chance may excuse. With few rows or groups it would otherwise excuse anything."""

import math
from collections.abc import Callable
from contextlib import suppress

from pytest_modelgate.evaluation.dummies import strongest_dummy
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.base import LimitCheck
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.uncertainty import best_case
from pytest_modelgate.utils.formatting import number

_SHARE_OF_THE_LEAD = 0.25


def most_excused(limit: float) -> float:
    return 2 * limit + 1e-12


def excuse_gap(limit_check: LimitCheck, chance: float, *, capped: bool = True) -> LimitCheck:
    """A gap over its limit passes if chance explains it, up to twice the limit."""
    if limit_check.holds or limit_check.value > chance:
        return limit_check
    if capped and limit_check.value > most_excused(limit_check.limit):
        limit_check.notes.append("over twice the limit, which chance does not excuse")
        limit_check.advice = (
            f"Chance alone could give up to {number(chance)}, so the rows or groups are too few "
            "to hold this limit. Test on more of them, or raise the limit."
        )
    else:
        limit_check.excused = True
        limit_check.notes.append(f"over the limit, but chance alone gives up to {number(chance)}")
    return limit_check


def excuse_small_slice(limit_check: LimitCheck, subgroup: Subgroup) -> LimitCheck:
    """A small slice is red only if even the best score that fits its rows misses the limit."""
    if subgroup.small and not limit_check.holds and not limit_check.allows_for_chance:
        best = best_case(subgroup.score, limit_check.sign, subgroup.among)
        limit_check.excused = limit_check.sign * (best - limit_check.limit) >= 0
        limit_check.advice = f"On its {subgroup.rows:,} rows it is at best {number(best)}."
    return limit_check


def cap_margin_of_error(
    limit_check: LimitCheck,
    subgroup: Subgroup,
    evaluation: EvaluatedModel,
    row_level_margin: Callable[[], float],
) -> LimitCheck:
    """For a limit that is a reference less its margin of error: keep most of the lead.

    `row_level_margin` is the drop that is significant if rows count as independent.
    """
    limit_check.allows_for_chance = True
    assert limit_check.reference is not None
    drop = limit_check.sign * (limit_check.reference - limit_check.value)
    if drop <= 0 or limit_check.margin < 0 or subgroup.small:
        return limit_check
    name, dummy = _useless_score(subgroup, evaluation, limit_check.sign)
    lead = limit_check.sign * (limit_check.reference - dummy)
    if not 0 < lead < math.inf or drop <= _SHARE_OF_THE_LEAD * lead:
        return limit_check
    allowed = max(_SHARE_OF_THE_LEAD * lead, row_level_margin())
    lost = f"{min(drop / lead, 1):.0%} of the lead over {name} ({number(dummy)}) is lost"
    more_rows = "Test on more rows, or set tolerance=."
    if drop > allowed:
        limit_check.advice = f"{lost}, which chance does not excuse."
    elif drop >= lead * (1 - 1e-9) and subgroup.which is None:
        allowed, limit_check.strict = lead * (1 - 1e-9), True
        limit_check.advice = f"{lost}, and the rows are too few to tell why. {more_rows}"
    else:
        limit_check.notes.append(f"{lost}, but the rows are too few to tell: test on more")
        return limit_check
    limit_check.limit, limit_check.excused = (
        limit_check.reference - limit_check.sign * allowed,
        False,
    )
    limit_check.reason = (
        f"That is the {number(limit_check.reference)} of {limit_check.reference_name}, "
        f"less {number(allowed)}."
    )
    return limit_check


def _useless_score(subgroup: Subgroup, evaluation: EvaluatedModel, sign: int) -> tuple[str, float]:
    """A dummy's score or, for a metric that has no dummy, the worst score that it can give."""
    score = subgroup.score
    with suppress(GateUsageError):
        return "a dummy", strongest_dummy(evaluation, score, subgroup.which)[1].value
    if score.metric.family == "per_row":
        rows = evaluation.measure(subgroup.spec).sample.y_pred
        return "the worst row", sign * float((sign * rows).min())
    return "the worst score", score.metric.low if sign > 0 else score.metric.high
