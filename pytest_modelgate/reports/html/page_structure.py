"""What the page holds, in the order that it is read: trouble first."""

import json
from collections import Counter
from dataclasses import dataclass, field

from pytest_modelgate.results import (
    RESULT_ORDER,
    Curve,
    EvaluationResult,
    Measure,
    Run,
    TestResult,
    Verdict,
)

_TROUBLE = RESULT_ORDER[:3]
_OUTSIDE = "failed outside its gates"
# Beyond these, a page is slow to write and to open.
MOST_PICTURED, MOST_OPEN = 60, 6


@dataclass
class Row:
    """A line of the table: a gate, a test in other trouble, or an evaluation with no gate."""

    result: str
    test: TestResult
    verdict: Verdict | None = None
    section: Section | None = None
    anchor: str = ""

    @property
    def group(self) -> str:
        """What the filter counts it as. Only gates count by result, as in the run's summary."""
        if self.section:
            return self.result
        return "not judged" if self.test.error else _OUTSIDE


@dataclass
class Section:
    """One evaluation, with the gates of all the tests that share it."""

    evaluation: EvaluationResult
    anchor: str
    rows: list[Row] = field(default_factory=list)
    scores: list[Measure] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    is_open: bool = False
    is_pictured: bool = False

    @property
    def result(self) -> str:
        return min((row.result for row in self.rows), key=RESULT_ORDER.index, default="no gate")

    @property
    def gates(self) -> list[Row]:
        return _worst_first([row for row in self.rows if row.verdict])

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(row.test.test for row in self.rows))


@dataclass
class Ranking:
    """A comparison: each model's result and section, best first."""

    test: str
    entries: list[EvaluationResult]
    sections: list[Section]

    @property
    def result(self) -> str:
        return min((section.result for section in self.sections), key=RESULT_ORDER.index)


@dataclass
class Outline:
    rows: list[Row]
    sections: list[Section]
    rankings: list[Ranking]

    @property
    def counts(self) -> dict[str, int]:
        return Counter(row.group for row in self.rows)


def of(run: Run) -> Outline:
    rows: list[Row] = []
    sections: dict[str, Section] = {}
    rankings: dict[str, Ranking] = {}
    for test in run.tests:
        if test.error:
            rows.append(Row("not judged" if test.outcome == "failed" else test.outcome, test))
        elif test.failed_outside_gates:
            rows.append(Row("failed", test))
        compared: dict[int, Ranking] = {}
        for each in sorted(test.evaluations, key=lambda each: each.rank or 0):
            section = sections.setdefault(_identity(each), Section(each, f"e{len(sections) + 1}"))
            rows += _add(section, test, each)
            if each.comparison is not None:
                ranking = compared.setdefault(each.comparison, Ranking(test.test, [], []))
                ranking.entries.append(each)
                ranking.sections.append(section)
        for ranking in compared.values():
            scores = [each.scores[0] for each in ranking.entries]
            rankings.setdefault(repr([scores, [each.anchor for each in ranking.sections]]), ranking)
    ordered = _worst_first(list(sections.values()))
    for place, section in enumerate(ordered):
        section.is_pictured = place < MOST_PICTURED
        section.is_open = place < MOST_OPEN and (section.result in _TROUBLE or len(ordered) <= 3)
    return Outline(_worst_first(rows), ordered, _worst_first(list(rankings.values())))


def _identity(each: EvaluationResult) -> str:
    """By content, so that a shared fixture is drawn once whichever worker judged it."""
    content = [each.model, each.kind, each.description, each.fixture, each.pictures]
    # With no picture to tell them apart, two sets of scores of the same size would look alike.
    is_known = each.fixture or set(each.pictures or ()) - {"problems"}
    return json.dumps(content if is_known else id(each))


def _add(section: Section, test: TestResult, each: EvaluationResult) -> list[Row]:
    """Returns the rows that the table gains."""
    is_new, first = not section.rows, len(section.rows) + 1
    rows = [
        Row(test.result_of(verdict), test, verdict, section, f"{section.anchor}-{place}")
        for place, verdict in enumerate(each.verdicts, first)
    ] or [Row("no gate", test, None, section, section.anchor)]
    section.rows += rows
    section.scores += [measure for measure in each.scores if measure not in section.scores]
    section.curves += [curve for curve in each.curves if curve not in section.curves]
    section.hints = section.hints or each.hints
    return rows if each.verdicts or (is_new and not test.error) else []


def _worst_first[T: (Row, Section, Ranking)](items: list[T]) -> list[T]:
    return sorted(items, key=lambda item: RESULT_ORDER.index(item.result))
