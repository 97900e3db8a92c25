"""Scores that are good for the wrong reason."""

from pytest_modelgate.analysis.duplicate_rows import duplicate_leaks
from pytest_modelgate.analysis.target_leakage import target_leaks
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.holdout_predictions import required_training_rows
from pytest_modelgate.evaluation.prediction_source import needs_a_model
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context, Gate
from pytest_modelgate.results import Verdict
from pytest_modelgate.utils import arguments


class NoLeakage(Gate):
    """No feature gives away the target, and duplicate rows do not inflate the score."""

    def __init__(self, *, allow: object = ()) -> None:
        self.allow = arguments.names(allow)

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(None)

    def judge(self, evaluation: EvaluatedModel, context: Context) -> Verdict:
        kind = evaluation.source.kind
        if kind == "predictions":
            raise needs_a_model()
        if kind == "clustering":
            raise GateUsageError("Clustering has no answer to leak. Leave this gate out.")
        if kind == "holdout":
            required_training_rows(evaluation.data)
        leaks, notes = target_leaks(evaluation.data, self.allow)
        copied, copy_notes = duplicate_leaks(evaluation)
        leaks += copied
        return Verdict(
            self.marker,
            "",
            "failed" if leaks else "passed",
            " ".join(leaks) or "no leak was found.",
            required="no leak",
            notes=notes + copy_notes,
        )
