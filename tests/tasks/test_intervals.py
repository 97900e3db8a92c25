"""Prediction intervals."""

import numpy as np
import pandas as pd
import pytest
from scoring import exactly, holds, mark, refused, verdict_of
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"x": RANDOM.normal(size=600), "side": np.arange(600) % 2})
Y = 3 * X["x"] + RANDOM.normal(size=600)
BOUNDS = np.c_[3 * X["x"] - 1.645, 3 * X["x"] + 1.645]


class Band(RegressorMixin, BaseEstimator):
    def __init__(self, reach=1.645):
        self.reach = reach

    def fit(self, X, y):
        self.line_ = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.line_.predict(X)[:, None] + [-self.reach, self.reach]


def test_the_metrics_equal_their_definitions(evaluate):
    evaluation = evaluate.predictions(Y, BOUNDS, task="interval")
    low, high = BOUNDS.T
    assert evaluation.score("coverage") == exactly(Y.between(low, high).mean())
    assert evaluation.score("interval_width") == exactly(3.29)
    losses = mean_pinball_loss(Y, low, alpha=0.1) + mean_pinball_loss(Y, high, alpha=0.9)
    assert evaluation.score("interval_score", level=0.8) == exactly(losses / 0.1)


def test_the_general_gates_judge_intervals(judge):
    marks = [
        mark.min_coverage(0.8, by="side", confidence=0.95),
        mark.max_score("interval_score", 5, level=0.9),
        mark.beats_baseline,
        mark.no_worse_than(Band(), "interval_score", level=0.9),
        mark.no_regression("coverage"),
    ]

    def judged(reach, *args):
        def body(modelgate):
            modelgate.cross_validate(Band(reach), X, Y, task="interval")

        return judge(body, *marks, args=args)

    judged(1.645, "--modelgate-update").assert_passed("mean width 3.290")
    narrow = judged(0.05).assert_missed("of the actual values are below their interval")
    assert narrow.results == ["failed"] * 5
    wide = judged(50).assert_missed("mean width 100")
    assert wide.results == ["passed", "failed", "failed", "failed", "passed"]


def test_a_fitted_model_is_compared_with_a_baseline(evaluate):
    model = Band(9).fit(X[:300], Y[:300])
    evaluation = evaluate.holdout(
        model, X[300:], Y[300:], train=(X[:300], Y[:300]), task="interval"
    )
    assert not holds(evaluation, mark.no_worse_than(Band(), "interval_score", level=0.9))


def test_the_dummy_of_a_forecast_is_a_range_around_the_naive_one(evaluate):
    y = pd.Series(Y.cumsum().to_numpy(), pd.date_range("2020", periods=600))
    wide = np.c_[y.shift() - 12, y.shift() + 12][300:]
    evaluation = evaluate.predictions(y[300:], wide, y_train=y[:300], season=1, task="interval")
    verdict = verdict_of(evaluation, mark.beats_baseline)
    assert verdict.result == "failed" and "around the previous value" in verdict.message


def test_coverage_alone_has_no_dummy_to_beat(evaluate):
    evaluation = evaluate.predictions(Y, BOUNDS * 99, task="interval")
    verdict = verdict_of(evaluation, mark.beats_baseline("coverage"))
    assert verdict.result == "failed" and "Compare on interval_score" in verdict.message


def test_crossed_bounds_are_named_by_their_row(evaluate):
    bounds = BOUNDS.copy()
    bounds[17] = 2, 1
    with refused("in 1 row, first in row r17 (2.000 > 1.000)"):
        evaluate.predictions(Y.rename(lambda at: f"r{at}"), bounds, task="interval")
    with refused("The lower bound is above the upper one in 600 rows"):
        evaluate.cross_validate(Band(-1), X, Y, task="interval").score("coverage")


@pytest.mark.parametrize(
    ("bounds", "task", "phrase"),
    [
        (BOUNDS * [1, np.inf], "interval", "infinite"),
        (BOUNDS * [np.nan, 1], "interval", "missing"),
        (BOUNDS[:, 0], "interval", "np.c_[low, high]"),
        (BOUNDS, None, "pass task='interval'"),
    ],
)
def test_bounds_that_cannot_be_scored_are_refused(evaluate, bounds, task, phrase):
    with refused(phrase):
        evaluate.predictions(Y, bounds, task=task)
