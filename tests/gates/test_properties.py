"""What holds for any data, labels, weights and splitter."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import classes, exactly, holds, mark, verdict_of
from sklearn import model_selection as selection
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore")
seeded = settings(max_examples=20, derandomize=True, database=None, deadline=None)
seeds = st.integers(0, 10**6)
data = st.builds(classes, st.integers(2, 4), st.integers(120, 160), seeds)
splitters = st.one_of(
    st.builds(selection.KFold, st.integers(2, 3), shuffle=st.just(True), random_state=seeds),
    st.builds(selection.ShuffleSplit, st.just(2), test_size=st.just(0.4), random_state=seeds),
    st.builds(selection.TimeSeriesSplit, st.just(2)),
)
LABELS = st.sampled_from([("z", "b", "é", ""), (7, -3, 0, 1), (2.0, 1.0, 9.0, 5.0)])


@seeded
@given(data, splitters, LABELS, st.booleans(), st.booleans())
def test_scores_equal_scikit_learns(evaluate, data, cv, labels, weighted, regression):
    X, y = data
    weight = np.exp(X[:, 1] / 3) if weighted else None
    model, y = GaussianNB(), np.array(labels)[y]
    names = ["accuracy", "f1_weighted", "matthews_corrcoef", "neg_log_loss", "roc_auc_ovr"]
    if regression:
        model, y = DecisionTreeRegressor(max_depth=2, random_state=0), X.sum(1)
        names = ["r2", "neg_root_mean_squared_error", "explained_variance"]
    evaluation = evaluate.cross_validate(model, X, y, cv=cv, sample_weight=weight)
    expected = []
    for train, test in cv.split(X):
        learnt, tested = (weight[rows] if weighted else None for rows in (train, test))
        model.fit(X[train], y[train], sample_weight=learnt)
        expected.append(
            [get_scorer(n)(model, X[test], y[test], sample_weight=tested) for n in names]
        )
    assert [evaluation.score(name) for name in names] == exactly(np.mean(expected, 0).tolist())


@seeded
@given(data, LABELS, st.sampled_from([np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]))
def test_names_of_classes_and_containers_change_no_verdict(evaluate, data, labels, container):
    X, y = data
    plain = evaluate.cross_validate(GaussianNB(), X, y, cv=3)
    renamed = evaluate.cross_validate(GaussianNB(), container(X), [labels[at] for at in y], cv=3)
    for gate in (
        mark.beats_baseline,
        mark.min_recall(0.5, per_class=True),
        mark.min_roc_auc(0.7, confidence=0.9),
        mark.max_confusion(0.25),
    ):
        one, other = verdict_of(plain, gate), verdict_of(renamed, gate)
        assert other.result == one.result
        assert [other.score, other.limit] == pytest.approx([one.score, one.limit])


@seeded
@given(data, st.floats(0.01, 0.9), st.floats(0, 0.09))
def test_a_stricter_limit_never_turns_red_to_green(evaluate, data, size, step):
    evaluation = evaluate.cross_validate(GaussianNB(), *data, cv=3)
    for gate in (
        lambda size: mark.min_f1(size, confidence=0.9),
        lambda size: mark.min_f1(0.6, confidence=0.5 + size / 2),
        lambda size: mark.max_confusion(1 - size),
        lambda size: mark.beats_baseline(margin=size / 2),
        lambda size: mark.max_overfit("accuracy", (1 - size) / 10),
    ):
        assert holds(evaluation, gate(size)) >= holds(evaluation, gate(size + step))


@seeded
@given(data)
def test_the_users_model_data_and_generators_are_left_alone(evaluate, data):
    model = make_pipeline(StandardScaler(copy=False), DecisionTreeClassifier(splitter="random"))
    cv = selection.KFold(3, shuffle=True)

    def snapshot():
        return pickle.dumps([model, cv, data, np.random.get_state(), random.getstate()])

    before = snapshot()
    first, second = (evaluate.cross_validate(model, *data, cv=cv) for _ in range(2))
    assert verdict_of(first, mark.beats_baseline) == verdict_of(second, mark.beats_baseline)
    assert snapshot() == before
