"""A kind of model is one adapter, and any model can be made again under another seed."""

import numpy as np
import pytest
from pytest import mark
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from pytest_modelgate.models import registry
from pytest_modelgate.models.adapter import Adapter, Capabilities
from pytest_modelgate.models.estimator_factory import EstimatorFactory

X, y = make_classification(200, random_state=0)


class OwnForest(RandomForestClassifier):
    pass


class Recipe:
    """It has neither fit nor predict, and training it gives a plain function."""


class RecipeAdapter(Adapter):
    fits = 0

    @staticmethod
    def accepts(model):
        return isinstance(model, Recipe)

    def can_fit(self):
        return True

    def fit(self, X, y, weight=None, groups=None):
        RecipeAdapter.fits += 1
        trained = Recipe()
        trained.function = GaussianNB().fit(X, y).predict
        return trained

    def offers(self, method):
        return method == "predict" and hasattr(self.model, "function")

    def predict(self, X, method="predict"):
        return self.model.function(X)

    def capabilities(self):
        return Capabilities(cache_key="recipe", records_warnings=True)


def test_a_new_adapter_is_cross_validated_and_cached_without_being_thread_safe(judge, monkeypatch):
    monkeypatch.setattr(registry, "ADAPTERS", [RecipeAdapter, *registry.ADAPTERS])
    monkeypatch.setattr(RecipeAdapter, "fits", 0)

    def body(modelgate):
        modelgate.cross_validate(Recipe(), X, y, cv=KFold(4))

    score = judge(body, mark.min_accuracy(0.7)).assert_passed().verdict["score"]
    assert score == pytest.approx(cross_val_score(GaussianNB(), X, y, cv=KFold(4)).mean())
    judge(body, mark.min_accuracy(0.999)).assert_missed("4 of 4 fits reused")
    assert RecipeAdapter.fits == 4


@mark.parametrize(
    ("model", "is_cached", "is_thread_safe"),
    [(GaussianNB(), True, True), (LinearSVC(), True, False), (OwnForest(), False, False)],
)
def test_caching_and_thread_safety_are_separate_answers(model, is_cached, is_thread_safe):
    can = registry.adapter_for(model).capabilities()
    assert (can.cache_key is not None, can.is_thread_safe) == (is_cached, is_thread_safe)


@mark.parametrize("kind", [RandomForestClassifier, OwnForest])
@mark.parametrize("as_function", [False, True])
def test_another_seed_moves_every_seed_and_leaves_the_first_factory_alone(kind, as_function):
    def build():
        members = [kind(), kind(), kind(random_state=42)]
        return VotingClassifier(list(zip("abc", members, strict=True)))

    def seeds(factory):
        return [member.random_state for _, member in factory.fresh().estimators]

    first = EstimatorFactory(build if as_function else build(), 3)
    assert seeds(first.with_seed(13)) == [13, 14, 52]
    assert seeds(first.with_seed(13).with_seed(5)) == [5, 6, 44]
    assert seeds(first) == seeds(first.with_seed(3)) == [3, 4, 42]


def test_another_seed_replaces_a_generator_without_drawing_on_it():
    generator = np.random.RandomState(0)
    first = EstimatorFactory(RandomForestClassifier(3, random_state=generator), 0)
    one, again, other = (
        first.with_seed(seed).fresh().fit(X, y).predict_proba(X) for seed in (1, 1, 2)
    )
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)
    assert generator.rand() == np.random.RandomState(0).rand()


@mark.parametrize(
    ("library", "name"), [("xgboost", "XGBClassifier"), ("lightgbm", "LGBMClassifier")]
)
def test_another_seed_moves_a_boosters_own_seed_keyword(library, name):
    model = getattr(pytest.importorskip(library), name)(seed=7)
    assert EstimatorFactory(model, 0).with_seed(2).fresh().get_params()["seed"] == 9


@mark.parametrize(
    ("model", "expected"),
    [
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), False),
        (make_pipeline(StandardScaler(), RandomForestClassifier(random_state=0)), True),
        (make_pipeline(FunctionTransformer(lambda rows: rows), GaussianNB()), True),
        (OwnForest(), True),
    ],
)
def test_only_models_with_no_seed_and_no_user_code_count_as_free_of_randomness(model, expected):
    assert EstimatorFactory(model, 0).uses_randomness is expected
