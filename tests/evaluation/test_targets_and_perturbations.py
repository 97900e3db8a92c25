"""Outliers, unlabelled rows and one-hot targets, and the changes that gates make to X."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from scoring import FOLDS, classes, exactly, holds, label_sets, mark, refused
from sklearn import metrics
from sklearn.base import clone
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import OneClassSVM

from pytest_modelgate.evaluation.perturbations import altered_rows, changed

X, y = classes()
ODD = np.arange(240) % 10 == 0
POINTS = np.random.default_rng(0).normal(size=(240, 3)) * np.where(ODD, 4, 1)[:, None]
DETECTORS = [
    IsolationForest(n_estimators=10, random_state=0),
    make_pipeline(StandardScaler(), OneClassSVM(nu=0.1)),
    LocalOutlierFactor(novelty=True),
    EllipticEnvelope(random_state=0),
]


@mark.parametrize("labels", [ODD, ODD * 1, 1 - 2 * ODD], ids=["bool", "0/1", "1/-1"])
@mark.parametrize("model", DETECTORS)
def test_the_outlier_is_the_positive_class(evaluate, model, labels):
    scorers = {
        "recall": lambda m, rows, odd: metrics.recall_score(odd, m.predict(rows) == -1),
        "average_precision": lambda m, rows, odd: metrics.average_precision_score(
            odd, -m.decision_function(rows)
        ),
    }
    fitted = clone(model).fit(POINTS[:120])
    folded = evaluate.cross_validate(model, POINTS, labels, cv=FOLDS)
    held = evaluate.holdout(fitted, POINTS[120:], labels[120:])
    for name, scorer in scorers.items():
        expected = cross_val_score(model, POINTS, ODD, cv=FOLDS, scoring=scorer).mean()
        assert folded.score(name) == exactly(expected)
        assert held.score(name) == exactly(scorer(fitted, POINTS[120:], ODD[120:]))


def test_pos_label_wins_and_unclear_labels_are_refused(evaluate):
    model, labels = EllipticEnvelope(random_state=0).fit(POINTS), 1 - 2 * ODD
    expected = metrics.recall_score(labels, model.predict(POINTS))
    assert evaluate.holdout(model, POINTS, labels, pos_label=1).score("recall") == exactly(expected)
    for unclear in (np.where(ODD, "odd", "usual"), np.ones(240, int), np.arange(240) % 3):
        with refused("An outlier detector needs the labels"):
            evaluate.holdout(model, POINTS, unclear)


@mark.parametrize("labels", [ODD * 1, 1 - 2 * ODD])
def test_a_detector_as_the_baseline_points_the_right_way(evaluate, labels):
    gate = mark.no_worse_than(EllipticEnvelope(), "roc_auc")
    train = POINTS[:120], labels[:120]
    for model, is_good in [(LogisticRegression(), False), (OneClassSVM(nu=0.1), True)]:
        assert holds(evaluate.cross_validate(model, POINTS, labels), gate) == is_good
        held = evaluate.holdout(model.fit(*train), POINTS[120:], labels[120:], train=train)
        assert holds(held, gate) == is_good


@mark.parametrize("model", [SelfTrainingClassifier(LogisticRegression()), LabelSpreading("knn")])
def test_unlabelled_rows_are_no_class(evaluate, model):
    half = np.where(np.arange(150) % 2, y, -1)
    with refused("a row without a label"):
        evaluate.cross_validate(model, X, half)
    train = X[:100], half[:100]
    evaluation = evaluate.holdout(model.fit(*train), X[100:], y[100:], train=train)
    assert evaluation.score("f1") == exactly(metrics.f1_score(y[100:], model.predict(X[100:])))


def test_one_hot_targets_are_named_where_they_fail(evaluate):
    one_hot = np.eye(2, dtype=int)[y]
    with refused("y.argmax(1)"):
        evaluate.cross_validate(LogisticRegression(), X, one_hot)
    with refused("y.argmax(1)"):
        evaluate.holdout(LogisticRegression().fit(X, y), X, one_hot)
    assert evaluate.cross_validate(KNeighborsClassifier(), X, one_hot).score("f1") > 0.6
    with refused("fit raised") as caught:
        evaluate.cross_validate(LogisticRegression(), *label_sets())
    assert "one-hot" not in str(caught.value)


def test_the_columns_of_an_arrow_table_name_the_labels(evaluate):
    table = pa.table({"cat": y, "dog": y * 0 + (X[:, 0] > 0)})
    evaluation = evaluate.cross_validate(KNeighborsClassifier(), X, table)
    assert list(evaluation.classification_report().index[:2]) == ["cat", "dog"]


@mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
def test_noise_in_a_sparse_matrix_follows_each_column(kind):
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 3)) * [1, 1000, 0] * (random.random((3000, 3)) < 0.5)
    noise = changed(kind(rows), "noise", 0).toarray() - rows
    assert not noise[rows == 0].any()
    for at in (0, 1):
        assert 0.09 < noise[rows[:, at] != 0, at].std() / rows[:, at].std() < 0.11


def test_a_column_of_flags_stays_numeric_with_gaps():
    gappy = changed(pd.DataFrame({"flag": np.arange(1000) % 2 == 0}), "missing", 0)["flag"]
    assert gappy.dtype == float
    assert 0.07 < gappy.isna().mean() < 0.13


@mark.parametrize(
    "hold",
    [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist],
    ids=itertools.count(),
)
def test_altered_rows_are_those_with_other_values(hold):
    before = np.where(X > 2, np.nan, X)
    after = before.copy()
    after[[3, 70], 2] = 9
    assert np.flatnonzero(altered_rows(hold(before), hold(after))).tolist() == [3, 70]


def test_other_dtypes_or_another_order_alter_every_row():
    frame = pd.DataFrame(X).add_prefix("x")
    assert altered_rows(frame, frame.astype("float32")).all()
    assert altered_rows(frame, frame.iloc[:, ::-1]).all()


def test_sources_know_the_rows_that_a_change_alters(evaluate):
    def first_negated(rows):
        return np.r_[-rows[:1], rows[1:]]

    model = LogisticRegression().fit(X, y)
    for call in (evaluate.holdout, evaluate.cross_validate):
        altered = call(model, X, y)._evaluated.source.altered_rows(first_negated)
        assert altered.tolist() == [True] + [False] * 149
