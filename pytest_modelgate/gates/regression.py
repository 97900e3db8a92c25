"""The score against the committed record."""

import hashlib
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from pytest_modelgate import arguments
from pytest_modelgate.errors import GateUsageError, UndefinedScore
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.gates.allowance import cap_noise
from pytest_modelgate.gates.gate import Context, Finding
from pytest_modelgate.gates.metric_gate import MetricGate, require_can_fail
from pytest_modelgate.gates.pieces import Piece
from pytest_modelgate.metrics.noise import direction
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.record.entries import Entry, rounded, tolerance_of
from pytest_modelgate.text import number

STANDARD_ERRORS = 2


class NoRegression(MetricGate):
    scopes = ("per_class", "by")

    def __init__(
        self, metric: object = None, *, tolerance: float | None = None, **options: Any
    ) -> None:
        if isinstance(metric, int | float):
            raise GateUsageError(f"The arguments are metrics. Write tolerance={metric:g}.")
        super().__init__(metric, options)
        self.tolerance = (
            None if tolerance is None else arguments.not_negative("tolerance", tolerance)
        )
        self.require_reachable("tolerance", self.tolerance)

    def check(self, piece: Piece, evaluation: Evaluation, context: Context) -> Finding:
        score, sign, page = piece.score, direction(piece.score), context.record
        # Among many slices or classes, one would otherwise slip by chance.
        errors = -ndtri(ndtr(-STANDARD_ERRORS) / piece.among)
        error = score.required_error() if self.tolerance is None else score.error or 0
        now = Entry(
            rounded(score.value),
            rounded(errors * error, 3),
            evaluation.split.description,
            _fingerprint(evaluation),
        )
        key = page.key(evaluation, evaluation.given_name, piece.subject + _positive(score))
        recorded, change = page.claim(key, now, sign, self.tolerance)
        if recorded is None and change is None:
            raise UndefinedScore(
                f"{piece.subject} is {number(score.value)}, and the record has no entry for it. "
                f"Add one with: {page.command('update')}"
            )
        entry = recorded or now
        tolerance = tolerance_of(entry, now, self.tolerance)
        finding = piece.finding(
            entry.score - sign * tolerance,
            sign,
            reason=f"The record has {number(entry.score)}, give or take {number(tolerance)}.",
            reference=entry.score,
            reference_name="record",
            notes=[f"record: {number(entry.score)}" if recorded else "new entry"],
        )
        # The record is rounded, so the score is rounded the same way to compare with it.
        finding.excused = change is not None or sign * (now.score - finding.limit) >= 0
        if self.tolerance is None and change is None:
            errors *= 1 if entry.targets == now.targets else np.sqrt(2)
            cap_noise(
                finding,
                piece,
                evaluation,
                lambda: errors * score.row_by_row().required_error(),
            )
        if change == "lowered":
            finding.notes.append("the drop is accepted")
        if entry.targets != now.targets:
            wider = ", so the tolerance is sqrt(2) times wider" if self.tolerance is None else ""
            finding.notes.append(f"the rows differ from the recorded ones{wider}")
        if entry.split != now.split:
            finding.notes.append(f"the split has changed; it was {entry.split}")
        if not finding.holds:
            never = "--modelgate-update never lowers an entry. " if page.updating else ""
            accept = f"{never}If the drop is intended: {page.command('accept')}"
            finding.advice = f"{finding.advice} {accept}".lstrip()
        return require_can_fail(finding, score)


def _positive(score: Score) -> str:
    """The positive class is part of the key, unless it is the usual one or plays no part."""
    return "" if score.positive_class in (None, 1) else f" of {score.positive_class}"


def _fingerprint(evaluation: Evaluation) -> str:
    """Of the targets in their order, the same on every machine and for every container."""
    data = evaluation.data
    # Single precision forgives the last digits, which differ between processors.
    digest = hashlib.sha256(np.ascontiguousarray(data.truth, "<f4").data)
    digest.update(str(data.truth.shape).encode())
    return digest.hexdigest()[:12]
