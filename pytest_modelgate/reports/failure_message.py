"""The text of a test that missed its gates."""

from pytest_modelgate.results import EvaluationResult
from pytest_modelgate.utils.formatting import number, printable


def failure_text(evaluations: list[EvaluationResult]) -> str:
    lines = []
    for evaluation in evaluations:
        missed = [verdict for verdict in evaluation.verdicts if verdict.result == "failed"]
        for verdict in missed:
            lines.append(f"{verdict.gate}: {verdict.message}")
            lines += [f"  {cause}" for cause in verdict.causes]
            said = f"{verdict.message} {verdict.reference_name}: {number(verdict.reference or 0)}"
            lines += [f"  {note}" for note in verdict.notes if note not in said]
        if missed:
            lines.append(f"  model: {evaluation.model}, {evaluation.description}")
            lines += [f"  {hint}" for hint in evaluation.hints]
    return "\n".join(map(printable, lines))
