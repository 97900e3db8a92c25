"""Published results, and scikit-learn's own, on public data sets."""

import numpy as np
import pandas as pd
import pytest
from scoring import FOLDS, exactly, holds, mark, verdict_of
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


@pytest.fixture(scope="module")
def mnist(data_folder):
    order = np.random.RandomState(42).permutation(60_000)
    with np.load(data_folder / "mnist.npz") as arrays:
        return arrays["X"][order], arrays["y"][order]


@pytest.mark.filterwarnings("ignore:The solver .liblinear. was deprecated")
def test_six_algorithms_on_pima_match_the_published_table(evaluate, pima):
    models = {
        "lr": LogisticRegression(solver="liblinear"),
        "lda": LinearDiscriminantAnalysis(),
        "knn": KNeighborsClassifier(),
        "tree": DecisionTreeClassifier(random_state=0),
        "bayes": GaussianNB(),
        "svm": SVC(gamma="auto"),
    }
    scores = evaluate.compare(models, *pima, cv=KFold(10)).table("accuracy")["score"]
    published = [0.769515, 0.726555, 0.755178, 0.651025]
    assert scores[["lr", "knn", "bayes", "svm"]].round(6).tolist() == published
    for name, model in models.items():
        assert scores[name] == exactly(cross_val_score(model, *pima, cv=KFold(10)).mean())


def test_a_model_that_only_names_the_larger_class_does_not_beat_the_baseline(judge, pima):
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(SVC(gamma="auto"), *pima, cv=KFold(10)),
        mark.min_accuracy(0.6),
        mark.beats_baseline,
    ).assert_missed("always 0")
    results = {verdict["gate"]: verdict["result"] for verdict in outcome.verdicts}
    assert results == {"min_accuracy": "passed", "beats_baseline": "failed"}


def test_the_detector_of_fives_matches_the_published_results(evaluate, mnist):
    X, five = mnist[0], mnist[1] == 5
    models = {
        "sgd": SGDClassifier(max_iter=5, tol=None, random_state=42),
        "never": DummyClassifier(),
        "forest": RandomForestClassifier(10, max_samples=0.25, random_state=42),
    }
    comparison = evaluate.compare(models, X, five, cv=StratifiedKFold(3))
    sgd, never, forest = comparison.values()
    assert sgd.fold_scores("accuracy") == exactly([0.964, 0.9579, 0.9571])
    assert sgd.confusion_matrix().to_numpy().tolist() == [[54058, 521], [1899, 3522]]
    assert sgd.score("recall", at_precision=0.9) == pytest.approx(0.59, abs=0.01)
    assert holds(sgd, mark.beats_baseline)
    assert round(never.score("accuracy"), 2) == 0.91
    assert not holds(never, mark.beats_baseline)
    assert holds(forest, mark.beats_baseline("roc_auc", baseline="sgd"), sgd=sgd)
    assert not holds(sgd, mark.is_best("sgd", "roc_auc"))


def test_the_worst_pair_of_digits_is_named(evaluate, mnist):
    X, y = mnist[0][:6000], mnist[1][:6000]
    said = selection.cross_val_predict(MultinomialNB(), X, y, cv=FOLDS)
    shares = metrics.confusion_matrix(y, said, normalize="true") * (1 - np.eye(10))
    evaluation = evaluate.cross_validate(MultinomialNB(), X, y, cv=FOLDS)
    verdict = verdict_of(evaluation, mark.max_confusion(0.1))
    assert (verdict.result, verdict.score) == ("failed", exactly(shares.max()))
    assert "{} taken for {}".format(*divmod(shares.argmax(), 10)) in verdict.message


def test_digits_with_two_labels_and_denoising(evaluate, mnist):
    X, y = mnist[0][:900], mnist[1][:900]
    model, labels = KNeighborsClassifier(), np.c_[y >= 7, y % 2 == 1]
    evaluation = evaluate.cross_validate(model, X, labels, cv=FOLDS)
    expected = cross_val_score(model, X, labels, cv=FOLDS, scoring="f1_macro").mean()
    assert evaluation.score("f1") == exactly(expected)
    assert holds(evaluation, mark.beats_baseline)
    noisy, clean = X + np.random.default_rng(0).integers(100, size=X.shape), X[:, 378:434]
    model.fit(noisy[:700], clean[:700])
    denoised = evaluate.holdout(model, noisy[700:], clean[700:])
    error = metrics.mean_absolute_error(clean[700:], model.predict(noisy[700:]).astype(float))
    assert denoised.score("mae") == exactly(error)
    assert holds(denoised, mark.beats_baseline("mae"))


def emotions(folder):
    table = pd.read_csv(folder / "emotions.csv")
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    return model, table.iloc[:, :-6], table.iloc[:, -6:], mark.min_f1(0.55), "f1_macro"


def housing(folder):
    X = pd.read_csv(folder / "california_housing.csv.gz")
    y = X.pop("median_house_value")
    text = OneHotEncoder(handle_unknown="ignore"), ["ocean_proximity"]
    model = make_pipeline(make_column_transformer(text, remainder=SimpleImputer()), Ridge())
    return model, X, y, mark.min_r2(0.6), "r2"


def spam(folder):
    table = pd.read_csv(folder / "sms_spam.csv")
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    scorer = metrics.make_scorer(metrics.f1_score, pos_label="spam")
    return model, table.iloc[:, 1].tolist(), table["label"], mark.min_f1(0.9, label="spam"), scorer


@pytest.mark.parametrize("load", [emotions, housing, spam])
def test_gated_scores_equal_scikit_learns(judge, data_folder, load):
    model, X, y, gate, scoring = load(data_folder)
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(model, X, y, cv=FOLDS), gate, mark.beats_baseline
    ).assert_passed()
    (score,) = [each["score"] for each in outcome.verdicts if each["gate"] == gate.name]
    assert score == exactly(cross_val_score(model, X, y, cv=FOLDS, scoring=scoring).mean())


def test_both_curves_equal_scikit_learns(evaluate, pima):
    model, depths = DecisionTreeClassifier(random_state=0), [1, 3, 9]
    evaluation = evaluate.cross_validate(model, *pima, cv=FOLDS)
    sizes, *learning = selection.learning_curve(
        model, *pima, cv=FOLDS, scoring="f1", shuffle=True, random_state=0
    )
    validation = selection.validation_curve(
        model,
        *pima,
        param_name="max_depth",
        param_range=depths,
        cv=FOLDS,
        scoring="neg_brier_score",
    )
    for curve, points, (train, test) in [
        (evaluation.learning_curve("f1"), sizes.tolist(), learning),
        (evaluation.validation_curve("max_depth", depths, "neg_brier_score"), depths, validation),
    ]:
        assert curve.index.tolist() == points
        assert curve["train"].to_numpy() == exactly(train.mean(1))
        assert curve["test"].to_numpy() == exactly(test.mean(1))


def test_a_model_that_only_knows_its_patients_fails_once_they_are_kept_apart(judge, data_folder):
    table = pd.read_csv(data_folder / "parkinsons_telemonitoring.csv")
    X, y = table.drop(columns=["total_UPDRS", "motor_UPDRS"]), table["total_UPDRS"]

    def body(modelgate):
        modelgate.cross_validate(DecisionTreeRegressor(), X, y)

    judge(body, mark.beats_baseline).assert_passed()
    judge(body, mark.beats_baseline, mark.modelgate(groups="subject#")).assert_missed("by group")
    judge(body, mark.modelgate(groups="subject")).assert_refused("Did you mean subject#?")
