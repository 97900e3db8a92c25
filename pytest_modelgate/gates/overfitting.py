"""Whether the model has more freedom than the data can pin down."""

import math
from typing import Any

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.holdout_predictions import required_training_rows
from pytest_modelgate.evaluation.prediction_source import needs_a_model
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context, Gate, LimitCheck
from pytest_modelgate.gates.metric_gate import GapGate
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.results import Verdict
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, number


class MaxOverfit(GapGate):
    """The training score is better than the test score by at most the limit."""

    scopes = ("per_class",)

    def __init__(self, metric: object, limit: float, **options: Any) -> None:
        super().__init__(metric, limit, options)

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(self.spec, "train")

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        test, train = subgroup.score, evaluation.measure(subgroup.spec, "train")
        train_value = train.value
        if test.metric.family == "total":  # A count over more rows is larger for that alone.
            train_value *= test.distinct_rows / train.distinct_rows
        return LimitCheck(
            f"the lead of train over test in {subgroup.subject}",
            direction(test) * (train_value - test.value),
            self.limit,
            -1,
            test.error,
            notes=[f"train {number(train_value)}, test {number(test.value)}"],
        )


class MinRowsPerFeature(Gate):
    """The data has at least n rows for each feature."""

    def __init__(self, n: float = 10) -> None:
        self.least = arguments.positive("n", n)

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        if evaluation.source.kind == "predictions":
            raise needs_a_model()
        data = evaluation.data
        if evaluation.source.kind == "holdout":
            data = required_training_rows(data)
        shape = getattr(data.X, "shape", None) or (len(data), *np.shape(data.X[0]))
        if len(shape) < 2:
            raise GateUsageError("X has no columns to count: its rows are single values or texts.")
        columns = math.prod(shape[1:])
        notes = [f"{counted(len(data), 'row')}, {counted(columns, 'column')}"]
        limit_check = LimitCheck("rows per column", len(data) / columns, self.least, 1, notes=notes)
        return limit_check.verdict(self)
