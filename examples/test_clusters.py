"""Clustering: are the clusters real, and do they match the known species?"""

import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris


@pytest.mark.beats_baseline
@pytest.mark.min_silhouette(0.5)
@pytest.mark.min_score("adjusted_rand_score", 0.5)
def test_species(modelgate):
    modelgate.cluster(KMeans(2, n_init=5), *load_iris(return_X_y=True))
