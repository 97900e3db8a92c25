"""Gates that need no labels: flips, invariance, monotonicity and ratios."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import FOLDS, classes, exactly, holds, mark, refused, verdict_of
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

X = pd.DataFrame({"income": np.arange(200.0), "sex": ["f", "m"] * 100}, np.arange(200) + 1000)
Y = (X.income >= 100).astype(int)


def above(limit):
    return lambda X: X["income"] >= limit


@pytest.mark.parametrize("y", [Y, None])
def test_flips_are_counted_and_named(judge, y):
    def body(gate):
        gate.holdout(above(96), X, y)

    judge(body, mark.max_flips(0.05, baseline=above(106))).assert_passed()
    outcome = judge(body, mark.max_flips(0.04, baseline=above(106)))
    outcome.assert_missed("is 0.050", "rows that break it: 1096, 1097, 1098, 1099, 1100 and 5 more")
    assert ("6 got better, 4 got worse" in outcome.words) == (y is not None)


def test_flips_pair_rows_across_other_folds(evaluate):
    X, y = classes(3)
    others = KFold(4, shuffle=True, random_state=3)
    new = evaluate.cross_validate(LogisticRegression(), X, y, cv=FOLDS)
    old = evaluate.cross_validate(GaussianNB(), X, y, cv=others)
    differ = cross_val_predict(LogisticRegression(), X, y, cv=FOLDS) != cross_val_predict(
        GaussianNB(), X, y, cv=others
    )
    assert verdict_of(new, mark.max_flips(0.5, baseline="old"), old=old).score == exactly(
        differ.mean()
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=3, max_size=40))
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
def test_flips_are_the_share_of_labels_that_differ(evaluate, pairs):
    new, old = np.array(pairs).T
    y = np.arange(len(new)) % 3
    ours, theirs = (evaluate.predictions(y, each, task="classification") for each in (new, old))
    assert verdict_of(ours, mark.max_flips(0.5, baseline="old"), old=theirs).score == exactly(
        np.mean(new != old)
    )


def test_numbers_flip_beyond_their_tolerance(evaluate):
    evaluation = evaluate.holdout(lambda X: X.income * 1.01 + 0.5, X)
    for tolerance, share in (None, 1), (1.5, 0.495), ("2%", 0.25):
        gate = mark.max_flips(0.9, baseline=lambda X: X.income + 0.0, tolerance=tolerance)
        assert verdict_of(evaluation, gate).score == exactly(share)


def test_rows_are_quoted_only_on_request(judge):
    def swap_sex(X):
        return X.assign(sex=X.sex.map({"f": "m", "m": "f"}))

    def body(gate):
        gate.holdout(lambda X: X.income + 10 * (X.sex == "m") >= 100, X)

    gate = mark.min_invariance(0.99, under=swap_sex)
    assert "'f'" not in judge(body, gate).assert_missed("rows that break it: 1090").words
    judge(body, gate, args=["-o", "modelgate_show_rows=true"]).assert_missed(
        "row 1090: sex 'f' -> 'm' gives False -> True"
    )


def test_monotonicity_of_a_function_of_x_by_hand(judge):
    def richer(X):
        return X.assign(income=X.income + 1)

    def body(gate):
        gate.holdout(lambda X: -abs(X.income - 150), X)

    assert (
        judge(body, mark.min_monotonicity(0.75, under=richer)).assert_passed().verdict["score"]
        == 0.75
    )
    judge(body, mark.min_monotonicity(0.76, under=richer)).assert_missed("break it: 1150")
    judge(body, mark.min_monotonicity(0.3, under=richer, direction="down")).assert_missed("0.250")


@pytest.mark.parametrize(
    "container", [np.asarray, pd.DataFrame, pl.DataFrame], ids=["numpy", "pandas", "polars"]
)
def test_a_constrained_model_is_monotonic_in_a_column_and_a_free_one_is_not(evaluate, container):
    X, y = classes(rows=400)
    column = "column_0" if container is pl.DataFrame else 0
    for constraint, expected in (1, True), (0, False), (-1, False):
        model = HistGradientBoostingClassifier(max_iter=20, monotonic_cst=[constraint] + [0] * 5)
        evaluation = evaluate.cross_validate(model, container(X), y, cv=2)
        assert holds(evaluation, mark.min_monotonicity(1, under=column)) == expected
        assert (
            holds(evaluation, mark.min_monotonicity(1, under=column, label=0, direction="down"))
            == expected
        )


def test_without_labels_a_gate_that_needs_them_says_so(evaluate):
    X, y = classes(3)
    for model in (
        LogisticRegression().fit(X, y),
        LogisticRegression().fit(X, y > 0),
        IsolationForest(n_estimators=5).fit(X),
    ):
        evaluation = evaluate.holdout(model, X)
        assert holds(evaluation, mark.min_invariance(0.5, under="noise"))
        for gate in [
            mark.min_accuracy(0.1),
            mark.max_error_rate(0.9),
            mark.min_recall(0.1, label=1),
            mark.max_confusion(0.9),
            mark.beats_baseline,
            mark.max_score(lambda y_true, y_pred: 0, 1),
        ]:
            with refused("needs the true labels"):
                holds(evaluation, gate)
        for table in evaluation.confusion_matrix, evaluation.classification_report:
            with refused("labels"):
                table()


def selected(evaluate, rates, rows):
    chosen = np.concatenate([np.arange(rows) < rate * rows for rate in rates])
    return evaluate.holdout(lambda X: X, chosen, slices={"sex": np.repeat(range(len(rates)), rows)})


@pytest.mark.parametrize(
    ("rates", "rows", "result"),
    [
        ((0.5, 0.4), 1000, "passed"),
        ((0.5, 0.38), 1000, "failed"),
        ((0.5, 0.38), 50, "passed"),
        ((0.2, 0.1), 50, "failed"),
        ((0.5, 0.45, 0), 100, "failed"),
    ],
)
def test_the_four_fifths_rule(evaluate, rates, rows, result):
    verdict = verdict_of(
        selected(evaluate, rates, rows), mark.min_ratio("selection_rate", 0.8, by="sex")
    )
    assert (verdict.result, verdict.score) == (result, exactly(min(rates) / max(rates)))


def test_a_ratio_is_red_if_nobody_is_selected(judge):
    gate = mark.min_ratio("selection_rate", 0.8, by="sex")
    judge(lambda modelgate: modelgate.holdout(above(100), X), gate).assert_passed()
    judge(lambda modelgate: modelgate.holdout(above(999), X), gate).assert_missed(
        "0 in every slice"
    )


@pytest.mark.parametrize(
    ("gate", "phrase"),
    [
        (mark.max_flips(1, baseline="old"), "cannot fail"),
        (mark.max_flips(5, baseline="old"), "write 0.05"),
        (mark.max_flips(0.1, baseline=above(3), tolerance="2%"), "is for regression"),
        (mark.min_monotonicity(1, under="incom"), "Did you mean income?"),
        (mark.min_monotonicity(1, under="sex"), "have no order"),
        (mark.min_monotonicity(1, under="income", direction="rising"), "'up' or 'down'"),
        (mark.min_ratio("selection_rate", 80, by="sex"), "write 0.8"),
        (mark.min_ratio("false_positives", 0.8, by="sex"), "Use its rate"),
    ],
)
def test_misuse_gets_its_cause(evaluate, gate, phrase):
    with refused(phrase):
        holds(evaluate.holdout(above(100), X, Y), gate)


def test_rows_that_are_only_compared_are_not_scored(evaluate):
    evaluation = evaluate.data(X, reference=X, model=above(100))
    for gate in (
        mark.max_score(lambda y_true, y_pred: 0, 1),
        mark.min_monotonicity(1, under="income"),
    ):
        with refused("modelgate.holdout"):
            holds(evaluation, gate)
