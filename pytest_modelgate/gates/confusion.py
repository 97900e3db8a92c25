"""How often one class is taken for another."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate import arguments
from pytest_modelgate.errors import GateUsageError, NotApplicable
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.gates.limits import AtMost
from pytest_modelgate.gates.pieces import Piece
from pytest_modelgate.metrics.sample import YES_OR_NO
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.spec import POINTS, MetricSpec


class MaxConfusion(AtMost):
    scopes = ("per_fold", "by")
    spec_options = ("threshold", *POINTS)

    def __init__(
        self,
        limit: float,
        *,
        actual: Any = None,
        predicted: Any = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            "error_rate", arguments.share("The limit", limit), confidence=confidence, **options
        )
        if actual is not None and actual == predicted:
            raise GateUsageError("actual and predicted are one class, which is no confusion.")
        self.actual, self.predicted = actual, predicted
        self.covers_all_classes = actual is None

    def measures(self, evaluation: Evaluation) -> str:
        return ""

    def pieces(self, evaluation: Evaluation) -> list[Piece]:
        task = evaluation.data.target.task
        if task not in ("binary", "multiclass"):
            raise GateUsageError(f"A confusion needs one class per row, and this task is {task}.")
        return super().pieces(evaluation)

    def divided(self, piece: Piece) -> list[Piece]:
        """One for each actual class, since the rarest can have the worst confidence bound."""
        if not piece.has_score:
            return [piece]
        sample, target = piece.score.sample, piece.score.sample.target
        classes = range(len(target.classes))
        sources = classes if self.actual is None else [target.position(self.actual, "actual")]
        sink = None if self.predicted is None else target.position(self.predicted, "predicted")
        present = [each for each in sources if each != sink and sample.support[each]]
        if present:
            return [self._worst_pair(piece, each, sink) for each in present]
        absent = NotApplicable("no test row is of a class that could be confused in this way")
        if not self.by:
            raise absent
        return [replace(piece, measured=absent, which=None)]

    def _worst_pair(self, piece: Piece, actual: int, predicted: int | None) -> Piece:
        sample, classes = piece.score.sample, piece.score.sample.target.classes
        rows = sample.take(sample.truth == actual)
        if predicted is None:
            taken_for = np.bincount(rows.output, rows.weight, len(classes))
            taken_for[actual] = -1
            predicted = int(taken_for.argmax())
        taken = (rows.output == predicted).view(np.int8)
        rows = replace(rows, target=YES_OR_NO, truth=np.zeros_like(taken), output=taken)
        scorer = scorer_for(MetricSpec.parse("false_positive_rate"), YES_OR_NO)
        score = Score(scorer, rows, [slice(0, len(rows))], piece.score.blocks)
        pair = f"{classes[actual]} taken for {classes[predicted]}"
        name = f"{pair}, {piece.name}" if piece.name else pair
        called = f"the share of {name}"
        return Piece(name, piece.spec, score.distinct_rows, score, None, piece.small, called=called)
