"""How rows are split, and when a score is pooled."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scoring import classes, exactly, mark, numbers, refused, verdict_of
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier

X, y = classes()
GROUPS = np.arange(150) // 10
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(150) * 7 % 50, "D")
SEEDED = {"shuffle": True, "random_state": 0}


def pairs_of(evaluation):
    return [(fold.train, fold.test) for fold in evaluation._evaluated.split.folds]


@pytest.mark.parametrize(
    ("cv", "same", "groups"),
    [
        (4, selection.StratifiedKFold(4, **SEEDED), None),
        (4, selection.StratifiedGroupKFold(4, **SEEDED), GROUPS),
        (0.3, selection.StratifiedShuffleSplit(1, test_size=0.3, random_state=0), None),
        (0.3, selection.GroupShuffleSplit(1, test_size=0.3, random_state=0), GROUPS),
        (selection.KFold(3, shuffle=True), selection.KFold(3, **SEEDED), None),
        (selection.KFold(3).split(X), selection.KFold(3), None),
        ([(np.arange(150) < 99, np.arange(150) >= 99)], [(range(99), range(99, 150))], None),
        (selection.TimeSeriesSplit(3), None, None),
        (selection.ShuffleSplit(4, test_size=0.2, random_state=3), None, None),
        (selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=3), None, None),
        (selection.PredefinedSplit(np.arange(150) % 3 - 1), None, None),
        (selection.GroupKFold(3), None, GROUPS),
    ],
)
def test_every_kind_of_cv_equals_scikit_learn(evaluate, cv, same, groups):
    evaluation = evaluate.cross_validate(GaussianNB(), X, y, cv=cv, groups=groups)
    same = [tuple(map(np.array, pair)) for pair in same] if isinstance(same, list) else same
    expected = cross_val_score(GaussianNB(), X, y, cv=same or cv, groups=groups, scoring="f1")
    assert evaluation.fold_scores("f1") == exactly(expected)
    assert evaluation.score("f1") == exactly(expected.mean())


def test_sorted_rows_are_shuffled_by_default(evaluate):
    features, amounts = numbers()
    order = np.argsort(amounts)
    features, amounts = features[order], amounts[order]
    expected = cross_val_score(Ridge(), features, amounts, cv=selection.KFold(**SEEDED)).mean()
    assert evaluate.cross_validate(Ridge(), features, amounts).score("r2") == exactly(expected)
    assert expected > 0.8 > cross_val_score(Ridge(), features, amounts).mean()


@pytest.mark.parametrize(
    ("model", "data", "name", "function"),
    [
        (GaussianNB(), classes(rows=30), "f1", metrics.f1_score),
        (Ridge(), numbers(rows=30), "r2", metrics.r2_score),
        (Ridge(), numbers(rows=30), "rmse", metrics.root_mean_squared_error),
    ],
)
def test_leave_one_out_is_pooled(evaluate, model, data, name, function):
    cv = selection.LeaveOneOut()
    evaluation = evaluate.cross_validate(model, *data, cv=cv)
    verdict = verdict_of(evaluation, mark.beats_baseline(name))
    assert verdict.pooled
    said = cross_val_predict(model, *data, cv=pairs_of(evaluation))
    assert verdict.score == exactly(function(data[1], said))
    with refused("no score per fold"):
        evaluation.fold_scores(name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rare_rows", [1, 2])
def test_a_rare_class_is_pooled_and_keeps_its_column(evaluate, rare_rows):
    labels = np.r_[[-1] * rare_rows, y[rare_rows:]]
    evaluation = evaluate.cross_validate(GaussianNB(var_smoothing=0.1), X, labels)
    said, chances = (
        cross_val_predict(
            GaussianNB(var_smoothing=0.1), X, labels, cv=pairs_of(evaluation), method=method
        )
        for method in ("predict", "predict_proba")
    )
    assert evaluation.score("f1") == exactly(metrics.f1_score(labels, said, average="macro"))
    assert evaluation.score("log_loss") == exactly(metrics.log_loss(labels, chances))
    area = metrics.roc_auc_score(labels, chances, multi_class="ovr")
    assert evaluation.score("roc_auc") == exactly(area)


def test_counts_are_totals_over_the_folds_and_means_over_repeats(judge):
    class Never(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    labels = np.arange(500) < 155
    for cv in (5, selection.RepeatedStratifiedKFold(n_repeats=3)):
        outcome = judge(
            lambda modelgate, cv=cv: modelgate.cross_validate(
                Never(), labels[:, None], labels, cv=cv
            ),
            mark.max_score("false_negatives", 40),
            mark.max_score("false_negatives", 31, per_fold=True),
        ).assert_missed("over by 115")
        assert [verdict["score"] for verdict in outcome.verdicts] == exactly([155, 31])


@pytest.mark.parametrize("cv", [5, 0.3, selection.TimeSeriesSplit(3)])
@pytest.mark.parametrize("how", ["index", "column", "values", "text", "level"])
def test_folds_run_forward_and_never_split_a_timestamp(evaluate, cv, how):
    frame = pd.DataFrame(X).add_prefix("x").assign(day=DAYS.day_of_year)
    frame, time = {
        "index": (frame.set_axis(DAYS), None),
        "level": (frame.set_axis(pd.MultiIndex.from_arrays([GROUPS, DAYS])), None),
        "column": (frame, "day"),
        "values": (frame, DAYS),
        "text": (frame, DAYS.strftime("%Y-%m-%d").tolist()),
    }[how]
    evaluation = evaluate.cross_validate(GaussianNB(), frame, y, cv=cv, time=time)
    assert "forward in time" in repr(evaluation)
    assert all(DAYS[train].max() < DAYS[test].min() for train, test in pairs_of(evaluation))


def test_the_table_says_that_a_date_index_was_obeyed(judge):
    def body(modelgate):
        modelgate.cross_validate(GaussianNB(), pd.DataFrame(X, DAYS), y)

    judge(body, mark.min_accuracy(0.5)).assert_passed("forward in time")
    judge(body, mark.min_accuracy(0.5), mark.modelgate(time=False)).assert_passed("shuffled")


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"cv": selection.KFold(5), "groups": GROUPS}, "would ignore groups"),
        ({"cv": selection.GroupKFold(5)}, "Pass groups="),
        ({"cv": list(selection.KFold(4).split(X)), "groups": GROUPS}, "tests on groups"),
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "tests on rows that it trains on"),
        ({"cv": selection.KFold(5), "time": DAYS}, "no earlier than"),
        ({"time": DAYS.strftime("%d/%m/%y")}, "pandas.to_datetime"),
        ({"groups": y}, "needs 5 groups, and there are 2"),
        ({"groups": np.where(y, np.nan, 1)}, "groups is missing"),
        ({"groups": "patient"}, "no column called 'patient'"),
        ({"cv": []}, "gave no folds"),
        ({"cv": [(np.arange(150), [])]}, "no test rows"),
        ({"cv": [(np.arange(100), [-1])]}, "by position"),
        *(({"cv": cv}, "cv must be") for cv in (1, 0, -3, 5.0, True, "five", selection.KFold)),
        ({"cv": selection.LeavePOut(5)}, "more than 10,000 folds"),
        ({"cv": 20_000}, "more than 10,000 folds"),
        ({"cv": [([0], [1])] * 10_001}, "more than 10,000 folds"),
        ({"cv": itertools.cycle(selection.KFold(3).split(X))}, "may never end"),
        ({"cv": itertools.repeat(([0], [1]))}, "more than 10,000 folds"),
    ],
)
def test_a_split_that_leaks_or_never_ends_is_refused_before_any_fit(evaluate, keywords, phrase):
    class Unfittable(GaussianNB):
        def fit(self, X, y):
            raise AssertionError

    with refused(phrase):
        evaluate.cross_validate(Unfittable(), X, y, **keywords)


@pytest.mark.parametrize(
    ("gates", "outputs"),
    [
        ([mark.min_f1(0.5), mark.min_recall(0.5), mark.beats_baseline], ["predict"]),
        ([mark.min_roc_auc(0.5), mark.max_brier(0.4), mark.min_f1(0.5, threshold=0.4)], ["proba"]),
        ([mark.min_f1(0.5), mark.max_log_loss(2), mark.max_confusion(0.9)], ["predict", "proba"]),
        ([mark.min_f1(0.5), mark.max_overfit("f1", 0.5)], ["predict", "predict"]),
    ],
)
def test_a_fold_is_fitted_once_and_asked_only_for_what_is_needed(judge, gates, outputs):
    calls = []

    class Counting(GaussianNB):
        def fit(self, X, y):
            calls.append("fit")
            return super().fit(X, y)

        def predict(self, X):
            calls.append("predict")
            return super().predict(X)

        def predict_proba(self, X):
            calls.append("proba")
            return super().predict_proba(X)

    judge(lambda modelgate: modelgate.cross_validate(Counting(), X, y), *gates).assert_passed()
    assert sorted(calls) == sorted(["fit", *outputs] * 5)


def test_the_unseeded_members_of_an_ensemble_differ(evaluate):
    X, y = load_digits(return_X_y=True)
    folds = KFold(3, shuffle=True, random_state=0)

    def vote(seeds):
        return VotingClassifier(
            [(str(at), ExtraTreeClassifier(random_state=seed)) for at, seed in enumerate(seeds)]
        )

    found = evaluate.cross_validate(vote([None] * 9), X, y, cv=folds).score("accuracy")
    assert found == pytest.approx(cross_val_score(vote(range(9)), X, y, cv=folds).mean(), abs=1e-12)
