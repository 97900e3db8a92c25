"""The text of a test that missed its gates."""

from collections.abc import Iterable

from pytest_modelgate.reports.table_cells import change_of, notes_of
from pytest_modelgate.results import EvaluationResult, Verdict
from pytest_modelgate.utils.formatting import printable


def failure_text(evaluations: list[EvaluationResult], result: str = "failed") -> str:
    """Of the gates with this result."""
    lines, all_missed = [], []
    for evaluation in evaluations:
        missed = [verdict for verdict in evaluation.verdicts if verdict.result == result]
        said: set[str] = set()
        for verdict in missed:
            first, *rest = explanation(verdict, said)
            lines += [f"{verdict.gate}: {first}", *(f"  {line}" for line in rest)]
        if missed:
            lines.append(f"  model: {evaluation.model}, {evaluation.description}")
            lines += [f"  {hint}" for hint in evaluation.hints]
        all_missed += missed
    for purpose, command in commands_of(all_missed):
        lines += [f"  {purpose}:", f"    {command}"]
    return "\n".join(map(printable, lines))


def explanation(verdict: Verdict, said: set[str]) -> list[str]:
    """Why a gate is red. Where it is for a drop, the drop and its causes lead."""
    causes = new_causes(verdict, said)
    notes = [note for note in notes_of(verdict) if note not in verdict.message]
    change = change_of(verdict)
    if change is None or change.gain >= 0 or not _is_past_its_limit(verdict):
        return [verdict.message, *causes, *notes]
    subject = verdict.metric + (f" for {verdict.part}" if verdict.part else "")
    return [f"{subject} against {change}", *causes, verdict.message, *notes]


def _is_past_its_limit(verdict: Verdict) -> bool:
    """A gate can be red for other reasons, such as a slice that has gone."""
    if verdict.score is None or verdict.limit is None:
        return False
    return verdict.score <= verdict.limit if verdict.at_least else verdict.score >= verdict.limit


def new_causes(verdict: Verdict, said: set[str]) -> list[str]:
    """The gates of one evaluation often share a cause. `said` keeps those that were given."""
    causes = [cause for cause in verdict.causes if cause not in said]
    said.update(causes)
    return causes


def commands_of(verdicts: Iterable[Verdict]) -> list[tuple[str, str]]:
    """What each is for, and the command. Each comes once."""
    return list(dict.fromkeys(each for verdict in verdicts for each in verdict.commands.items()))
