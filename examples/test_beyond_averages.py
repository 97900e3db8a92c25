"""Slices, leakage, calibration, robustness and cost. All the tests share one set of fits."""

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture(scope="module")
def tumours(modelgate):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    texture = pd.qcut(X["mean texture"], 3, labels=["smooth", "medium", "rough"])
    return modelgate.cross_validate(model, X, y, slices={"texture": texture})


@pytest.mark.min_accuracy(0.93, by="texture")
@pytest.mark.max_gap("accuracy", 0.05, by="texture")
@pytest.mark.max_slice_drop("accuracy", 0.15)
def test_no_kind_of_tumour_is_left_behind(tumours):
    pass


@pytest.mark.no_leakage
@pytest.mark.max_calibration_error(0.05)
def test_the_score_and_the_probabilities_can_be_believed(tumours):
    pass


def rounded(X):
    return X.round(2)


@pytest.mark.max_drop("accuracy", 0.03, under="noise")
@pytest.mark.max_drop("accuracy", 0.03, under="missing")
@pytest.mark.min_invariance(0.95, under=rounded)
def test_sloppy_measurements_change_little(tumours):
    pass


@pytest.mark.max_latency(100)
@pytest.mark.max_model_size(1)
def test_it_is_cheap_to_serve(tumours):
    pass
