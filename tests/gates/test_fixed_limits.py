"""Fixed limits, their options, and what a miss says."""

import numpy as np
import pandas as pd
import pytest
from scoring import (
    FOLDS,
    classes,
    exactly,
    holds,
    label_sets,
    mark,
    numbers,
    outcomes,
    refused,
    result_of,
    verdict_of,
)
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pytest_modelgate.gates.registry import METRIC_MARKERS

X, y = classes()
SCORES = 1 / (1 + np.exp(-(2 * y - 1 + np.random.default_rng(0).normal(size=150))))


def test_every_marker_of_a_metric_passes_at_its_score_and_fails_just_beyond(run):
    outcome = run(
        source="""
        import pytest
        from sklearn.cluster import KMeans
        from sklearn.datasets import load_diabetes, load_iris
        from sklearn.linear_model import Ridge
        from sklearn.naive_bayes import GaussianNB
        from pytest_modelgate.gates.registry import METRIC_MARKERS

        X, y = load_iris(return_X_y=True)

        @pytest.mark.parametrize("beyond", [0, 1e-6])
        @pytest.mark.parametrize("marker", METRIC_MARKERS)
        def test_model(modelgate, request, marker, beyond):
            row = METRIC_MARKERS[marker]
            if "clustering" in row.tasks:
                evaluation = modelgate.cluster(KMeans(3), X)
            elif "text" in row.tasks:
                evaluation = modelgate.predictions(list("abcd"), list("abdc"), task="text")
            elif row.tasks == ("ranking",):
                evaluation = modelgate.rankings([{1}, {2}], [[1, 2], [1, 2]])
            elif row.tasks == ("interval",):
                evaluation = modelgate.predictions([1, 5], [[0, 2], [0, 2]], task="interval")
            elif row.name == "mase":
                evaluation = modelgate.predictions([5.5, 6], [5.5, 9], y_train=[0, 1, 4])
            elif "regression" in row.tasks:
                evaluation = modelgate.cross_validate(Ridge(), *load_diabetes(return_X_y=True))
            else:
                evaluation = modelgate.cross_validate(GaussianNB(), X, y, cv=2)
            limit = evaluation.score(row.name) + (beyond if row.higher_is_better else -beyond)
            request.applymarker(getattr(pytest.mark, marker)(limit))
        """
    )
    outcome.assert_outcomes(passed=len(METRIC_MARKERS), failed=len(METRIC_MARKERS))
    for test in outcome.report["tests"]:
        (verdict,) = test["evaluations"][0]["verdicts"]
        assert (verdict["result"] == "passed") == test["test"].endswith("-0]")


@pytest.mark.parametrize(
    ("gate", "phrase"),
    [
        (mark.max_score("neg_mean_squared_error", 10), "Write max_mse(10)"),
        (mark.max_score("neg_mean_squared_error", -10), "Write max_mse(10)"),
        (mark.min_score("neg_log_loss", 0.3), "Write max_log_loss(0.3)"),
        (mark.min_score("rmse", 3), "Write max_rmse(3)"),
        (mark.max_score("f1", 0.8), "Write min_f1(0.8)"),
        (mark.min_score("false_negatives", 3), "max_score('false_negatives', 3)"),
        (mark.min_score(0.8, "f1"), "The metric comes first"),
        (mark.max_error_rate(5), "write 0.05"),
        (mark.max_error_rate(1), "cannot fail"),
        (mark.max_mape(10), "errors of 1,000%. For 10%, write 0.1"),
        (mark.min_f1(80), "write 0.8"),
        (mark.min_f1(0), "cannot fail"),
        (mark.min_mcc(-1), "cannot fail"),
        (mark.max_rmse(-1), "cannot be met"),
        (mark.max_rmse(float("inf")), "finite number"),
        (mark.min_f1("0.8"), "without quotes"),
        (mark.min_f1(float("nan")), "finite number"),
        (mark.min_f1(True), "finite number"),
        (mark.max_score(metrics.zero_one_loss, 5), "cannot fail"),
        (mark.min_score(metrics.f1_score, 0), "cannot fail"),
        (mark.min_f1(0.8, avrage="macro"), "Did you mean average"),
        (mark.min_f1(0.8, average="mean"), "macro, weighted"),
        (mark.min_f1(0.8, average="samples"), "for multilabel data"),
        (mark.min_f1(0.8, average="macro", per_class=True), "Keep one"),
        (mark.min_f1(0.8, label=7), "not one of the labels: 0, 1"),
        (mark.min_f1(0.8, per_class="yes"), "True or False"),
        (mark.min_f1(0.8, per_fold=True), "needs folds"),
        (mark.min_f1(0.8, threshold=30), "applies to a probability"),
        (mark.min_f1(0.8, threshold=0.3, at_recall=0.9), "Keep one"),
        (mark.min_recall(0.8, at_precision=90), "write 0.9"),
        (mark.min_precision(0.8, at_precision=0.9), "holds precision fixed"),
        (mark.min_accuracy(0.8, label=1), "not a score of one class"),
        (mark.min_roc_auc(0.8, threshold=0.3), "does not look at"),
        (mark.max_confusion(10), "write 0.1"),
        (mark.max_confusion(1), "cannot fail"),
        (mark.max_confusion(0.1, actual=1, predicted=1), "no confusion"),
        (mark.max_confusion(0.1, actual="one"), "not one of the labels"),
        (mark.max_overfit("f1", 5), "write 0.05"),
        (mark.max_overfit("f1", 0.1), "predictions() has neither"),
        (mark.min_rows_per_feature(0), "above 0"),
    ],
)
def test_a_slip_is_refused_with_the_form_that_was_meant(evaluate, gate, phrase):
    with refused(phrase):
        holds(evaluate.predictions(y, SCORES > 0.5, y_score=SCORES), gate)


def test_a_marker_without_its_limit_is_refused(judge):
    judge(lambda modelgate: modelgate.predictions(y, y), mark.min_f1).assert_refused("min_f1(0.8)")


def test_a_negated_limit_reads_as_in_scikit_learn(evaluate):
    evaluation = evaluate.predictions([1.5, 2.5, 3.5], [3.5, 4.5, 5.5])
    assert evaluation.score("neg_mean_squared_error") == -4
    assert holds(evaluation, mark.min_score("neg_mean_squared_error", -4))
    assert not holds(evaluation, mark.min_score("neg_mean_squared_error", -3.9))


def test_a_limit_is_inclusive_and_a_near_miss_shows_its_digits(evaluate):
    folds = [(np.arange(150)[np.arange(150) % 3 != at], np.arange(at, 150, 3)) for at in range(3)]
    labels = np.arange(150) % 5 == 0
    tree = DecisionTreeClassifier()
    every_fold = evaluate.cross_validate(tree, np.ones((150, 1)), labels, cv=folds)
    assert every_fold.fold_scores("accuracy").tolist() == [0.8] * 3
    assert holds(every_fold, mark.min_accuracy(0.8))
    assert holds(every_fold, mark.max_error_rate(0.2))
    near = verdict_of(evaluate.predictions(*outcomes(tp=19_999, fp=5001)), mark.min_accuracy(0.8))
    assert near.result == "failed"
    assert "is 0.79996" in near.message


@pytest.mark.parametrize(
    ("counts", "gate", "phrase"),
    [
        ({"tn": 9, "fp": 1}, mark.min_recall(0.5), "no test row is of class 1"),
        ({"tn": 9}, mark.max_score("false_negatives", 3), "no test row is of class 1"),
        ({"tp": 9}, mark.max_score("false_positive_rate", 0.1), "a class other than 1"),
        ({"tp": 9}, mark.min_balanced_accuracy(0.5), "of one class"),
        ({"tp": 9}, mark.min_roc_auc(0.5), "a class other than 1"),
        ({"tn": 9}, mark.max_confusion(0.1, actual=1), "no test row"),
    ],
)
def test_a_gate_on_a_class_that_was_never_tested_is_missed(evaluate, counts, gate, phrase):
    truth, said = outcomes(**counts)
    verdict = verdict_of(evaluate.predictions(truth, said, y_score=said), gate)
    assert verdict.result == "failed"
    assert phrase in verdict.message


def test_a_miss_names_the_class_or_the_fold(judge):
    features, labels = classes(3)
    names = np.array(["ant", "bee", "cat"])
    recalls = [
        cross_val_score(
            GaussianNB(),
            features,
            labels,
            cv=FOLDS,
            scoring=metrics.make_scorer(metrics.recall_score, labels=[each], average="macro"),
        ).mean()
        for each in range(3)
    ]
    folds = cross_val_score(GaussianNB(), features, labels, cv=FOLDS)
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(GaussianNB(), features, names[labels], cv=FOLDS),
        mark.min_recall(min(recalls), per_class=True),
        mark.min_recall(np.mean(recalls), per_class=True),
        mark.min_accuracy(folds.min(), per_fold=True),
        mark.min_accuracy(folds.mean(), per_fold=True),
    ).assert_missed(f"for class {names[np.argmin(recalls)]}", f"for fold {folds.argmin() + 1}")
    assert sorted(outcome.results) == ["failed", "failed", "passed", "passed"]


def test_each_label_of_multilabel_data_is_a_class(evaluate):
    truth = pd.DataFrame(label_sets()[1], columns=["red", "green", "blue"])
    evaluation = evaluate.predictions(truth, truth.assign(green=0))
    assert holds(evaluation, mark.min_f1(0.6))
    verdict = verdict_of(evaluation, mark.min_f1(0.6, per_class=True))
    assert verdict.part == "class green"
    assert [part.rows for part in verdict.parts] == truth.sum().tolist()


def test_only_picks_one_evaluation(judge):
    def body(modelgate):
        modelgate.predictions(y, y, name="right")
        modelgate.predictions(y, 1 - y, name="wrong")

    judge(body, mark.min_f1(0.9, only="right")).assert_passed()
    judge(body, mark.min_f1(0.9)).assert_missed()
    judge(body, mark.min_f1(0.9, only="rigth")).assert_refused("Did you mean right")


def test_operating_points_are_the_best_of_scikit_learns_curves(evaluate):
    evaluation = evaluate.predictions(y, y_score=SCORES)
    precision, recall, _ = metrics.precision_recall_curve(y, SCORES)
    fpr, tpr, _ = metrics.roc_curve(y, SCORES, drop_intermediate=False)
    assert evaluation.score("precision", at_recall=0.9) == exactly(precision[recall >= 0.9].max())
    assert evaluation.score("recall", at_fpr=0.1) == exactly(tpr[fpr <= 0.1].max())
    verdict = verdict_of(evaluation, mark.min_recall(0.1, at_precision=0.9))
    assert verdict.score == exactly(recall[precision >= 0.9].max())
    assert metrics.recall_score(y, verdict.threshold <= SCORES) == exactly(verdict.score)
    assert f"at threshold {verdict.threshold:.6g}" in verdict.notes


def test_a_point_out_of_reach_fails_and_shows_the_nearest(judge):
    judge(
        lambda modelgate: modelgate.predictions([0, 1, 1, 1, 0], y_score=[5, 4, 3, 2, 1]),
        mark.min_recall(0.1, at_precision=0.9),
    ).assert_missed("no threshold reaches at_precision=0.9", "nearest is 0.750, at threshold 2")


def test_tables_equal_scikit_learns(evaluate):
    features, labels = classes(3)
    labels = np.array(["ant", "bee", "cat"])[labels]
    evaluation = evaluate.cross_validate(GaussianNB(), features, labels, cv=FOLDS)
    said = cross_val_predict(GaussianNB(), features, labels, cv=FOLDS)
    matrix = evaluation.confusion_matrix()
    assert matrix.to_numpy().tolist() == metrics.confusion_matrix(labels, said).tolist()
    assert list(matrix.index) == list(matrix.columns) == ["ant", "bee", "cat"]
    shares = metrics.confusion_matrix(labels, said, normalize="true")
    assert evaluation.confusion_matrix(normalize=True).to_numpy() == exactly(shares)
    report = metrics.classification_report(labels, said, output_dict=True)
    for name, row in evaluation.classification_report().iterrows():
        assert row.tolist() == exactly(list(report[name].values()))
    np.fill_diagonal(shares, 0)
    assert verdict_of(evaluation, mark.max_confusion(0.5)).score == exactly(shares.max())
    for pair, share in [
        ({"actual": "bee"}, shares[1].max()),
        ({"predicted": "ant"}, shares[:, 0].max()),
        ({"actual": "cat", "predicted": "bee"}, shares[2, 1]),
    ]:
        assert holds(evaluation, mark.max_confusion(share, **pair))
        assert not holds(evaluation, mark.max_confusion(share - 0.001, **pair))


def test_multilabel_data_has_a_matrix_per_label(evaluate):
    truth = label_sets()[1]
    matrix = evaluate.predictions(truth, truth[::-1]).confusion_matrix()
    expected = metrics.multilabel_confusion_matrix(truth, truth[::-1])
    assert matrix.to_numpy().tolist() == expected.reshape(-1, 2).tolist()


def test_a_rare_class_without_confusions_still_counts_under_confidence(evaluate):
    evaluation = evaluate.predictions(*outcomes(tp=3, fp=10, tn=990))
    assert holds(evaluation, mark.max_confusion(0.05))
    verdict = verdict_of(evaluation, mark.max_confusion(0.05, confidence=0.95))
    assert (verdict.result, verdict.part) == ("failed", "1 taken for 0")


def test_a_confusion_is_found_within_a_slice(evaluate):
    truth, said = outcomes(tp=80, fn=20, tn=100)
    shop = np.repeat(["north", "south", "west"], [60, 60, 80])
    evaluation = evaluate.predictions(truth, said, slices={"shop": shop})
    assert holds(evaluation, mark.max_confusion(0.3, actual=1))
    verdict = verdict_of(evaluation, mark.max_confusion(0.3, actual=1, by="shop"))
    assert (verdict.score, verdict.part) == (0.5, "1 taken for 0, shop = south")


def test_a_miss_points_to_the_worst_rows(evaluate):
    truth = pd.Series([1, 1, 1, 0, 0, 0], list("abcdef"))
    scores = np.array([0.4, 0.1, 0.9, 0.2, 0.8, 0.3])
    labelled = evaluate.predictions(truth, scores > 0.5, y_score=scores)
    assert result_of(labelled, mark.min_f1(0.9)).hints == [
        "commonest confusions: 1 taken for 0 (2 of 3), 0 taken for 1 (1 of 3)",
        "worst rows: b, e, a",
    ]
    assert result_of(labelled, mark.min_f1(0.1)).hints == []
    measured = evaluate.predictions(truth + 0.5, truth + np.array([0.5, 0.5, 3.5, 0.5, -0.5, 0.5]))
    assert result_of(measured, mark.max_mae(0.1)).hints == [
        "largest errors, by row: c (off by 3.000), e (off by 1.000)"
    ]


@pytest.mark.parametrize(
    ("free", "tame", "data", "name", "limit"),
    [
        (DecisionTreeClassifier(random_state=0), GaussianNB(), classes(), "accuracy", 0.1),
        (DecisionTreeRegressor(random_state=0), Ridge(), numbers(), "neg_mean_absolute_error", 9),
    ],
)
def test_overfit_is_the_lead_of_train_over_test(judge, free, tame, data, name, limit):
    def on(model):
        return judge(
            lambda modelgate: modelgate.cross_validate(model, *data, cv=FOLDS),
            mark.max_overfit(name, limit),
        )

    scores = cross_validate(free, *data, cv=FOLDS, scoring=name, return_train_score=True)
    lead = scores["train_score"].mean() - scores["test_score"].mean()
    assert on(free).assert_missed("train").verdict["score"] == exactly(lead)
    on(tame).assert_passed()


def test_overfit_of_a_holdout_uses_its_training_rows(evaluate):
    model = DecisionTreeClassifier(random_state=0).fit(X[:100], y[:100])
    evaluation = evaluate.holdout(model, X[100:], y[100:], train=(X[:100], y[:100]))
    verdict = verdict_of(evaluation, mark.max_overfit("accuracy", 0.01))
    assert verdict.score == exactly(1 - model.score(X[100:], y[100:]))
    with refused("train=(X_train, y_train)"):
        holds(evaluate.holdout(model, X[100:], y[100:]), mark.max_overfit("accuracy", 0.01))


def test_rows_per_feature_counts_the_rows_that_are_learnt_from(judge, evaluate):
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(GaussianNB(), X, y),
        mark.min_rows_per_feature,
        mark.min_rows_per_feature(25),
        mark.min_rows_per_feature(26),
    ).assert_missed("150 rows, 6 columns")
    assert sorted(outcome.results) == ["failed", "passed", "passed"]
    model = GaussianNB().fit(X[:30], y[:30])
    small = evaluate.holdout(model, X[30:], y[30:], train=(X[:30], y[:30]))
    assert verdict_of(small, mark.min_rows_per_feature).score == 5
    with refused("train=(X_train, y_train)"):
        holds(evaluate.holdout(model, X[30:], y[30:]), mark.min_rows_per_feature)
