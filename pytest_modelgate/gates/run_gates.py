"""Every gate against every evaluation, and the result as plain data."""

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, ModelError, UndefinedScore
from pytest_modelgate.gates.base import Context, Gate
from pytest_modelgate.gates.ungated_scores import blank_result, rank, usual_scores
from pytest_modelgate.results import EvaluationResult, Verdict
from pytest_modelgate.utils.user_code import quietly
lazy from pytest_modelgate.analysis.worst_rows import hints
lazy from pytest_modelgate.gates.data_gates import moved_most


def check_sizes(gates: list[Gate], data: Data) -> None:
    """Refuse now what these gates would refuse after the fits."""
    for gate in gates:
        try:
            if gate.only is None:  # Otherwise it may be for another evaluation.
                gate.check_size(data)
        except GateUsageError as error:
            error.args = (f"{gate.marker}: {error}",)
            raise


def judge_all(
    gates: list[Gate], evaluations: list[EvaluatedModel], context: Context, enforce: bool
) -> tuple[list[EvaluationResult], list[GateUsageError]]:
    """One result for each evaluation, and the misuse that kept any gate from being judged."""
    results = {evaluation: blank_result(evaluation) for evaluation in evaluations}
    problems, to_explain = [], set()
    for gate in gates:
        try:
            for evaluation in gate.select(evaluations, context):
                verdict = _verdict(gate, evaluation, context)
                verdict.title, verdict.scope = gate.title(evaluation), gate.scope
                results[evaluation].verdicts.append(verdict)
                if verdict.result != "failed":
                    continue
                if gate.about_predictions and verdict.score is not None:
                    to_explain.add(evaluation)
                if not enforce:
                    verdict.result = "warned"
        except GateUsageError as error:
            if not isinstance(error, ModelError):
                error.args = (f"{gate.marker}: {error}",)
            problems.append(error)
    with quietly():
        rank(results, gates)
        for evaluation, result in results.items():
            if evaluation in to_explain:
                result.hints = hints(evaluation)
            if result.verdicts or result.scores or problems:
                continue
            if evaluation.source.kind == "data":
                result.scores = moved_most(evaluation, context)
            else:
                result.scores = usual_scores(evaluation, at_hand_only=bool(gates))
    return list(results.values()), problems


def _verdict(gate: Gate, evaluation: EvaluatedModel, context: Context) -> Verdict:
    if evaluation.source.kind == "data" and not gate.compares_rows:
        raise GateUsageError(
            f"{evaluation.data.target.wrong_metric_advice} If the test makes both, say which one "
            "each gate judges with only=."
        )
    try:
        return gate.judge(evaluation, context)
    except UndefinedScore as error:
        metric = gate.measures(evaluation)
        return Verdict(gate.marker, metric, "failed", str(error), commands=error.commands)
