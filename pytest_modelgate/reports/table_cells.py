"""The cells that the terminal, Markdown and JUnit all show for a score."""

from pytest_modelgate.results import Measure, Verdict, is_on_the_limit
from pytest_modelgate.utils.formatting import with_error


def score_cell(scored: Verdict | Measure) -> str:
    if scored.score is None:
        return "-"
    limit = getattr(scored, "limit", None)
    on_the_limit = limit is not None and is_on_the_limit(scored.score, limit)
    return with_error(scored.score, scored.error, None if on_the_limit else limit)


def remarks(verdict: Verdict) -> list[str]:
    """What a reader needs beside the numbers."""
    unscored = verdict.score is None and verdict.result != "passed"
    worst = []
    if verdict.part and not verdict.is_gap:
        worst = [f"{_why_shown(verdict)}: {verdict.part}"]
    return [verdict.message] * unscored + worst + ["pooled"] * verdict.pooled + verdict.notes


def _why_shown(verdict: Verdict) -> str:
    if len({part.limit for part in verdict.parts} - {None}) < 2:
        return "worst"
    return "nearest its limit" if verdict.result == "passed" else "furthest past its limit"
