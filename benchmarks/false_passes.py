"""How often `beats_baseline` passes a useless model, and how often a weak real one."""

import tempfile
from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.datasets import load_breast_cancer, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tabulate import tabulate
from through_pytest import verdicts

RUNS = 400
# A weak real model: this share of the targets is shuffled among themselves.
WEAK = {"classes": 0.7, "regression": 0.5}
TASKS = {
    "classes": (
        load_breast_cancer(return_X_y=True),
        [
            LogisticRegression(),
            GaussianNB(),
            KNeighborsClassifier(),
            DecisionTreeClassifier(max_depth=3),
        ],
        [None, "accuracy", "f1", "roc_auc", "average_precision", "log_loss"],
    ),
    "regression": (
        make_friedman1(2000, noise=1, random_state=0),
        [Ridge(), Ridge(300), KNeighborsRegressor(25), DecisionTreeRegressor(max_depth=2)],
        [None, "mae", "r2"],
    ),
}


def dependent_case(task, how, seed, modelgate):
    """Features and target that have nothing in common but their groups, or a slow drift."""
    random, models = np.random.default_rng(seed), TASKS[task][1]
    if how == "groups":
        groups = np.arange(500) // 20
        table = random.normal(size=(25, 6))[groups] + random.normal(0, 0.5, (500, 6))
        options = {"groups": groups}
    else:
        table = lfilter([1], [1, -0.97], random.normal(size=(500, 6)), axis=0)
        table, options = table + random.normal(size=(500, 6)), {"time": np.arange(500)}
    X, y = table[:, 1:], table[:, 0]
    if task == "classes":
        y = (y > np.median(y)).astype(int)
        y[:2] = 0, 1  # So that the first training rows hold both classes.
    model = make_pipeline(StandardScaler(), models[seed % len(models)])
    modelgate.cross_validate(model, X, y, **options)


def case(task, rows, shuffled, seed, modelgate):
    (X, y), models, _ = TASKS[task]
    random = np.random.default_rng([seed, rows])
    picked = random.choice(len(y), rows, replace=False)
    X, y = X[picked], y[picked]
    spoilt = random.choice(rows, round(shuffled * rows), replace=False)
    y[spoilt] = y[random.permutation(spoilt)]
    modelgate.cross_validate(make_pipeline(StandardScaler(), models[seed % len(models)]), X, y)


def passing(make, task, *how):
    marks = [pytest.mark.beats_baseline(metric=metric) for metric in TASKS[task][2]]
    cases = {str(seed): (marks, partial(make, task, *how, seed)) for seed in range(RUNS)}
    with tempfile.TemporaryDirectory() as folder:
        found = verdicts(folder, cases)
    passes = {}
    for verdict in (verdict for each in found.values() for verdict in each):
        passes.setdefault(verdict["metric"], []).append(verdict["result"] == "passed")
    return {metric: np.mean(each) for metric, each in passes.items()}


def main():
    rows = []
    for task in TASKS:
        columns = [passing(case, task, rows, 1) for rows in (100, 500)]
        columns += [passing(dependent_case, task, how) for how in ("groups", "time")]
        columns.append(passing(case, task, 500, WEAK[task]))
        rows += [[task, metric, *(each[metric] for each in columns)] for metric in columns[0]]
    headers = ["Task", "Metric", "Useless, 100 rows", "Useless, 500 rows"]
    headers += ["Useless, 25 groups", "Useless, by time", "Weak, 500 rows"]
    print(f"Share that passes beats_baseline, of {RUNS} runs each")
    print(tabulate(rows, headers, "github", floatfmt=".1%"))


if __name__ == "__main__":
    main()
