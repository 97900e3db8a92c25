"""Rows that a score leaves out. A gate is not green for what it has not judged."""

from collections.abc import Iterator

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.builtin import METRICS, SILHOUETTES
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.results import Verdict
from pytest_modelgate.tasks import dummy_constants
from pytest_modelgate.utils.formatting import listed
lazy from pytest_modelgate.fitting.clustering import NOISE

MAX_UNJUDGED = 0.05

# A share of the rows, and what they are.
type LeftOut = tuple[float, str]


def require_judged(verdict: Verdict, left_out: list[LeftOut], most: float) -> None:
    left_out = [(share, what) for share, what in left_out if share]
    total = 1 - np.prod([1 - share for share, _ in left_out])
    if total <= most + 1e-12:
        return
    causes = "; ".join(f"{share:.1%} {what}" for share, what in left_out)
    verdict.result = "failed"
    verdict.notes.insert(0, f"{total:.1%} of the rows are not judged")
    verdict.message = (
        f"{verdict.message} But the score leaves out "
        f"{total:.1%} of the rows, and at most {100 * most:g}% may go unjudged: {causes}. "
        "If that is expected, raise max_unjudged=."
    )


def left_out_by_slices(subgroups: list[Subgroup]) -> Iterator[LeftOut]:
    """Recall has nothing to miss in a slice without positives, but an AUC leaves it unjudged."""
    sliced = [
        (subgroup, subgroup.which)
        for subgroup in subgroups
        if isinstance(subgroup.which, np.ndarray)
    ]
    ruled_out = [subgroup.name for subgroup, _ in sliced if not subgroup.applies]
    if not ruled_out or subgroups[0].spec.metric.needs in ("positive", "negative"):
        return
    judged = np.zeros(1 + max(which.max() for _, which in sliced), bool)
    for subgroup, which in sliced:
        judged[which] |= subgroup.has_score
    metric = subgroups[0].spec.metric.name
    yield 1 - judged.mean(), f"are in slices where {metric} does not apply ({listed(ruled_out, 4)})"


def _without_relevant_results(evaluation: EvaluatedModel) -> LeftOut:
    judged, _ = evaluation.queries()
    total = len(judged.lists.length)
    what = f"are queries with nothing relevant ({total - len(judged):,} of {total:,})"
    return 1 - len(judged) / total, what


def left_out_by_metric(evaluation: EvaluatedModel, spec: MetricSpec) -> Iterator[LeftOut]:
    data, target = evaluation.data, evaluation.data.target
    if spec.metric.reads == SILHOUETTES:
        noise = evaluation.source.output("test", "predict") == NOISE
        yield (
            float(np.average(noise, weights=data.weight)),
            "are labelled as noise by the clusterer",
        )
    if target.is_ranking:
        yield _without_relevant_results(evaluation)
    if spec.metric is METRICS["mase"]:
        scale = evaluation.measure(spec).sample.scale
        assert scale is not None
        unscaled = np.isinf(scale).reshape(len(scale), -1).any(1)
        yield (
            float(np.average(unscaled, weights=evaluation.sample().weight)),
            "are of a series that has no training rows to scale mase by, or never changes in them",
        )
    one_sided = target.is_binary and spec.metric.needs in ("positive", "negative")
    of_one_class = spec.label is not None or (one_sided and spec.average is None)
    if not (target.has_classes and target.is_supervised) or of_one_class:
        return
    untested = dummy_constants.prior(data, evaluation.split.tested) == 0
    if not untested.any():
        return
    training = data if evaluation.source.kind == "cross-validation" else data.train
    if training is not None:
        shares = dummy_constants.prior(training, np.arange(len(training)))
    elif evaluation.source.kind == "holdout" and target.one_class_per_row and not target.is_binary:
        shares = np.ones(len(target.classes))
    else:
        return
    names = listed((target.classes[at] for at in np.flatnonzero(untested & (shares > 0))), 4)
    what = "training rows are of a class that has" if training else "classes have"
    share = float(shares[untested].sum() / (shares.sum() or 1))
    yield share, f"of the {what} no test row ({names})"
