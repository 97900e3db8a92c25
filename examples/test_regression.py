"""Regression: predict how far a patient's diabetes progresses in a year."""

import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge


@pytest.mark.beats_baseline(margin=10)
@pytest.mark.max_rmse(60)
@pytest.mark.min_r2(0.4)
@pytest.mark.max_overfit("r2", 0.1)
def test_progression(modelgate):
    modelgate.cross_validate(Ridge(alpha=0.1), *load_diabetes(return_X_y=True))
