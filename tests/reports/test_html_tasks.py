"""The pictures of new data, rankings, forecasts and intervals."""

import json

# pytester forgets what an inner run imports, and matplotlib cannot be loaded twice.
import matplotlib.backends.backend_svg
import matplotlib.figure  # noqa: F401
import numpy as np
import pandas as pd
import pytest
from scoring import mark

from pytest_modelgate.analysis.drift.plot_data import column_pictures
from pytest_modelgate.analysis.plot_data import pictures
from pytest_modelgate.evaluation.evaluation import unwrapped

Y = pd.Series(np.arange(400.0) % 7 + np.arange(400), pd.date_range("2024", periods=400))
FORECAST = {"y_train": Y[:50], "horizon": "14D", "season": "7D"}


def ranking(modelgate):
    return modelgate.rankings([{0}, {2}], [[0, 1, 2], [0, 1, 2]])


def forecast(modelgate):
    return modelgate.predictions(Y[50:], Y[50:] + 1, **FORECAST)


def interval(modelgate):
    bounds = np.c_[Y - 1 + 2 * (Y[50:].median() < Y), Y + 2][50:]
    return modelgate.predictions(Y[50:], bounds, task="interval", **FORECAST)


def test_the_numbers_behind_the_pictures(evaluate):
    by_k, errors, covered = (
        pictures(unwrapped(make(evaluate)), False) for make in (ranking, forecast, interval)
    )
    assert by_k["score_by_k"]["k"] == [1, 2, 3]
    recall = by_k["score_by_k"]["scores"]["recall"]
    assert recall == {"model": [0.5, 0.5, 1], "random": pytest.approx([1 / 3, 2 / 3, 1])}
    assert errors["forecast"]["by_horizon"]["lines"]["model"] == [1] * 14
    assert (
        covered["coverage"]["coverage"][:4] + covered["coverage"]["coverage"][-4:]
        == [1] * 4 + [0] * 4
    )
    assert len(json.dumps(errors["forecast"])) < 10_000


@pytest.mark.parametrize(
    ("body", "titles"),
    [
        (ranking, ["NDCG by k", "Recall by k"]),
        (forecast, ["Forecast against actual", "Error by horizon"]),
        (interval, ["Forecast against actual", "Coverage by horizon", "Coverage over the range"]),
    ],
)
def test_each_task_gets_its_pictures(judge, tmp_path, body, titles):
    judge(body, mark.beats_baseline, args=[f"--modelgate-report=html:{tmp_path / 'r.html'}"])
    page = (tmp_path / "r.html").read_text("utf-8")
    assert [title for title in titles if title not in page] == []
    assert "could not be drawn" not in page


@pytest.mark.parametrize(
    ("values", "show_rows", "labels"),
    [
        ([20_000_001, 20_000_002] * 500, True, ["20000001", "20000002"]),
        ([0] * 997 + [1] * 3, False, ["0.0\N{EN DASH}99.7%", "99.7\N{EN DASH}100.0%"]),
    ],
)
def test_the_ranges_of_a_column_are_told_apart(evaluate, values, show_rows, labels):
    rows = pd.DataFrame({"amount": values})
    evaluation = unwrapped(evaluate.data(rows, reference=rows.copy()))
    (picture,) = column_pictures(evaluation, ["amount"], show_rows)
    assert [label for label, *_ in picture["bars"]] == labels
