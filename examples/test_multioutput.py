"""Several regression targets for each row: restore the 64 pixels of a noisy image."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsRegressor


@pytest.mark.beats_baseline
@pytest.mark.max_mae(1.6)
def test_denoising(modelgate):
    clean = load_digits().data
    noisy = clean + np.random.default_rng(0).normal(0, 3, clean.shape)
    modelgate.cross_validate(KNeighborsRegressor(), noisy, clean)
