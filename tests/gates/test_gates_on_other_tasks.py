"""The general gates on text, scores, rankings, intervals and functions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import pytest_modelgate

mark = pytest.mark
random = np.random.default_rng(0)
N = 300
X = pd.DataFrame(random.normal(size=(N, 3)), columns=list("abc"))
y = 2 * X["a"] + random.normal(size=N)
NOISE = random.integers(0, 2, N)
PROMPTS, ANSWERS = [f"q {i}" for i in range(N)], [str(i) for i in range(N)]
QUERIES, GRADES = np.arange(N) % 30, np.digitize(y, [-1, 1])
RELEVANT = [{i} for i in range(60)]

# Two of six groups go from nearly always right to always wrong: 0.78 -> 0.48.
GROUPS = np.arange(N) % 6
BEFORE = random.random(N) < np.array([0.95, 0.95, 0.9, 0.85, 0.7, 0.55])[GROUPS]
AFTER = BEFORE & (GROUPS > 1)


@pytest_modelgate.metric(better="higher", per_row=True)
def same(y_true, y_pred):
    return y_true == y_pred


def as_text(gate, right):
    gate_answers = list(np.where(right, ANSWERS, "no"))
    return gate.predictions(ANSWERS, gate_answers, task="text", groups=GROUPS)


def as_scores(gate, right):
    return gate.scores({"marks": right}, better="higher", groups=GROUPS)


def as_intervals(gate, right):
    bounds = np.c_[np.where(right, -100, 100), np.full(N, 200)]
    return gate.predictions(y, bounds, task="interval", groups=GROUPS)


WITHOUT_A_DUMMY = mark.parametrize(
    ("call", "metric"),
    [(as_text, same), (as_scores, "marks"), (as_intervals, "coverage")],
    ids=["per-row", "scores", "coverage"],
)


@WITHOUT_A_DUMMY
def test_few_groups_do_not_excuse_a_fall_from_the_baseline(judge, call, metric):
    def old(modelgate):
        return call(modelgate, BEFORE)

    judge(
        lambda gate: call(gate, AFTER), mark.no_worse_than("old", metric), old=old
    ).assert_missed()


@WITHOUT_A_DUMMY
def test_few_groups_do_not_excuse_a_fall_from_the_record(judge, call, metric):
    gated = mark.no_regression.with_args(metric)
    judge(lambda gate: call(gate, BEFORE), gated, args=["--modelgate-update"]).assert_passed()
    judge(lambda gate: call(gate, AFTER), gated).assert_missed()


def test_few_rows_do_not_excuse_a_collapse_of_scores(judge):
    def body(marks):
        return lambda gate: gate.scores({"marks": marks}, better="higher")

    gated = mark.no_regression("marks")
    judge(body(np.arange(N) % 13 > 0), gated, args=["--modelgate-update"]).assert_passed()
    judge(body([0, 1, 0, 0]), gated).assert_missed()


def test_a_constant_answer_does_not_beat_the_dummy_by_spelling(judge):
    references = (["Yes"] * 3 + ["yes"] * 3 + ["no"] * 4) * 30
    judge(
        lambda gate: gate.predictions(references, ["yes"] * N, task="text"), mark.beats_baseline
    ).assert_missed()


def test_a_constant_answer_does_not_beat_the_dummy_on_token_f1(judge):
    references = [f"the city of x{i}" for i in range(N)]
    judge(
        lambda gate: gate.predictions(references, ["the city of"] * N, task="text"),
        mark.beats_baseline("token_f1"),
    ).assert_missed()


def test_wholly_different_lists_are_not_free_of_flips(judge):
    def old(modelgate):
        return modelgate.rankings(RELEVANT, [[i, 100] for i in range(60)])

    judge(
        lambda gate: gate.rankings(RELEVANT, [[101, 102]] * 60),
        mark.max_flips(0.01, baseline="old"),
        old=old,
    ).assert_refused("cannot judge modelgate.rankings")


def test_a_train_function_that_ignores_its_rows_is_not_green(judge):
    def train(X_train, y_train):
        return KNeighborsClassifier(1).fit(X, NOISE)

    judge(
        lambda gate: gate.cross_validate(train, X, NOISE), mark.min_accuracy(0.9), mark.no_leakage
    ).assert_refused("reads neither X_train nor y_train")


def test_a_rankers_params_may_be_a_list(evaluate):
    weights = (np.arange(N) % 7 < 3) * 5 + 0.01
    ranker = lightgbm.LGBMRanker(n_estimators=5, min_child_samples=5, verbose=-1)
    from_array, from_list = (
        evaluate.cross_validate(ranker, X, GRADES, groups=QUERIES, params={"sample_weight": each})
        for each in (weights, weights.tolist())
    )
    assert np.allclose(from_array.predictions()["y_pred"], from_list.predictions()["y_pred"])


def test_the_same_order_of_results_has_no_flips(judge):
    judge(
        lambda gate: gate.holdout(lambda X: X["a"], X, GRADES, groups=QUERIES, task="ranking"),
        mark.max_flips(0.01, baseline=lambda X: 2 * X["a"]),
    ).assert_passed()


def test_compared_intervals_have_a_default_metric(evaluate):
    def train(width):
        def fit(X, y):
            slope = np.polyfit(X["a"], y, 1)[0]
            return lambda X: np.c_[slope * X["a"] - width, slope * X["a"] + width]

        return fit

    comparison = evaluate.compare({"fit": train(1.7), "wide": train(9)}, X, y, task="interval")
    assert comparison.best() == "fit"


def test_calls_without_a_table_of_predictions_say_so(evaluate):
    for evaluation in evaluate.data(X, reference=X), evaluate.rankings([{"a"}], [["a", "b"]]):
        with pytest.raises(pytest_modelgate.GateUsageError, match="no table of predictions"):
            evaluation.predictions()
