"""What a run found, as plain data. It crosses xdist as JSON, and is all that reports read."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

# "warned" is a miss under enforce=False. The last two are for slices: one that is judged among
# "others", and one on which the metric has no meaning.
type Result = Literal["passed", "failed", "warned", "too small", "does not apply"]
# The order in which reports list their rows: trouble first.
RESULT_ORDER = ("failed", "not judged", "warned", "xfailed", "passed", "skipped", "no gate")


@dataclass
class Part:
    """One class, fold or slice of a gate."""

    name: str
    rows: int
    result: Result
    score: float | None = None
    error: float | None = None
    limit: float | None = None
    reference: float | None = None


def is_on_the_limit(value: float, limit: float) -> bool:
    """Limits are inclusive, up to float rounding."""
    return math.isclose(value, limit, rel_tol=1e-10, abs_tol=1e-12 if limit == 0 else 0)


@dataclass
class Verdict:
    gate: str
    metric: str
    result: Result
    message: str
    score: float | None = None
    error: float | None = None
    required: str = ""
    # The number that the score had to reach, and the baseline or recorded score that set it.
    limit: float | None = None
    reference: float | None = None
    reference_name: str | None = None
    pooled: bool = False
    threshold: float | None = None
    folds: list[float] = field(default_factory=list)
    # The class, fold or slice that the score is of: the one that did worst.
    part: str | None = None
    parts: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why a comparison failed: what differs from the record, and where most was lost.
    causes: list[str] = field(default_factory=list)
    # What to run next: each command, by what it is for.
    commands: dict[str, str] = field(default_factory=dict)
    # Where the score is of one of two classes.
    positive_class: str | None = None
    # The rest is for drawing it. The marker, with what it measures if its name does not say.
    title: str = ""
    # Such as "by region".
    scope: str = ""
    at_least: bool = True
    # Whether the score is a distance between its parts, and so not on their scale.
    is_gap: bool = False
    # The class that is scored against the rest.
    label: str | None = None

    @property
    def heading(self) -> str:
        of = f" of class {self.positive_class}" if self.positive_class else ""
        return f"{self.title}{of} {self.scope}".rstrip()


@dataclass
class Measure:
    """A score that no gate judged."""

    metric: str
    score: float
    error: float | None
    pooled: bool
    folds: list[float]
    # Given where models are ranked by it.
    higher_is_better: bool | None = None


@dataclass
class Curve:
    varied: str
    metric: str
    points: list[Any]
    train: list[float]
    test: list[float]
    error: list[float | None]


@dataclass
class EvaluationResult:
    model: str
    kind: str
    task: str
    rows: int
    split: str
    fits: int = 0
    reused: int = 0
    # The fixture that it came from.
    fixture: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    scores: list[Measure] = field(default_factory=list)
    # Which of the test's comparisons it is in, and its place there by the first of `scores`.
    comparison: int | None = None
    rank: int | None = None
    standing: Literal["best", "within noise", "behind"] | None = None
    # Of its difference from the best.
    margin_of_error: float | None = None
    # Where to look, given that a gate is red.
    hints: list[str] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    # Only for an HTML report.
    pictures: dict[str, Any] | None = None

    @property
    def description(self) -> str:
        return f"{self.rows:,} rows, {self.split}"


@dataclass
class PendingEntry:
    """A score that a test has in the record, and what an update is to do with it."""

    key: list[str]
    # None removes the entry.
    score: float | None
    # The whole entry, if it is to be written.
    entry: dict[str, Any] | None = None
    sign: int = 1
    least_gain: float = 0
    # The key that the entry had before its test was renamed.
    old_key: list[str] | None = None
    # Replaces a score that it cannot be compared with.
    replaces: bool = False


@dataclass
class TestResult:
    __test__ = False

    test: str
    line: int = 0
    name_in_record: str = ""
    outcome: Literal["passed", "failed", "xfailed", "skipped"] = "passed"
    # Why its gates were not all judged.
    error: str | None = None
    evaluations: list[EvaluationResult] = field(default_factory=list)
    pending: list[PendingEntry] = field(default_factory=list)
    # The file that `line` is in, from the rootdir.
    file: str = ""
    # The type and place of the exception that stopped it.
    raised: str | None = None
    # An exception's text can quote a row, so it is only for an HTML report that shows rows.
    exception_text: str | None = None

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for each in self.evaluations for verdict in each.verdicts]

    @property
    def needs_attention(self) -> bool:
        return self.outcome == "failed" or any(v.result != "passed" for v in self.verdicts)

    @property
    def failed_outside_gates(self) -> bool:
        """As in a teardown."""
        is_explained = self.error or any(v.result == "failed" for v in self.verdicts)
        return self.outcome == "failed" and not is_explained

    def result_of(self, verdict: Verdict) -> str:
        expected = verdict.result == "failed" and self.outcome == "xfailed"
        return "xfailed" if expected else verdict.result

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> Self:
        test = cls(**json.loads(text))
        test.pending = _each(PendingEntry, test.pending)
        test.evaluations = _each(EvaluationResult, test.evaluations)
        for each in test.evaluations:
            each.verdicts = _each(Verdict, each.verdicts)
            each.scores, each.curves = _each(Measure, each.scores), _each(Curve, each.curves)
        for verdict in test.verdicts:
            verdict.parts = _each(Part, verdict.parts)
        return test


def _each[T](kind: type[T], fields: list[Any]) -> list[T]:
    return [kind(**each) for each in fields]


@dataclass
class Run:
    tests: list[TestResult]
    # Whether pytest as a whole succeeded, which tests without gates and interruptions decide too.
    succeeded: bool = True
    # What happened to the record.
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """Gates by result, then the gated tests that were not judged."""
        results = [test.result_of(v) for test in self.tests for v in test.verdicts]
        counts = {name: results.count(name) for name in ("failed", "passed", "warned", "xfailed")}
        counts["not judged"] = sum(test.error is not None for test in self.tests)
        return counts

    @property
    def summary(self) -> str:
        counts = self.counts
        unjudged = counts.pop("not judged")
        total = sum(counts.values())
        each = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        text = f"{total:,} gate{'s' * (total != 1)}: {each}" if total else "no gates judged"
        return text + (f"; {unjudged:,} test{'s' * (unjudged != 1)} not judged" if unjudged else "")

    @property
    def fits(self) -> tuple[int, int]:
        """How many fits the evaluations rest on, and how many of those were reused."""
        evaluations = [each for test in self.tests for each in test.evaluations]
        return sum(each.fits for each in evaluations), sum(each.reused for each in evaluations)
