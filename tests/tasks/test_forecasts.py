"""Forecasts: windows, naive dummies and metrics against plain loops, and the gates on them."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import exactly, holds, mark, refused, result_of, verdict_of
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss

from pytest_modelgate.evaluation.evaluation import unwrapped

DAY = pd.Timedelta(days=1)
WEEKLY = {"time": "day", "series": "shop", "horizon": "10D", "season": "7D"}


class Column(RegressorMixin, BaseEstimator):
    """Predicts what one column of X holds."""

    def __init__(self, name="forecast"):
        self.name = name

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[self.name].to_numpy()


def shops(seed=0, days=150):
    """Three series of different lengths and scales, with days missing and the rows mixed."""
    random = np.random.default_rng(seed)
    parts = []
    for shop, size, start in (("a", 10, 0), ("b", 100, 20), ("c", 1000, 40)):
        day = pd.date_range("2024-01-01", periods=days)[start:]
        level = size * (2 + np.sin(day.day_of_week.to_numpy()))
        sales = level + size * random.normal(0, 0.1, len(day))
        parts.append(pd.DataFrame({"day": day, "shop": shop, "forecast": level, "sales": sales}))
    table = pd.concat(parts).sample(frac=0.9, random_state=seed).reset_index(drop=True)
    return table.drop(columns="sales"), table["sales"]


def windows_by_hand(days, count, horizon, gap):
    for back in range(count, 0, -1):
        start = days.max() - back * horizon
        yield days <= start - gap, (days > start) & (days <= start + horizon)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(1, 6), st.integers(3, 14), st.integers(0, 9))
def test_windows_the_seasonal_dummy_and_mase_equal_a_plain_loop(evaluate, seed, cv, horizon, gap):
    X, y = shops(seed)
    keywords = WEEKLY | {"horizon": f"{horizon}D", "gap": gap * DAY}
    evaluation = evaluate.cross_validate(Column(), X, y, cv=cv, **keywords)
    folds, naive, scaled = unwrapped(evaluation).split.folds, [], []
    by_hand = windows_by_hand(X["day"], cv, horizon * DAY, gap * DAY)
    for fold, (train, test) in zip(folds, by_hand, strict=True):
        assert (set(fold.train), set(fold.test)) == (set(X.index[train]), set(X.index[test]))
        known = dict(
            zip(zip(X["shop"][train], X["day"][train], strict=True), y[train], strict=True)
        )
        changes = {shop: [] for shop in "abc"}
        for (shop, day), value in known.items():
            if (shop, day - 7 * DAY) in known:
                changes[shop].append(abs(value - known[shop, day - 7 * DAY]))
        naive.append([]), scaled.append([])
        for row, (day, shop, forecast) in X[test].iterrows():
            earlier = ((shop, day - 7 * weeks * DAY) for weeks in range(1, 30))
            naive[-1].append(abs(y[row] - next(known[key] for key in earlier if key in known)))
            scaled[-1].append(abs(y[row] - forecast) / np.mean(changes[shop]))

    def mean(errors):
        is_pooled = min(map(len, errors)) < 5
        return np.concatenate(errors).mean() if is_pooled else np.mean(list(map(np.mean, errors)))

    assert evaluation.score("mase") == pytest.approx(mean(scaled))
    verdict = verdict_of(evaluation, mark.beats_baseline("mae"))
    assert verdict.reference == pytest.approx(mean(naive))


def test_wape_bias_and_pinball_equal_their_definitions(evaluate):
    y, errors, weight = np.random.default_rng(0).gamma(2, size=(3, 200))
    evaluation = evaluate.predictions(y, y + 1 - errors, sample_weight=weight)
    assert evaluation.score("wape") == exactly(weight @ abs(1 - errors) / (weight @ y))
    assert evaluation.score("bias") == exactly(abs(np.average(1 - errors, weights=weight)))
    expected = mean_pinball_loss(y, y + 1 - errors, alpha=0.8, sample_weight=weight)
    assert evaluation.score("pinball", quantile=0.8) == exactly(expected)


@pytest.mark.parametrize(("shift", "shown"), [(2, "+2.000: too high"), (-2, "-2.000: too low")])
def test_bias_is_gated_by_size_and_shown_with_its_sign(judge, shift, shown):
    y = np.linspace(5, 9, 50)
    outcome = judge(lambda modelgate: modelgate.predictions(y, y + shift), mark.max_bias(1))
    outcome.assert_missed(shown)


def test_a_constant_quantile_does_not_beat_the_pinball_dummy(evaluate):
    y = np.random.default_rng(0).normal(size=2000)
    constant = evaluate.predictions(y, np.full(2000, 1.28))
    assert not holds(constant, mark.beats_baseline("pinball", quantile=0.9))


def test_the_general_gates_judge_a_forecast_and_name_dates(judge):
    X, y = shops()
    marks = [
        mark.max_mase(0.9, by="shop"),
        mark.max_wape(0.07, by="horizon", min_rows=10),
        mark.max_mase(1.1, per_fold=True),
        mark.max_bias(20),
        mark.beats_baseline("mase"),
        mark.no_worse_than(Column(), "mase"),
        mark.no_regression("mase"),
    ]

    def judged(model, *args):
        table = X.assign(high=X["forecast"] * 1.2)
        return judge(lambda m: m.cross_validate(model, table, y, cv=8, **WEEKLY), *marks, args=args)

    judged(Column(), "--modelgate-update").assert_passed("8 windows of 10D")
    outcome = judged(Column("high")).assert_missed(
        "horizon = day ", "2024-05-20 to 2024-05-29", "worst of 8 windows: 2024-", "c at 2024-"
    )
    assert outcome.results == ["failed"] * len(marks)
    assert not re.search(r"fold \d\b(?!\.)", outcome.words)


def test_a_fit_that_fails_is_named_by_its_dates(evaluate):
    with refused("Column, 2024-05-20 to 2024-05-29: predict"):
        evaluate.cross_validate(Column("absent"), *shops(), cv=1, **WEEKLY)


def test_one_window_has_a_margin_of_error_of_its_own(evaluate):
    evaluation = evaluate.cross_validate(Column(), *shops(), cv=2, **WEEKLY | {"horizon": "40D"})
    verdict = verdict_of(evaluation, mark.beats_baseline("mase", per_fold=True))
    assert all(part.error for part in verdict.parts) and len(verdict.parts) == 2


def random_walk():
    steps = np.random.default_rng(0).normal(size=(2, 600))
    y = pd.Series(steps[0].cumsum(), pd.date_range("2020-01-01", periods=600))
    X = pd.DataFrame({"yesterday": y.shift(), "forecast": y.shift() + 0.6 * steps[1]})
    return X[1:], y[1:]


def test_a_model_that_is_worse_than_yesterdays_value_does_not_beat_the_baseline(evaluate):
    X, y = random_walk()
    stated = evaluate.cross_validate(Column(), X[["forecast"]], y, season=1)
    for evaluation in (stated, evaluate.cross_validate(Column(), X, y)):
        verdict = verdict_of(evaluation, mark.beats_baseline)
        assert verdict.result == "failed" and "the previous value" in verdict.message
        assert verdict.reference == pytest.approx(1, abs=0.05)


def test_a_lagged_column_that_reaches_into_the_window_is_refused(evaluate):
    X, y = random_walk()
    with refused("'yesterday' holds an earlier value"):
        evaluate.cross_validate(Column(), X, y, horizon="14D")
    assert evaluate.cross_validate(Column(), X, y, horizon="1D", cv=30).score("mae") < 2


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("end", ["2024-04-10 23:00", "2024-11-06 23:00"])
def test_days_follow_the_local_clock_across_daylight_saving(evaluate, end, as_text):
    times = pd.date_range(end=end, periods=2000, freq="h", tz="Europe/Berlin")
    X = pd.DataFrame({"when": times.astype(str) if as_text else times, "forecast": 0.0})
    evaluation = evaluate.cross_validate(
        Column(), X, times.hour.to_numpy(float), time="when", horizon="7D", season="7D", cv=4
    )
    folds = unwrapped(evaluation).split.folds
    assert all(fold.name.endswith("23:00") and " 00:00 to " in fold.name for fold in folds)
    assert {len(fold.test) for fold in folds} in ({168, 167}, {168, 169})
    assert "has a perfect rmse" in verdict_of(evaluation, mark.beats_baseline).message


def test_forecasts_made_elsewhere_meet_the_same_dummies(evaluate):
    X, y = shops()
    folds = evaluate.cross_validate(Column(), X, y, cv=1, **WEEKLY)
    train = X["day"] <= X["day"].max() - 10 * DAY
    holdout = evaluate.holdout(Column(), X[~train], y[~train], train=(X[train], y[train]), **WEEKLY)
    y = y.set_axis(pd.MultiIndex.from_frame(X[["shop", "day"]]))
    given = evaluate.predictions(
        y[~train.values], X["forecast"][~train].values, y_train=y[train.values],
        series="shop", horizon="10D", season="7D",
    )  # fmt: skip
    verdicts = [verdict_of(each, mark.beats_baseline("mase")) for each in (folds, holdout, given)]
    for verdict in verdicts[1:]:
        assert verdict.score == exactly(verdicts[0].score)
        assert verdict.reference == exactly(verdicts[0].reference)


def test_a_series_without_a_scale_counts_as_unjudged(evaluate):
    X, y = shops()
    evaluation = evaluate.cross_validate(Column(), X, y.where(X["shop"] != "a", 1), **WEEKLY)
    verdict = verdict_of(evaluation, mark.max_mase(2))
    assert verdict.result == "failed" and "never changes" in verdict.message
    assert holds(evaluation, mark.max_mase(2, max_unjudged=0.5))


def test_each_series_has_dummies_of_its_own(evaluate):
    X, y = shops()
    X["forecast"] = y.groupby(X["shop"]).transform("mean")
    keywords = {"time": "day", "horizon": "7D", "cv": 8}
    assert holds(evaluate.cross_validate(Column(), X, y, **keywords), mark.beats_baseline)
    apart = evaluate.cross_validate(Column(), X, y, series="shop", **keywords)
    assert not holds(apart, mark.beats_baseline)


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"horizon": "1M"}, "count timestamps"),
        ({"horizon": "7"}, "must be a duration"),
        ({"horizon": 0}, "must be a duration"),
        ({"season": 1.5}, "must be a duration"),
        ({"horizon": "100D"}, "nothing to train on"),
        ({"horizon": 10**30}, "nothing to train on"),
        ({"gap": "200D"}, "nothing to train on"),
        ({"horizon": None, "gap": 1}, "Add horizon="),
        ({"cv": 0.2}, "number of windows"),
        ({"time": None}, "Pass time="),
        ({"time": "forecast"}, "needs a date"),
        ({"series": "shops"}, "Did you mean shop?"),
        ({"series": None}, "has several"),
        ({"season": "400D"}, "no seasonal dummy"),
    ],
)
def test_keywords_that_cannot_be_obeyed_are_refused(evaluate, keywords, phrase):
    with refused(phrase):
        holds(evaluate.cross_validate(Column(), *shops(), **WEEKLY | keywords), mark.beats_baseline)


def test_mase_needs_time_and_training_rows(evaluate):
    X, y = shops()
    with refused("Pass time="):
        evaluate.cross_validate(DummyRegressor(), X, y).score("mase")
    with refused("y_train="):
        evaluate.predictions(y, X["forecast"]).score("mase")
    assert evaluate.predictions([5.5, 6], [5.5, 9], y_train=[0, 1, 4]).score("mase") == 0.75


DAYS = pd.date_range("2023-12-20", periods=60)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%b %d, %Y", "%Y%m%d"],
)
def test_dates_as_text_are_read_if_there_is_one_way_to(evaluate, form):
    X = pd.DataFrame({"day": DAYS.strftime(form), "forecast": 1.0})
    evaluation = evaluate.cross_validate(Column(), X, np.arange(60.0), time="day", horizon="7D")
    assert unwrapped(evaluation).split.folds[-1].name == "2024-02-11 to 2024-02-17"


@pytest.mark.parametrize(
    ("texts", "phrase"),
    [
        (pd.date_range("2020", periods=60, freq="MS").strftime("%d/%m/%Y"), "month first or day"),
        (DAYS.strftime("%d/%m/%y"), "day first or year first"),
        (DAYS.strftime("%A"), "cannot be read"),
    ],
)
def test_other_text_is_refused_by_the_name_of_its_column(evaluate, texts, phrase):
    X = pd.DataFrame({"day": texts, "forecast": 1.0})
    with refused("The time column 'day'") as caught:
        evaluate.cross_validate(LinearRegression(), X, np.arange(60.0), time="day")
    assert phrase in str(caught.value)


@pytest.mark.parametrize("season", ["7D", 168])
def test_on_bike_rentals_a_booster_needs_the_hour_to_beat_last_week(evaluate, data_folder, season):
    table = pd.read_csv(data_folder / "bike_hourly.csv.gz")
    time = table["dteday"] + " " + table["hr"].astype(str) + ":00"
    X, y = table.drop(columns=["instant", "dteday", "casual", "registered", "cnt"]), table["cnt"]
    keywords = {"time": time, "cv": 8, "horizon": "7D", "season": season}
    model = HistGradientBoostingRegressor(loss="poisson", max_iter=60, learning_rate=0.2)
    for columns, expected in ((X, "passed"), (X.drop(columns="hr"), "failed")):
        evaluation = evaluate.cross_validate(model, columns, y, **keywords)
        (verdict,) = result_of(evaluation, mark.beats_baseline("mae")).verdicts
        assert (verdict.result, verdict.reference_name) == (
            expected,
            "dummy (the value 7D earlier)",
        )


def test_without_a_horizon_the_last_value_is_that_of_the_training_rows(evaluate):
    y = pd.Series(np.arange(100.0), pd.date_range("2020", periods=100))
    evaluation = evaluate.predictions(y[81::2], y[81::2] + 0.5, y_train=y[:90:2])
    assert verdict_of(evaluation, mark.beats_baseline("mae")).reference == exactly(5.2)


def test_one_window_without_earlier_rows_has_no_dummy(evaluate):
    evaluation = evaluate.predictions(DAYS.day / 2, DAYS.day / 3, time=DAYS, horizon="60D")
    with refused("Nothing is known before"):
        holds(evaluation, mark.beats_baseline)


def test_a_forecast_that_keeps_guessing_a_trend_seldom_passes(evaluate):
    def passes(seed):
        y = np.random.default_rng(seed).normal(size=432).cumsum()
        forecast = (y[239:-1:24, None] + 0.02 * np.arange(1, 25)).ravel()
        keywords = {"y_train": y[:240], "time": range(240, 432), "horizon": 24}
        return holds(evaluate.predictions(y[240:], forecast, **keywords), mark.beats_baseline)

    assert sum(map(passes, range(100))) <= 5


def test_classes_and_several_outputs_can_have_a_horizon(evaluate):
    X, y = shops()
    keywords = {"time": "day", "horizon": "10D"}
    classes = evaluate.cross_validate(DummyClassifier(), X, y > y.median(), **keywords)
    assert not holds(classes, mark.beats_baseline(by="horizon"))
    one, both = (
        evaluate.cross_validate(DummyRegressor(), X, each, **WEEKLY)
        for each in (y, np.c_[y, 2 * y])
    )
    assert both.score("mase") == pytest.approx(one.score("mase"))
    assert "7D earlier" in verdict_of(both, mark.beats_baseline("wape")).message


def test_one_constant_for_many_like_series_has_no_skill(evaluate):
    days = pd.DataFrame({"day": DAYS, "forecast": 5.0})
    X = days.merge(pd.DataFrame({"shop": range(200)}), how="cross")
    y = np.random.default_rng(0).poisson(5, len(X))
    evaluation = evaluate.cross_validate(Column(), X, y, **WEEKLY | {"horizon": "7D"})
    assert not holds(evaluation, mark.beats_baseline("mae"))
