"""Fits are reused within a run and across runs, and never when the result could be stale."""

import errno
import functools
import itertools
import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from pytest import mark
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pytest_modelgate.fitting import fold_data
from pytest_modelgate.models import cacheability

X, y = load_breast_cancer(return_X_y=True)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
GATE = mark.min_accuracy(0.01)
MODEL = make_pipeline(StandardScaler(), LogisticRegression())


def on(model, X=X, y=y, **settings):
    return lambda modelgate: modelgate.cross_validate(model, X, y, **settings)


@pytest.fixture
def entries(pytester):
    return lambda: sorted((pytester.path / ".pytest_cache/d/modelgate").iterdir())


def test_what_scikit_learn_imports_for_progress_bars_does_not_stop_reuse():
    pytest.importorskip("rich")
    pytest.importorskip("sklearn.callback")
    assert cacheability.is_unpatched()


def test_a_rerun_fits_nothing_and_says_so(judge, fits):
    marks = GATE, mark.min_roc_auc(0.9), mark.max_log_loss(1), mark.max_overfit("f1", 0.2)
    first, second = (judge(on(MODEL), *marks) for _ in range(2))
    assert second.assert_passed("5 of 5 fits reused").verdicts == first.verdicts
    assert len(fits) == 5


def test_a_score_that_no_gate_announced_is_kept_for_the_next_run(judge, fits):
    def body(modelgate):
        auc = modelgate.cross_validate(MODEL, X, y).score("roc_auc")
        assert auc == pytest.approx(
            cross_val_score(MODEL, X, y, cv=FOLDS, scoring="roc_auc").mean()
        )

    judge(body, GATE).assert_passed()
    judge(body, GATE).assert_passed()
    assert len(fits) == 5


def test_a_new_gate_gets_its_output_from_a_new_fit(judge, fits):
    judge(on(MODEL), GATE)
    score = judge(on(MODEL), mark.max_log_loss(1)).assert_passed().verdict["score"]
    expected = -cross_val_score(MODEL, X, y, cv=FOLDS, scoring="neg_log_loss").mean()
    assert score == pytest.approx(expected, abs=1e-12)
    judge(on(MODEL), GATE, mark.max_log_loss(1)).assert_passed()
    assert len(fits) == 10


@mark.parametrize("args", [(), ("-p", "no:cacheprovider")])
def test_equal_fits_in_different_tests_are_done_once(run, fits, args):
    source = """
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        case = GaussianNB(), *load_iris(return_X_y=True)
        pytestmark = pytest.mark.parametrize("model, X, y", [case])

        @pytest.mark.min_accuracy(0.9)
        def test_labels(model, X, y): pass

        @pytest.mark.max_log_loss(1)
        def test_probabilities(model, X, y): pass
    """
    run(*args, source=source).assert_outcomes(passed=2).says("5 of 10 fits reused")
    assert len(fits) == 5


def test_only_the_changed_model_of_six_is_refitted(judge, fits):
    models = {
        f"knn{k}": make_pipeline(StandardScaler(), KNeighborsClassifier(k)) for k in range(1, 6)
    }
    judge(lambda m: m.compare(models | {"last": MODEL}, X, y), GATE)
    fits.clear()
    changed = make_pipeline(StandardScaler(), LogisticRegression(C=2))
    judge(lambda m: m.compare(models | {"last": changed}, X, y), GATE).says("25 of 30 fits reused")
    assert fits == ["LogisticRegression"] * 5


def test_compared_pipelines_share_their_first_steps(evaluate, monkeypatch):
    steps, transformed = [], fold_data.FoldData.transformed
    monkeypatch.setattr(
        fold_data.FoldData,
        "transformed",
        lambda data, step, *a: steps.append(step.name) or transformed(data, step, *a),
    )
    models = {
        "lr": make_pipeline(StandardScaler(), PCA(5), LogisticRegression()),
        "knn": make_pipeline(StandardScaler(), PCA(5), KNeighborsClassifier()),
        # It works in place, on rows that the others need too.
        "nb": make_pipeline(StandardScaler(), PCA(2, whiten=True, copy=False), GaussianNB()),
    }
    comparison = evaluate.compare(dict(reversed(models.items())), X, y)
    assert (steps.count("standardscaler"), steps.count("pca")) == (5, 10)
    for name, model in models.items():
        expected = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
        assert comparison[name].fold_scores("roc_auc") == pytest.approx(expected, abs=1e-12)


def test_edited_user_code_shows_in_the_next_run(run, fits):
    source = """
        import pytest
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB
        from sklearn.pipeline import make_pipeline

        COLUMN = 3

        class Pick(TransformerMixin, BaseEstimator):
            def fit(self, X, y): return self
            def transform(self, X): return X[:, [COLUMN]]

        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate):
            model = make_pipeline(Pick(), GaussianNB())
            modelgate.cross_validate(model, *load_iris(return_X_y=True))
    """
    run(source=source).assert_passed()
    run(source=source).assert_passed("5 of 5 fits reused")
    assert len(fits) == 5
    run(source=source.replace("COLUMN = 3", "COLUMN =  1")).assert_missed()
    run(source=source.replace("[COLUMN]", "[COLUMN - 2]")).assert_missed()


class Text(str):
    """A cell with code of its own."""

    calls = 0

    def lower(self):
        Text.calls += 1
        return str.lower(self)


def hiding_places(note):
    def function(rows):
        note()
        return rows

    class Sub(GaussianNB):
        def fit(self, X, y):
            note()
            return super().fit(X, y)

    # It claims to be the library's.
    Sub.__module__, Sub.__name__ = GaussianNB.__module__, "GaussianNB"

    @functools.wraps(f_classif)
    def disguised(X, y):
        note()
        return f_classif(X, y)

    def with_method():
        model = GaussianNB()
        model.predict = lambda rows: note() or np.zeros(len(rows), int)
        return model

    def after(step):
        return make_pipeline(step, GaussianNB())

    return {
        "a function step": after(FunctionTransformer(function)),
        "a step inside a step": after(
            ColumnTransformer([("all", FunctionTransformer(function), [0])])
        ),
        "a column picker": after(
            ColumnTransformer([("some", "passthrough", lambda _: note() or [0])])
        ),
        "a disguised function": after(SelectKBest(disguised, k=2)),
        "a subclass": Sub(),
        "an ensemble's member": VotingClassifier([("a", GaussianNB()), ("b", Sub())]),
        "a grid": GridSearchCV(after(None), {"gaussiannb": [Sub()]}, cv=2),
        "a scorer": GridSearchCV(GaussianNB(), {}, cv=2, scoring=lambda *_: note() or 1),
        "a distance": KNeighborsClassifier(weights=function),
        "a method on the instance": with_method,
    }


@mark.parametrize("place", hiding_places(None))
def test_user_code_always_runs_wherever_it_hides(judge, place):
    calls = []
    body = on(hiding_places(lambda: calls.append(1))[place], cv=2)
    judge(body, GATE).assert_passed()
    first = len(calls)
    judge(body, GATE).assert_passed()
    assert len(calls) == 2 * first > 0


def test_user_code_in_the_rows_always_runs(judge):
    body = on(make_pipeline(CountVectorizer(), MultinomialNB()), [Text("aa bb")] * 20, [0, 1] * 10)
    judge(body, GATE)
    Text.calls = 0
    judge(body, GATE).assert_passed()
    assert Text.calls == 100


def test_files_that_a_vectoriser_reads_are_read_again(judge, tmp_path):
    paths, labels = [tmp_path / str(row) for row in range(20)], [0, 1] * 10
    body = on(
        make_pipeline(CountVectorizer(input="filename"), MultinomialNB()),
        list(map(str, paths)),
        labels,
    )
    for path, label in zip(paths, labels, strict=True):
        path.write_text(f"word{label}")
    judge(body, mark.min_accuracy(0.9)).assert_passed()
    for path in paths:
        path.write_text("word")
    judge(body, mark.min_accuracy(0.9)).assert_missed()


def always_zero(self, X, *_, **__):
    return np.tile([1.0, 0.0], (X.shape[0], 1))


@mark.parametrize(
    "patch",
    [
        lambda: mock.patch.object(RandomForestClassifier, "predict_proba", always_zero),
        lambda: mock.patch.object(DecisionTreeClassifier, "predict_proba", always_zero),
        lambda: mock.patch.object(
            DecisionTreeClassifier, "predict_proba", autospec=True, side_effect=always_zero
        ),
        lambda: mock.patch("sklearn.ensemble._forest._accumulate_prediction"),
    ],
    ids=["its method", "an inner model's method", "a mock", "a helper"],
)
def test_a_patched_library_neither_reads_nor_fills_the_cache(judge, patch):
    body, gate = on(RandomForestClassifier(3), cv=2), mark.min_accuracy(0.8)
    judge(body, gate).assert_passed()
    with patch():
        judge(body, gate).assert_missed()
    judge(body, gate).assert_passed("2 of 2 fits reused")


def with_config(**config):
    def body(modelgate):
        with config_context(**config):
            on(MODEL)(modelgate)

    return body


def one_cell_changed():
    edited = X.copy()
    edited[300, 7] = np.nextafter(edited[300, 7], 1)
    return edited


@mark.parametrize(
    ("body", "args"),
    [
        (on(make_pipeline(StandardScaler(), LogisticRegression(C=1.0000001))), ()),
        (on(make_pipeline(StandardScaler(with_mean=False), LogisticRegression(max_iter=100))), ()),
        (
            on(
                make_pipeline(StandardScaler().set_output(transform="pandas"), LogisticRegression())
            ),
            (),
        ),
        (on(MODEL, X=one_cell_changed()), ()),
        (on(MODEL, X=X.astype(np.float32)), ()),
        (on(MODEL, y=1 - y), ()),
        (on(MODEL, sample_weight=np.arange(len(y)) % 3), ()),
        (on(MODEL, cv=KFold(5)), ()),
        (on(MODEL, cv=[(train[::2], test) for train, test in FOLDS.split(X, y)]), ()),
        (on(MODEL, cv=FOLDS), ("-o", "modelgate_seed=1")),
        (with_config(assume_finite=True), ()),
        (on(MODEL), ("--modelgate-no-cache",)),
        (on(MODEL), ("--cache-clear",)),
        (on(MODEL), ("-p", "no:cacheprovider")),
    ],
)
def test_any_difference_means_a_fresh_fit(judge, fits, body, args):
    judge(on(MODEL), GATE)
    assert judge(body, GATE, args=args).assert_passed().report["reused"] == 0
    assert len(fits) == 10


def test_another_library_version_means_a_fresh_fit(judge, monkeypatch):
    judge(on(MODEL), GATE)
    monkeypatch.setattr("scipy.__version__", "99.0")
    assert judge(on(MODEL), GATE).report["reused"] == 0


def test_a_changed_perturbation_is_not_answered_from_the_cache(judge):
    def gate(factor):
        return mark.min_invariance(0.95, under=lambda rows: rows * factor)

    judge(on(MODEL), gate(1.001)).assert_passed()
    judge(on(MODEL), gate(1.001)).assert_passed("5 of 5 fits reused")
    judge(on(MODEL), gate(2)).assert_missed()


def test_rows_edited_after_the_fit_do_not_reach_the_cache(judge):
    def body(modelgate):
        rows = X.copy()
        evaluation = modelgate.cross_validate(MODEL, rows, y)
        rows[1] *= 50
        evaluation.score("log_loss")

    judge(body, GATE)
    score = judge(on(MODEL), mark.max_log_loss(1)).verdict["score"]
    expected = -cross_val_score(MODEL, X, y, cv=FOLDS, scoring="neg_log_loss").mean()
    assert score == pytest.approx(expected, abs=1e-12)


def test_a_reused_fit_warns_as_the_fit_did(judge, fits):
    body = on(LogisticRegression(max_iter=2))
    for _ in range(2):
        judge(body, GATE).assert_passed("ConvergenceWarning")
    judge(body, GATE, args=["-W", "error"]).assert_model_error("fold 1 of 5", "ConvergenceWarning")
    by_module = ["-W", "error", "-W", "ignore:::sklearn.linear_model._logistic"]
    judge(body, GATE, args=by_module).assert_passed()
    assert len(fits) == 5


def test_corrupt_entries_cost_a_refit_and_nothing_more(judge, entries):
    first = judge(on(MODEL), GATE)
    empty, cut_short, flipped, swapped, whole = entries()
    empty.write_bytes(b"")
    cut_short.write_bytes(cut_short.read_bytes()[:-20])
    content = flipped.read_bytes()
    flipped.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    swapped.write_bytes(whole.read_bytes())
    assert judge(on(MODEL), GATE).says("1 of 5 fits reused").verdicts == first.verdicts
    judge(on(MODEL), GATE).says("5 of 5 fits reused")


@mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_a_stop_in_mid_write_leaves_nothing_behind(judge, entries, error):
    replace = Path.replace

    def failing(draft, path):
        if draft.parent.name == "modelgate":
            raise error
        return replace(draft, path)

    with mock.patch.object(Path, "replace", failing):
        if isinstance(error, OSError):
            judge(on(MODEL), GATE).assert_passed()
        else:
            with pytest.raises(KeyboardInterrupt):
                judge(on(MODEL), GATE)
    assert entries() == []
    judge(on(MODEL), GATE).assert_passed()


def test_the_cache_keeps_to_its_cap_and_keeps_what_was_used_last(judge, entries):
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    labels, args = rows[:, 0] > 0, ["-o", "modelgate_cache_mb=1"]
    clock = itertools.count()
    for smoothing in range(1, 7):
        body = on(GaussianNB(var_smoothing=smoothing), rows, labels)
        judge(body, mark.max_brier(0.9), args=args)
        assert 0 < sum(entry.stat().st_size for entry in entries()) <= 10**6
        for entry in sorted(entries(), key=os.path.getmtime):
            os.utime(entry, (next(clock),) * 2)
    judge(body, mark.max_brier(0.9), args=args).says("5 of 5 fits reused")


def test_workers_that_fill_one_cache_at_once_agree(run):
    source = """
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        @pytest.mark.parametrize("again", range(8))
        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate, again):
            modelgate.cross_validate(GaussianNB(), *load_iris(return_X_y=True), cv=20)
    """
    outcome = run("-p", "xdist", "-n", "2", source=source, subprocess=True).assert_outcomes(
        passed=8
    )
    assert len({verdict["score"] for verdict in outcome.verdicts}) == 1
    assert outcome.report["reused"] >= 120


def test_large_fitted_models_are_not_kept_and_are_not_fitted_twice(evaluate, fits, monkeypatch):
    monkeypatch.setattr("pytest_modelgate.fitting.fitter.KEPT_BYTES", 1000)
    model = BaggingClassifier(random_state=0)
    evaluation = evaluate.cross_validate(model, X, y)
    assert [fit.model for fit in evaluation._evaluated.source._fits] == [None] * 5
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
    assert evaluation.fold_scores("roc_auc") == pytest.approx(expected, abs=1e-12)
    assert len(fits) == 5


def test_a_patched_solver_or_word_list_means_a_fresh_fit(judge):
    texts, labels = ["good film", "bad film"] * 10, [1, 0] * 10
    model = make_pipeline(CountVectorizer(stop_words="english"), LogisticRegression())
    body, gate = on(model, texts, labels), mark.min_accuracy(0.9)
    judge(body, gate).assert_passed()
    with mock.patch("sklearn.feature_extraction.text.ENGLISH_STOP_WORDS", {"good", "bad"}):
        judge(body, gate).assert_missed()
    with mock.patch("scipy.optimize.minimize", side_effect=ArithmeticError):
        judge(body, gate).assert_model_error("ArithmeticError")


@mark.parametrize(
    ("forest", "classes"),
    [
        (RandomForestClassifier(2, random_state=0), ["no", "yes"]),
        (RandomForestClassifier(2, random_state=0), [7, 3, 5]),
        (LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1), [7, 3, 5]),
        (XGBClassifier(n_estimators=2, n_jobs=1), [0, 1]),
        (XGBClassifier(n_estimators=2, n_jobs=1), [0, 1, 2]),
    ],
)
def test_labels_taken_from_the_probabilities_are_the_models_own(judge, forest, classes):
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(300, 3)), random.choice(classes, 300)
    # Two trees tie on many rows.
    folds = KFold(3)
    expected = confusion_matrix(labels, cross_val_predict(forest, rows, labels, cv=folds))

    def body(modelgate):
        found = modelgate.cross_validate(forest, rows, labels, cv=folds).confusion_matrix()
        assert found.to_numpy().tolist() == expected.tolist()

    judge(body, mark.min_accuracy(0.1), mark.max_log_loss(30)).assert_passed()


def test_other_groups_mean_a_fresh_fit_on_the_same_folds(judge):
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, cv=GroupKFold(2))
    split = [(np.arange(400), np.arange(400, len(y)))]

    def reused(size):
        body = on(search, cv=split, groups=np.arange(len(y)) // size)
        return judge(body, GATE).assert_passed().report["reused"]

    assert [reused(10), reused(10), reused(20)] == [0, 1, 0]


def test_another_seed_means_a_fresh_fit_of_a_model_that_shows_none(judge):
    body = on(GaussianNB(), cv=FOLDS)
    judge(body, GATE)
    assert judge(body, GATE, args=["-o", "modelgate_seed=1"]).report["reused"] == 0


def test_a_step_that_changes_only_the_test_rows_changes_the_score(judge):
    def body(factor):
        step = FunctionTransformer(lambda rows: rows * (factor if len(rows) < 200 else 1))
        return on(make_pipeline(step, GaussianNB()))

    gate = mark.min_accuracy(0.9)
    judge(body(1), gate).assert_passed()
    judge(body(1), gate).assert_passed("5 of 5 fits reused")
    judge(body(3), gate).assert_missed()
