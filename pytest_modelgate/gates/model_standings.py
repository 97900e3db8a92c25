"""The order of compared models, and whether each trails the best by more than chance."""

from contextlib import suppress

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import critical_difference, direction
from pytest_modelgate.results import EvaluationResult, is_on_the_limit


def place(ranked: list[tuple[EvaluationResult, Score]], metric: str) -> None:
    """Give each result its rank and standing. They come best first."""
    best = ranked[0][1]
    for result, score in ranked:
        result.rank = next(
            at for at, (_, each) in enumerate(ranked, 1) if is_on_the_limit(each.value, score.value)
        )
        result.scores[0].higher_is_better = direction(best) > 0
        if result.rank == 1:
            result.standing = "best"
            continue
        with suppress(GateUsageError):  # The rows are too few for a standard error.
            margin = critical_difference(score, best, comparisons=len(ranked) - 1, reference=best)
            result.margin_of_error = margin
            result.standing = "behind" if abs(best.value - score.value) > margin else "within noise"
        _follow_the_gate(result, metric)


def _follow_the_gate(result: EvaluationResult, metric: str) -> None:
    """`is_best` knows more: its own confidence, other seeds, and how much chance may excuse."""
    for verdict in result.verdicts:
        is_whole = verdict.reference is not None and not verdict.parts
        if verdict.gate == "is_best" and verdict.metric == metric and is_whole:
            is_behind = verdict.result != "passed"
            if is_behind != (result.standing == "behind"):
                result.standing = "behind" if is_behind else "within noise"
                result.margin_of_error = None
