import pickle
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import mark
from scipy import sparse
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pytest_modelgate import GateUsageError
from pytest_modelgate.evaluation.perturbations import changed

X, y = load_breast_cancer(return_X_y=True)
MODEL = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())


def folds(modelgate):
    modelgate.cross_validate(MODEL, X, y)


def in_other_units(rows):
    rows *= 1.3
    return rows


def test_the_drop_and_the_invariance_equal_a_loop_by_hand(judge):
    drops, same = [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[train], y[train])
        before, after = model.predict(X[test]), model.predict(X[test] * 1.3)
        drops.append(accuracy_score(y[test], before) - accuracy_score(y[test], after))
        same.append(np.mean(before == after))
    drop, invariance, original = np.mean(drops), np.mean(same), X.copy()
    outcome = judge(
        folds,
        mark.max_drop("accuracy", drop + 0.001, under=in_other_units),
        mark.max_drop("accuracy", drop - 0.001, under=in_other_units),
        mark.min_invariance(invariance - 0.001, under=in_other_units),
        mark.min_invariance(invariance + 0.001, under=in_other_units),
    ).assert_missed("under in_other_units")
    assert outcome.results == ["passed", "failed", "passed", "failed"]
    expected = [drop, drop, invariance, invariance]
    assert [verdict["score"] for verdict in outcome.verdicts] == pytest.approx(expected)
    assert (original == X).all()


def test_an_error_that_grows_is_a_drop(judge):
    def body(modelgate):
        modelgate.cross_validate(Ridge(0.01), *load_diabetes(return_X_y=True))

    outcome = judge(
        body,
        mark.max_drop("rmse", 5, under=lambda rows: rows[:, ::-1]),
        mark.max_drop("rmse", 5, under="noise"),
        mark.min_invariance(0.9, under="noise"),
        mark.min_invariance(0.9, under="noise", tolerance=30),
    )
    assert outcome.results == ["failed", "passed", "failed", "passed"]


def test_changed_inputs_need_no_refit_and_are_the_same_on_every_run(judge):
    fits = []

    class Counted(LogisticRegression):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    model = make_pipeline(SimpleImputer(), StandardScaler(), Counted())
    marks = [
        mark.max_drop("roc_auc", 0.05, under="missing"),
        mark.min_invariance(0.9, under="noise"),
        mark.min_invariance(0.5, under=lambda rows: rows * np.random.uniform(0.9, 1.1, rows.shape)),
        mark.max_model_size(1),
    ]
    first, second = (judge(lambda m: m.cross_validate(model, X, y), *marks) for _ in range(2))
    assert first.assert_passed().verdicts[:3] == second.verdicts[:3]
    assert len(fits) == 10


def test_a_holdout_is_changed_too(judge):
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[:300], y[:300])

    def body(modelgate):
        modelgate.holdout(model, X[300:], y[300:])

    verdict = judge(body, mark.min_invariance(0.99, under=in_other_units)).assert_missed().verdict
    expected = np.mean(model.predict(X[300:]) == model.predict(X[300:] * 1.3))
    assert verdict["score"] == pytest.approx(expected)
    judge(body, mark.max_drop("f1", 0.1, under="missing")).assert_model_error(
        "under missing", "NaN"
    )


def test_a_model_that_cannot_take_missing_values_fails_with_the_cause(judge):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    outcome = judge(
        lambda m: m.cross_validate(model, X, y), mark.max_drop("f1", 0.1, under="missing")
    )
    outcome.assert_model_error("fold 1 of 5, under missing", "NaN")


@mark.parametrize(
    ("under", "phrase"),
    [
        (lambda rows: rows, "cannot fail"),
        (lambda rows: None, "Return the changed X"),
        (lambda rows: rows[:-1], "same rows"),
        ("nois", "'noise', 'missing' or a function"),
    ],
)
def test_a_change_that_proves_nothing_is_refused(judge, under, phrase):
    judge(folds, mark.max_drop("f1", 0.1, under=under)).assert_refused(phrase)


def test_noise_on_text_is_refused_with_the_reason():
    with pytest.raises(GateUsageError, match="only numeric columns"):
        changed(pd.Series(["win a prize", "see you"]), "noise", 0)


TABLE = pd.DataFrame(
    {
        "size": np.random.default_rng(0).normal(0, 10, 5000),
        "count": np.arange(5000),
        "town": ["a", "b"] * 2500,
    }
)


@mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_noise_and_blanks_are_as_documented(container):
    original = container(TABLE.copy())
    noisy, blanked = (changed(original, under, 0) for under in ("noise", "missing"))
    assert type(noisy) is type(blanked) is type(original)
    assert list(noisy.dtypes) == list(original.dtypes)
    assert np.std(noisy["size"].to_numpy() - TABLE["size"]) == pytest.approx(1, abs=0.05)
    assert list(noisy["town"]) == list(TABLE.town)
    for name in TABLE:
        assert pd.isna(blanked[name].to_numpy()).mean() == pytest.approx(0.1, abs=0.015)
        assert list(original[name]) == list(TABLE[name])


def test_sparse_rows_stay_sparse_under_noise():
    original = sparse.random_array((200, 50), density=0.1, format="csr", rng=0)
    noisy = changed(original, "noise", 0)
    assert (noisy.indices == original.indices).all()
    assert (noisy.data != original.data).any()


def test_latency_is_warmed_up_robust_and_in_milliseconds(judge, monkeypatch):
    clock, calls = [0.0], []

    class Slow(DecisionTreeClassifier):
        def predict(self, X):
            calls.append(len(X))
            # Slow to start, and with a pause now and then.
            clock[0] += 5 if len(calls) < 4 else 0.05 if len(calls) % 9 == 0 else 0.004
            return super().predict(X)

    model = Slow().fit(X, y)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    marks = mark.max_latency(4.1, rows=10), mark.max_latency(3.9)
    outcome = judge(lambda modelgate: modelgate.holdout(model, X, y), *marks)
    assert outcome.results == ["passed", "failed"]
    assert outcome.verdicts[0]["score"] == pytest.approx(4)
    assert set(calls) == {len(y), 10, 1}


def test_latency_is_measured_again_when_the_fits_are_reused(judge):
    first, second = (judge(folds, mark.max_latency(5000)).assert_passed() for _ in range(2))
    assert second.report["reused"] == 4
    assert first.verdict["score"] != second.verdict["score"]
    judge(folds, mark.max_latency(1e-6)).assert_missed("ms")


def test_the_size_is_that_of_the_pickle(judge):
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    size = len(pickle.dumps(model, protocol=5)) / 1e6
    marks = mark.max_model_size(size * 1.02), mark.max_model_size(size * 0.98)
    assert judge(lambda m: m.holdout(model, X, y), *marks).results == ["passed", "failed"]


@mark.parametrize(
    "marker", [mark.max_latency(5), mark.max_model_size(5), mark.min_invariance(0.9, under="noise")]
)
def test_gates_on_the_model_refuse_bare_predictions(judge, marker):
    judge(lambda modelgate: modelgate.predictions(y, y), marker).assert_refused("needs the model")


def test_calibration_error_of_two_classes_follows_the_calibration_curve(judge):
    random = np.random.default_rng(0)
    real = random.random(20_000)
    truth, stated = random.random(20_000) < real, real**2
    observed, mean = calibration_curve(truth, stated, n_bins=10, strategy="uniform")
    expected = np.average(abs(observed - mean), weights=np.histogram(stated, 10, (0, 1))[0])
    marker = mark.max_calibration_error(0.03)
    outcome = judge(lambda m: m.predictions(truth, y_score=stated), marker).assert_missed()
    assert outcome.verdict["score"] == pytest.approx(expected)
    judge(lambda m: m.predictions(truth, y_score=real), marker).assert_passed()


def test_calibration_error_of_many_classes_is_that_of_the_top_one(judge):
    random = np.random.default_rng(0)
    real = random.dirichlet(np.ones(4), 20_000)
    truth = random.multinomial(1, real).argmax(1)
    bold = real**3 / (real**3).sum(1, keepdims=True)
    table = pd.DataFrame({"stated": bold.max(1), "right": bold.argmax(1) == truth})
    gaps = (table.stated - table.right).groupby(np.ceil(table.stated * 10)).sum()
    marker = mark.max_calibration_error(0.03)
    outcome = judge(lambda m: m.predictions(truth, y_score=bold), marker).assert_missed()
    assert outcome.verdict["score"] == pytest.approx(gaps.abs().sum() / len(table))
    judge(lambda m: m.predictions(truth, y_score=real), marker).assert_passed()


def test_one_wild_prediction_does_not_excuse_a_drop(judge):
    def spike(rows):
        rows[7] *= 1e9
        return rows

    def body(modelgate):
        modelgate.cross_validate(Ridge(), *load_diabetes(return_X_y=True))

    judge(body, mark.max_drop("rmse", 10, under=spike)).assert_missed()


def test_noise_reaches_small_whole_numbers_and_is_refused_where_it_reaches_nothing():
    marks = np.asfortranarray(np.random.default_rng(0).integers(0, 2, (2000, 3)))
    assert 0.01 < (changed(marks, "noise", 0) != marks).mean() < 0.03
    with pytest.raises(GateUsageError, match="cannot fail"):
        changed(pd.DataFrame({"band": pd.cut(np.arange(100), 3)}), "noise", 0)


def test_a_function_that_edits_rows_in_place_edits_copies():
    def shifted(rows):
        for row in rows:
            row[0] += 1
        return rows

    original = [[1, 2], [3, 4]]
    assert changed(original, shifted, 0) == [[2, 2], [4, 4]]
    assert original == [[1, 2], [3, 4]]


def test_decimal_and_nested_polars_columns_are_changed():
    table = pl.DataFrame({"price": range(500), "tags": [[1]] * 500}).cast(
        {"price": pl.Decimal(9, 2)}
    )
    for under in ("noise", "missing"):
        result = changed(table, under, 0)
        assert result.schema == table.schema
        assert not result["price"].equals(table["price"])


@mark.parametrize("container", [pd.DataFrame, np.asarray])
def test_noise_keeps_whole_numbers_whole_where_they_are_held_as_floats(container):
    rows = np.tile([[0, 0.5], [1, 1.25], [np.nan, 2], [3, 4]], (100, 1))
    counts, sizes = np.asarray(changed(container(rows), "noise", 0)).T
    assert set(counts[~np.isnan(counts)]) == {0, 1, 2, 3}
    assert len(set(sizes)) > 100
