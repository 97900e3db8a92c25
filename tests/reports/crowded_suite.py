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

def customers(seed, broken=False):
    random, rows = np.random.default_rng(seed), 2400
    table = pd.DataFrame({
        "days_since_last_card_payment_was_declined": random.exponential(30, rows),
        "days_since_last_card_payment_was_refunded": random.exponential(30, rows),
        "fee_rate": random.normal(1.2e-5, 1e-6, rows),
        "intent": random.choice(INTENTS, rows),
        "sales_region": random.choice(["north", "south_and_overseas_territories"], rows),
        "balance": random.normal(2e7, 4e6, rows),
        "latitude": random.normal(51.50721, 1e-5, rows),
        "customer_id": [f"c{seed}-{at:05}" for at in range(rows)],
    })
    if broken:
        table.iloc[:, 0] *= 24
        table.iloc[::3, 1] = np.nan
        table["fee_rate"] += 1e-6
        table["latitude"] += 2e-5
        table["intent"] = table["intent"].str.upper()
        table["balance"] = table["balance"].astype(str)
    return table

@mark.same_schema
@mark.max_missing(0.05)
@mark.max_unseen(0.02)
@mark.max_drift(0.1, by="sales_region")
@mark.max_prediction_drift(0.1)
@mark.parametrize("broken", [False, True])
def test_new_rows(modelgate, broken):
    def risk(rows):
        return rows["fee_rate"].to_numpy()

    modelgate.data(customers(1, broken), reference=customers(0), model=risk)

@mark.beats_baseline
@mark.min_ndcg(0.8, k=5)
@mark.parametrize("noise", [0.2, 3])
def test_ranker(modelgate, noise):
    random = np.random.default_rng(0)
    signal = random.normal(size=12_000)
    query = [f"how do I dispute a card payment fee {at % 40}" for at in range(12_000)]
    scores = signal + random.normal(0, noise, 12_000)
    relevance = np.digitize(signal, [0.5, 1.5])
    modelgate.predictions(relevance, y_score=scores, groups=query, task="ranking")

@mark.min_recall(0.7, k=10)
def test_rare_hits(modelgate):
    ranked = [list(range(at, at + 10)) for at in range(300)]
    modelgate.rankings([set(range(305, 400))] * 300, ranked)

def demand():
    hours = pd.date_range("2025-01-01", periods=1200, freq="h").repeat(2)
    y = np.random.default_rng(0).poisson(20 + 3 * hours.hour) / 1e6
    shops = [f"distribution_centre_north_east_{end}" for end in ("inbound", "outbound")]
    return pd.DataFrame({"hour": hours.hour, "shop": shops * 1200}, hours), y

@mark.beats_baseline
@mark.max_mase(0.95, by="horizon")
@mark.parametrize("bias", [1, 1.3])
def test_forecast(modelgate, bias):
    def train(X, y):
        line = Ridge().fit(X[["hour"]], y)
        return lambda X: bias * line.predict(X[["hour"]])

    modelgate.cross_validate(train, *demand(), cv=6, horizon="3D", season="1D", series="shop")

@mark.min_coverage(0.85)
@mark.beats_baseline("interval_score", level=0.9)
@mark.parametrize("reach", [15, 5])
def test_intervals(modelgate, reach):
    def train(X, y):
        line = Ridge().fit(X[["hour"]], y)
        return lambda X: line.predict(X[["hour"]])[:, None] + [-reach / 1e6, reach / 1e6]

    forecast = dict(horizon="12h", season="1D", series="shop")
    modelgate.cross_validate(train, *demand(), cv=30, task="interval", **forecast)

@mark.min_exact_match(0.9, by="topic")
@mark.min_token_f1(0.5)
def test_answers(modelgate):
    def generate(prompts):
        return [f"The fee is {len(prompt) % 7} pounds, and we refund it." for prompt in prompts]

    topics = INTENTS[:3] * 40
    prompts = [f"What does {topic} cost?" for topic in topics]
    references = ["The fee is 5 pounds, and we refund it."] * 120
    modelgate.holdout(generate, prompts, references, task="text", slices={"topic": topics})

@mark.max_score("cost_in_dollars_for_each_resolved_ticket", 2e-5, by="topic")
@mark.parametrize("mean", [1e-5, 2e-5])
def test_costs(modelgate, mean):
    costs = np.random.default_rng(0).exponential(mean, 120)
    scores = {"cost_in_dollars_for_each_resolved_ticket": costs}
    modelgate.scores(scores, better="lower", slices={"topic": INTENTS[:3] * 40})
"""
