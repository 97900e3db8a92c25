"""How often `no_regression` is red for a harmless change, and for a harmful one."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import public_data
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tabulate import tabulate
from through_pytest import share, verdicts
from xgboost import XGBClassifier, XGBRegressor

SAMPLES, TRIES, MOST_ROWS = 1, 4, 12_000
# Harm is a zeroed feature, and its size is the share of the lead over a dummy that is lost.
SUBTLE, GROSS = 0.03, 0.15
# A score is steady if harmless changes move it by less than this share of its lead.
STEADY = 0.01
# Data set: (two metrics, whether it has classes).
DATA = {
    "pima": ("roc_auc", "f1", True),
    "mammography": ("roc_auc", "average_precision", True),
    "adult": ("roc_auc", "f1", True),
    "housing": ("rmse", "mae", False),
    "bike": ("rmse", "mae", False),
}
TASKS = [*((name, "shuffled") for name in DATA), ("housing", "grouped"), ("bike", "time")]
_BOOSTING = {"n_estimators": 40, "subsample": 0.7, "colsample_bytree": 0.7, "n_jobs": 1}
# Name: (the classifier, the regressor, their parameters).
MODELS = {
    "linear": (linear_model.LogisticRegression, linear_model.Ridge, {}),
    "LightGBM": (LGBMClassifier, LGBMRegressor, _BOOSTING | {"subsample_freq": 1, "verbose": -1}),
    "XGBoost": (XGBClassifier, XGBRegressor, _BOOSTING | {"max_depth": 4}),
    "forest": (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 15, "min_samples_leaf": 3, "max_features": "sqrt"},
    ),
    "SGD": (linear_model.SGDClassifier, linear_model.SGDRegressor, {}),
    "MLP": (
        neural_network.MLPClassifier,
        neural_network.MLPRegressor,
        {"hidden_layer_sizes": 16, "max_iter": 15, "learning_rate_init": 0.01},
    ),
}
UPDATES, CHECKS, HISTORIES, TRAINING_ROWS, FRESH_ROWS = 26, 10, 50, 3000, 1000


@cache
def numbers(name):
    X, y = getattr(public_data, name)()
    X = X.apply(lambda column: column if column.dtype.kind in "if" else column.factorize()[0])
    return X.fillna(X.median()).to_numpy(float), y.to_numpy()


def model_for(name, kind, seed):
    classifier, regressor, parameters = MODELS[kind]
    model = (classifier if DATA[name][2] else regressor)(**parameters, random_state=seed)
    if kind == "MLP" and not DATA[name][2]:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(StandardScaler(), model) if kind in ("linear", "SGD", "MLP") else model


def evaluate(name, split, kind, sample, change, which, modelgate):
    X, y = numbers(name)
    rows = np.sort(np.random.default_rng(sample).permutation(len(y))[:MOST_ROWS])
    X, y = X[rows], y[rows]
    folds = {"time": rows} if split == "time" else {}
    if split == "grouped":
        folds = {"groups": np.unique(np.round(X[:, :2] * 2), axis=0, return_inverse=True)[1]}
    if change == "column order":
        X = X[:, np.random.default_rng(which).permutation(X.shape[1])]
    if change == "zeroed":
        X[:, which] = 0
    seed = 100 * sample + (which + 1 if change == "new seed" else 0)
    modelgate.cross_validate(model_for(name, kind, seed), X, y, **folds)


def outcomes():
    """A row for each changed model: whether it was red, and the share of its lead that it lost."""
    every = [(*task, kind, n) for task in TASKS for kind in MODELS for n in range(SAMPLES)]

    def cases(change, which):
        return {
            "-".join(map(str, case)): (
                [pytest.mark.no_regression(*DATA[case[0]][:2])],
                partial(evaluate, *case, change, which),
            )
            for case in every
            if change != "zeroed" or which < numbers(case[0])[0].shape[1]
        }

    widest = max(numbers(name)[0].shape[1] for name in DATA)
    changes = {"new seed": TRIES, "column order": TRIES, "zeroed": widest}
    with tempfile.TemporaryDirectory() as folder:
        verdicts(folder, cases(None, 0), "--modelgate-update")
        entries = json.loads(Path(folder, "modelgate-scores.json").read_bytes())["scores"]
        recorded = {(e["test"].partition("[")[2][:-1], e["metric"]): e for e in entries}
        for change, count in changes.items():
            for which in range(count):
                for case, found in verdicts(folder, cases(change, which)).items():
                    for verdict in found:
                        entry = recorded[case, verdict["metric"]]
                        before = entry.get("seed_mean", entry["score"])
                        yield {
                            "case": case,
                            "model": case.split("-")[2],
                            "metric": verdict["metric"],
                            "change": change,
                            "red": verdict["result"] == "failed",
                            "lost": (before - verdict["score"]) / (before - entry["dummy"]),
                        }


@cache
def unchanged_model(name):
    """A fitted model's predictions for the rows that it has not seen."""
    X, y = numbers(name)
    order = np.random.default_rng(0).permutation(len(y))
    train, rest = order[:TRAINING_ROWS], order[TRAINING_ROWS:]
    model = model_for(name, "forest", 0).fit(X[train], y[train])
    scores = model.predict_proba(X[rest]) if DATA[name][2] else None
    return y[rest], model.predict(X[rest]), scores


def fresh_rows(name, history, week, modelgate):
    truth, predicted, scores = unchanged_model(name)
    rows = np.random.default_rng([history, week]).choice(len(truth), FRESH_ROWS)
    if scores is None:
        modelgate.predictions(truth[rows], predicted[rows], task="regression")
    else:
        modelgate.predictions(truth[rows], predicted[rows], y_score=scores[rows])


def red_on_fresh_rows():
    def cases(week):
        return {
            f"{name}-{history}": (
                [pytest.mark.no_regression(DATA[name][1])],
                partial(fresh_rows, name, history, week),
            )
            for name in ("mammography", "adult", "housing", "bike")
            for history in range(HISTORIES)
        }

    with tempfile.TemporaryDirectory() as folder:
        for week in range(UPDATES + 1):
            verdicts(folder, cases(week), "--modelgate-update")
        weeks = range(UPDATES + 1, UPDATES + 1 + CHECKS)
        return np.mean([share(verdicts(folder, cases(week)), "failed") for week in weeks])


def main():
    public_data.folder()
    runs = pd.DataFrame(outcomes())
    harmless, harmed = runs[runs.change != "zeroed"], runs[runs.change == "zeroed"]
    parts = {
        "A new seed or column order": harmless,
        **{f"The same, {name}": each for name, each in harmless.groupby("model")},
    }
    spread = harmless.groupby(["case", "metric"]).lost.std().rename("spread")
    is_steady = harmed.join(spread, on=["case", "metric"]).spread < STEADY
    for title, each in {
        "Subtle harm": harmed.lost.between(SUBTLE, GROSS),
        "Gross harm": harmed.lost > GROSS,
    }.items():
        parts[title] = harmed[each]
        parts[f"{title}, steady scores"] = harmed[each & is_steady]
        parts[f"{title}, other scores"] = harmed[each & ~is_steady]
    rows = [[title, len(each), each.red.mean()] for title, each in parts.items()]
    rows.append(
        [f"Fresh rows after {UPDATES} updates", 4 * HISTORIES * CHECKS, red_on_fresh_rows()]
    )
    print(tabulate(rows, ["Change", "Runs", "Red"], "github", floatfmt=".1%"))


if __name__ == "__main__":
    main()
