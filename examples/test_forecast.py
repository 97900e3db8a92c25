"""Forecasts and intervals: the daily sales of three made-up shops, two weeks ahead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

days = pd.DataFrame({"day": pd.date_range("2024-01-01", "2025-06-30")})
X = days.merge(pd.DataFrame({"shop": ["north", "south", "west"]}), how="cross")
X["weekday"] = X["day"].dt.day_of_week
usual = X["shop"].map({"north": 40, "south": 90, "west": 200}) * (1 + 0.5 * (X["weekday"] > 4))
y = pd.Series(np.random.default_rng(0).poisson(usual))


@pytest.fixture
def regressor():
    encoder = make_column_transformer((OneHotEncoder(), ["shop", "weekday"]))
    return make_pipeline(encoder, PoissonRegressor(alpha=0.01, max_iter=500))


@pytest.mark.beats_baseline("mase")
@pytest.mark.max_mase(0.9, by="shop")
@pytest.mark.max_wape(0.1, by="horizon")
@pytest.mark.max_bias(3)
def test_sales(modelgate, regressor):
    modelgate.cross_validate(
        regressor, X, y, cv=12, time="day", horizon="14D", season="7D", series="shop"
    )


@pytest.mark.beats_baseline("interval_score", level=0.9)
@pytest.mark.min_coverage(0.85, by="shop")
def test_range_of_sales(modelgate, regressor):
    past = X["day"] < "2025"
    expected = regressor.fit(X[past], y[past]).predict(X[~past])
    reach = 1.645 * np.sqrt(expected)
    bounds = np.c_[expected - reach, expected + reach]
    modelgate.predictions(y[~past], bounds, task="interval", slices=X[~past][["shop"]])
