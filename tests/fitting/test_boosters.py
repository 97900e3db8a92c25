"""XGBoost's and LightGBM's fits are reused like scikit-learn's, and share the cores by fold."""

import json
import threading
from unittest import mock

import lightgbm
import numpy as np
import pytest
import xgboost
from lightgbm import LGBMClassifier, LGBMRanker
from pytest import mark
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRanker

from pytest_modelgate.fitting import parallel

X, y = make_classification(400, 6, random_state=0)
FOLDS, GATE = KFold(2), mark.max_log_loss(0.69)
LIGHT = LGBMClassifier(n_estimators=5, verbose=-1, random_state=0)
EXTREME = XGBClassifier(n_estimators=5, random_state=0)
both = mark.parametrize("model", [LIGHT, EXTREME], ids=["lightgbm", "xgboost"])


def on(model, y=y, **settings):
    return lambda modelgate: modelgate.cross_validate(model, X, y, **{"cv": FOLDS} | settings)


def varied(model, **params):
    return clone(model).set_params(**params)


@both
def test_a_rerun_is_reused_and_scores_as_scikit_learn_does(judge, fits, model):
    judge(on(model), GATE)
    score = judge(on(model), GATE).assert_passed("2 of 2 fits reused").verdict["score"]
    expected = cross_val_score(varied(model, n_jobs=1), X, y, cv=FOLDS, scoring="neg_log_loss")
    assert score == pytest.approx(-expected.mean(), rel=1e-6)
    assert len(fits) == 2


@both
def test_changed_features_parameters_or_versions_mean_a_fresh_fit(judge, monkeypatch, model):
    def reused(columns, booster=model):
        pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[:, columns]), booster)
        return judge(on(pipeline), mark.max_log_loss(9)).assert_passed().report["reused"]

    assert [reused([0, 1]), reused([0, 1]), reused([0, 2])] == [0, 2, 0]
    assert reused([0, 1], varied(model, learning_rate=0.11)) == 0
    assert reused([0, 1], varied(model, eta=0.2)) == 0
    monkeypatch.setattr(lightgbm if model is LIGHT else xgboost, "__version__", "99.0")
    assert reused([0, 1]) == 0


@mark.parametrize(
    "ranker",
    [LGBMRanker(n_estimators=3, verbose=-1), XGBRanker(n_estimators=3)],
    ids=["lightgbm", "xgboost"],
)
def test_rankers_are_reused_on_the_same_queries(judge, ranker):
    def reused(size):
        split = [(np.arange(200), np.arange(200, 400))]
        model = make_pipeline(FunctionTransformer(lambda rows: rows + 1), ranker)
        body = on(model, cv=split, groups=np.arange(400) // size, task="ranking")
        return judge(body, mark.min_ndcg(0.1)).assert_passed().report["reused"]

    assert [reused(10), reused(10), reused(20)] == [0, 1, 0]


def test_keywords_for_fit_are_in_the_key(judge):
    def reused(score):
        body = on(LIGHT, params={"init_score": np.full(len(y), score)})
        return judge(body, GATE).assert_passed().report["reused"]

    judge(on(LIGHT), GATE)
    assert [reused(0.0), reused(0.0), reused(0.5)] == [0, 2, 0]


def squared(y_true, raw):
    return raw - y_true, np.ones_like(raw)


def test_an_objective_a_callback_or_a_file_means_a_fresh_fit(judge, tmp_path):
    splits, earlier = tmp_path / "splits.json", tmp_path / "earlier.txt"
    splits.write_text(json.dumps({"feature": 0, "threshold": 0}))
    varied(LIGHT, n_jobs=1).fit(X[:50], y[:50]).booster_.save_model(earlier)
    for body in (
        on(varied(EXTREME, objective=squared)),
        on(varied(EXTREME, callbacks=[xgboost.callback.LearningRateScheduler([0.3] * 5)])),
        on(LIGHT, params={"callbacks": [lambda _: None]}),
        on(LIGHT, params={"init_model": str(earlier)}),
        on(varied(LIGHT, forcedsplits_filename=str(splits))),
        on(GridSearchCV(LIGHT, {"forced_splits": [str(splits)]}, cv=2)),
    ):
        for _ in range(2):
            outcome = judge(body, mark.min_accuracy(0.01), args=["-o", "modelgate_jobs=1"])
            assert outcome.assert_passed().report["reused"] == 0


@both
def test_a_patched_booster_is_not_served_from_the_cache(judge, model):
    judge(on(model), GATE).assert_passed()
    booster = (lightgbm if model is LIGHT else xgboost).Booster
    method = "predict" if model is LIGHT else "inplace_predict"
    with mock.patch.object(booster, method, lambda _, data, **__: np.full(len(data), 0.1)):
        judge(on(model), GATE).assert_missed()
    judge(on(model), GATE).assert_passed("2 of 2 fits reused")


@mark.parametrize(
    ("model", "threads", "on_main"),
    [
        (LIGHT, 1, False),
        (varied(LIGHT, n_jobs=-1), 1, False),
        (varied(LIGHT, num_threads=0), 1, False),
        (CalibratedClassifierCV(LIGHT, cv=2), 1, False),
        (varied(LIGHT, n_jobs=2), 2, True),
    ],
)
def test_folds_and_a_boosters_threads_never_multiply(
    evaluate, monkeypatch, model, threads, on_main
):
    seen, run_job = set(), parallel.run_job
    monkeypatch.setattr(parallel, "_LARGE_DATA", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 2)

    def watching(*arguments):
        fit = run_job(*arguments)
        inner = getattr(fit.model, "calibrated_classifiers_", None)
        booster = (inner[0].estimator if inner else fit.model).booster_
        is_main = threading.current_thread() is threading.main_thread()
        seen.add((booster.params["num_threads"], is_main))
        return fit

    monkeypatch.setattr(parallel, "run_job", watching)
    evaluate.cross_validate(model, X, y, cv=2)
    assert seen == {(threads, on_main)}


@both
def test_scores_are_the_same_on_any_number_of_cores(judge, monkeypatch, model):
    monkeypatch.setattr(parallel, "_LARGE_DATA", 0)
    body, fresh = on(varied(model, subsample=0.7), cv=5), "--modelgate-no-cache"
    one, three = (judge(body, GATE, args=[fresh, "-o", f"modelgate_jobs={n}"]) for n in (1, 3))
    assert one.assert_passed().verdicts == three.verdicts


def test_lightgbm_in_a_train_function_keeps_to_its_share_of_the_cores(judge):
    seen = set()

    def train(X, y):
        model = clone(LIGHT).fit(X, y)
        seen.add(model.booster_.params["num_threads"])
        return model

    judge(on(train), GATE, args=["-o", "modelgate_jobs=1"]).assert_passed()
    assert seen == {1}


def test_the_fits_under_other_seeds_are_reused(judge, fits):
    model = make_pipeline(FunctionTransformer(lambda rows: rows), varied(EXTREME, subsample=0.5))
    gate = mark.no_worse_than(varied(EXTREME, subsample=0.6, n_estimators=9), "log_loss")
    first = judge(on(model), gate).says("means of 5 seeds")
    assert len(fits) == 20
    assert judge(on(model), gate).verdicts == first.verdicts
    assert len(fits) == 20
