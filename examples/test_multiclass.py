"""Ten classes: one evaluation in a fixture, shared by two tests."""

import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier


@pytest.fixture(scope="module")
def digits(modelgate):
    return modelgate.cross_validate(KNeighborsClassifier(), *load_digits(return_X_y=True))


@pytest.mark.min_accuracy(0.97)
@pytest.mark.min_recall(0.9, per_class=True)
def test_digits(digits):
    assert digits.confusion_matrix().shape == (10, 10)


@pytest.mark.max_confusion(0.05)
def test_lookalikes(digits):
    pass
