"""Whether the model has more freedom than the data can pin down."""

import math
from typing import Any

import numpy as np

from pytest_modelgate import arguments
from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.fitted_model import required_training_rows
from pytest_modelgate.evaluation.needs import Needs
from pytest_modelgate.evaluation.source import needs_a_model
from pytest_modelgate.gates.gate import Context, Finding, Gate
from pytest_modelgate.gates.metric_gate import GapGate
from pytest_modelgate.gates.pieces import Piece
from pytest_modelgate.metrics.noise import direction
from pytest_modelgate.results import Verdict
from pytest_modelgate.text import counted, number


class MaxOverfit(GapGate):
    scopes = ("per_class",)

    def __init__(self, metric: object, limit: float, **options: Any) -> None:
        super().__init__(metric, limit, options)

    def needs(self) -> Needs:
        return Needs.of(self.spec, "train")

    def check(self, piece: Piece, evaluation: Evaluation, context: Context) -> Finding:
        test, train = piece.score, evaluation.measure(piece.spec, "train")
        train_value = train.value
        if test.metric.family == "total":  # A count over more rows is larger for that alone.
            train_value *= test.distinct_rows / train.distinct_rows
        return Finding(
            f"the lead of train over test in {piece.subject}",
            direction(test) * (train_value - test.value),
            self.limit,
            -1,
            test.error,
            notes=[f"train {number(train_value)}, test {number(test.value)}"],
        )


class MinRowsPerFeature(Gate):
    def __init__(self, n: float = 10) -> None:
        self.least = arguments.positive("n", n)

    def judge(self, evaluation: Evaluation, context: Context) -> Verdict:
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
        finding = Finding("rows per column", len(data) / columns, self.least, 1, notes=notes)
        return finding.verdict(self)
