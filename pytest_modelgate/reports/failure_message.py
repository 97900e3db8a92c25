"""The text of a test that missed its gates."""

from pytest_modelgate.results import EvaluationResult
from pytest_modelgate.utils.formatting import printable


def failure_text(evaluations: list[EvaluationResult]) -> str:
    lines = []
    for evaluation in evaluations:
        missed = [verdict for verdict in evaluation.verdicts if verdict.result == "failed"]
        for verdict in missed:
            lines.append(f"{verdict.gate}: {verdict.message}")
            lines += [f"  {note}" for note in verdict.notes if _adds_to(note, verdict.message)]
        if missed:
            lines.append(f"  model: {evaluation.model}, {evaluation.description}")
            lines += [f"  {hint}" for hint in evaluation.hints]
    return "\n".join(map(printable, lines))


def _adds_to(note: str, message: str) -> bool:
    what, colon, value = note.partition(": ")
    return not (note in message or (colon and what.lower() in message.lower() and value in message))
