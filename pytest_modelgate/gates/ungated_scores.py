"""What is shown of an evaluation beside its verdicts: its split, usual scores and rank."""

from contextlib import suppress

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.base import Gate
from pytest_modelgate.gates.metric_gate import MetricGate
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.results import EvaluationResult, Measure
from pytest_modelgate.utils.formatting import counted
lazy from pytest_modelgate.evaluation.comparison import ranked
lazy from pytest_modelgate.fitting.clustering import MOST_SILHOUETTE_ROWS, NOISE
lazy from pytest_modelgate.gates.model_standings import place


def blank_result(evaluation: EvaluatedModel) -> EvaluationResult:
    source, split = evaluation.source, evaluation.split.description
    if source.kind == "clustering":
        labels = source.output("test", "predict")
        clustered = labels[labels != NOISE]
        split = counted(len(set(clustered.tolist())), "cluster")
        if len(clustered) < len(labels):
            split += f", {1 - len(clustered) / len(labels):.1%} noise left out"
        if len(clustered) > MOST_SILHOUETTE_ROWS:
            split += f", silhouette of a seeded sample of {MOST_SILHOUETTE_ROWS:,}"
    split += ", outputs reused by cache_key" * source.reused_by_key
    task, rows = evaluation.data.target.task, len(evaluation.data)
    return EvaluationResult(
        evaluation.name, source.kind, task, rows, split, curves=evaluation.curves
    )


def _measure(evaluation: EvaluatedModel, spec: MetricSpec) -> Measure:
    score = evaluation.measure(spec)
    return Measure(score.label, score.value, score.error, score.pooled, score.shown_folds)


def usual_scores(evaluation: EvaluatedModel, at_hand_only: bool) -> list[Measure]:
    """Those that can be had, so that a user can choose limits."""
    scores, target = [], evaluation.data.target
    for spec in map(MetricSpec.parse, target.usual_metrics):
        if not at_hand_only or any(map(evaluation.source.has, spec.methods(target))):
            with suppress(GateUsageError):
                scores.append(_measure(evaluation, spec))
    return scores


def rank(results: dict[EvaluatedModel, EvaluationResult], gates: list[Gate]) -> None:
    """Rank each comparison by the metric of `is_best`, or else of the first gate."""
    by_metric = [gate for gate in gates if isinstance(gate, MetricGate)]
    by_metric.sort(key=lambda gate: gate.marker != "is_best")
    groups: dict[int, list[EvaluatedModel]] = {}
    for evaluation in results:
        if evaluation.rivals:
            groups.setdefault(id(evaluation.rivals), []).append(evaluation)
    for index, rivals in enumerate(group for group in groups.values() if len(group) > 1):
        specs = [gate.spec_for(rivals[0]) for gate in by_metric]
        for spec in [*specs, MetricSpec.default(rivals[0].data.target)]:
            with suppress(GateUsageError):
                scores = ranked(rivals, spec)
                for evaluation in rivals:
                    results[evaluation].comparison = index
                    results[evaluation].scores = [_measure(evaluation, spec)]
                place([(results[evaluation], score) for evaluation, score in scores], str(spec))
                break
