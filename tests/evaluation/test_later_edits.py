"""What is judged is the model and the data as they were at the call, in the columns it learnt."""

import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scoring import FOLDS, classes, exactly, mark, refused, verdict_of
from sklearn import metrics
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pytest_modelgate.data.snapshot import snapshot
from pytest_modelgate.gates.registry import GATES

X, y = classes(rows=400)
NAMES = ["net pay", "b", "c", "d", "e", "f"]
FRAME = pd.DataFrame(X, columns=NAMES)
TRAIN, TEST = slice(250), slice(250, None)

EVERY_GATE = [
    mark.min_score("roc_auc", 0.8, by="side"),
    mark.max_score("log_loss", 0.5),
    mark.beats_baseline("accuracy", baseline=GaussianNB()),
    mark.no_worse_than(DecisionTreeClassifier(max_depth=2), "roc_auc"),
    mark.max_overfit("accuracy", 0.05),
    mark.min_rows_per_feature(10),
    mark.max_confusion(0.2),
    mark.max_gap("accuracy", 0.1, by="side"),
    mark.max_slice_drop("accuracy", 0.1),
    mark.no_leakage(),
    mark.max_drop("roc_auc", 0.01, under="noise"),
    mark.min_invariance(0.9, under=lambda rows: rows * 2),
    mark.min_monotonicity(0.9, under=lambda rows: rows + 1),
    mark.max_flips(0.1, baseline=GaussianNB()),
    mark.min_ratio("accuracy", 0.9, by="side"),
    mark.max_latency(10_000),
    mark.max_model_size(0.001),
]
DATA_GATES = [
    mark.same_schema(),
    mark.max_missing(0.1),
    mark.max_unseen(0.1),
    mark.max_drift(0.1),
    mark.max_prediction_drift(0.1),
]


def verdicts(evaluation, more=()):
    found = [verdict_of(evaluation, gate) for gate in (*EVERY_GATE, *more)]
    return [(v.gate, v.result, v.gate == "max_latency" or v.score) for v in found]


def booster(kind=LGBMClassifier):
    quiet = {"verbose": -1} if kind is LGBMClassifier else {}
    return kind(n_estimators=8, n_jobs=1, **quiet)


def test_the_properties_cover_every_gate_that_reads_a_model_or_rows():
    covered = {gate.name for gate in EVERY_GATE + DATA_GATES}
    assert set(GATES) - covered == {"no_regression", "is_best"}


@mark.parametrize("call", ["holdout", "cross_validate"])
@mark.parametrize("seed", range(3))
def test_later_edits_change_no_verdict(evaluate, call, seed):
    def made(edit):
        rows, labels = classes(rows=400, seed=seed)
        random = np.random.default_rng(seed)
        side, weight, group = rows[:, 0] > 0, random.uniform(1, 2, 400), np.arange(400) // 2
        table = pd.DataFrame(rows, columns=NAMES, copy=False) if seed % 2 else rows
        model, part = LogisticRegression(), TEST if call == "holdout" else slice(None)
        more = {
            "slices": {"side": side[part]},
            "sample_weight": weight[part],
            "groups": group[part],
        }
        if call == "holdout":
            more["train"] = table[TRAIN], labels[TRAIN]
            model.fit(*more["train"])
        evaluation = getattr(evaluate, call)(model, table[part], labels[part], **more)
        if edit:
            for values in (labels, side, weight, group):
                random.shuffle(values)
            rows[:] = labels[:, None]
            model.set_params(fit_intercept=False).fit(rows[:, :2], 1 - labels)
        return verdicts(evaluation, DATA_GATES if call == "holdout" else ())

    assert made(edit=True) == made(edit=False)


@mark.parametrize(
    "hold",
    [
        lambda a: a[::-1],
        lambda a: pd.DataFrame(a[:, None], copy=False),
        lambda a: pd.Series(a, copy=False),
        lambda a: pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(pa.array(a))}),
        lambda a: pl.DataFrame({"a": a}),
        lambda a: pl.Series(a),
        lambda a: pa.table({"a": a}),
        lambda a: pa.record_batch({"a": a}),
        lambda a: sparse.csr_array((a, [0, 1, 2], [0, 3])),
        lambda a: [{"a": [a]}],
        lambda a: (a, a),
        lambda a: pd.DataFrame({"a": [a, a]}),
        lambda a: np.array([{"a": a}, None]),
        lambda a: [SimpleNamespace(a=a)],
    ],
    ids=itertools.count(),
)
def test_a_snapshot_shares_no_cell_with_what_it_was_taken_of(hold):
    values = np.array([1.0, 2.0, 3.0])
    held = hold(values)
    before, kept = str(held), snapshot(held)
    values[:] = 7
    assert str(held) != before
    assert (type(kept), str(kept)) == (type(held), before)


def test_a_large_mapped_file_is_copied_to_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("pytest_modelgate.data.snapshot._LARGE_BYTES", 100)
    mapped = np.memmap(tmp_path / "rows", float, "w+", shape=X.shape, order="F")
    mapped[:] = X
    kept = snapshot(mapped)
    mapped[:] = 0
    assert not kept.flags.owndata
    assert np.array_equal(kept, X)


def test_dicts_that_are_edited_still_give_the_first_score(evaluate):
    rows = FRAME.to_dict("records")
    model = make_pipeline(DictVectorizer(), LogisticRegression()).fit(rows[TRAIN], y[TRAIN])
    expected = metrics.log_loss(y[TEST], model.predict_proba(rows[TEST]))
    evaluation = evaluate.holdout(model, rows[TEST], y[TEST])
    rows[301]["b"] = 1e6
    assert evaluation.score("log_loss") == exactly(expected)


def test_a_column_that_is_overwritten_cannot_hide_a_bad_slice(judge):
    def body(modelgate):
        rows = np.c_[y, np.arange(400) % 2]
        model = DecisionTreeClassifier().fit(rows, y ^ rows[:, 1])
        modelgate.holdout(model, rows, y)
        rows[:, 1] = 0

    judge(body, mark.min_accuracy(0.4, by=1)).assert_missed("column 1")


@mark.parametrize(
    ("model", "edit"),
    [
        (booster(), lambda model: model.fit(X, y)),
        (booster(XGBClassifier), lambda model: model.fit(X, y)),
        (SGDClassifier("log_loss", alpha=1), lambda model: model.partial_fit(X, 1 - y)),
        (LogisticRegression(), lambda model: model.coef_.__imul__(5)),
    ],
)
def test_a_model_that_is_trained_on_gives_its_first_scores(evaluate, model, edit):
    expected = metrics.log_loss(y[TEST], model.fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST]))
    evaluation = evaluate.holdout(model, X[TEST], y[TEST])
    edit(model)
    assert evaluation.score("log_loss") == pytest.approx(expected, rel=1e-6)


@mark.parametrize("locked", [False, True])
def test_a_model_that_a_copy_cannot_hold_still_is_refused_once_it_changes(evaluate, locked):
    inner = booster(XGBClassifier).fit(X[TRAIN], y[TRAIN])
    model = SimpleNamespace(
        classes_=inner.classes_,
        predict=lambda rows: inner.predict(rows),
        predict_proba=lambda rows: inner.predict_proba(rows),
        lock=threading.Lock() if locked else None,
    )
    sound, spoilt = (evaluate.holdout(model, X[TEST], y[TEST]) for _ in range(2))
    expected = metrics.roc_auc_score(y[TEST], inner.predict_proba(X[TEST])[:, 1])
    assert sound.score("roc_auc") == exactly(expected)
    inner.fit(X, y)
    with refused("The model has changed"):
        spoilt.score("roc_auc")


@mark.parametrize("kind", ["by batch", "random"])
def test_a_model_whose_answers_vary_has_not_changed(evaluate, kind):
    random = np.random.default_rng(0)

    def predict(rows):
        scores = rows[:, 0] + (kind == "random") * random.normal(size=len(rows))
        return (scores > np.median(scores)) * 1

    rows = np.random.default_rng(1).normal(size=(2000, 1))
    model = SimpleNamespace(predict=predict, decision_function=lambda rows: rows[:, 0])
    assert evaluate.holdout(model, rows, rows[:, 0] > 0).score("roc_auc") == 1


@mark.parametrize("by_name", [False, True])
def test_a_baseline_that_is_spoilt_afterwards_is_compared_as_it_was(judge, by_name):
    production = booster().fit(X[TRAIN], y[TRAIN])
    expected = production.score(X[TEST], y[TEST])

    def body(modelgate):
        stump = DecisionTreeClassifier(max_depth=1).fit(X[TRAIN], y[TRAIN])
        modelgate.holdout(stump, X[TEST], y[TEST])
        production.fit(X, 1 - y)

    gate = mark.no_worse_than("production" if by_name else production, "accuracy", tolerance=0)
    outcome = judge(body, gate, production=lambda: production, uses=["production"])
    assert outcome.assert_missed().verdict["reference"] == exactly(expected)


@mark.parametrize("call", ["holdout", "cross_validate"])
@mark.parametrize("seed", range(3))
def test_renaming_the_classes_changes_no_verdict(evaluate, call, seed):
    rows, labels = classes(rows=400, seed=seed)

    def made(names):
        named, model = np.array(names)[labels], LogisticRegression()
        part = TEST if call == "holdout" else slice(None)
        more = {"slices": {"side": rows[part, 0] > 0}, "pos_label": names[1]}
        if call == "holdout":
            more["train"] = rows[TRAIN], named[TRAIN]
            model.fit(*more["train"])
        else:
            more["cv"] = FOLDS
        return verdicts(getattr(evaluate, call)(model, rows[part], named[part], **more))

    expected = [(*rest, pytest.approx(score, abs=1e-4)) for *rest, score in made([0, 1])]
    assert made([["spam", "ham"], [7, -3], [1, 0]][seed]) == expected


@mark.parametrize("change", ["edit", "rename", "reorder"])
@mark.parametrize("seed", range(2))
def test_the_record_and_a_comparison_are_as_steady(judge, change, seed):
    def outcome(change, *args):
        rows, labels = classes(rows=400, seed=seed)
        table = pd.DataFrame(rows, columns=NAMES, copy=False)
        named = np.array(["spam", "ham"])[labels] if change == "rename" else labels
        fitted = GaussianNB().fit(table[TRAIN], named[TRAIN])
        models = {"bayes": GaussianNB(), "stump": DecisionTreeClassifier(max_depth=1)}

        def body(modelgate):
            order = NAMES[::-1] if change == "reorder" else NAMES
            modelgate.holdout(fitted, table[order][TEST], named[TEST], name="fitted")
            modelgate.compare(models, table, named, cv=FOLDS)
            if change == "edit":
                named[:] = named[::-1]
                rows[:] = 0
                fitted.fit(X, y)
                models["stump"].set_params(max_depth=9)

        gates = mark.no_regression("accuracy"), mark.is_best("bayes", "accuracy")
        found = judge(body, *gates, args=args).verdicts
        return [(each["gate"], each["result"], each["score"]) for each in found]

    outcome(None, "--modelgate-update")
    expected = outcome(None)
    assert [result for _, result, _ in expected] == ["passed"] * 4
    assert outcome(change) == expected


@mark.parametrize("seed", range(3))
def test_the_order_of_columns_changes_no_verdict(evaluate, seed):
    model = booster().fit(FRAME[TRAIN], y[TRAIN])

    def made(test_order, train_order):
        train = FRAME[train_order][TRAIN], y[TRAIN]
        slices = {"side": X[TEST, 0] > 0}
        rows = FRAME[test_order][TEST]
        return verdicts(evaluate.holdout(model, rows, y[TEST], train=train, slices=slices))

    random = np.random.default_rng(seed)
    assert made(*(random.permutation(NAMES).tolist() for _ in range(2))) == made(NAMES, NAMES)


class Wrapper:
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


@mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
@mark.parametrize(
    "model",
    [
        booster(),
        booster(XGBClassifier),
        GaussianNB(),
        make_pipeline(StandardScaler(), GaussianNB()),
        make_pipeline("passthrough", booster()),
        Wrapper(booster()),
    ],
)
def test_a_model_gets_the_order_that_it_learnt(evaluate, hold, model):
    said = model.fit(hold(FRAME[TRAIN]), y[TRAIN]).predict(hold(FRAME[TEST]))
    evaluation = evaluate.holdout(model, hold(FRAME[NAMES[::-1]][TEST]), y[TEST])
    assert evaluation.score("accuracy") == exactly(metrics.accuracy_score(y[TEST], said))


def test_a_model_that_learnt_no_names_follows_its_training_rows(evaluate):
    model = booster().fit(X[TRAIN], y[TRAIN])
    expected = exactly(model.score(X[TEST], y[TEST]))
    assert evaluate.holdout(model, FRAME[TEST], y[TEST]).score("accuracy") == expected
    train = FRAME[TRAIN], y[TRAIN]
    evaluation = evaluate.holdout(model, FRAME[NAMES[::-1]][TEST], y[TEST], train=train)
    assert evaluation.score("accuracy") == expected


def test_a_baseline_gets_its_own_order_and_other_columns_are_refused(evaluate):
    production = booster().fit(FRAME[TRAIN], y[TRAIN])
    gate = mark.no_worse_than(production, "accuracy", tolerance=0)

    def against(rows):
        model = GaussianNB().fit(rows[TRAIN], y[TRAIN])
        return verdict_of(evaluate.holdout(model, rows[TEST], y[TEST]), gate)

    assert against(FRAME[NAMES[::-1]]).limit == exactly(production.score(FRAME[TEST], y[TEST]))
    with refused("it lacks 'c'."):
        against(FRAME.drop(columns="c").assign(new=0))


@mark.parametrize("call", ["holdout", "cross_validate"])
def test_a_change_moves_columns_only_where_that_is_all_it_does(evaluate, call):
    evaluation = getattr(evaluate, call)(booster().fit(FRAME, y), FRAME, y)

    def kept_under(change):
        return verdict_of(evaluation, mark.min_invariance(0.9, under=change)).score

    def rewritten(rows):
        return rows.drop(columns="b").assign(b=rows["b"] + 1e-12)

    assert kept_under(rewritten) > 0.98
    assert kept_under(lambda rows: rows[NAMES[::-1]]) < 0.8
