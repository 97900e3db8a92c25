"""A task that is defined outside the package works once it is registered."""

from functools import partial

import numpy as np
from scoring import exactly, holds, mark, refused, verdict_of
from sklearn.metrics import mean_absolute_error

from pytest_modelgate.metrics.builtin import METRICS
from pytest_modelgate.tasks.registry import TASKS
from pytest_modelgate.tasks.regression import Regression


class Returns(Regression):
    task = "returns"
    default_metric = "mae"
    wrong_metric_advice = "Use mae for returns."

    def dummies(self, scorer):
        yield "no change", partial(scorer.constant, np.zeros(len(scorer.split.folds)))


def test_a_registered_task_brings_its_default_metric_dummies_and_advice(evaluate, monkeypatch):
    monkeypatch.setitem(TASKS, "returns", Returns.read)
    monkeypatch.setitem(METRICS, "mae", METRICS["mae"]._replace(tasks=("returns",)))
    y, errors = np.random.default_rng(0).normal(size=(2, 300))
    good = evaluate.predictions(y, y + errors / 10, task="returns")
    verdict = verdict_of(good, mark.beats_baseline)
    assert verdict.result == "passed"
    assert verdict.score == exactly(mean_absolute_error(y, y + errors / 10))
    assert "no change" in repr(verdict)
    assert not holds(evaluate.predictions(y, errors, task="returns"), mark.beats_baseline)
    with refused("f1 does not apply to a returns task. Use mae for returns."):
        good.score("f1")


def test_an_unknown_task_is_refused_with_the_known_ones(evaluate):
    with refused("or 'interval', not 'returns'"):
        evaluate.predictions([0.5, 1.5], [0.5, 1.0], task="returns")
