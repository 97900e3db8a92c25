"""How the cost of a gate grows with its input, and how soon an input past a limit is refused.

Usage: python benchmarks/growth.py. All times are CPU times.
"""

import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
from ranking_speed import seconds
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import GaussianNB
from tabulate import tabulate

from pytest_modelgate import GateUsageError, ModelGate
from pytest_modelgate.data.packed_folds import Replays
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.run_gates import judge_all
from pytest_modelgate.integration.markers import make_gate


def gated(method, arguments, keywords, marker, *limits, **options):
    """The work of a test that has this marker, and makes this one call."""

    def work():
        gate = make_gate(marker, limits, options)
        modelgate = ModelGate(
            lambda call: call.evaluate(Settings(**{"cv": 5} | call.keywords), Fitter(), needs)
        )
        needs = RequiredOutputs.union([gate.needs()])
        evaluation = unwrapped(getattr(modelgate, method)(*arguments, **keywords))
        (result,), problems = judge_all([gate], [evaluation], Context(None, None), True)
        assert not problems, problems
        assert result.verdicts[0].score is not None, result.verdicts[0].message

    return work


def random():
    return np.random.default_rng(0)


def per_class(classes):
    y = np.arange(classes * 50) % classes
    predicted = np.where(random().random(len(y)) < 0.7, y, 0)
    task = {"task": "classification"}
    return gated("predictions", (y, predicted), task, "min_recall", 0.1, per_class=True)


def wide(columns):
    X = pd.DataFrame(random().normal(size=(1000, columns))).add_prefix("c")
    return "cross_validate", (GaussianNB(), X, np.arange(len(X)) % 2), {}


def by_slice(slices):
    y = random().integers(0, 2, slices * 400)
    keywords = {"slices": {"s": np.arange(len(y)) % slices}}
    return gated("predictions", (y, y), keywords, "beats_baseline", by="s")


def of_samples(rows, metric):
    scores = random().random((rows, 6))
    y = (scores + random().normal(0, 0.2, scores.shape) > 0.5).astype(int)
    y[:, :2] = 0, 1
    given = (y, (scores > 0.5).astype(int))
    return gated("predictions", given, {"y_score": scores}, f"min_{metric}", 0.1, average="samples")


def text(rows):
    words = random().integers(0, 5000, (2, rows, 20)).astype(str)
    answers = [[" ".join(row) for row in side.tolist()] for side in words]
    return gated("predictions", answers, {"task": "text"}, "min_score", "token_f1", 0.5)


def ranking(rows):
    draw = random()
    keywords = {"y_score": draw.random(rows), "groups": draw.integers(0, rows // 50, rows)}
    relevance = draw.choice(4, rows, p=[0.7, 0.15, 0.1, 0.05])
    return gated("predictions", (relevance,), keywords | {"task": "ranking"}, "beats_baseline")


def forecast(series):
    days = np.tile(pd.date_range("2020-01-01", periods=200), series)
    y = 10 + random().normal(size=len(days))
    keywords = {"time": days, "series": np.arange(series).repeat(200), "horizon": 7}
    return gated("predictions", (y, np.full(len(y), 10.0)), keywords, "beats_baseline", "mae")


def drift(rows, columns):
    new, reference = map(pd.DataFrame, random().normal(size=(2, rows, columns)))
    return gated("data", (new,), {"reference": reference}, "max_drift", 0.2)


PATHS = {
    "per_class, classes": (100, per_class),
    "max_drop, columns": (200, lambda n: gated(*wide(n), "max_drop", "f1", 0.5, under="noise")),
    "max_slice_drop, columns": (200, lambda n: gated(*wide(n), "max_slice_drop", "accuracy", 0.5)),
    "beats_baseline, slices": (50, by_slice),
    "f1 of samples, rows": (20_000, lambda n: of_samples(n, "f1")),
    "roc_auc of samples, rows": (20_000, lambda n: of_samples(n, "roc_auc")),
    "text, rows": (5_000, text),
    "beats_baseline of a ranking, rows": (100_000, ranking),
    "beats_baseline of a forecast, series": (300, forecast),
    "max_drift, rows": (50_000, lambda n: drift(n, 10)),
    "max_drift, columns": (100, lambda n: drift(1000, n)),
}


def growth(name):
    size, make = PATHS[name]
    small, large = seconds(make(size), 3), seconds(make(10 * size), 2)
    return name, f"{size:,}", small, large, large / small


def refusal(rows):
    """The peak memory, in MB, of refusing a leave-one-out generator."""
    X = random().normal(size=(rows, 2))
    cv = Replays()
    keywords = {"cv": cv.of(LeaveOneOut().split(X))}
    tracemalloc.start()
    with suppress(GateUsageError):
        gated("cross_validate", (GaussianNB(), X, X[:, 0] > 0), keywords, "beats_baseline")()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    header = ["gate, and what grows", "size", "seconds", "at 10 times the size", "ratio"]
    print(tabulate(map(growth, PATHS), header, floatfmt=".2f"))
    print(f"Refusing leave-one-out pairs of 22,000 rows allocates {refusal(22_000):.0f} MB")


if __name__ == "__main__":
    main()
