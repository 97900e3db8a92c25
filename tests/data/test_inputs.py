"""Labels, containers and models as people really have them."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from scipy import sparse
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
    verdict_of,
)
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

X, y = classes(weights=[0.7])
WORDS = np.array(["ham", "spam"])[y]
FRAME = pd.DataFrame(X, columns=list("abcdef"))


def expected(model, X, y, scoring):
    return exactly(
        abs(cross_val_score(model, X, y, cv=FOLDS, scoring=scoring, error_score="raise").mean())
    )


class Majority:
    """No base class, tags or get_params."""

    def fit(self, X, y):
        labels, counts = np.unique(y, return_counts=True)
        self.label_ = labels[counts.argmax()]
        return self

    def predict(self, X):
        return np.full(X.shape[0] if hasattr(X, "shape") else len(X), self.label_)


@pytest.mark.parametrize(("labels", "shown"), [(WORDS, "'ham', 'spam'"), (y + 1, "1, 2")])
def test_the_positive_class_is_never_guessed(judge, labels, shown):
    def body(modelgate):
        modelgate.cross_validate(GaussianNB(), X, labels, cv=FOLDS)

    judge(body, mark.min_recall(0.1)).assert_refused("pos_label", shown)
    judge(body, mark.min_accuracy(0.6), mark.beats_baseline, mark.min_roc_auc(0.6)).assert_passed()
    positive = np.unique(labels)[1].item()
    outcome = judge(body, mark.min_f1(0.1), mark.modelgate(pos_label=positive)).assert_passed()
    scorer = metrics.make_scorer(metrics.f1_score, pos_label=positive)
    assert outcome.verdict["score"] == expected(GaussianNB(), X, labels, scorer)


@pytest.mark.parametrize("labels", [y, y * 2 - 1, y == 1, y.astype(float)])
def test_one_and_true_are_positive_by_default(evaluate, labels):
    evaluation = evaluate.cross_validate(GaussianNB(), X, labels, cv=FOLDS)
    assert evaluation.score("recall") == expected(GaussianNB(), X, y, "recall")


@pytest.mark.parametrize(
    ("model", "method", "cut"),
    [(GaussianNB(), "predict_proba", 0.3), (LinearSVC(), "decision_function", -0.2)],
)
def test_a_positive_class_that_sorts_first_gets_its_own_scores(evaluate, model, method, cut):
    evaluation = evaluate.cross_validate(model, X, WORDS, cv=FOLDS, pos_label="ham")
    scores = cross_val_predict(model, X, WORDS, cv=FOLDS, method=method)
    scores, ham = (scores[:, 0] if scores.ndim == 2 else -scores), WORDS == "ham"

    def over_folds(function, output):
        return exactly(np.mean([function(ham[test], output[test]) for _, test in FOLDS.split(X)]))

    area = metrics.average_precision_score
    assert evaluation.score("average_precision") == over_folds(area, scores)
    assert evaluation.score("roc_auc") == over_folds(metrics.roc_auc_score, scores)
    assert evaluation.score("f1", threshold=cut) == over_folds(metrics.f1_score, scores >= cut)
    if method == "predict_proba":
        assert evaluation.score("brier") == over_folds(metrics.brier_score_loss, scores)
    given = evaluate.predictions(WORDS, y_score=scores, pos_label="ham")
    assert given.score("average_precision") == exactly(area(ham, scores))


def test_an_area_is_never_taken_of_hard_labels(evaluate):
    with refused("needs decision_function or predict_proba"):
        evaluate.cross_validate(Majority(), X, y).score("roc_auc")
    with refused("Pass y_score"):
        evaluate.predictions(y, y).score("roc_auc")
    with refused("CalibratedClassifierCV"):
        evaluate.cross_validate(LinearSVC(), X, y).score("log_loss")
    with refused("needs probabilities"):
        evaluate.predictions(y, y_score=X[:, 0]).score("brier")
    with refused("Pass y_pred, or cut the scores"):
        evaluate.predictions(y, y_score=X[:, 0]).score("f1")


@pytest.mark.parametrize(
    ("model", "features", "labels", "names"),
    [
        (FixedThresholdClassifier(GaussianNB(), threshold=0.2), X, y, ["recall", "roc_auc"]),
        (LogisticRegression(class_weight={"spam": 5, "ham": 1}), X, WORDS, ["accuracy"]),
        (make_resampling_pipeline(SMOTE(random_state=0), GaussianNB()), X, y, ["f1", "roc_auc"]),
        (SVC(kernel="precomputed"), X @ X.T, y, ["f1", "roc_auc"]),
        (KNeighborsClassifier(metric="precomputed"), metrics.pairwise_distances(X), y, ["f1"]),
        (LinearSVC(random_state=0), sparse.coo_array(X), y, ["f1", "roc_auc"]),
        (GaussianNB(), pl.from_pandas(FRAME), pl.Series(WORDS), ["accuracy", "neg_log_loss"]),
        (GaussianNB(), FRAME.astype("double[pyarrow]"), y, ["f1"]),
        (Ridge(), X, np.arange(150) % 3, ["r2"]),
        (xgboost.XGBClassifier(n_estimators=5, n_jobs=1), FRAME, y, ["f1", "neg_log_loss"]),
        (xgboost.XGBClassifier(n_estimators=5, n_jobs=1), *label_sets(), ["f1_macro"]),
        (xgboost.XGBRegressor(n_estimators=5, n_jobs=1), *numbers(), ["r2"]),
        (
            lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
            FRAME.assign(f=pd.Categorical(np.arange(150) % 3)),
            WORDS,
            ["balanced_accuracy", "roc_auc"],
        ),
        (lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1), *numbers(), ["r2"]),
    ],
)
def test_models_and_frames_of_other_libraries_equal_scikit_learn(
    evaluate, model, features, labels, names
):
    evaluation = evaluate.cross_validate(model, features, labels, cv=FOLDS)
    for name in names:
        assert abs(evaluation.score(name)) == expected(model, features, labels, name)


@pytest.mark.parametrize(
    "labels",
    [
        *(pd.Series(y, dtype=kind) for kind in ("Int64", "boolean", "category", object)),
        *(pd.Series(WORDS, dtype=kind) for kind in ("string[pyarrow]", "category", object)),
        pd.Series(y, dtype="int8[pyarrow]"),
        pd.Categorical(WORDS, ["spam", "unused", "ham"]),
        pd.DataFrame({"label": WORDS}),
        pl.Series(WORDS, dtype=pl.Categorical),
        pl.DataFrame({"label": y}),
        pa.array(WORDS),
        WORDS.tolist(),
        y[:, None],
    ],
)
def test_every_container_of_labels_gives_the_same_score(evaluate, labels):
    evaluation = evaluate.cross_validate(GaussianNB(), X, labels, cv=FOLDS)
    assert evaluation.score("f1_macro") == expected(GaussianNB(), X, y, "f1_macro")


@pytest.mark.parametrize("kind", ["Int64", float, object, "category", "string[pyarrow]"])
def test_a_missing_label_is_refused_with_its_rows(evaluate, kind):
    labels = pd.Series(y).astype(kind).mask(np.isin(np.arange(150), [3, 7]))
    with refused("y is missing in 2 rows, first at position 3, 7"):
        evaluate.cross_validate(GaussianNB(), X, labels)


@pytest.mark.parametrize("index", [np.arange(150)[::-1], np.arange(150) % 4])
def test_rows_are_matched_by_position(evaluate, index):
    features, labels = FRAME.set_axis(index), pd.Series(y, index)
    evaluation = evaluate.cross_validate(GaussianNB(), features, labels, cv=FOLDS)
    assert evaluation.score("f1") == expected(GaussianNB(), X, y, "f1")


def test_indexes_in_another_order_are_refused(evaluate):
    labels = pd.Series(y)
    turned = labels[::-1]
    for keywords in ({"sample_weight": turned + 1}, {"groups": turned}, {"slices": {"s": turned}}):
        with refused("do not line up"):
            evaluate.cross_validate(GaussianNB(), FRAME, labels, **keywords)
    with refused("do not line up"):
        evaluate.cross_validate(GaussianNB(), FRAME, turned)
    with refused("do not line up"):
        evaluate.predictions(labels, turned)


@pytest.mark.parametrize(
    "features",
    [
        sparse.csr_array(X),
        sparse.csc_matrix(X),
        [f"text {n}" for n in y],
        [{"word": n} for n in y],
        pd.Series(WORDS),
        pl.from_pandas(FRAME),
        pa.table(FRAME),
        X.reshape(150, 2, 3),
    ],
)
def test_the_model_gets_the_type_that_was_given(evaluate, features):
    seen = set()

    class Looking(Majority):
        def fit(self, X, y):
            seen.add(type(X))
            return super().fit(X, y)

        def predict(self, X):
            seen.add(type(X))
            return super().predict(X)

    evaluation = evaluate.cross_validate(Looking(), features, y, cv=3)
    assert seen == {type(features)}
    assert "stratified" in repr(evaluation)
    assert evaluation.score("accuracy") == exactly(1 - y.mean())


def test_a_model_that_clone_rejects_works_through_a_function(evaluate):
    class Fussy(Majority, BaseEstimator):
        def __init__(self, options=()):
            self.options = list(options)

    with refused("lambda: Fussy(...)"):
        evaluate.cross_validate(Fussy(), X, y)
    assert evaluate.cross_validate(lambda: Fussy(), X, y).score("balanced_accuracy") == 0.5


def test_what_may_have_seen_the_test_rows_is_not_cross_validated(evaluate):
    fitted = GaussianNB().fit(X, y)
    frozen = FrozenEstimator(fitted)
    for model in (
        frozen,
        lambda: frozen,
        lambda: fitted,
        make_pipeline(StandardScaler(), frozen),
        CalibratedClassifierCV(frozen),
        VotingClassifier([("old", frozen), ("new", GaussianNB())]),
    ):
        with refused("holdout"):
            evaluate.cross_validate(model, X, y)
    assert evaluate.holdout(frozen, X, y).score("accuracy") == fitted.score(X, y)


def test_weights_reach_the_fit_the_metric_and_the_dummy(evaluate):
    features, amounts = numbers()
    weight = np.where(amounts > 1000, 9.0, 1.0)

    def by_hand(model, keyword):
        return np.mean(
            [
                metrics.root_mean_squared_error(
                    amounts[test],
                    model.fit(features[train], amounts[train], **{keyword: weight[train]}).predict(
                        features[test]
                    ),
                    sample_weight=weight[test],
                )
                for train, test in FOLDS.split(features)
            ]
        )

    model = make_pipeline(StandardScaler(), Ridge(50))
    evaluation = evaluate.cross_validate(model, features, amounts, cv=FOLDS, sample_weight=weight)
    verdict = verdict_of(evaluation, mark.beats_baseline)
    assert verdict.score == exactly(by_hand(model, "ridge__sample_weight"))
    assert verdict.reference == exactly(by_hand(DummyRegressor(), "sample_weight"))


def test_weights_are_never_ignored(evaluate):
    with refused("takes no sample_weight"):
        evaluate.cross_validate(KNeighborsClassifier(), X, y, sample_weight=y + 1)
    with refused("would ignore them"):
        evaluate.predictions(y, y, sample_weight=y + 1).score(lambda truth, said: 1)
    for weight in (y - 1, y * 0, WORDS):
        with refused("sample_weight must be"):
            evaluate.predictions(y, y, sample_weight=weight)


def test_a_fold_that_raises_is_named_with_the_models_own_traceback(judge):
    class Brittle(ClassifierMixin, BaseEstimator):
        def fit(self, features, y):
            if X[-1, 0] not in features[:, 0]:
                raise ArithmeticError("the last row is away")
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    outcome = judge(
        lambda modelgate: modelgate.cross_validate(Brittle(), X, y, cv=StratifiedKFold(3)),
        mark.min_accuracy(0.1),
    )
    outcome.assert_model_error("fold 3 of 3", "the last row is away", "test_inputs.py")
    assert "pytest_modelgate/" not in outcome.text


@pytest.mark.parametrize(
    ("method", "answer", "phrase"),
    [
        ("predict", lambda n: np.r_[np.nan, np.zeros(n - 1)], "missing in 1 row"),
        ("predict", lambda n: np.full(n, np.inf), "infinite"),
        ("predict", lambda n: np.zeros(n - 1), "is (29,), and y's is (30,)"),
        ("predict", lambda n: np.zeros((n, 2)), "The shape of its output"),
        ("predict", lambda n: None, "dimensions"),
        ("predict", lambda n: np.full(n, 0.7), "holds 0.7, not among the labels"),
        ("predict", lambda n: ["no"] * n, "not among the labels"),
        ("predict_proba", lambda n: np.full((n, 2), np.nan), "missing"),
        ("predict_proba", lambda n: np.full((n, 3), 1 / 3), "The shape of its output"),
    ],
)
def test_output_that_cannot_be_scored_names_its_fold(evaluate, method, answer, phrase):
    model = type("Odd", (Majority,), {method: lambda self, X: answer(len(X))})()
    with refused(phrase) as caught:
        evaluate.cross_validate(model, X, y).score("f1" if method == "predict" else "log_loss")
    assert "fold 1 of 5" in str(caught.value)


def test_a_stray_label_does_not_turn_two_classes_into_three(evaluate):
    truth, said = outcomes(fn=10, tn=90)
    for stray in (np.r_[2, said[1:]], np.r_[1, said[1:] - 1]):
        with refused("Spell both the same way"):
            evaluate.predictions(truth, stray)
    named = evaluate.predictions(truth, np.r_[2, said[1:]], classes=[0, 1, 2])
    assert named.score("recall") == exactly(1 / 3)


def test_score_columns_are_matched_to_their_classes(evaluate):
    features, labels = classes(3)
    chances = GaussianNB().fit(features, labels).predict_proba(features)
    names, loss = np.array(["a", "b", "c"]), exactly(metrics.log_loss(labels, chances))
    turned = pd.DataFrame(chances[:, ::-1], columns=names[::-1])
    assert evaluate.predictions(names[labels], y_score=turned).score("log_loss") == loss
    given = evaluate.predictions(names[labels], y_score=turned.to_numpy(), classes=list("cba"))
    assert given.score("log_loss") == loss
    with refused("classes="):
        evaluate.predictions(labels % 2, y_score=chances)


def test_label_columns_are_matched_by_name(evaluate):
    truth = pd.DataFrame(label_sets()[1], columns=["red", "green", "blue"])
    turned = truth[["blue", "red", "green"]]
    evaluation = evaluate.predictions(truth, turned, y_score=turned)
    assert evaluation.score("accuracy") == evaluation.score("roc_auc", label="blue") == 1


def test_a_test_set_that_lacks_a_class_keeps_the_models_classes(evaluate):
    features, labels = classes(3)
    model, two = GaussianNB().fit(features, labels), labels < 2
    evaluation = evaluate.holdout(model, features[two], labels[two])
    loss = metrics.log_loss(labels[two], model.predict_proba(features[two]), labels=[0, 1, 2])
    assert evaluation.score("log_loss") == exactly(loss)
    assert not holds(evaluation, mark.min_recall(0.01, per_class=True))
    assert "no test row of class 2" in verdict_of(evaluation, mark.min_accuracy(0.1)).notes


def test_small_number_types_do_not_overflow(evaluate):
    for kind, size in [(np.uint8, 200), (np.float16, 1000)]:
        truth, said = np.array([0, size], kind), np.array([size, 0], kind)
        assert evaluate.predictions(truth, said, task="regression").score("rmse") == size


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda m: m.cross_validate(GaussianNB(), X[:-1], y), "149 rows and y has 150"),
        (lambda m: m.cross_validate(GaussianNB(), X[:0], y[:0]), "has no rows"),
        (lambda m: m.cross_validate(X, y, GaussianNB()), "(model, X, y)"),
        (lambda m: m.cross_validate(GaussianNB(), iter(X), y), "one entry per row"),
        (lambda m: m.cross_validate(GaussianNB(), X, None), "cluster()"),
        (lambda m: m.cross_validate(GaussianNB(), X, y * 0), "one class"),
        (lambda m: m.cross_validate(GaussianNB(), X, X[:, 0]), "Use a regressor"),
        (lambda m: m.cross_validate(GaussianNB(), X, [1, "a"] * 75), "all numbers or all text"),
        (lambda m: m.cross_validate(GaussianNB(), X, WORDS, pos_label="Spam"), "'ham', 'spam'"),
        (lambda m: m.cross_validate(GaussianNB(), *classes(3), pos_label=1), "label=1"),
        (lambda m: m.cross_validate(GaussianNB(), np.ones((900, 1)), np.arange(900)), "ID column"),
        (lambda m: m.cross_validate(Ridge(), X, WORDS), "Regression needs numbers"),
        (lambda m: m.holdout(GaussianNB(), X, y), "is not fitted"),
        (lambda m: m.holdout("model.pkl", X, y), "modelgate.predictions"),
        (lambda m: m.holdout(GaussianNB().fit(X, y), X, WORDS), "Spell both the same way"),
        (lambda m: m.predictions(y), "nothing to score"),
        (lambda m: m.predictions(y, np.ma.masked_array(y, y == 1)), "y_pred is masked"),
        (lambda m: m.predictions(*[label_sets()[1] * 2 - 1] * 2), "Pass y > 0"),
        (lambda m: m.predictions(y, y).score("f1", label=np.arange(2)), "names one class"),
        (lambda m: m.predictions(y, y * 0.9), "y_score="),
        (lambda m: m.predictions(WORDS, y_score=X[:, 0]), "pos_label"),
        (lambda m: m.predictions(np.arange(99) * 3, np.arange(99)), "task='regression'"),
        (lambda m: m.predictions(label_sets()[1], label_sets()[1], pos_label=0), "two classes"),
        (lambda m: m.predictions(y * 1.5, X[:, 0]).score("mape"), "MAPE is undefined"),
    ],
)
def test_bad_input_names_its_cause(evaluate, call, phrase):
    with refused(phrase):
        call(evaluate)
