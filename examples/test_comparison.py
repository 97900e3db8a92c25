"""Several models on the same folds: is the chosen one still the best?"""

import pytest
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier


@pytest.mark.is_best("lda", "accuracy")
@pytest.mark.min_accuracy(0.95, only="lda")
def test_wines(modelgate):
    models = {
        "lda": LinearDiscriminantAnalysis(),
        "bayes": GaussianNB(),
        "knn": KNeighborsClassifier(),
    }
    modelgate.compare(models, *load_wine(return_X_y=True))
