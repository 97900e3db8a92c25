"""How often --modelgate-quick gives the verdict of a full run, with limits near and far."""

import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import public_data
from lightgbm import LGBMClassifier
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate

from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.call import Call
from pytest_modelgate.evaluation.first_folds import on_all_folds
from pytest_modelgate.fitting.cache import FitCache
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.parallel import Workers
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.beyond_doubt import until_beyond_doubt
from pytest_modelgate.integration.markers import make_gate

MODELS = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "naive Bayes": GaussianNB(),
    "forest": RandomForestClassifier(10),
    "LightGBM": LGBMClassifier(n_estimators=15, num_leaves=8, verbose=-1),
    "shallow tree": DecisionTreeClassifier(max_depth=3),
    # On columns that are not scaled, these two are good on some folds and useless on others.
    "SGD": SGDClassifier(loss="modified_huber", max_iter=10),
    "small network": MLPClassifier((4,), max_iter=10, learning_rate_init=0.02),
}
METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc")
MOST_ROWS = 3000


def _data_sets():
    X, y = public_data.adult()
    return [
        public_data.pima(),
        (X.select_dtypes("number"), y),
        public_data.mammography(),
        datasets.load_breast_cancer(return_X_y=True),
        datasets.load_digits(return_X_y=True),
    ]


def _verdicts(model, X, y, seed, cache):
    """Of a full run and a quick one, and the folds that the quick one fitted."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(y))[:MOST_ROWS]
    X, y = np.asarray(X)[rows], np.asarray(y)[rows]
    metric = str(random.choice(METRICS))
    options = {"average": "macro"} if metric == "f1" and y.max() > 1 else {}
    probe = make_gate("beats_baseline", (metric,), options)
    required = RequiredOutputs(probe.needs().outputs, quick=True)
    fitter = Fitter(seed, cache, Workers(jobs=1))
    call = Call("cross_validate", {"model": model, "X": X, "y": y})
    (first,) = call.evaluate(Settings(cv=5), fitter, required)
    full = on_all_folds(first)
    score, gate = full.measure(probe.spec), probe
    if random.random() < 0.8:
        # From a tenth of a standard error to thirty, on either side.
        distance = random.choice([-1, 1]) * score.error * 10 ** random.uniform(-1, 1.5)
        limit = float(np.clip(score.value + distance, 0.001, 0.999))
        gate = make_gate("min_score", (metric, limit), options)
    quick = until_beyond_doubt(first, [gate])
    return gate.judge(full, None).result, gate.judge(quick, None).result, len(quick.split.folds)


def main(count="1000", first_seed="0"):
    data_sets, names, counts = _data_sets(), list(MODELS), {name: Counter() for name in MODELS}
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        cache = FitCache(lambda: Path(folder), 10**8, is_shared=False)
        for seed in range(int(first_seed), int(first_seed) + int(count)):
            name, data = names[seed % len(names)], data_sets[seed % len(data_sets)]
            full, quick, folds = _verdicts(MODELS[name], *data, seed, cache)
            counts[name].update(
                {
                    "evaluations": 1,
                    "red in full": int(full == "failed"),
                    "stopped early": int(folds < 5),
                    "same verdict": int(full == quick),
                    "wrongly green": int((full, quick) == ("failed", "passed")),
                }
            )
    columns = list(counts[names[0]])
    counts["all"] = sum(counts.values(), Counter())
    print(
        tabulate([[name, *(c[k] for k in columns)] for name, c in counts.items()], ["", *columns])
    )
