"""A metric's own parameters, and top-k accuracy."""

import numpy as np
import pytest
from scoring import exactly, holds, mark, refused
from sklearn.metrics import top_k_accuracy_score

from pytest_modelgate.metrics.spec import MetricSpec

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 8, 400)
LOGITS = RANDOM.normal(size=(400, 8)) + np.eye(8)[Y]


@pytest.mark.parametrize("k", [1, 3, 7])
def test_top_k_equals_scikit_learn(evaluate, k):
    evaluation = evaluate.predictions(Y, y_score=LOGITS)
    expected = exactly(top_k_accuracy_score(Y, LOGITS, k=k))
    assert evaluation.score("accuracy", k=k) == expected
    assert evaluation.score("top_k_accuracy", k=k) == expected


def test_top_k_is_gated_both_ways_under_its_own_name(judge):
    def body(modelgate):
        modelgate.predictions(Y, y_score=LOGITS)

    judge(body, mark.min_accuracy(0.6, k=3)).assert_passed("min_accuracy(k=3)")
    judge(body, mark.min_accuracy(0.9, k=3)).assert_missed("accuracy(k=3) is")


def test_ties_and_class_shares_earn_only_luck(evaluate):
    constant = evaluate.predictions(Y, y_score=np.full((400, 8), 1 / 8))
    assert constant.score("accuracy", k=2) == exactly(0.25)
    shares = evaluate.predictions(Y, y_score=np.tile(np.bincount(Y) / 400, (400, 1)))
    assert not holds(shares, mark.beats_baseline("accuracy", k=2))
    assert holds(evaluate.predictions(Y, y_score=LOGITS), mark.beats_baseline("accuracy", k=2))


@pytest.mark.parametrize(
    ("metric", "options", "phrase"),
    [
        ("top_k_accuracy", {}, "needs its k"),
        ("f1", {"k": 2}, "f1 takes no k="),
        ("accuracy", {"k": 0}, "whole number"),
        ("accuracy", {"k": 2.5}, "whole number"),
        ("accuracy", {"k": 8}, "always in the top 8"),
        ("accuracy", {"level": 0.9}, "takes no level="),
    ],
)
def test_a_parameter_that_makes_no_sense_is_refused(evaluate, metric, options, phrase):
    with refused(phrase):
        evaluate.predictions(Y, y_score=LOGITS).score(metric, **options)


def test_the_name_holds_the_parameter():
    assert str(MetricSpec.parse("accuracy", k=np.int64(5))) == "accuracy(k=5)"
