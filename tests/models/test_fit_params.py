"""Weights, groups and kernels reach the parts of a model that need them."""

import numpy as np
import pytest
import sklearn
from scoring import exactly, mark, refused
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

X, y = make_classification(200, 6, flip_y=0.2, random_state=0)
WEIGHT = np.where(y == 1, 9.0, 1.0)
FOLDS = KFold(3, shuffle=True, random_state=0)


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


@mark.parametrize(
    ("wrap", "prefix"),
    [
        (
            lambda model, p: GridSearchCV(model, {f"{p}fit_intercept": [False, True]}),
            "logisticregression__",
        ),
        (
            lambda model, p: GridSearchCV(
                model,
                {f"{p}fit_intercept": [False, True]},
                scoring=["accuracy", "f1"],
                refit="accuracy",
            ),
            "logisticregression__",
        ),
        (lambda model, p: CalibratedClassifierCV(model, cv=2), ""),
    ],
    ids=["search", "two scorers", "calibration"],
)
def test_weights_reach_both_a_wrapper_and_the_pipeline_in_it(evaluate, wrap, prefix):
    idle = StandardScaler(with_mean=False, with_std=False)
    model = wrap(make_pipeline(idle, LogisticRegression()), prefix)
    bare, expected = wrap(LogisticRegression(), ""), []
    for train, test in FOLDS.split(X):
        chances = bare.fit(X[train], y[train], sample_weight=WEIGHT[train]).predict_proba(X[test])
        expected.append(log_loss(y[test], chances, sample_weight=WEIGHT[test]))
    evaluation = evaluate.cross_validate(model, X, y, cv=FOLDS, sample_weight=WEIGHT)
    assert evaluation.score("log_loss") == exactly(np.mean(expected))


def test_the_scorer_of_a_search_gets_weights_or_is_refused(evaluate):
    weighted = set()

    def accuracy(y_true, y_pred, sample_weight=None):
        weighted.add(sample_weight is not None)
        return accuracy_score(y_true, y_pred, sample_weight=sample_weight)

    search = GridSearchCV(scaled(), {}, scoring=make_scorer(accuracy), cv=2)
    evaluate.cross_validate(search, X, y, sample_weight=WEIGHT)
    assert weighted == {True}
    with refused("make_scorer"):
        evaluate.cross_validate(search.set_params(scoring=lambda *_: 1), X, y, sample_weight=WEIGHT)


def test_weights_that_only_a_wrapper_would_use_are_refused(evaluate):
    calibrated = CalibratedClassifierCV(KNeighborsClassifier())
    with refused("KNeighborsClassifier.fit takes no sample_weight"):
        evaluate.cross_validate(calibrated, X, y, sample_weight=WEIGHT)
    bagged = BaggingClassifier(KNeighborsClassifier(), 3)
    plain, weighted = (
        evaluate.cross_validate(bagged, X, y, sample_weight=w) for w in (None, WEIGHT)
    )
    assert weighted.score("recall") > plain.score("recall")


def test_weights_with_a_resampling_step_name_it(evaluate):
    pipelines = pytest.importorskip("imblearn.pipeline", exc_type=ImportError)
    smote = pytest.importorskip("imblearn.over_sampling", exc_type=ImportError).SMOTE()
    model = pipelines.make_pipeline(smote, LogisticRegression())
    for each in (model, GridSearchCV(model, {})):
        with refused("SMOTE resamples the rows"):
            evaluate.cross_validate(each, X, y, sample_weight=WEIGHT)


@mark.parametrize("routed", [True, False])
def test_groups_reach_a_search_in_a_pipeline(evaluate, routed):
    groups, folds = np.arange(200) // 10, GroupKFold(3)
    search = GridSearchCV(LogisticRegression(), {"fit_intercept": [False, True]}, cv=folds)
    model = make_pipeline(StandardScaler(), make_pipeline(search))
    with sklearn.config_context(enable_metadata_routing=True):
        expected = cross_val_score(model, X, y, cv=folds, params={"groups": groups}).mean()
    with sklearn.config_context(enable_metadata_routing=routed):
        evaluation = evaluate.cross_validate(model, X, y, cv=folds, groups=groups)
    assert evaluation.score("accuracy") == exactly(expected)


@mark.parametrize(
    ("wrap", "labels"),
    [
        (MultiOutputClassifier, np.c_[y, X[:, 0] > 0]),
        (lambda model: VotingClassifier([("svc", model)]), y),
        (lambda model: make_pipeline("passthrough", VotingClassifier([("svc", model)])), y),
    ],
)
def test_a_kernel_is_cut_on_both_axes_for_any_wrapper(evaluate, wrap, labels):
    expected = cross_val_score(wrap(SVC(kernel="linear")), X, labels, cv=FOLDS).mean()
    evaluation = evaluate.cross_validate(wrap(SVC(kernel="precomputed")), X @ X.T, labels, cv=FOLDS)
    assert evaluation.score("accuracy") == exactly(expected)


def test_a_wrapper_that_works_out_its_own_kernel_gets_plain_rows(evaluate):
    class Linear:
        def __init__(self):
            self.svc = SVC(kernel="precomputed")

        def fit(self, X, y):
            self.rows = X
            self.svc.fit(X @ X.T, y)

        def predict(self, X):
            return self.svc.predict(X @ self.rows.T)

    expected = cross_val_score(SVC(kernel="linear"), X, y, cv=FOLDS).mean()
    assert evaluate.cross_validate(Linear(), X, y, cv=FOLDS).score("accuracy") == exactly(expected)
