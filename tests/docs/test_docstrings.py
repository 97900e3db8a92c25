"""Each public class and method has a numpydoc docstring whose example runs."""

import doctest
import inspect

import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from pytest_modelgate import Comparison, Evaluation, ModelGate

CLASSES = (ModelGate, Evaluation, Comparison)
METHODS = [
    value
    for kind in CLASSES
    for name, value in vars(kind).items()
    if inspect.isfunction(value) and not name.startswith("_")
]


@pytest.mark.parametrize("member", [*CLASSES, *METHODS], ids=lambda each: each.__qualname__)
def test_the_example_runs(evaluate, member):
    X, y = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    model = LogisticRegression()
    names = {"modelgate": evaluate, "model": model, "X": X, "y": y}
    names |= {"pytest": pytest, "KMeans": KMeans, "GaussianNB": GaussianNB}
    names["comparison"] = evaluate.compare({"linear": model, "bayes": GaussianNB()}, X, y)
    names["evaluation"] = names["comparison"]["linear"]
    example = doctest.DocTestParser().get_doctest(member.__doc__, names, "", None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, bool(attempted)) == (0, True)


@pytest.mark.parametrize("method", METHODS, ids=lambda each: each.__qualname__)
def test_every_parameter_is_explicit_and_described(method):
    headings = [line.partition(" : ")[0] for line in method.__doc__.splitlines() if " : " in line]
    described = [name for heading in headings for name in heading.split(", ")]
    assert described == list(inspect.signature(method).parameters)[1:]
