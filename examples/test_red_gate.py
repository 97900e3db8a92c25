"""A model that looks fine and has learned nothing. README.md explains its failure.

See it fail with: pytest examples/test_red_gate.py --runxfail
"""

import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

from pytest_modelgate import GateFailed


@pytest.mark.xfail(raises=GateFailed, strict=True, reason="the features are not scaled")
@pytest.mark.min_accuracy(0.6)
@pytest.mark.beats_baseline
def test_unscaled(modelgate):
    modelgate.cross_validate(SVC(gamma="auto"), *load_breast_cancer(return_X_y=True))
