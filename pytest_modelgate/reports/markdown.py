"""The run as Markdown, for a pull request comment or a job summary."""

import re
from collections.abc import Iterator

from pytest_modelgate.reports.table_cells import remarks, score_cell
from pytest_modelgate.results import RESULT_ORDER, Run, TestResult
from pytest_modelgate.utils.formatting import printable

# GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary.
MOST_BYTES = 65_000
_MOST_IN_A_CELL = 600
_MOST_NOTICES = 20
_TABLE = (
    "\n| Result | Test | Model | Gate | Score | Required | Notes |\n|---|---|---|---|---|---|---|"
)


def render(run: Run) -> str:
    rows = sorted(
        (row for test in run.tests for row in _rows(test)), key=lambda r: RESULT_ORDER.index(r[0])
    )
    headline = f"## Model gates: {'passed' if run.succeeded else 'FAILED'}"
    if run.succeeded and not any(test.verdicts for test in run.tests):
        headline = "## Model gates: none ran"
    lines = [headline, "", run.summary + "."]
    if not run.succeeded and not any(test.outcome == "failed" for test in run.tests):
        lines.append("pytest failed or stopped for a reason outside these gates.")
    if notices := run.errors + run.notices:
        lines += ["", *(f"- {_code(notice.strip())}" for notice in notices[:_MOST_NOTICES])]
        lines += [f"- and {len(notices) - _MOST_NOTICES:,} more"] * (len(notices) > _MOST_NOTICES)
    lines += [_TABLE] * bool(rows)
    size = len("\n".join(lines).encode())
    for shown, (result, *cells) in enumerate(rows):
        word = f"**{result.upper()}**" if result in RESULT_ORDER[:2] else result
        # In a table, even in a code span, GitHub takes one backslash off the front of each bar.
        line = f"| {' | '.join(cell.replace('|', r'\|') for cell in [word, *cells])} |"
        size += len(line.encode()) + 1
        if size > MOST_BYTES:
            lines += [
                "",
                f"{len(rows) - shown:,} more rows do not fit; a JSON report has them all.",
            ]
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _rows(test: TestResult) -> Iterator[tuple[str, ...]]:
    name = _code(test.test)
    if test.error:
        result = "not judged" if test.outcome == "failed" else test.outcome
        yield result, name, "", "", "", "", "<br>".join(map(_code, test.error.split("\n")[:8]))
    for evaluation in test.evaluations:
        model = _code(evaluation.model)
        for verdict in evaluation.verdicts:
            notes = remarks(verdict)
            if verdict.result != "passed":
                notes = [verdict.message, *verdict.notes, evaluation.description, *evaluation.hints]
            cells = (_code(verdict.heading), score_cell(verdict), _code(verdict.required))
            yield test.result_of(verdict), name, model, *cells, "<br>".join(map(_code, notes))
        for measure in evaluation.scores:
            note = f"rank {evaluation.rank}" if evaluation.rank else _code(evaluation.description)
            yield "no gate", name, model, _code(measure.metric), score_cell(measure), "", note


def _code(text: str) -> str:
    """A code span, in which no name becomes a link, a mention, a formula or a tag."""
    if not text:
        return ""
    text = printable(text)
    if len(text) > _MOST_IN_A_CELL:
        text = text[:_MOST_IN_A_CELL] + "..."
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"
