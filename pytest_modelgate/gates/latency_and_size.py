"""What the fitted model costs to run and to ship."""

import statistics
import time

import numpy as np

from pytest_modelgate.data.containers import take, take_pairs
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context, Gate, LimitCheck
from pytest_modelgate.models.introspection import is_pairwise
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.results import Verdict
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.user_code import quietly, seeded, wrap_user_errors

_WARM_UP_CALLS, _FEWEST_CALLS, _MOST_CALLS = 2, 7, 101
_SECONDS = 0.5
_MOST_ROWS = 1_000_000


class MaxLatency(Gate):
    """Predicting that many rows takes at most that many milliseconds."""

    def __init__(self, ms: float, *, rows: int = 1) -> None:
        self.limit = arguments.positive("ms", ms)
        if type(rows) is not int or not 1 <= rows <= _MOST_ROWS:
            raise GateUsageError(f"rows must be a whole number from 1 to {_MOST_ROWS:,}.")
        self.rows = rows

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs(model=True)

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        model, fold = evaluation.source.fitted_model(), evaluation.split.folds[-1]
        kernel = evaluation.source.kind != "holdout" and is_pairwise(model)
        predict = adapter_for(model).predict
        times: list[float] = []
        with (
            seeded(evaluation.fitter.seed),
            quietly(),
            wrap_user_errors(f"{evaluation.name}: predict"),
        ):
            while not _enough(times[_WARM_UP_CALLS:]):
                # Other rows each time, so that a model's own cache is not what is timed.
                picked = (np.arange(self.rows) + len(times) * self.rows) % len(fold.test)
                X, rows = evaluation.data.X, fold.test[picked]
                batch = take_pairs(X, rows, fold.train) if kernel else take(X, rows)
                batch = evaluation.source.as_learnt(batch)
                start = time.perf_counter()
                predict(batch)
                times.append(time.perf_counter() - start)
        timed = times[_WARM_UP_CALLS:]
        subject = f"the time in ms to predict {counted(self.rows, 'row')}"
        notes = [f"ms for {counted(self.rows, 'row')}, median of {len(timed)} calls"]
        median = 1000 * statistics.median(timed)
        return LimitCheck(subject, median, self.limit, -1, notes=notes).verdict(self)


def _enough(times: list[float]) -> bool:
    return len(times) >= _MOST_CALLS or (len(times) >= _FEWEST_CALLS and sum(times) > _SECONDS)


class MaxModelSize(Gate):
    """The pickled model, or a network's weights, takes at most that many megabytes."""

    def __init__(self, mb: float) -> None:
        self.limit = arguments.positive("mb", mb)

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs(model=True)

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        with wrap_user_errors(f"Pickling {evaluation.name}"):
            size = evaluation.source.model_size() / 1e6
        what = adapter_for(evaluation.source.described_model()).size_is_of()
        limit_check = LimitCheck(
            "the pickled size in MB" if what == "pickled" else f"the size of the {what} in MB",
            size,
            self.limit,
            -1,
            notes=[f"MB, {what}{_fitted_on(evaluation)}"],
        )
        return limit_check.verdict(self)


def _fitted_on(evaluation: EvaluatedModel) -> str:
    """A model that grows with its rows is larger once it is fitted on all of them."""
    if evaluation.source.kind == "holdout":
        return ""
    return f", as fitted on {len(evaluation.split.folds[-1].train):,} of the rows"
