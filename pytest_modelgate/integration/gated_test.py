"""One run of one test, from its marks to its verdicts."""

from dataclasses import dataclass, field
from weakref import WeakSet

import pytest

from pytest_modelgate import options
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateFailed, GateUsageError, ModelError
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.run_gates import judge_all
from pytest_modelgate.integration import nodeids
from pytest_modelgate.integration.evaluation_factory import Caller, EvaluationFactory
from pytest_modelgate.integration.evaluations_to_judge import evaluations_to_judge
from pytest_modelgate.integration.fitted_snapshots import FittedSnapshots
from pytest_modelgate.integration.fixture_resolver import FixtureResolver
from pytest_modelgate.integration.markers import Marks
from pytest_modelgate.record.lookup import Record, RecordOfTest
from pytest_modelgate.reports.failure_message import failure_text
from pytest_modelgate.results import EvaluationResult, PendingEntry
lazy from pytest_modelgate.analysis.drift.plot_data import column_pictures
lazy from pytest_modelgate.analysis.plot_data import pictures


@dataclass
class SessionState:
    """What all the tests of a process have in common."""

    factory: EvaluationFactory
    record: Record
    snapshots: FittedSnapshots = field(default_factory=FittedSnapshots)
    # Whose fits a test has reported, so that a shared fixture's are counted once.
    counted: WeakSet[PredictionSource] = field(default_factory=WeakSet)


class GatedTest:
    def __init__(self, item: pytest.Item, shared: SessionState) -> None:
        self._item, self._shared = item, shared
        self.resolver = FixtureResolver(item, shared.snapshots)
        # Every test of the run comes here, and most have nothing to do with models.
        may_judge = shared.factory.marks[item].gates or self.resolver.has("modelgate")
        used = self.resolver.used_by_body() if may_judge else ()
        self.body = Caller(item, self.resolver.request, inputs=shared.factory.with_inputs(used))
        self.subtest_failed = False
        # What it came to. There are no results unless the gates were reached.
        self.results: list[EvaluationResult] | None = None
        self.pending: list[PendingEntry] = []
        self.misuse: str | None = None

    def judge(self, marks: Marks) -> None:
        """Called once the body has passed."""
        if marks.problem:
            raise marks.problem
        if self.subtest_failed:
            return
        subjects = evaluations_to_judge(self.resolver, self.body, marks, self._shared.factory)
        received = subjects.main | subjects.others
        evaluations = (
            dict.fromkeys(subjects.made) | received | dict.fromkeys(subjects.own, marks.model)
        )
        if not evaluations:
            return
        record = self._shared.record
        name, positional = nodeids.record_name(self._item, record.path.parent)
        test_record = RecordOfTest(
            record, name, nodeids.as_argument(self._item), positional, evaluations, subjects.sole
        )
        show_rows = self._item.config.getini("modelgate_show_rows")
        context = Context(self._baseline, test_record, show_rows=show_rows)
        enforce = marks.settings.get("enforce", True)
        results, problems = judge_all(marks.gates, list(evaluations), context, enforce)
        for evaluation, result in zip(evaluations, results, strict=True):
            result.fixture = received.get(evaluation)
            self._complete(result, evaluation, context)
        self.results, self.pending = results, list(test_record.pending.values())
        missed = failure_text(results)
        if problems:
            self.misuse = "\n".join(dict.fromkeys(problem.summary for problem in problems))
            raise _joined(problems, missed)
        if missed:
            raise GateFailed(missed)

    def _baseline(self, name: str) -> tuple[object, bool]:
        value, snapshot = self.resolver.model(name)
        return value, snapshot.fitted

    def _complete(
        self, result: EvaluationResult, evaluation: EvaluatedModel, context: Context
    ) -> None:
        """Add what only a pytest run knows, or asks for."""
        baselines = [b for (_, judged), b in context.baselines.items() if judged == id(evaluation)]
        for source in (each.source for each in (evaluation, *baselines)):
            if source not in self._shared.counted:
                self._shared.counted.add(source)
                result.fits += source.fits
                result.reused += source.reused
        if options.wants_pictures(self._item.config):
            result.pictures = pictures(evaluation, context.show_rows)
            if names := context.worst_columns.get(evaluation):
                drawn = column_pictures(evaluation, names, context.show_rows)
                result.pictures = result.pictures | {"columns": drawn}


def _joined(problems: list[GateUsageError], missed: str) -> GateUsageError:
    """One error that tells all. Misuse leads, because an xfail may excuse a model that raises."""
    lead = min(problems, key=lambda problem: isinstance(problem, ModelError))
    text = "\n".join([*dict.fromkeys(map(str, [lead, *problems])), missed]).strip()
    error = type(lead)(text).with_traceback(lead.__traceback__)
    error.__cause__ = lead.__cause__
    return error
