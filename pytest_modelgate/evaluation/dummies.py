"""The strongest dummy: the best score that can be had without a model."""

from typing import Any
from weakref import WeakKeyDictionary

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import ModelError, UndefinedScore
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.uncertainty import Expected, direction
from pytest_modelgate.tasks.dummy_scorer import DummyScorer
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly
lazy from pytest_modelgate.evaluation import dummy_clusters

# What the dummies of an evaluation have learnt. All its slices share it.
_caches: WeakKeyDictionary[EvaluatedModel, dict[object, Any]] = WeakKeyDictionary()


def strongest_dummy(
    evaluation: EvaluatedModel, score: Score, which: Array | slice | None = None
) -> tuple[str, Score | Expected]:
    """The best dummy on the rows of `score`, which `which` picks from the tested rows."""
    sign, best = direction(score), None
    scorer = dummy_scorer(evaluation, score, which)
    with quietly():
        for name, measure in evaluation.data.target.dummies(scorer):
            try:
                found = measure()
            except UndefinedScore, ModelError:  # A user's metric need not cope with a constant.
                continue
            if best is None or sign * (found.value - best[1].value) > 1e-12 * abs(found.value):
                best = name, found
    if best is None:
        raise UndefinedScore(f"{score.label} is undefined for every dummy")
    return best


def dummy_scorer(
    evaluation: EvaluatedModel, score: Score, which: Array | slice | None = None
) -> DummyScorer:
    data, split, cache = evaluation.data, evaluation.split, _caches.setdefault(evaluation, {})
    if (methods := score.scorer.spec.methods(data.target)) not in cache:
        cache[methods] = evaluation.sample(methods)
    return DummyScorer(
        data,
        split,
        score,
        slice(None) if which is None else which,
        all_tested=cache[methods],
        has_earlier_rows=split.time is not None and evaluation.has_training_rows,
        on_random_points=lambda: dummy_clusters.references(evaluation),
        cache=cache,
    )
