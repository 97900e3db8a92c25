"""Nothing that is cross-validated has been trained. Frozen transformers and rules are welcome."""

import functools
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scoring import exactly, mark, refused
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, KFold, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pytest_modelgate import GateUsageError

NOISE, COIN = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) % 2
X, y = make_classification(300, 6, random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)


def tree():
    return DecisionTreeClassifier(random_state=0).fit(NOISE, COIN)


class Memory:
    def __init__(self):
        self.seen = {}

    def fit(self, X, y):
        self.seen.update(zip(np.asarray(X)[:, 0], y, strict=True))
        return self

    def predict(self, X):
        return [self.seen.get(x, 0) for x in np.asarray(X)[:, 0]]


class FirstMemory(Memory):
    def fit(self, X, y):
        self.seen = dict(zip(X[:, 0], y, strict=True)) | self.seen
        return self


class Hoarder:
    """It cannot predict until it is fitted, and then uses every row that it was ever given."""

    def __init__(self, learner=KNeighborsClassifier, rows=(), answers=()):
        self.learner, self.rows, self.answers = learner, list(rows), list(answers)

    def fit(self, X, y):
        self.rows += list(np.asarray(X))
        self.answers += list(y)
        self.inner = self.learner(1).fit(self.rows, self.answers)
        return self

    def predict(self, X):
        return self.inner.predict(np.asarray(X))


class Continued(ClassifierMixin, BaseEstimator):
    def __init__(self, learner, keyword, booster):
        self.learner, self.keyword, self.booster = learner, keyword, booster

    def fit(self, X, y):
        self.inner_ = self.learner.fit(X, y, **{self.keyword: self.booster})
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def calling(predict):
    class Calling:
        def fit(self, X, y):
            return self

        def predict(self, X):
            return predict(X)

    return Calling()


def class_memory():
    class Shared(Memory, BaseEstimator):
        seen = {}  # noqa: RUF012

        def __init__(self):
            pass

    return Shared()


def remembering_step():
    seen = {}

    class Encoder(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            seen.update(zip(X[:, 0], y, strict=True))
            return self

        def transform(self, X):
            return [[seen.get(x, 0.5)] for x in X[:, 0]]

    return make_pipeline(Encoder(), LogisticRegression())


def fitted_once():
    kept = []

    class Once:
        def fit(self, X, y):
            kept[:] = kept or [DecisionTreeClassifier().fit(X, y)]
            return self

        def predict(self, X):
            return kept[0].predict(X)

    return Once()


def growing_forest():
    forest = RandomForestClassifier(1, warm_start=True)

    class Growing:
        def fit(self, X, y):
            forest.set_params(n_estimators=forest.n_estimators + 3).fit(X, y)
            return self

        def predict(self, X):
            return forest.predict(X)

    return Growing()


def same_object():
    model = Memory()
    model.lock = threading.Lock()
    return lambda: model


def loaded_once():
    load = functools.cache(tree)
    return calling(lambda X: load().predict(X))


def looked_up():
    answers = dict(zip(NOISE[:, 0], COIN, strict=True))
    return calling(lambda X: [answers.get(x, 0) for x in X[:, 0]])


def then_learn(step):
    return make_pipeline(step, LogisticRegression())


def as_column(model):
    return FunctionTransformer(lambda X: np.c_[model.predict(X)])


def continued(learner, keyword, booster_of):
    return Continued(learner(), keyword, booster_of(learner().fit(NOISE, COIN)))


TRAINED = {
    "plain class": lambda: Memory().fit(NOISE, COIN),
    "keeps its first answers": lambda: FirstMemory().fit(NOISE, COIN),
    "silent until fitted": lambda: Hoarder(rows=NOISE, answers=COIN),
    "frozen pipeline": lambda: FrozenEstimator(then_learn(StandardScaler()).fit(NOISE, COIN)),
    "warm start": lambda: lambda: RandomForestClassifier(3, warm_start=True).fit(NOISE, COIN),
    "xgboost booster": lambda: continued(
        lambda: XGBClassifier(n_estimators=3, n_jobs=1), "xgb_model", XGBClassifier.get_booster
    ),
    "lightgbm booster": lambda: continued(
        lambda: LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
        "init_model",
        lambda model: model.booster_,
    ),
    "closure": lambda: calling(tree().predict),
    "closure over a plain class": lambda: calling(Memory().fit(NOISE, COIN).predict),
    "cached loader": loaded_once,
    "table of answers": looked_up,
    "class attribute": class_memory,
    "memory in a step": remembering_step,
    "fitted on the first fold only": fitted_once,
    "shared warm start": growing_forest,
    "same object each time": same_object,
    "prefit stack": lambda: StackingClassifier([("old", tree())], cv="prefit"),
    "frozen voter": lambda: VotingClassifier([("old", FrozenEstimator(tree()))]),
    "frozen and calibrated": lambda: CalibratedClassifierCV(FrozenEstimator(tree())),
    "frozen selector that predicts": lambda: CalibratedClassifierCV(
        FrozenEstimator(RFE(DecisionTreeClassifier()).fit(NOISE, COIN))
    ),
    "frozen classifier as a step": lambda: then_learn(
        FrozenEstimator(LinearDiscriminantAnalysis().fit(NOISE, COIN))
    ),
    "predictions as a column": lambda: then_learn(
        make_column_transformer((as_column(tree()), [0, 1, 2, 3]))
    ),
    "plain predictions as a column": lambda: then_learn(as_column(Memory().fit(NOISE, COIN))),
}


@mark.parametrize("build", TRAINED.values(), ids=TRAINED)
def test_what_has_been_trained_is_refused_every_time(evaluate, build):
    model = build()
    for _ in range(2):
        with pytest.raises(GateUsageError, match=r"seen (the|their) test rows"):
            evaluate.cross_validate(model, NOISE, COIN)


@mark.parametrize(
    ("learner", "answers"),
    [
        (KNeighborsRegressor, NOISE[::-1, 0]),
        (KNeighborsRegressor, NOISE[::-1, :2]),
        (KNeighborsClassifier, pd.Series(list("abc") * 100)),
        (KNeighborsClassifier, np.c_[COIN, np.arange(300) % 3 == 0]),
    ],
    ids=["regression", "two quantities", "three classes", "multilabel"],
)
def test_memory_is_found_in_every_task(evaluate, learner, answers):
    frame = pd.DataFrame(NOISE)
    with refused("has seen the test rows"):
        evaluate.cross_validate(Hoarder(learner, NOISE, answers), frame, answers)
    assert evaluate.cross_validate(Hoarder(learner), frame, answers)._evaluated.source.fits == 5


def test_memory_is_found_with_one_test_row_in_each_fold(evaluate):
    with refused("has seen the test rows"):
        evaluate.cross_validate(class_memory(), NOISE[:60], COIN[:60], cv=LeaveOneOut())


def test_a_trained_rival_is_refused_through_pytest(judge):
    rivals = {"new": GaussianNB(), "old": Memory().fit(NOISE, COIN)}
    outcome = judge(lambda m: m.compare(rivals, NOISE, COIN), mark.min_accuracy(0.1))
    outcome.assert_refused("old has seen the test rows", "holdout")


OTHER = make_classification(100, 6, random_state=1)


@mark.parametrize(
    "step",
    [
        PCA(3),
        StandardScaler(),
        KMeans(4, random_state=0),
        SelectFromModel(RandomForestClassifier(5, random_state=0)),
        RFE(LogisticRegression()),
        make_pipeline(StandardScaler(), PCA(3)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_frozen_transformer_is_allowed(evaluate, step):
    model = then_learn(FrozenEstimator(step.fit(*OTHER)))
    expected = cross_val_score(model, X, y, cv=FOLDS).mean()
    assert evaluate.cross_validate(model, X, y, cv=FOLDS).score("accuracy") == exactly(expected)


WORDS = [f"w{n}" for n in range(100)]
TEXTS = [WORDS[n % 100] for n in range(300)]


class Lexicon:
    def __init__(self):
        self.scores, self.cache = {word: n % 2 for n, word in enumerate(WORDS)}, {}

    def fit(self, X, y):
        return self

    def predict(self, X):
        return [self.cache.setdefault(word, self.scores[word]) for word in X]


class TunedLexicon(Lexicon):
    def fit(self, X, y):
        self.cut, self.rows = np.mean(y), list(X)
        return self

    def predict(self, X):
        return [int(self.scores[word] > self.cut) for word in X]


class Embedding(TransformerMixin, BaseEstimator):
    vectors = np.c_[np.arange(100) % 2, NOISE[:100]]

    def fit(self, X, y=None):
        warnings.warn("fitted", stacklevel=1)
        return self

    def transform(self, X):
        return self.vectors[[WORDS.index(word) for word in X]]


@mark.parametrize("model", [Lexicon(), TunedLexicon(), calling(Lexicon().predict)])
def test_hand_written_rules_are_allowed(evaluate, model):
    assert evaluate.cross_validate(model, TEXTS, COIN).score("accuracy") == 1


def test_embeddings_are_allowed_and_warn_once_for_each_fold(evaluate):
    with pytest.warns(UserWarning, match="fitted") as caught:
        evaluation = evaluate.cross_validate(then_learn(Embedding()), TEXTS, COIN)
    assert (evaluation.score("accuracy"), len(caught)) == (1, 5)


class Descent:
    def __init__(self, seed):
        self.weights = np.random.default_rng(seed).normal(0, 0.1, 40)

    def fit(self, X, y):
        for row, answer in zip(X, y, strict=True):
            self.weights += 2e-5 * (2 * answer - 1 - row @ self.weights) * row
        return self

    def predict(self, X):
        return (X @ self.weights > 0) * 1


def test_a_lucky_start_from_random_weights_is_allowed(evaluate):
    rows, labels = make_blobs(4000, centers=[[-0.5] * 40, [0.5] * 40], random_state=0)
    assert max(np.mean(Descent(seed).predict(rows) == labels) for seed in range(8)) > 0.7
    for seed in range(8):
        said = Descent(seed).fit(rows[:3000], labels[:3000]).predict(rows[3000:])
        split = [(range(3000), range(3000, 4000))]
        evaluation = evaluate.cross_validate(Descent(seed), rows, labels, cv=split)
        assert evaluation.score("accuracy") == pytest.approx(np.mean(said == labels[3000:]))


def test_a_model_may_collect_its_fitted_copies(evaluate):
    collected = []

    class Collecting(GaussianNB):
        def fit(self, X, y):
            collected.append(self)
            return super().fit(X, y)

    expected = cross_val_score(GaussianNB(), X, y, cv=FOLDS).mean()
    for _ in range(2):
        score = evaluate.cross_validate(Collecting(), X, y, cv=FOLDS).score("accuracy")
        assert score == exactly(expected)
    with refused("is fitted already"):
        evaluate.cross_validate(FrozenEstimator(collected[0]), X, y)


def test_a_fitted_model_that_clone_makes_blank_is_allowed(evaluate):
    model = RandomForestClassifier(5, warm_start=True).fit(NOISE, COIN)
    assert evaluate.cross_validate(model, NOISE, COIN).score("accuracy") < 0.6


def test_a_threshold_is_fitted_when_its_model_is(evaluate):
    model = FixedThresholdClassifier(LogisticRegression().fit(X, y), threshold=0.3)
    assert evaluate.holdout(model, X, y).score("accuracy") == np.mean(model.predict(X) == y)
    with refused("not fitted"):
        evaluate.holdout(FixedThresholdClassifier(LogisticRegression()), X, y)
