"""The run as Markdown, for a pull request comment or a job summary."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_modelgate.reports.failure_message import commands_of, new_causes
from pytest_modelgate.reports.table_cells import (
    change_of,
    notes_of,
    ranked_by,
    ranked_score,
    remarks,
    score_cell,
    standing,
)
from pytest_modelgate.results import RESULT_ORDER, EvaluationResult, Run, TestResult, Verdict
from pytest_modelgate.utils.formatting import printable

# GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary.
MOST_BYTES = 65_000
_MOST_IN_A_CELL = 600
_MOST_NOTICES, _MOST_ERROR_LINES = 20, 8
_TROUBLE = RESULT_ORDER[:3]
_COLUMNS = ("Result", "Gate", "Baseline", "Score", "Change", "Required", "Test and model")


@dataclass
class _Row:
    result: str
    # By column. A column that no row fills is left out.
    cells: dict[str, str]
    # How far the score moved from its baseline; negative where it is worse.
    gain: float | None = None

    @property
    def place(self) -> tuple[object, ...]:
        """Within each result: the largest drop first, and then the scores that have no baseline."""
        return RESULT_ORDER.index(self.result), self.gain is None, not self.gain, self.gain or 0


def render(run: Run) -> str:
    rows = sorted((row for test in run.tests for row in _rows(test)), key=lambda row: row.place)
    trouble = [row for row in rows if row.result in _TROUBLE]
    lines = _opening(run)
    size = len("\n".join(lines).encode())
    blocks = [
        *_table(trouble, ""),
        *_explanations(run),
        *_table(rows[len(trouble) :], "\n### Other results\n" * bool(trouble)),
    ]
    for shown, block in enumerate(blocks):
        size += len(block.encode()) + 1
        if size > MOST_BYTES:
            left_out = f"{len(blocks) - shown:,} more rows and explanations do not fit"
            lines += ["", f"{left_out}; a JSON report has them all."]
            break
        lines.append(block)
    return "\n".join(lines) + "\n"


def _opening(run: Run) -> list[str]:
    headline = f"## Model gates: {'passed' if run.succeeded else 'FAILED'}"
    if run.succeeded and not any(test.verdicts for test in run.tests):
        headline = "## Model gates: none ran"
    lines = [headline, "", run.summary + "."]
    if not run.succeeded and not any(test.outcome == "failed" for test in run.tests):
        lines.append("pytest failed or stopped for a reason outside these gates.")
    if notices := run.errors + run.notices:
        lines += ["", *(f"- {_code(notice.strip())}" for notice in notices[:_MOST_NOTICES])]
        lines += [f"- and {len(notices) - _MOST_NOTICES:,} more"] * (len(notices) > _MOST_NOTICES)
    return lines


def _rows(test: TestResult) -> Iterator[_Row]:
    if test.error:
        result = "not judged" if test.outcome == "failed" else test.outcome
        why = [] if result in _TROUBLE else test.error.split("\n")[:1]
        yield _Row(result, {"Gate": _stacked(*why), "Test and model": _code(test.test)})
    elif test.failed_outside_gates:
        yield _Row("failed", {"Gate": "outside its gates", "Test and model": _code(test.test)})
    for evaluation in sorted(test.evaluations, key=lambda e: (e.comparison or 0, e.rank or 0)):
        where = {"Test and model": _stacked(test.test, evaluation.model)}
        for verdict in evaluation.verdicts:
            row = _gate_row(test.result_of(verdict), verdict)
            row.cells |= where
            yield row
        for measure in evaluation.scores:
            gate, score = _code(measure.metric), score_cell(measure)
            if evaluation.rank:
                place = f"rank {evaluation.rank}, {standing(evaluation)}".removesuffix(", ")
                gate = f"{_code(ranked_by(measure))}<br>{place}"
                score = ranked_score(evaluation, test.evaluations)
            yield _Row("no gate", {"Gate": gate, "Score": score} | where)


def _gate_row(result: str, verdict: Verdict) -> _Row:
    # Trouble is explained below its table.
    notes = [f"worst: {verdict.part}"] * bool(verdict.part)
    notes = notes if result in _TROUBLE else remarks(verdict)
    notes += [verdict.message] * (result == "xfailed")
    cells = {
        "Gate": _stacked(verdict.heading, *notes),
        "Score": score_cell(verdict),
        "Required": _code(verdict.required),
    }
    if (change := change_of(verdict)) is None:
        return _Row(result, cells)
    cells |= {"Baseline": f"{change.before}<br>{_code(change.name)}", "Change": change.difference}
    return _Row(result, cells, change.gain)


def _table(rows: list[_Row], heading: str) -> Iterator[str]:
    """A block for each row. The first has the heading too."""
    columns = [name for name in _COLUMNS[1:] if any(row.cells.get(name) for row in rows)]
    head = f"{heading}\n| {' | '.join([_COLUMNS[0], *columns])} |\n|---|{'---|' * len(columns)}\n"
    for at, row in enumerate(rows):
        word = f"**{row.result.upper()}**" if row.result in RESULT_ORDER[:2] else row.result
        # In a table, even in a code span, GitHub takes one backslash off the front of each bar.
        cells = [row.cells.get(name, "").replace("|", r"\|") for name in columns]
        yield head * (at == 0) + f"| {' | '.join([word, *cells])} |"


def _explanations(run: Run) -> Iterator[str]:
    """A block for each evaluation in trouble, however many tests share it."""
    shared: dict[object, list[tuple[TestResult, EvaluationResult]]] = {}
    for test in sorted(run.tests, key=lambda test: test.outcome != "failed"):
        for each in test.evaluations:
            if _missed(test, each):
                key = (each.fixture, each.model, each.description, *each.hints)
                shared.setdefault(key if each.fixture else id(each), []).append((test, each))
    blocks = [(group[0][0].outcome, _explanation(group)) for group in shared.values()]
    for test in run.tests:
        if test.error and test.outcome == "failed":
            lines = [*test.error.split("\n")[:_MOST_ERROR_LINES], *filter(None, [test.raised])]
            blocks.append(
                ("failed", f"\n### {_code(test.test)} was not judged\n\n{_fenced(lines)}")
            )
    return (block for outcome, block in sorted(blocks, key=lambda pair: pair[0] != "failed"))


def _missed(test: TestResult, evaluation: EvaluationResult) -> list[Verdict]:
    return [each for each in evaluation.verdicts if test.result_of(each) in _TROUBLE]


def _explanation(group: list[tuple[TestResult, EvaluationResult]]) -> str:
    first, evaluation = group[0]
    more = f" and {len(group) - 1:,} more" * (len(group) > 1)
    lines = ["", f"### {_code(evaluation.model)} in {_code(first.test)}{more}", ""]
    missed = [verdict for test, each in group for verdict in _missed(test, each)]
    said: set[str] = set()
    for verdict in missed:
        notes = [note for note in notes_of(verdict) if note not in verdict.message]
        lines.append(f"- **{_code(verdict.heading)}**")
        details = [*new_causes(verdict, said), verdict.message, *notes]
        lines += [f"  - {_code(detail)}" for detail in details]
    lines += [f"- {_code(hint)}" for hint in [evaluation.description, *evaluation.hints]]
    for purpose, command in commands_of(missed):
        lines += ["", f"{purpose}:", "", _fenced([command], "sh")]
    return "\n".join(lines)


def _stacked(*texts: str) -> str:
    return "<br>".join(map(_code, filter(None, texts)))


def _code(text: str) -> str:
    """A code span, in which no name becomes a link, a mention, a formula or a tag."""
    if not text:
        return ""
    text = printable(text)
    if len(text) > _MOST_IN_A_CELL:
        text = text[:_MOST_IN_A_CELL] + "..."
    fence = _fence(text, 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _fenced(lines: list[str], language: str = "text") -> str:
    text = "\n".join(map(printable, lines))
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)
