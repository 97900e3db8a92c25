"""What happens to the predictions when the test inputs are changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate import arguments
from pytest_modelgate.errors import GateUsageError, UndefinedScore
from pytest_modelgate.evaluation.changes import change_name
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.needs import Needs, Part
from pytest_modelgate.gates.allowance import excuse_gap
from pytest_modelgate.gates.gate import Context, Finding
from pytest_modelgate.gates.limits import AtLeast
from pytest_modelgate.gates.metric_gate import GapGate
from pytest_modelgate.gates.pieces import Piece
from pytest_modelgate.inputs.folds import spans
from pytest_modelgate.metrics.noise import chance_gap, direction
from pytest_modelgate.metrics.sample import YES_OR_NO
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.text import counted, number


def _change(under: Any) -> Part:
    if not (callable(under) or (isinstance(under, str) and under in ("noise", "missing"))):
        raise GateUsageError(f"under must be 'noise', 'missing' or a function of X, not {under!r}.")
    return under  # type: ignore[no-any-return]


class MaxDrop(GapGate):
    def __init__(self, metric: object, limit: float, *, under: Any, **options: Any) -> None:
        super().__init__(metric, limit, options)
        self.under = _change(under)

    def needs(self) -> Needs:
        return Needs.of(self.spec, self.under)

    def measures(self, evaluation: Evaluation) -> str:
        return f"{self.spec} under {change_name(self.under)}"

    def check(self, piece: Piece, evaluation: Evaluation, context: Context) -> Finding:
        clean, spec = piece.score, piece.spec
        if spec.point:  # The threshold is chosen on clean rows, and stays when they change.
            spec = replace(spec, point=None, threshold=clean.sample.threshold)
        changed = piece.of(evaluation.measure(spec, self.under))
        finding = Finding(
            f"the drop in {piece.subject} under {change_name(self.under)}",
            direction(clean) * (clean.value - changed.value),
            self.limit,
            -1,
            notes=[f"from {number(clean.value)} to {number(changed.value)}"],
        )
        finding.allows_for_noise = True
        if finding.holds or clean.error is None:
            finding.excused = piece.small
            return finding
        chance = chance_gap(
            clean, changed, comparisons=piece.among, same_model=True, yardstick=clean
        )
        return excuse_gap(finding, chance, capped=not piece.small)


class MinInvariance(AtLeast):
    scopes = ("per_fold", "by")
    spec_options = ("threshold",)
    about_predictions = covers_all_classes = False

    def __init__(
        self,
        limit: float,
        *,
        under: Any,
        tolerance: float | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            "accuracy", arguments.share("The limit", limit), confidence=confidence, **options
        )
        self.under = _change(under)
        self.tolerance = (
            None if tolerance is None else arguments.not_negative("tolerance", tolerance)
        )

    def needs(self) -> Needs:
        return Needs.of(self.spec, self.under)

    def measures(self, evaluation: Evaluation) -> str:
        return f"under {change_name(self.under)}"

    def measure(self, evaluation: Evaluation, spec: MetricSpec) -> Score:
        target = evaluation.data.target
        before, after = (evaluation.sample(spec.methods(target), p) for p in ("test", self.under))
        if spec.cuts_scores:
            before, after = map(scorer_for(spec, target).view, (before, after))
        if target.task == "regression":
            rounding = 1e-9 * before.truth.std(0)
            same = abs(after.output - before.output) <= (self.tolerance or 0) + rounding
        elif self.tolerance is None:
            same = after.output == before.output
        else:
            raise GateUsageError("tolerance= is for regression: a label is the same or it is not.")
        same = same.reshape(len(before), -1).all(1).view(np.int8)
        sample = replace(before, target=YES_OR_NO, truth=np.ones_like(same), output=same)
        scorer = scorer_for(MetricSpec.parse("accuracy"), YES_OR_NO)
        # A row that the change leaves as it is says nothing about stability.
        altered = evaluation.source.altered_rows(self.under)[sample.rows]
        if not altered.any():
            raise UndefinedScore(f"{change_name(self.under)} changes none of the tested rows")
        folds = spans([int(altered[fold].sum()) for fold in evaluation.split.spans])
        return Score(scorer, sample.take(altered), folds, evaluation.blocks)

    def check(self, piece: Piece, evaluation: Evaluation, context: Context) -> Finding:
        where = f" for {piece.name}" if piece.name else ""
        called = f"the share of predictions that stay the same {self.measures(evaluation)}{where}"
        finding = super().check(replace(piece, called=called), evaluation, context)
        if not piece.name and len(piece.score.sample) < len(evaluation.split.tested):
            finding.notes.append(f"of the {counted(piece.rows, 'row')} that it changes")
        return finding
