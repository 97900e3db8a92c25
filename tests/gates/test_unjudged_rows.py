"""What is not judged is not green, and what is sound stays green."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import holds, mark, verdict_of
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, precision_score
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier


def shops(sizes, error_rates, seed=0):
    """A test body: shops of these sizes, with these shares of their rows predicted wrongly."""
    random = np.random.default_rng(seed)
    shop = np.repeat(np.arange(len(sizes)), sizes)
    y = np.arange(len(shop)) % 2
    wrong = random.random(len(shop)) < np.broadcast_to(error_rates, len(sizes))[shop]

    def body(modelgate):
        return modelgate.predictions(y, y ^ wrong, slices={"shop": shop})

    body.y, body.said, body.shop = y, y ^ wrong, shop
    return body


def results(verdict):
    return {part["name"]: part["result"] for part in verdict["parts"]}


def test_small_slices_are_judged_together(judge):
    body = shops([500] + [4] * 100, [0] + [0.3] * 100)
    verdict = judge(body, mark.min_accuracy(0.9, by="shop")).assert_missed("for others").verdict
    small = body.shop > 0
    assert verdict["score"] == pytest.approx(accuracy_score(body.y[small], body.said[small]))


@mark.parametrize(
    "gate",
    [
        mark.min_accuracy(0.85, by="shop"),
        mark.min_f1(0.85, by="shop"),
        mark.max_gap("accuracy", 0.1, by="shop"),
        mark.beats_baseline(by="shop"),
        mark.max_confusion(0.15, by="shop"),
    ],
)
def test_one_bad_small_slice_is_red_and_many_sound_ones_are_not(judge, gate):
    sizes = [600, 600] + [20] * 150
    sound = judge(shops(sizes, 0.07), gate).assert_passed("others pools")
    assert {"passed", "too small"} == set(results(sound.verdict).values())
    bad = judge(shops(sizes, [0.07] * 151 + [1]), gate).assert_missed("shop = 151")
    assert all("151" in name for name, r in results(bad.verdict).items() if r == "failed")


def test_a_lone_small_slice_is_judged_as_it_is_once_it_is_over_5_percent(judge):
    y = np.arange(600) % 2

    def body(rows):
        said = np.r_[1 - y[:2], y[2:rows]]
        return lambda m: m.predictions(y[:rows], said, slices={"new": np.arange(rows) < 10})

    judge(body(600), mark.min_accuracy(0.9, by="new")).assert_passed("too few rows")
    judge(body(100), mark.min_accuracy(0.9, by="new")).assert_missed("new = True is 0.800")
    judge(body(600), mark.min_accuracy(0.9, by="new", min_rows=10)).assert_missed("new = True")


def test_a_large_slice_is_judged_on_its_few_positives(judge):
    y = np.r_[np.arange(200) % 2, np.arange(200) < 3].astype(int)
    site = {"site": np.repeat(["a", "b"], 200)}
    missed = np.r_[y[:200], np.zeros(200, int)]
    gate = mark.min_recall(0.9, by="site")
    judge(lambda m: m.predictions(y, missed, slices=site), gate).assert_missed("site = b is 0.000")
    judge(lambda m: m.predictions(y, y, slices=site), gate).assert_passed()


NO_POSITIVES = np.r_[np.arange(400) % 2, np.zeros(200, int)]
SITE = {"site": np.repeat(["a", "b", "quiet"], 200)}


@mark.parametrize("metric", ["recall", "precision", "f1"])
def test_a_slice_with_nothing_to_find_and_nothing_flagged_is_shown_as_such(judge, metric):
    outcome = judge(
        lambda m: m.predictions(NO_POSITIVES, NO_POSITIVES, slices=SITE),
        mark.min_score(metric, 0.9, by="site"),
    ).assert_passed("does not apply to site = quiet")
    assert results(outcome.verdict)["site = quiet"] == "does not apply"


@mark.parametrize("metric", ["precision", "f1", "jaccard", "balanced_accuracy"])
def test_false_alarms_in_a_slice_without_positives_are_red(judge, metric):
    said = np.r_[NO_POSITIVES[:500], np.ones(100, int)]
    gate = mark.min_score(metric, 0.9, by="site")
    judge(lambda m: m.predictions(NO_POSITIVES, said, slices=SITE), gate).assert_missed("quiet")


def test_an_auc_leaves_a_slice_of_one_class_unjudged(judge):
    def body(modelgate):
        modelgate.predictions(NO_POSITIVES, y_score=NO_POSITIVES * 0.9, slices=SITE)

    judge(body, mark.min_roc_auc(0.9, by="site")).assert_missed("33.3% of the rows", "quiet")
    judge(body, mark.min_roc_auc(0.9, by="site", max_unjudged=0.4)).assert_passed()


def nan_without_positives(y_true, y_pred):
    return precision_score(y_true, y_pred) if y_true.any() else np.nan


def raises_without_positives(y_true, y_pred):
    return int((y_true & y_pred).sum()) / int(y_true.sum())


@mark.parametrize("metric", [nan_without_positives, raises_without_positives])
def test_a_metric_that_fails_on_a_slice_is_red(judge, metric):
    for gate in (mark.min_score(metric, 0.9, by="site"), mark.max_gap(metric, 0.1, by="site")):
        outcome = judge(lambda m: m.predictions(NO_POSITIVES, NO_POSITIVES, slices=SITE), gate)
        outcome.assert_missed("for site = quiet")


def test_a_count_holds_for_each_slice_however_small(judge):
    body = shops([100] + [10] * 20, [0] + [1] * 20)
    judge(body, mark.max_score("false_negatives", 5, by="shop")).assert_passed()
    judge(body, mark.max_score("false_negatives", 4, by="shop")).assert_missed()


def test_calibrated_small_slices_stay_green(evaluate):
    random = np.random.default_rng(0)
    p = random.random(6000)
    y, shop = random.random(6000) < p, np.arange(6000) // 20
    gate = mark.max_calibration_error(0.05, by="shop")
    assert holds(evaluate.predictions(y, y_score=p, slices={"shop": shop}), gate)
    p[:20] = np.where(y[:20], 0.01, 0.99)
    assert not holds(evaluate.predictions(y, y_score=p, slices={"shop": shop}), gate)


def test_rows_that_a_clusterer_calls_noise(judge):
    blobs = make_blobs(400, centers=[[0, 0], [20, 20]], cluster_std=0.3, random_state=0)[0]

    def with_strays(count):
        strays = np.random.default_rng(0).uniform(30, 3000, (count, 2))
        return lambda modelgate: modelgate.cluster(DBSCAN(1), np.r_[blobs, strays])

    judge(with_strays(10), mark.min_silhouette(0.8)).assert_passed()
    judge(with_strays(100), mark.min_silhouette(0.8)).assert_missed("20.0% are labelled as noise")
    judge(with_strays(100), mark.min_silhouette(0.8, max_unjudged=0.25)).assert_passed()


def test_classes_without_a_test_row(judge):
    X, y = make_blobs([300, 300, 300, 20], center_box=(-99, 99), random_state=0)
    held = np.arange(len(y)) % 2 == 0
    model, train = GaussianNB().fit(X[~held], y[~held]), (X[~held], y[~held])

    def tested(classes, **more):
        rows = held & (y < classes)
        return lambda modelgate: modelgate.holdout(model, X[rows], y[rows], **more)

    judge(tested(3, train=train), mark.min_f1(0.9)).assert_passed("no test row of class 3")
    judge(tested(2, train=train), mark.min_f1(0.9)).assert_missed("no test row (2, 3)")
    judge(tested(2), mark.min_accuracy(0.9)).assert_missed("50.0% of the classes")
    judge(tested(2, train=train), mark.min_recall(0.9, label=1)).assert_passed()
    cv = PredefinedSplit(np.where(held & (y < 2), 0, -1))
    outcome = judge(lambda m: m.cross_validate(GaussianNB(), X, y, cv=cv), mark.min_accuracy(0.9))
    outcome.assert_missed("no test row (2, 3)")


def test_invariance_is_of_the_rows_that_change(judge):
    X = np.linspace(-1, 1, 400)[:, None]
    model = DecisionTreeClassifier().fit(X / 2, X[:, 0] > 0)

    def body(modelgate):
        modelgate.holdout(model, X, X[:, 0] > 0)

    flips = mark.min_invariance(0.9, under=lambda X: np.where(X > 0.95, -X, X))
    assert judge(body, flips).assert_missed("of the 10 rows that it changes").verdict["score"] == 0
    judge(body, mark.min_invariance(0.9, under=lambda X: np.minimum(X, 0.95))).assert_passed()


def test_a_verdict_on_one_class_names_it(judge):
    y = np.array(["ham", "spam"] * 50)
    gates = mark.min_recall(0.9), mark.min_accuracy(0.9)
    outcome = judge(lambda m: m.predictions(y, y, pos_label="spam"), *gates)
    outcome.assert_passed("min_recall of class spam")
    assert [verdict["positive_class"] for verdict in outcome.verdicts] == ["spam", None]


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([14, 20, 29, 30, 80, 400]), min_size=1, max_size=12),
    st.integers(0, 11),
    st.integers(0, 99),
)
def test_a_slice_that_is_all_wrong_is_never_green(evaluate, sizes, bad, seed):
    sizes = [300, 300, *sizes]
    rates = np.full(len(sizes), 0.03)
    before = shops(sizes, rates, seed)(evaluate)
    rates[bad % len(sizes)] = 1
    after = shops(sizes, rates, seed)(evaluate)
    for gate in (
        mark.min_accuracy(0.8, by="shop"),
        mark.min_precision(0.8, by="shop"),
        mark.min_recall(0.8, by="shop", per_class=True),
        mark.min_mcc(0.6, by="shop"),
        mark.min_score(accuracy_score, 0.8, by="shop"),
        mark.max_confusion(0.2, by="shop"),
        mark.max_gap("f1", 0.2, by="shop"),
        mark.beats_baseline(by="shop"),
        mark.no_worse_than("before", "accuracy", by="shop"),
        mark.no_worse_than("before", "f1", by="shop", tolerance=0.1),
    ):
        assert verdict_of(after, gate, before=before).result == "failed", gate
