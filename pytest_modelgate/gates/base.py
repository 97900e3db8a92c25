"""What every gate is, and how a number is held against a limit."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.record.lookup import RecordOfTest
from pytest_modelgate.results import Verdict, is_on_the_limit
from pytest_modelgate.utils.formatting import as_typed, did_you_mean, listed, number, with_error


@dataclass(frozen=True)
class Context:
    """What a gate may know of the test that it is on."""

    # A fixture's value by name, and whether it came as a fitted model.
    fixture: Callable[[str], tuple[Any, bool]]
    record: RecordOfTest
    # Evaluations that served as baselines, whose fits count towards the run's.
    baselines: dict[tuple[int, int], EvaluatedModel] = field(default_factory=dict)
    # Whether messages may quote values from the rows.
    show_rows: bool = False
    # The columns that data gates found furthest from the reference, for the HTML report to draw.
    worst_columns: dict[EvaluatedModel, list[Any]] = field(default_factory=dict)


class Gate:
    marker = ""
    only: str | None = None
    # The parts that it judges one by one, in words.
    scope = ""
    baseline: Any = None
    # Whether the worst rows help to explain a miss.
    about_predictions = False
    # Whether it compares rows with a reference, and so can judge `modelgate.data`.
    compares_rows = False

    @classmethod
    def arguments(cls) -> str:
        """As the marker takes them, without the options that many gates share."""
        parameters = inspect.signature(cls).parameters.values()
        plain = [p.replace(annotation=p.empty) for p in parameters if p.kind != p.VAR_KEYWORD]
        return str(inspect.Signature(plain))[1:-1]

    def title(self, evaluation: EvaluatedModel) -> str:
        return f"{self.marker} {self.measures(evaluation)}".strip()

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs()

    def check_size(self, data: Data) -> None:
        """Called before a model is fitted, to refuse data that is past one of the gate's limits."""

    def measures(self, evaluation: EvaluatedModel) -> str:
        """The name of what is measured, for the verdict."""
        return ""

    def select(self, evaluations: list[EvaluatedModel], context: Context) -> list[EvaluatedModel]:
        """Those that `only` names, by their own name or else by their fixture's."""
        if self.only is None:
            return evaluations
        fixtures = context.record.fixtures if context.record else {}
        chosen = [each for each in evaluations if each.name == self.only]
        if chosen := chosen or [each for each in evaluations if fixtures.get(each) == self.only]:
            return chosen
        names = [each.name for each in evaluations] + [n for n in fixtures.values() if n]
        hint = did_you_mean(self.only, names) or f" The test has {listed(map(repr, names))}."
        raise GateUsageError(f"No evaluation is called {self.only!r}.{hint}")

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        raise NotImplementedError


@dataclass
class LimitCheck:
    """A number against its limit. `sign` is 1 where it must be at least that, -1 where at most."""

    subject: str
    value: float
    limit: float
    sign: int
    error: float | None = None
    # What is held against the limit, if that is a confidence bound and not the value itself.
    bound: float | None = None
    strict: bool = False
    # Passes although beyond the limit: chance explains it, or is being accepted.
    excused: bool = False
    # Where the limit comes from, if the user did not type it.
    reason: str = ""
    # What to add if it is missed.
    advice: str = ""
    allows_for_chance: bool = False
    reference: float | None = None
    reference_name: str | None = None
    notes: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)

    @property
    def _judged(self) -> float:
        return self.value if self.bound is None else self.bound

    @property
    def margin(self) -> float:
        """Negative where the limit is missed."""
        if is_on_the_limit(self._judged, self.limit):
            return 0.0
        return self.sign * (self._judged - self.limit)

    @property
    def holds(self) -> bool:
        return self.excused or self.margin > 0 or (self.margin == 0 and not self.strict)

    @property
    def required(self) -> str:
        relation = (">" if self.sign > 0 else "<") + ("" if self.strict else "=")
        limit = number(self.limit, self._near) if self.reason else as_typed(self.limit)
        return f"{'' if self.bound is None else 'bound '}{relation} {limit}"

    @property
    def _near(self) -> float | None:
        return self._judged if self.margin else None

    @property
    def message(self) -> str:
        apart_from = self.limit if self.margin else None
        text = f"{self.subject} is {with_error(self.value, self.error, apart_from)}"
        if self.bound is not None:
            text += f" with a confidence bound of {number(self.bound, apart_from)}"
        text += f", required {self.required}"
        if not self.holds:
            text += f": {'short' if self.sign > 0 else 'over'} by {number(abs(self.margin))}"
        return " ".join(filter(None, [f"{text}.", self.reason, "" if self.holds else self.advice]))

    def verdict(self, gate: Gate, metric: str = "") -> Verdict:
        return Verdict(
            gate.marker,
            metric,
            "passed" if self.holds else "failed",
            self.message,
            float(self.value),
            None if self.error is None else float(self.error),
            self.required,
            float(self.limit),
            self.reference,
            self.reference_name,
            notes=self.notes,
            causes=self.causes,
            commands=self.commands,
            at_least=self.sign > 0,
        )
