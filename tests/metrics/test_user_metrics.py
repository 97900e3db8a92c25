"""Functions under `@metric`, and scorers of (estimator, X, y)."""

import numpy as np
import pandas as pd
import pytest
from scoring import FOLDS, classes, exactly, holds, mark, refused, verdict_of
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score

from pytest_modelgate import metric

VALUES, Y = classes(rows=300, class_sep=2)
X = pd.DataFrame(VALUES, columns=list("abcdef"), index=np.arange(300) + 1000)
SLICES = {"amount": np.arange(300) % 7 + 1.0, "shop": np.arange(300) % 2}
OPTIONS = {"slices": SLICES, "groups": np.arange(300) // 3}
GOOD, BAD = LogisticRegression().fit(X, Y), DummyClassifier().fit(X, Y)
WRONG = GOOD.predict(X) != Y


@metric(better="lower")
def cost(y_true, y_pred, amount):
    return np.mean(amount * (y_true != y_pred))


@metric(better="lower", per_row=True)
def row_cost(y_true, y_pred, amount):
    return amount * (y_true != y_pred)


def scorer(estimator, X, y):
    return estimator.score(X, y)


@pytest.mark.parametrize(
    ("function", "rows"),
    [(cost, WRONG * SLICES["amount"]), (row_cost, WRONG * SLICES["amount"]), (scorer, ~WRONG)],
)
def test_each_kind_works_with_slices_groups_baselines_and_the_record(judge, function, rows):
    def body(model):
        return lambda gate: gate.holdout(model, X, Y, **OPTIONS)

    limit = (
        mark.min_score(function, 0.6, by="shop")
        if function is scorer
        else mark.max_score(function, 1.5, by="shop")
    )
    gates = (
        limit,
        mark.no_worse_than("old", function, by="shop"),
        mark.no_regression(metric=function),
    )
    old = {"old": lambda: LogisticRegression().fit(X, Y)}
    outcome = judge(body(GOOD), *gates, args=["--modelgate-update"], **old).assert_passed()
    for verdict in outcome.verdicts:
        scores = [part["score"] for part in verdict["parts"]] or [verdict["score"]]
        assert scores == exactly(
            [rows[::2].mean(), rows[1::2].mean()] if verdict["parts"] else [rows.mean()]
        )
    assert judge(body(BAD), *gates, **old).results == ["failed"] * 3


def test_a_per_row_metric_is_called_once_for_each_row_however_many_gates_use_it(judge):
    calls = []

    @metric(better="higher", per_row=True)
    def right(y_true, y_pred, X):
        calls.append(X["a"])
        return y_true == y_pred

    def body(gate):
        for name in "one", "two":
            assert gate.holdout(GOOD, X, Y, name=name, **OPTIONS).score(right) == exactly(
                1 - WRONG.mean()
            )

    gates = [
        mark.min_score(right, 0.5, by="shop", confidence=0.9),
        mark.no_regression(right),
        mark.max_gap(right, 0.3, by="shop"),
        mark.max_slice_drop(right, 0.9),
        mark.min_ratio(right, 0.5, by="shop"),
    ]
    judge(body, *gates, args=["--modelgate-update"]).assert_passed()
    assert calls == X["a"].tolist()


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: None, "returned None"),
        (lambda: "4", "returned a str"),
        (lambda: np.nan, "returned nan"),
    ],
)
def test_a_judge_that_fails_names_its_row(evaluate, answer, phrase):
    @metric(better="higher", per_row=True)
    def judge(y_true, y_pred, number):
        return answer() if number == 17 else 1

    with refused(f"judge, on row 1017, {phrase}"):
        evaluate.holdout(GOOD, X, Y, slices={"number": range(300)}).score(judge)


def test_a_per_row_mean_has_the_error_and_weights_of_the_same_built_in(evaluate):
    @metric(better="lower", per_row=True)
    def squared(y_true, y_proba):
        return (y_true - y_proba) ** 2

    evaluation = evaluate.holdout(GOOD, X, Y, sample_weight=SLICES["amount"], **OPTIONS)
    ours, theirs = (
        verdict_of(evaluation, mark.max_score(each, 0.9)) for each in (squared, "brier")
    )
    assert (ours.score, ours.error) == pytest.approx((theirs.score, theirs.error))
    assert ours.score == exactly(
        brier_score_loss(Y, GOOD.predict_proba(X), sample_weight=SLICES["amount"])
    )


def test_a_scorer_gets_each_folds_own_model(evaluate):
    def margin(estimator, X, y):
        return np.mean(estimator.decision_function(X) * (2 * y - 1)) - abs(estimator.coef_).sum()

    expected = cross_val_score(LogisticRegression(), X, Y, cv=FOLDS, scoring=margin)
    assert evaluate.cross_validate(LogisticRegression(), X, Y, cv=FOLDS).fold_scores(
        margin
    ) == exactly(expected)


def test_a_scorer_gets_the_perturbed_rows(evaluate):
    assert not holds(evaluate.holdout(GOOD, X, Y), mark.max_drop(scorer, 0.1, under=lambda X: -X))


def test_misuse_gets_its_cause(evaluate):
    evaluation = evaluate.holdout(GOOD, X, Y, slices={"amounts": Y})
    with refused("takes amount. There is no column called 'amount'. Did you mean amounts?"):
        evaluation.score(cost)
    with refused("@pytest_modelgate.metric"):
        evaluation.score(cost.function)
    with refused("lower is better"):
        holds(evaluation, mark.min_score(cost, 1))
    with refused("'higher' or 'lower'"):
        metric(better="less")
    for function in row_cost, scorer:
        with refused("scores no dummy"):
            holds(evaluate.holdout(GOOD, X, Y, **OPTIONS), mark.beats_baseline(metric=function))
