"""The `model gates` section of the terminal summary."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice, zip_longest

from tabulate import tabulate

from pytest_modelgate.reports.failure_message import commands_of, new_causes
from pytest_modelgate.reports.table_cells import (
    change_of,
    ranked_by,
    ranked_score,
    remarks,
    score_cell,
    standing,
)
from pytest_modelgate.results import EvaluationResult, Run, TestResult
from pytest_modelgate.utils.formatting import counted, printable

# Beyond this many gates, tests that pass are counted and not listed.
MOST_LISTED = 60
_HEADERS = ("gate", "score", "required", "result")
_INDENT = "    "
# Where the table would leave a gate's name less room than this, rows are written as text.
_LEAST_ROOM = 20
_STYLES = {"failed": "red", "passed": "green", "warned": "yellow", "xfailed": "yellow"}


@dataclass(frozen=True)
class Line:
    """Text that spans the table, or the cells of one of its rows."""

    text: str = ""
    cells: tuple[str, ...] = ()
    style: str | None = None
    wraps: bool = True


def section(run: Run, width: int, verbose: bool) -> list[Line]:
    tests = _without_repeats(run.tests)
    hidden = 0
    if (
        not verbose
        and sum(len(test.verdicts) or len(test.evaluations) for test in tests) > MOST_LISTED
    ):
        listed = [test for test in tests if test.needs_attention]
        tests, hidden = listed, len(tests) - len(listed)
    lines = [line for test in tests for line in _test_lines(test)]
    if hidden:
        lines.append(Line(f"{counted(hidden, 'test')} with nothing to report; -v lists them"))
    counts, (fits, reused) = run.counts, run.fits
    style = "red" if counts["failed"] or any(t.outcome == "failed" for t in run.tests) else "bold"
    summary = run.summary + (f" ({reused:,} of {counted(fits, 'fit')} reused)" if reused else "")
    lines += [Line(summary, style=style)] * bool(run.tests)
    lines += [*map(Line, run.notices), *(Line(each, style="red") for each in run.errors)]
    return _laid_out(lines, width)


def _without_repeats(tests: list[TestResult]) -> list[TestResult]:
    """An ungated fixture is listed once, and not at all if another test gates it."""

    def identity(each: EvaluationResult) -> tuple[object, ...]:
        return each.fixture, each.model, each.description

    gated = {identity(each) for test in tests for each in test.evaluations if each.verdicts}
    seen, kept = set(), []
    for test in tests:
        shown = [(identity(each), *(m.score for m in each.scores)) for each in test.evaluations]
        is_new = [
            each.fixture is None or not (identity(each) in gated or mark in seen)
            for each, mark in zip(test.evaluations, shown, strict=True)
        ]
        seen.update(shown)
        if test.verdicts or any(is_new) or (test.error and test.outcome != "skipped"):
            kept.append(test)
    return kept


def _test_lines(test: TestResult) -> Iterator[Line]:
    yield Line(test.test, style="bold", wraps=False)
    for comparison, group in groupby(test.evaluations, lambda each: each.comparison):
        evaluations = list(group)
        if comparison is not None:
            evaluations.sort(key=lambda each: each.rank or 0)
            first = evaluations[0]
            yield Line(f"  ranked by {ranked_by(first.scores[0])}: {first.description}")
            for each in evaluations:
                name = f"{each.rank}. {each.model}: {standing(each)}".removesuffix(": ")
                yield Line(cells=(name, ranked_score(each, evaluations), "", ""))
        for each in evaluations:
            if comparison is None:
                yield Line(f"  {each.model}: {each.description}")
                for m in each.scores:
                    yield Line(
                        cells=(m.metric + " (pooled)" * m.pooled, score_cell(m), "", "no gate")
                    )
            elif each.verdicts:
                yield Line(f"  {each.model}")
            yield from _verdict_lines(test, each)
    if test.error:
        first_line, *more = test.error.split("\n")
        yield Line(f"  not judged: {first_line}", style=_STYLES.get(test.outcome))
        # An indented line is there to be copied.
        yield from (Line(f"  {line}", wraps=not line.startswith(" ")) for line in more)
    if test.raised:
        yield Line(_INDENT + test.raised)
    for purpose, command in commands_of(test.verdicts):
        yield Line(f"  {purpose}:")
        yield Line(_INDENT + command, wraps=False)


def _verdict_lines(test: TestResult, evaluation: EvaluationResult) -> Iterator[Line]:
    said: set[str] = set()
    for verdict in evaluation.verdicts:
        result = test.result_of(verdict)
        word = {"failed": "FAILED", "warned": "WARNING"}.get(result, result)
        cells = (verdict.heading, score_cell(verdict), verdict.required, word)
        yield Line(cells=cells, style=None if result == "passed" else _STYLES[result])
        is_unscored = verdict.score is None and verdict.result != "passed"
        notes = [verdict.message] * is_unscored + remarks(verdict)
        # Notes on columns, or with semicolons of their own, would run together on one line.
        if not any("; " in note or "`: " in note for note in notes):
            notes = ["; ".join(notes)]
        for text in filter(None, [change_of(verdict), *notes, *new_causes(verdict, said)]):
            yield Line(f"{_INDENT}  {text}")


def _laid_out(lines: list[Line], width: int) -> list[Line]:
    """All rows form one table, and the spanning lines are set between them."""
    rows = [tuple(map(printable, line.cells)) for line in lines if line.cells]
    others = sum(max(len(row[at]) for row in [*rows, _HEADERS]) + 2 for at in (1, 2, 3))
    room = width - len(_INDENT) - others - 2
    if rows and room >= _LEAST_ROOM:
        header, *drawn = _table(rows, room)
    else:
        header, drawn = [], [_as_text(row, width) for row in rows]
    out, next_row = list(map(Line, header)), iter(drawn)
    for line in lines:
        if line.cells:
            texts = next(next_row)
        else:
            texts = _wrapped(line.text, width) if line.wraps else [printable(line.text)]
        out += [replace(line, text=text) for text in texts]
    return out


def _table(rows: list[tuple[str, ...]], room: int) -> list[list[str]]:
    """The lines of the header, and of each row."""
    wrapped = [
        list(zip_longest(_wrapped(name, room, cut=True), *([cell] for cell in rest), fillvalue=""))
        for name, *rest in rows
    ]
    cells = [part for row in wrapped for part in row]
    table = tabulate(cells, _HEADERS, disable_numparse=True, preserve_whitespace=True)
    drawn = (_INDENT + line.rstrip() for line in table.split("\n"))
    return [list(islice(drawn, height)) for height in (2, *map(len, wrapped))]


def _as_text(row: tuple[str, ...], width: int) -> list[str]:
    name, score, required, result = row
    title = f"{name}: {result}" if result else name
    numbers = f"{score}, needs {required}" if required else score
    whole = f"{_INDENT}{title}, {numbers}".removesuffix(", -")
    if len(whole) <= width:
        return [whole]
    return _wrapped(_INDENT + title, width) + _wrapped(f"{_INDENT}  {numbers}", width)


def _wrapped(text: str, width: int, cut: bool = False) -> list[str]:
    """Unless `cut`, a long word such as a test's id stays in one piece, to be copied."""
    text = printable(text)
    indent = " " * (len(text) - len(text.lstrip()) + 2)
    lines = textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=cut, break_on_hyphens=False
    )
    return lines or [""]
