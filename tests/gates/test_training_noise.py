"""The luck of a seed is not a regression, and costs further fits only when it could decide."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from suites import entries

mark, UPDATE = pytest.mark, ["--modelgate-update"]
X = np.random.default_rng(0).normal(size=(500, 1))
y = 10 * X[:, 0]


class Lucky(RegressorMixin, BaseEstimator):
    """Every prediction is off by the same amount, which depends on the seed."""

    fits = 0

    def __init__(self, off=1.0, random_state=None):
        self.off, self.random_state = off, random_state

    def fit(self, X, y):
        Lucky.fits += 1
        self.off_ = off_by(self.random_state, self.off)
        return self

    def predict(self, X):
        return 10 * X[:, 0] + self.off_


def off_by(seed, off=1.0):
    return off + np.random.default_rng(seed).normal(0, 0.05)


LUCKY, UNLUCKY = (pick(range(20), key=off_by) for pick in (min, max))


def evaluating(model):
    Lucky.fits = 0
    return lambda modelgate: modelgate.cross_validate(model, X, y)


def test_the_record_keeps_the_spread_over_seeds_so_that_a_clear_check_fits_once(judge):
    gate = mark.no_regression("mae")
    judge(evaluating(Lucky(1, 0)), gate, args=UPDATE).assert_passed()
    (entry,) = entries()
    assert entry["score"] == pytest.approx(off_by(0), rel=1e-5)
    assert entry["seed_spread"] == pytest.approx(
        np.std([off_by(1009 * n) for n in range(5)], ddof=1), 0.01
    )
    judge(evaluating(Lucky(1, 0)), gate).assert_passed()
    assert Lucky.fits == 5
    judge(evaluating(Lucky(1.4, 0)), gate).assert_missed()
    assert Lucky.fits == 5


def test_a_close_call_against_the_record_is_settled_by_more_seeds(judge):
    gate = mark.no_regression("mae")
    judge(evaluating(Lucky(1, 1)), gate, args=UPDATE).assert_passed()
    (entry,) = entries()
    judge(evaluating(Lucky(1, UNLUCKY)), gate).assert_passed("mean of 5 seeds")
    # One run of this model is within what a new seed could give.
    off = 1 + entry["seed_mean"] + 2.9 * entry["seed_spread"] - off_by(1)
    judge(evaluating(Lucky(off, 1)), gate).assert_missed("mean of 5 seeds")


def test_a_model_without_randomness_is_fitted_once_for_the_record(judge):
    judge(evaluating(LinearRegression()), mark.no_regression("mae"), args=UPDATE).assert_passed()
    assert "seed_spread" not in entries()[0]


def test_no_worse_than_forgives_an_unlucky_seed_but_not_a_worse_model(judge):
    gate = mark.no_worse_than(Lucky(1, LUCKY), "mae")
    judge(evaluating(Lucky(1, UNLUCKY)), gate).assert_passed("means of 5 seeds")
    judge(evaluating(Lucky(1.3, UNLUCKY)), gate).assert_missed("Over 5 seeds")


def test_a_lucky_seed_does_not_beat_a_baseline(judge):
    noisy = y + np.random.default_rng(1).normal(0, 3, 500)

    def on_noisy(model):
        return lambda modelgate: modelgate.cross_validate(model, X, noisy)

    gate = mark.beats_baseline("mae", baseline=Lucky(3, UNLUCKY))
    judge(on_noisy(Lucky(3, LUCKY)), gate).assert_missed("Over 5 seeds")
    judge(on_noisy(Lucky(2, LUCKY)), gate).assert_passed()


def test_is_best_forgives_an_unlucky_seed_but_not_a_worse_model(judge):
    def against(rival):
        return lambda modelgate: modelgate.compare({"a": Lucky(1, UNLUCKY), "b": rival}, X, y)

    judge(against(Lucky(1, LUCKY)), mark.is_best("a", "mae")).assert_passed()
    judge(against(Lucky(0.6, LUCKY)), mark.is_best("a", "mae")).assert_missed()


def test_a_clear_verdict_costs_no_further_seeds(judge):
    judge(
        evaluating(Lucky()), mark.beats_baseline("mae", baseline=DummyRegressor())
    ).assert_passed()
    assert Lucky.fits == 5


def test_a_baseline_that_has_fallen_with_the_model_is_red(judge):
    def both(off):
        def production(modelgate):
            return modelgate.predictions(y, y + off * np.resize([1, -2], 500))

        gate = mark.no_worse_than("production", "mae")
        return lambda *args: judge(production, gate, args=args, production=production)

    both(0.1)(*UPDATE).assert_passed("1 added")
    both(0.1)().assert_passed()
    both(0.2)().assert_missed("the baseline itself has got worse")
    both(0.2)("--modelgate-accept").assert_passed("1 lowered")
