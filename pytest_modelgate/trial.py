"""One run of one test, from its marks to its verdicts."""

from dataclasses import dataclass, field
from weakref import WeakSet

import pytest

from pytest_modelgate import identity, options
from pytest_modelgate.discovery import Belongings
from pytest_modelgate.errors import GateFailed, GateUsageError, ModelError
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.source import Source
from pytest_modelgate.gates.gate import Context
from pytest_modelgate.gates.judging import judge_all
from pytest_modelgate.looks import Looks
from pytest_modelgate.markers import Marks
from pytest_modelgate.record.ledger import Ledger, Page
from pytest_modelgate.reports.failure import failure_text
from pytest_modelgate.results import Claim, EvaluationResult
from pytest_modelgate.subjects import subjects_of
from pytest_modelgate.workshop import Maker, Workshop
lazy from pytest_modelgate.inspection.pictures import pictures


@dataclass
class Shared:
    """What all the tests of a process have in common."""

    workshop: Workshop
    ledger: Ledger
    looks: Looks = field(default_factory=Looks)
    # Whose fits a test has reported, so that a shared fixture's are counted once.
    counted: WeakSet[Source] = field(default_factory=WeakSet)


class Trial:
    def __init__(self, item: pytest.Item, shared: Shared) -> None:
        self._item, self._shared = item, shared
        self.belongings = Belongings(item, shared.looks)
        # Every test of the run comes here, and most have nothing to do with models.
        may_judge = shared.workshop.marks[item].gates or self.belongings.has("modelgate")
        used = self.belongings.used_by_body() if may_judge else ()
        self.body = Maker(item, self.belongings.request, inputs=shared.workshop.with_inputs(used))
        self.subtest_failed = False
        # What it came to. There are no results unless the gates were reached.
        self.results: list[EvaluationResult] | None = None
        self.claims: list[Claim] = []
        self.misuse: str | None = None

    def judge(self, marks: Marks) -> None:
        """Called once the body has passed."""
        if marks.problem:
            raise marks.problem
        if self.subtest_failed:
            return
        subjects = subjects_of(self.belongings, self.body, marks, self._shared.workshop)
        received = subjects.main | subjects.others
        evaluations = (
            dict.fromkeys(subjects.made) | received | dict.fromkeys(subjects.own, marks.model)
        )
        if not evaluations:
            return
        ledger = self._shared.ledger
        name, positional = identity.record_name(self._item, ledger.path.parent)
        page = Page(
            ledger, name, identity.as_argument(self._item), positional, evaluations, subjects.sole
        )
        context = Context(self._baseline, page)
        enforce = marks.settings.get("enforce", True)
        results, problems = judge_all(marks.gates, list(evaluations), context, enforce)
        for evaluation, result in zip(evaluations, results, strict=True):
            result.fixture = received.get(evaluation)
            self._complete(result, evaluation, context)
        self.results, self.claims = results, list(page.claims.values())
        missed = failure_text(results)
        if problems:
            self.misuse = "\n".join(dict.fromkeys(problem.summary for problem in problems))
            raise _joined(problems, missed)
        if missed:
            raise GateFailed(missed)

    def _baseline(self, name: str) -> tuple[object, bool]:
        value, look = self.belongings.model(name)
        return value, look.fitted

    def _complete(self, result: EvaluationResult, evaluation: Evaluation, context: Context) -> None:
        """Add what only a pytest run knows, or asks for."""
        baselines = [b for (_, judged), b in context.baselines.items() if judged == id(evaluation)]
        for source in (each.source for each in (evaluation, *baselines)):
            if source not in self._shared.counted:
                self._shared.counted.add(source)
                result.fits += source.fits
                result.reused += source.reused
        config = self._item.config
        if options.wants_pictures(config):
            result.pictures = pictures(evaluation, config.getini("modelgate_show_rows"))


def _joined(problems: list[GateUsageError], missed: str) -> GateUsageError:
    """One error that tells all. Misuse leads, because an xfail may excuse a model that raises."""
    lead = min(problems, key=lambda problem: isinstance(problem, ModelError))
    text = "\n".join([*dict.fromkeys(map(str, [lead, *problems])), missed]).strip()
    error = type(lead)(text).with_traceback(lead.__traceback__)
    error.__cause__ = lead.__cause__
    return error
