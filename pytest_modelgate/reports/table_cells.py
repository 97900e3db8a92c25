"""The cells and remarks that every report shows for a score."""

import math
from typing import NamedTuple

from pytest_modelgate.results import EvaluationResult, Measure, Part, Verdict, is_on_the_limit
from pytest_modelgate.utils.formatting import difference, number, with_error

# The record keeps six digits.
_ROUNDING = 1e-5
_STANDINGS = {"best": "best", "within noise": "within noise of the best", "behind": "behind"}


class Change(NamedTuple):
    """A score against that of the record, a baseline or a rival."""

    name: str
    before: str
    after: str
    difference: str
    # The difference as a share of the larger score; negative where the score is worse.
    gain: float

    def __str__(self) -> str:
        return f"{self.name}: {self.before} -> {self.after} ({self.difference})"


def change_of(verdict: Verdict, part: Part | None = None) -> Change | None:
    scored = part or verdict
    before, after, name = scored.reference, scored.score, verdict.reference_name or ""
    if before is None or after is None or verdict.is_gap:
        return None
    if math.isclose(before, after, rel_tol=_ROUNDING if scored.result != "failed" else 0):
        return Change(name, number(after), number(after), "no change", 0)
    gain = (after - before) / max(abs(before), abs(after)) * (1 if verdict.at_least else -1)
    moved = f"{difference(after, before)}, {'better' if gain > 0 else 'worse'}"
    return Change(name, number(before, after), number(after, before), moved, gain)


def score_cell(scored: Verdict | Measure) -> str:
    if scored.score is None:
        return "-"
    limit = getattr(scored, "limit", None)
    on_the_limit = limit is not None and is_on_the_limit(scored.score, limit)
    return with_error(scored.score, scored.error, None if on_the_limit else limit)


def notes_of(verdict: Verdict) -> list[str]:
    """Its notes, less the one that gives only the score that its change starts from."""
    if change_of(verdict) is None:
        return verdict.notes
    shown = f"{verdict.reference_name}: {number(verdict.reference or 0)}"
    return [note for note in verdict.notes if not note.endswith(shown)]


def remarks(verdict: Verdict) -> list[str]:
    """What a reader needs beside the numbers."""
    worst = []
    if verdict.part and not verdict.is_gap:
        worst = [f"{_why_shown(verdict)}: {verdict.part}"]
    return worst + ["pooled"] * verdict.pooled + notes_of(verdict)


def _why_shown(verdict: Verdict) -> str:
    if len({part.limit for part in verdict.parts} - {None}) < 2:
        return "worst"
    return "nearest its limit" if verdict.result == "passed" else "furthest past its limit"


def ranked_score(evaluation: EvaluationResult, others: list[EvaluationResult]) -> str:
    """With the digits that tell it from the nearest score of another rank."""
    own = evaluation.scores[0]
    scores = [
        each.scores[0].score
        for each in others
        if each.comparison == evaluation.comparison and each.rank != evaluation.rank
    ]
    nearest = min(scores, key=lambda score: abs(score - own.score), default=None)
    return with_error(own.score, own.error, nearest)


def ranked_by(measure: Measure) -> str:
    return f"{measure.metric}, {'higher' if measure.higher_is_better else 'lower'} is better"


def standing(evaluation: EvaluationResult) -> str:
    return _STANDINGS.get(evaluation.standing or "", "")
