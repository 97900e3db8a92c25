"""A quick run agrees with a full one for unsteady models, baselines and other gates."""

import numpy as np
import pytest
from pytest import mark
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = load_breast_cancer(return_X_y=True)
QUICK = ["--modelgate-quick", "-o", "modelgate_jobs=1"]


def blobs(seed):
    return make_classification(
        4000, 8, n_informative=4, class_sep=1.5, random_state=seed, shuffle=False
    )


def test_quick_does_not_pass_a_pipeline_whose_first_step_is_unsteady(judge):
    def body(m):
        m.cross_validate(make_pipeline(KMeans(2, n_init=1), LogisticRegression()), *blobs(7))

    judge(body, mark.min_accuracy(0.915)).assert_missed()
    judge(body, mark.min_accuracy(0.915), args=QUICK).assert_missed()


def test_quick_does_not_pass_a_booster_that_diverges_on_one_fold(judge):
    model = pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=15, learning_rate=0.7, verbose=-1
    )
    rows = make_classification(
        3000, 6, n_informative=4, n_classes=3, weights=[0.8, 0.18], random_state=11
    )
    for args in ([], QUICK):
        outcome = judge(
            lambda m: m.cross_validate(model, *rows), mark.min_accuracy(0.953), args=args
        )
        outcome.assert_missed()


def test_quick_agrees_when_one_row_is_extreme(judge):
    X, y = blobs(3)
    X[np.random.RandomState(3).randint(4000)] = 999999
    model = make_pipeline(StandardScaler(), LogisticRegression())
    for args in ([], QUICK):
        outcome = judge(lambda m: m.cross_validate(model, X, y), mark.min_accuracy(0.55), args=args)
        outcome.assert_passed()


def test_quick_gives_a_baseline_all_its_folds(run):
    source = """
        import pytest
        from sklearn.datasets import load_breast_cancer
        from sklearn.ensemble import RandomForestClassifier as Forest
        X, y = load_breast_cancer(return_X_y=True)
        @pytest.fixture(scope="module")
        def shared(modelgate): return modelgate.cross_validate(Forest(5), X, y)
        @pytest.fixture
        def champion(shared): return shared
        @pytest.mark.min_accuracy(0.6)
        def test_first(shared): pass
        @pytest.mark.no_worse_than("champion", "accuracy", tolerance=0.2)
        def test_second(modelgate): modelgate.cross_validate(Forest(6), X, y)
    """
    run(source=source).assert_outcomes(passed=2)
    run(*QUICK).assert_outcomes(passed=2)


@mark.parametrize(
    ("gate", "result"),
    [
        (mark.max_flips(0.5, baseline=GaussianNB(var_smoothing=1e-8)), "passed"),
        (mark.min_invariance(0.99, under=lambda rows: rows * 3), "failed"),
    ],
    ids=["max_flips", "min_invariance"],
)
def test_quick_does_not_crash_with_a_behaviour_gate(judge, gate, result):
    for args in ([], QUICK):
        outcome = judge(lambda m: m.cross_validate(GaussianNB(), X, y), gate, args=args)
        assert outcome.results == [result]
