"""Ranking: given an image of a digit, find other images of the same digit."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances


@pytest.mark.beats_baseline("ndcg", k=10)
@pytest.mark.min_ndcg(0.8, k=10)
@pytest.mark.min_mrr(0.85)
def test_similar_images(modelgate):
    images, digits = load_digits(return_X_y=True)
    distances = pairwise_distances(images[:300], images[300:])
    relevant = [np.flatnonzero(digits[300:] == digit) for digit in digits[:300]]
    modelgate.rankings(relevant, distances.argsort())
