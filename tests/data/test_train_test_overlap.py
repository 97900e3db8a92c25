"""Nothing tells a model the answer: not its training rows, their counts, or a named column."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scoring import FOLDS, classes, exactly, mark, refused, verdict_of
from sklearn import model_selection as selection
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

X, y = classes(rows=300)
GROUPS = np.arange(300) // 3
FRAME = pd.DataFrame(X).add_prefix("x")
DUMMY = DummyClassifier().fit(X, y)


@mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
@mark.parametrize("keyword", ["groups", "sample_weight"])
def test_a_named_column_is_no_feature_unless_its_values_are_passed(evaluate, hold, keyword):
    values = 1 + y * 9 + np.arange(300) % 3
    table = hold(FRAME.assign(told=values))

    def scored(rows, given):
        return evaluate.cross_validate(GaussianNB(), rows, y, cv=3, **{keyword: given})

    named = scored(table, "told")
    assert named.score("roc_auc") == exactly(scored(X, values).score("roc_auc"))
    assert named.score("roc_auc") < 0.95 < scored(table, values).score("roc_auc")


def test_by_can_name_a_column_that_was_set_aside(evaluate):
    table = FRAME.assign(site=np.arange(300) % 3)
    evaluation = evaluate.cross_validate(GaussianNB(), table, y, cv=3, groups="site")
    for each in (evaluation, evaluation._evaluated.reframed(slices={"other": y})):
        assert "site = " in verdict_of(each, mark.min_accuracy(0.99, by="site")).message


@mark.parametrize("picks", [["site", "x0"], [1, 2]])
def test_a_model_that_counts_on_the_column_is_told_how_to_keep_it(evaluate, picks):
    model = make_pipeline(make_column_transformer(("passthrough", picks)), GaussianNB())
    table = pd.DataFrame({"site": GROUPS}).join(FRAME)
    with refused("pass its values: groups=X['site']"):
        evaluate.cross_validate(model, table, y, groups="site")
    assert evaluate.cross_validate(model, table, y, groups=table["site"]).score("accuracy") > 0.3


def test_a_model_that_only_drops_the_column_works(evaluate):
    dropping = make_column_transformer(("drop", ["site", "x0"]), remainder="passthrough")
    model, table = make_pipeline(dropping, GaussianNB()), FRAME.assign(site=GROUPS)
    cv = selection.GroupKFold(3)
    expected = selection.cross_val_score(model, table, y, groups=GROUPS, cv=cv).mean()
    for given in (model, lambda: model):
        evaluation = evaluate.cross_validate(given, table, y, groups="site", cv=cv)
        assert evaluation.score("accuracy") == exactly(expected)
    assert dropping.transformers[0][2] == ["site", "x0"]


@mark.parametrize(
    "hold",
    [
        np.asarray,
        sparse.csr_array,
        pl.DataFrame,
        lambda rows: rows.reshape(-1, 2, 3),
        lambda rows: list(map(str, rows)),
        lambda rows: [np.pad(row, 600).reshape(2, -1) for row in rows],
        lambda rows: [dict(enumerate(row)) for row in rows],
    ],
    ids=itertools.count(),
)
def test_a_holdout_refuses_its_training_rows(evaluate, hold):
    def tested(test, train):
        return evaluate.holdout(DUMMY, hold(X[test]), y[test], train=(hold(X[train]), y[train]))

    every = np.random.default_rng(0).permutation(300)
    with refused("Every test row is also in train="):
        tested(every[:40], np.arange(300))
    with refused("Every row of train= is also among"):
        tested(every, np.arange(200))
    assert tested(every[:100], every[90:]).score("balanced_accuracy") == 0.5


@mark.parametrize("values", [2, 3, 5])
@mark.parametrize("seed", range(5))
def test_rows_that_repeat_naturally_are_not_refused(evaluate, values, seed):
    rows = np.random.default_rng(seed).integers(0, values, (1000, 3))
    labels = rows.sum(1) % 2
    evaluation = evaluate.holdout(DUMMY, rows[800:], labels[800:], train=(rows[:800], labels[:800]))
    assert evaluation.score("balanced_accuracy") == 0.5


def test_a_holdout_refuses_shared_groups(evaluate):
    table = FRAME.assign(patient=GROUPS)

    def cut_at(row, groups="patient"):
        train = table[:row], y[:row]
        return evaluate.holdout(DUMMY, table[row:], y[row:], train=train, groups=groups)

    with refused("share 1 group of 'patient'"):
        cut_at(200)
    assert cut_at(201).score("balanced_accuracy") == 0.5
    assert cut_at(200, GROUPS[200:]).score("balanced_accuracy") == 0.5


@mark.parametrize("count", [2, 3])
@mark.parametrize("grouped", [False, True])
def test_leave_one_out_trains_on_the_same_counts_in_every_fold(evaluate, count, grouped):
    sizes = np.random.default_rng(0).integers(1, 4, 24) if grouped else 1
    groups = np.arange(24).repeat(sizes)
    cv = selection.LeaveOneGroupOut() if grouped else selection.LeaveOneOut()
    labels, more = groups % count, {"groups": groups} if grouped else {}
    evaluation = evaluate.cross_validate(DummyClassifier(), groups[:, None], labels, cv=cv, **more)
    assert "rebalanced" in repr(evaluation)
    assert (
        len({tuple(np.bincount(labels[fold.train])) for fold in evaluation._evaluated.split.folds})
        == 1
    )
    assert evaluation.score("roc_auc") == exactly(0.5)


@mark.parametrize(
    ("labels", "cv", "groups"),
    [
        (np.sort(y), selection.KFold(10), None),
        (np.arange(300) % 100 == 0, selection.KFold(100), None),
        (y, selection.LeaveOneGroupOut(), np.arange(300) % 5),
        (y, FOLDS, None),
    ],
)
def test_other_splits_stay_as_scikit_learn_draws_them(evaluate, labels, cv, groups):
    evaluation = evaluate.cross_validate(DummyClassifier(), X, labels, cv=cv, groups=groups)
    for fold, (train, _) in zip(
        evaluation._evaluated.split.folds, cv.split(X, labels, groups), strict=True
    ):
        assert np.array_equal(fold.train, train)


def test_a_splitter_of_ones_own_gets_the_groups_as_they_were_given(evaluate):
    class NorthIsTested:
        def split(self, X, y, groups):
            assert list(X["site"]) == list(groups)
            yield np.flatnonzero(groups != "north"), np.flatnonzero(groups == "north")

    table = FRAME.assign(site=np.repeat(["west", "north", "east"], 100))
    evaluation = evaluate.cross_validate(GaussianNB(), table, y, groups="site", cv=NorthIsTested())
    assert evaluation._evaluated.split.tested.tolist() == list(range(100, 200))


def test_the_sizes_of_a_time_series_split_count_rows(evaluate):
    days = pd.date_range("2020", periods=100).repeat(3)

    def folds(**sizes):
        cv = selection.TimeSeriesSplit(3, **sizes)
        evaluation = evaluate.cross_validate(DummyClassifier(), X, y, time=days, cv=cv)
        return zip(evaluation._evaluated.split.folds, cv.split(X), strict=True)

    for fold, (train, test) in folds(test_size=30, gap=6, max_train_size=90):
        assert (fold.train.tolist(), fold.test.tolist()) == (train.tolist(), test.tolist())
    for fold, (_, test) in folds(test_size=31):
        assert days[fold.train].max() < days[fold.test].min()
        assert len(fold.test) == pytest.approx(len(test), abs=2)
    with refused("Raise test_size"):
        folds(test_size=1)


def test_dates_in_a_categorical_index_are_time(evaluate):
    days = pd.date_range("2020", periods=300)
    table = FRAME.set_axis(pd.CategoricalIndex(days, days[::-1]))
    folds = evaluate.cross_validate(GaussianNB(), table, y)._evaluated.split.folds
    assert all(fold.train.max() < fold.test.min() for fold in folds)
