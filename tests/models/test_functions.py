"""Functions of X, functions that train, and `params=`."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scoring import FOLDS, classes, exactly, holds, mark, refused
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pytest_modelgate

X, Y = classes(rows=300)
MODEL = LogisticRegression().fit(X[:100], Y[:100])


@pytest.mark.parametrize(
    "function",
    [
        MODEL.predict,
        MODEL.predict_proba,
        MODEL.predict_log_proba,
        lambda X: MODEL.predict_proba(X)[:, 1],
        lambda X: (bool(label) for label in MODEL.predict(X)),
        lambda X: pd.DataFrame(MODEL.predict_proba(X))[[1, 0]],
    ],
    ids=["labels", "probabilities", "logits", "one column", "generator", "named columns"],
)
def test_labels_and_scores_of_any_shape_give_the_same_labels(evaluate, function):
    assert evaluate.holdout(function, X, Y).score("f1") == exactly(f1_score(Y, MODEL.predict(X)))


def test_scores_on_an_unknown_scale_are_not_cut_by_a_guess(evaluate):
    evaluation = evaluate.holdout(lambda X: 100 * MODEL.predict_proba(X)[:, 1], X, Y)
    assert evaluation.score("roc_auc") == exactly(roc_auc_score(Y, MODEL.decision_function(X)))
    assert evaluation.score("f1", threshold=50) == exactly(f1_score(Y, MODEL.predict(X)))
    with refused("threshold="):
        evaluation.score("recall")


def test_a_function_is_called_once_and_shown_by_name(judge):
    calls = []

    def scorecard(X):
        calls.append(len(X))
        return MODEL.predict_proba(X)

    gates = mark.min_f1(0.5), mark.min_roc_auc(0.5), mark.max_log_loss(2), mark.beats_baseline
    judge(lambda gate: gate.holdout(scorecard, X, Y), *gates).assert_passed("scorecard: 300 rows")
    assert calls == [300]
    judge(lambda gate: gate.holdout(scorecard, X, 1 - Y), *gates).assert_missed()


@pytest.mark.parametrize(
    ("function", "phrase"),
    [
        (lambda X: MODEL.predict(X)[1:], "X has 300 rows and its output has 299"),
        (lambda X: np.split(MODEL.predict(X), 3), "list of batches"),
        (lambda X: np.array_split(MODEL.predict(X), 7), "arrays of unequal size"),
        (lambda X: None, "it is a NoneType"),
        (lambda X: 1 / 0, "raised ZeroDivisionError"),
        (lambda X, y: X, "use modelgate.cross_validate"),
        (lambda X: ["yes"] * len(X), "Spell both the same way"),
    ],
)
def test_a_function_that_cannot_be_scored_gets_its_cause(evaluate, function, phrase):
    with refused(phrase):
        evaluate.holdout(function, X, Y)


def test_a_function_has_no_size_but_has_a_latency(evaluate):
    evaluation = evaluate.holdout(lambda X: MODEL.predict(X), X, Y)
    assert holds(evaluation, mark.max_latency(60_000))
    with refused("cannot be measured"):
        holds(evaluation, mark.max_model_size(1))


@pytest.mark.parametrize(
    "returned", [lambda model: model, lambda model: model.predict_proba], ids=["model", "function"]
)
def test_a_train_function_scores_as_its_estimator_does(evaluate, returned):
    def train(X, y):
        return returned(LogisticRegression().fit(X, y))

    expected = cross_val_score(LogisticRegression(), X, Y, cv=FOLDS, scoring="roc_auc")
    assert evaluate.cross_validate(train, X, Y, cv=FOLDS).fold_scores("roc_auc") == exactly(
        expected
    )


def test_it_gets_its_own_rows_of_groups_weights_and_params(evaluate):
    seen = []

    def train(X, y, seed, groups, sample_weight, extra, rate=None):
        seen.append(
            (
                seed,
                rate,
                np.array_equal(X[:, 0], extra),
                np.array_equal(abs(extra), sample_weight),
                len(groups) == len(y),
            )
        )
        return lambda X: X[:, 1] > 0

    options = {"groups": np.arange(300) // 3, "sample_weight": abs(X[:, 0])}
    evaluate.cross_validate(train, X, Y, params={"extra": X[:, 0], "rate": 3}, **options)
    assert seen == [(0, 3, True, True, True)] * 5


def test_a_train_function_that_cannot_be_trusted_is_refused(evaluate):
    shared = Ridge()
    for train, phrase in {
        lambda X, y: MODEL if len(X) else None: "is fitted already",
        lambda X, y: shared.fit(X, y): "is shared by the folds",
        lambda X, y: None: "returned nothing",
        lambda X: X: "can only predict",
    }.items():
        with refused(phrase):
            evaluate.cross_validate(train, X, Y, task="regression")
    with refused("weights would be ignored"):
        evaluate.cross_validate(lambda X, y: Ridge().fit(X, y), X, Y, sample_weight=Y + 1)


def forest(X, y, seed, depth=4):
    return RandomForestClassifier(3, max_depth=depth, random_state=seed).fit(X, y)


def test_a_train_function_is_recorded_over_seeds_and_can_be_a_baseline(judge, pytester):
    def body(train):
        return lambda gate: gate.cross_validate(train, X, Y)

    gate, stump = mark.no_regression("roc_auc"), partial(forest, depth=1)
    judge(body(partial(forest, depth=8)), gate, args=["--modelgate-update"]).assert_passed()
    assert "seed_spread" in (pytester.path / "modelgate-scores.json").read_text()
    judge(body(partial(forest, depth=8, seed=5)), gate).assert_passed()
    judge(body(stump), gate).assert_missed("what changed", "depth")
    judge(body(forest), mark.no_worse_than(stump, "roc_auc")).assert_passed()


def test_params_reach_a_step_as_in_scikit_learn(evaluate):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    params = {"logisticregression__sample_weight": 1 + 9 * Y}
    table = evaluate.cross_validate(model, X, Y, cv=FOLDS, params=params).predictions()
    assert table.y_pred.tolist() == cross_val_predict(model, X, Y, cv=FOLDS, params=params).tolist()
    assert table.y_pred.tolist() != cross_val_predict(model, X, Y, cv=FOLDS).tolist()


def test_early_stopping_on_tested_rows_and_a_trained_start_are_refused(evaluate):
    trained = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(X, Y)
    for model, params, phrase in [
        (xgboost.XGBClassifier(), {"eval_set": [(X[:50], Y[:50])]}, "also in X"),
        (HistGradientBoostingClassifier(), {"X_val": X, "y_val": Y}, "also in X"),
        (lightgbm.LGBMClassifier(), {"init_model": trained}, "is fitted already"),
    ]:
        with refused(phrase):
            evaluate.cross_validate(model, X, Y, params=params)


def test_statsmodels_results_are_models_and_get_their_columns_in_order(evaluate):
    api = pytest.importorskip("statsmodels.api")
    table = pd.DataFrame(X[:, :3], columns=list("abc"))
    results = api.Logit(Y, table).fit(disp=0)
    expected = accuracy_score(Y, results.predict(table) > 0.5)
    assert evaluate.holdout(results, table[list("cab")], Y).score("accuracy") == exactly(expected)


@pytest_modelgate.metric(better="lower")
def cost(y_true, y_pred, hours_per_week):
    return np.mean(hours_per_week * (y_true != y_pred))


def train_lightgbm(X, y, seed):
    X, X_stop, y, y_stop = train_test_split(X, y, random_state=seed)
    model = lightgbm.LGBMClassifier(learning_rate=0.5, random_state=seed, n_jobs=1, verbose=-1)
    stop = lightgbm.early_stopping(3, verbose=False)
    return model.fit(X, y, eval_X=X_stop, eval_y=y_stop, callbacks=[stop])


def test_boosters_stop_early_on_adult_and_are_charged_by_the_row(evaluate, data_folder):
    table = pd.read_csv(data_folder / "adult.csv.gz")
    y = table.pop("income").str.startswith(">").astype(int)
    table = table.astype(dict.fromkeys(table.select_dtypes("str"), "category"))
    X, X_stop, y, y_stop = train_test_split(table, y, test_size=0.1, random_state=0)
    params = {"eval_set": [(X_stop, y_stop)], "verbose": False}
    booster = partial(xgboost.XGBClassifier, learning_rate=0.8, early_stopping_rounds=3, n_jobs=1)
    for model, options, by_hand in [
        (train_lightgbm, {}, partial(train_lightgbm, seed=0)),
        (booster(), {"params": params}, lambda X, y: booster(random_state=0).fit(X, y, **params)),
    ]:
        expected = []
        for train, test in FOLDS.split(X):
            fitted = by_hand(X.iloc[train], y.iloc[train])
            assert (getattr(fitted, "best_iteration", None) or fitted.best_iteration_) < 90
            wrong = fitted.predict(X.iloc[test]) != y.iloc[test]
            expected.append((wrong * X.hours_per_week.iloc[test]).mean())
        evaluation = evaluate.cross_validate(model, X, y, cv=FOLDS, **options)
        assert evaluation.fold_scores(cost) == exactly(expected)
        assert holds(evaluation, mark.beats_baseline(cost))


def test_torch_and_transformers_are_not_imported_for_other_models(run):
    source = """
        import sys

        import pytest

        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate):
            rows = [0, 1] * 30
            modelgate.cross_validate(lambda X, y: lambda new: new * int(max(y)), rows, rows)

        def test_imports():
            assert not {"torch", "transformers"} & sys.modules.keys()
    """
    run(source=source, subprocess=True).assert_outcomes(passed=2)
