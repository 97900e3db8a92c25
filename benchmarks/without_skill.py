"""How often rankings and forecasts without skill pass beats_baseline, and sound ones fail it."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from tabulate import tabulate

from pytest_modelgate import ModelGate
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.baselines import BeatsBaseline

HORIZON = 24
modelgate = ModelGate(
    lambda call: call.evaluate(Settings(**call.keywords), Fitter(), RequiredOutputs())
)


def random_scores(random, queries):
    relevance = random.permuted(np.tile([2, 1, 1] + [0] * 17, (queries, 1)), axis=1).ravel()
    query = np.repeat(np.arange(queries), 20)
    scores = random.random(len(query))
    return modelgate.predictions(relevance, y_score=scores, groups=query, task="ranking")


def shuffled_candidates(random, queries):
    candidates = np.arange(queries * 10).reshape(-1, 10)
    return modelgate.rankings(candidates[:, 0], random.permuted(candidates, axis=1))


def random_ids(random, queries):
    return modelgate.rankings(range(queries), random.integers(0, 200, (queries, 10)))


def _given(y, forecast, windows, **keywords):
    start = len(y) - windows * HORIZON
    time = range(start, len(y))
    return modelgate.predictions(
        y[start:], forecast, y_train=y[:start], time=time, horizon=HORIZON, **keywords
    )


def guessed_trend(random, windows):
    """The last value of a random walk, with a slope that is always the same."""
    y = random.normal(size=(windows + 10) * HORIZON).cumsum()
    origins = y[10 * HORIZON - 1 : -1 : HORIZON, None]
    return _given(y, (origins + 0.02 * np.arange(1, HORIZON + 1)).ravel(), windows)


def unrelated_feature(random, windows):
    y, x = random.normal(size=(2, (windows + 10) * HORIZON)).cumsum(1)
    return modelgate.cross_validate(
        LinearRegression(), x[:, None], y, time=range(len(y)), horizon=HORIZON, cv=windows
    )


def noise_around_a_drifting_level(random, windows):
    """The forecast is a guessed constant, which a slow drift can favour for many windows."""
    rows = (windows + 10) * HORIZON
    level = pd.Series(random.normal(size=rows + 500)).ewm(alpha=0.01).mean().to_numpy()[500:]
    y = 5 * level + random.normal(size=rows)
    return _given(y, np.full(windows * HORIZON, y[: 10 * HORIZON].mean() + 0.1), windows)


def sound_forecast(random, windows):
    """It knows the season, and so has 0.71 of the seasonal dummy's error."""
    season = 3 * np.sin(np.arange((windows + 10) * HORIZON) * np.pi / 6)
    y = season + random.normal(size=len(season))
    return _given(y, season[10 * HORIZON :], windows, season=12)


RANKINGS = [random_scores, shuffled_candidates, random_ids]
FORECASTS = [guessed_trend, unrelated_feature, noise_around_a_drifting_level, sound_forecast]


def share_passed(make, size, runs):
    context = Context(lambda name: (None, False), None)
    evaluations = (unwrapped(make(np.random.default_rng(seed), size)) for seed in range(runs))
    return float(
        np.mean([BeatsBaseline().judge(e, context).result == "passed" for e in evaluations])
    )


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for kinds, unit, sizes in (
        (RANKINGS, "queries", (10, 50, 200)),
        (FORECASTS, "windows", (1, 3, 5, 8, 20)),
    ):
        rows = [[make.__name__, *(share_passed(make, n, runs) for n in sizes)] for make in kinds]
        print(tabulate(rows, ["passed", *(f"{n} {unit}" for n in sizes)], floatfmt=".1%"), "\n")
