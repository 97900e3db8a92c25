"""Small data and short cuts for the tests of scores and gates."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import KFold

from pytest_modelgate import GateUsageError
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.run_gates import judge_all
from pytest_modelgate.integration.markers import make_gate

mark = pytest.mark
FOLDS = KFold(3, shuffle=True, random_state=1)


def classes(count=2, rows=150, seed=0, **options):
    return datasets.make_classification(
        rows, 6, n_informative=4, n_classes=count, random_state=seed, **options
    )


def numbers(outputs=1, rows=150):
    X, y = datasets.make_regression(rows, 4, n_targets=outputs, noise=30, random_state=0)
    return X, y + 1000


def label_sets(rows=150):
    X, _ = classes(rows=rows)
    noise = np.random.default_rng(0).normal(size=(rows, 3))
    return X, (X[:, :3] + noise > [-1, 0, 1]).astype(int)


def class_columns(rows=150):
    X, _ = classes(rows=rows)
    return X, np.digitize(X[:, :2], [-1, 1]) + 1


def outcomes(tp=0, fp=0, fn=0, tn=0):
    """y_true and y_pred with these counts."""
    counts = [tp, fp, fn, tn]
    return np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts)


def gate_of(marker):
    return make_gate(marker.name, marker.args, marker.kwargs)


def result_of(evaluation, marker, **fixtures):
    """One gate on one evaluation, without the cost of a pytest run."""
    context = Context(lambda name: (unwrapped(fixtures[name]), False), None)
    (result,), problems = judge_all([gate_of(marker)], [unwrapped(evaluation)], context, True)
    if problems:
        raise problems[0]
    return result


def verdict_of(evaluation, marker, **fixtures):
    (verdict,) = result_of(evaluation, marker, **fixtures).verdicts
    return verdict


def holds(evaluation, marker, **fixtures):
    return verdict_of(evaluation, marker, **fixtures).result == "passed"


def refused(phrase):
    return pytest.raises(GateUsageError, check=lambda error: phrase in str(error))


def exactly(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-12)
