"""A red comparison names its cause, and gives away no feature's value."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from suites import RECORD

mark, UPDATE = pytest.mark, ["--modelgate-update"]
_random = np.random.default_rng(0)
X = pd.DataFrame(_random.normal(size=(600, 3)), columns=["age", "income", "tenure"])
y = X.age + 2 * X.income + X.tenure + _random.normal(0, 0.3, 600)
CHANGES = {
    "income turned constant": lambda X: X.assign(income=0.0),
    "income went missing": lambda X: X.drop(columns="income"),
    "income changed in value": lambda X: X.assign(income=X.income / 1000),
}


class Features(TransformerMixin, BaseEstimator):
    change = None

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return type(self).change(X) if self.change else X


def causes(judge, before, after):
    judge(before, mark.no_regression("rmse"), args=UPDATE).assert_passed()
    outcome = judge(after, mark.no_regression("rmse")).assert_missed()
    assert 0 < len(outcome.verdict["causes"]) <= 5
    return outcome.says(*outcome.verdict["causes"]).verdict["causes"]


def evaluating(model, X=X, y=y, **keywords):
    return lambda modelgate: modelgate.cross_validate(model, X, y, **keywords)


@pytest.mark.parametrize("says", CHANGES)
def test_a_changed_column_is_named_first(judge, says):
    model = KNeighborsRegressor()
    first, *_, last = causes(judge, evaluating(model), evaluating(model, CHANGES[says](X)))
    assert first == f"what changed: {says}"
    assert last.startswith("worse in 5 of 5 folds")


@pytest.mark.parametrize("says", CHANGES)
def test_so_is_one_that_changes_inside_a_pipeline(judge, monkeypatch, says):
    body = evaluating(make_pipeline(Features(), KNeighborsRegressor()))

    def changed(modelgate):
        monkeypatch.setattr(Features, "change", CHANGES[says])
        body(modelgate)

    assert causes(judge, body, changed)[0].endswith(f"as it reaches the last step, {says}")


def test_a_changed_parameter_is_named_first(judge):
    found = causes(judge, evaluating(Ridge(2)), evaluating(Ridge(900)))
    assert found[0] == "what changed: alpha went from 2 to 900"


def test_fewer_rows_are_named_first(judge):
    model = KNeighborsRegressor()
    found = causes(judge, evaluating(model), evaluating(model, X[:60], y[:60]))
    assert found[0] == "what changed: the number of rows went from 600 to 60"


def test_a_library_of_another_version_is_named(judge, monkeypatch):
    def upgraded(modelgate):
        monkeypatch.setattr(pd, "__version__", "99.0")
        modelgate.predictions(y, y + 1)

    says = f"what changed: pandas went from {pd.__version__} to 99.0"
    assert causes(judge, lambda modelgate: modelgate.predictions(y, y + 0.1), upgraded) == [says]


def test_the_period_that_lost_most_is_given_by_date(judge):
    days, noise = pd.date_range("2024-01-01", periods=600), np.resize([-0.5, 0.5], 600)
    harmed = y + noise * np.where(np.arange(600) >= 480, 40, 8)
    found = causes(
        judge,
        lambda modelgate: modelgate.predictions(y, y + noise, time=days),
        lambda modelgate: modelgate.predictions(y, harmed, time=days),
    )
    assert root_mean_squared_error(y[480:], harmed[480:]) == pytest.approx(20)
    assert f"most in {days[480].date()} to {days[-1].date()} (0.500 -> 20.00)" in found[-1]


@pytest.mark.parametrize(
    ("slices", "says"), [(None, "for high values of age"), (X[["age"]], "where age >= ")]
)
def test_against_a_baseline_the_slice_that_lost_most_is_named(judge, slices, says):
    class Capped(Ridge):
        def predict(self, X):
            return super().predict(X) + 3 * (X.age.to_numpy() > 1)

    outcome = judge(evaluating(Capped(), slices=slices), mark.no_worse_than(Ridge(), "rmse"))
    assert says in outcome.assert_missed(says).verdict["causes"][0]


def test_a_loss_that_is_spread_evenly_names_no_slice(judge):
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 1

    outcome = judge(evaluating(Shifted()), mark.no_worse_than(Ridge(), "rmse")).assert_missed()
    assert outcome.verdict["causes"] == []


def test_no_feature_value_or_text_parameter_is_written_anywhere(judge):
    private = X.assign(town=np.resize(["Zyxburg", "Qwertz"], 600), salary=987654.0)

    def model(alpha, solver):
        encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
        return make_pipeline(encoder, Ridge(alpha, solver=solver))

    after = evaluating(model(900, "sparse_cg"), private.assign(town="Qwertz"))
    judge(evaluating(model(1, "cholesky"), private), mark.no_regression, args=UPDATE)
    outcome = judge(after, mark.no_regression).assert_missed("town turned", "solver has changed")
    written = Path(RECORD).read_text() + json.dumps(outcome.report) + outcome.text
    assert not [s for s in ("Zyxburg", "Qwertz", "987654", "cholesky", "sparse_cg") if s in written]
