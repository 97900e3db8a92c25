"""A suite with every kind of picture, and names and numbers that are hard to fit."""

SOURCE = """
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

mark = pytest.mark
HARMED = "HARMED" in os.environ
INTENTS = [
    f"card_payment_{end}"
    for end in "fee_charged fee_refunded not_recognised wrong_exchange_rate pending declined "
    "reverted fee_disputed".split()
]

def guesses(names, rows, right=0.8):
    random = np.random.default_rng(0)
    y = np.arange(rows) % len(names)
    guess = np.where(random.random(rows) < right, y, random.integers(len(names), size=rows))
    return np.array(names)[y], np.array(names)[guess]

@mark.no_regression("accuracy", by="region")
@mark.max_gap("accuracy", 0.05, by="region")
@mark.min_recall(0.8)
def test_churn(modelgate):
    random = np.random.default_rng(0)
    region = np.array(["north", "south", "west"])[np.arange(1800) % 3]
    y = random.integers(2, size=1800)
    signal = np.where(HARMED & (region == "south"), 0.4, 2.2) * y + random.normal(size=1800)
    X = pd.DataFrame({"tenure": signal, "visits": random.normal(size=1800)})
    modelgate.cross_validate(GaussianNB(), X, y, slices={"region": region}, name="churn")

@mark.min_recall(0.85, per_class=True)
def test_intents(modelgate):
    modelgate.predictions(*guesses(INTENTS, 1600), name="intents")

@mark.min_accuracy(0.5)
def test_products(modelgate):
    names = [f"product category {at}" for at in range(49)]
    modelgate.predictions(*guesses(names, 2000), name="products")

@mark.min_accuracy(0.5)
def test_large_counts(modelgate):
    modelgate.predictions(*guesses(range(12), 30_000), name="months")

@mark.min_accuracy(0.5)
def test_digits(modelgate):
    modelgate.cross_validate(GaussianNB(), *load_digits(return_X_y=True), name="digits")

@mark.max_mae(0.00004)
def test_tiny_target(modelgate):
    X, y = load_diabetes(return_X_y=True)
    days = pd.date_range("2020-01-01", periods=len(y))
    evaluation = modelgate.cross_validate(Ridge(0.1), X, y / 1e6, time=days, name="tiny")
    evaluation.learning_curve("mae", [0.3, 0.6, 1.0])
    evaluation.validation_curve("alpha", [1e-6, 1e-3, 1, 1000], "mae")
    evaluation.validation_curve("solver", ["svd", "cholesky", "lsqr", "sparse_cg"], "mae")

@mark.max_mae(1e6)
@mark.parametrize("scale", [7, 9000])
def test_large_target(modelgate, scale):
    X, y = load_diabetes(return_X_y=True)
    modelgate.cross_validate(Ridge(0.1), X, y * scale, name=f"times {scale}")

@mark.is_best("stiff", "mae")
def test_rivals(modelgate):
    X, y = load_diabetes(return_X_y=True)
    models = dict(stiff=Ridge(1.5), loose=Ridge(0.01), twin=Ridge(0.01), firm=Ridge(0.1))
    modelgate.compare(models, X, y / 12_000)

@mark.min_silhouette(0.1)
def test_clusters(modelgate):
    modelgate.cluster(KMeans(20), load_iris().data)

@mark.min_accuracy(0.5)
def test_raises(modelgate):
    pd.DataFrame({"a": [1]})["age"]

def test_ungated(modelgate):
    modelgate.predictions(*guesses(INTENTS[:3], 90), name="three intents")
"""
