"""Noise excuses only so much."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import classes, holds, mark, verdict_of
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

SITE = np.repeat(np.arange(6), 1500)
Y = np.arange(len(SITE)) % 2


def by_site(error_rates, seed=0):
    wrong = np.random.default_rng(seed).random(len(Y)) < np.asarray(error_rates)[SITE]
    return lambda modelgate: modelgate.predictions(Y, Y ^ wrong, groups=SITE)


SOUND = [0.02, 0.3, 0.05, 0.1, 0.2, 0.05]
ONE_SITE_BROKEN = [1, *SOUND[1:]]


def test_a_broken_group_is_not_excused_by_there_being_few_groups(judge):
    gate, old = mark.no_worse_than("old", "accuracy"), by_site(SOUND)
    judge(by_site(ONE_SITE_BROKEN), gate, old=old).assert_missed("chance does not excuse")
    judge(by_site(SOUND, seed=1), gate, old=old).assert_passed()


def test_nor_against_the_record(judge):
    gate = mark.no_regression("accuracy")
    uneven = [0, 0.5, 0, 0, 0.5, 0]
    judge(by_site(uneven), gate, args=["--modelgate-update"]).assert_passed()
    judge(by_site(uneven, seed=1), gate).assert_passed()
    judge(by_site([0.8, *uneven[1:]]), gate).assert_missed("chance does not excuse", "-accept")


def test_nor_in_a_regression_over_time(evaluate):
    random = np.random.default_rng(0)
    y, time = random.normal(size=4000), pd.date_range("2020", periods=4000, freq="h")
    good = y + random.normal(0, np.where(np.arange(4000) < 200, 2, 0.2))
    broken = good + 2.5 * (np.arange(4000) >= 3800)
    old, new = (evaluate.predictions(y, each, time=time) for each in (good, broken))
    assert "lead over a dummy" in verdict_of(new, mark.no_worse_than("old", "mse"), old=old).message
    assert holds(old, mark.no_worse_than("new", "mse"), new=new)


class Blind(DecisionTreeClassifier):
    """Wrong wherever the last column is set."""

    def predict(self, X):
        return super().predict(X) ^ (X[:, -1] > 0)


def test_nor_among_rivals(judge):
    X = np.c_[Y ^ ((SITE == 5) & (np.arange(len(Y)) % 5 < 2)), SITE == 0].astype(float)

    def body(modelgate):
        models = {"blind": Blind(max_depth=1), "tree": DecisionTreeClassifier(max_depth=1)}
        modelgate.compare(models, X, Y, groups=SITE, cv=3)

    judge(body, mark.is_best("blind", "accuracy")).assert_missed("chance does not excuse")
    judge(body, mark.is_best("tree", "accuracy")).assert_passed()


def test_a_drop_is_excused_up_to_twice_its_limit(judge):
    X = np.c_[Y, SITE].astype(float)
    model = DecisionTreeClassifier().fit(X[:2], Y[:2])

    def swap_at_one_site(X):
        return np.c_[np.where(X[:, 1] == 0, 1 - X[:, 0], X[:, 0]), X[:, 1]]

    def body(modelgate):
        modelgate.holdout(model, X, Y ^ (SITE == 5), groups=SITE)

    judge(body, mark.max_drop("accuracy", 0.1, under=swap_at_one_site)).assert_passed("chance")
    outcome = judge(body, mark.max_drop("accuracy", 0.05, under=swap_at_one_site))
    outcome.assert_missed("too few to hold this limit")


def test_a_gap_is_excused_up_to_twice_its_limit(judge):
    y = np.arange(80) % 2

    def body(modelgate):
        said = y ^ np.isin(np.arange(80), [0, 1, 2, 3, 4, 5, 6, 40, 41])
        modelgate.predictions(y, said, slices={"half": np.arange(80) // 40})

    assert judge(body, mark.max_gap("accuracy", 0.07, by="half")).assert_passed("chance alone")
    judge(body, mark.max_gap("accuracy", 0.06, by="half")).assert_missed("Test on more")


def test_on_too_few_rows_the_verdict_says_so(judge):
    y = np.arange(20) % 2

    def wrong_on(rows):
        return lambda modelgate: modelgate.predictions(y, y ^ np.isin(np.arange(20), rows))

    gate, old = mark.no_worse_than("old", "accuracy"), wrong_on(range(6))
    judge(wrong_on(range(6, 14)), gate, old=old).assert_passed("too few to tell")
    judge(wrong_on(range(6, 16)), gate, old=old).assert_missed("too few to tell", "tolerance=")


def test_a_lucky_level_on_a_random_walk_seldom_beats_the_last_value(evaluate):
    passes = skilled = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        walk = random.normal(size=500).cumsum()
        rest = {"y_train": walk[:400], "time": np.arange(100), "task": "regression"}
        junk, step_behind = np.full(100, walk[399] + 2 * random.normal()), walk[399:-1]
        passes += holds(evaluate.predictions(walk[400:], junk, **rest), mark.beats_baseline)
        skilled += holds(evaluate.predictions(walk[400:], step_behind, **rest), mark.beats_baseline)
    assert passes <= 8 < 30 <= skilled


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 999), st.sampled_from([40, 150]), st.booleans(), st.integers(1, 3))
def test_a_dummy_never_turns_a_red_gate_green(evaluate, seed, rows, grouped, depth):
    X, y = classes(rows=rows, seed=seed, class_sep=2)
    options = {"cv": 3, "groups": np.arange(rows) % 6 if grouped else None}
    options["slices"] = {"side": np.arange(rows) % 2}
    model, dummy, old = (
        evaluate.cross_validate(each, X, y, **options)
        for each in (DecisionTreeClassifier(max_depth=depth), DummyClassifier(), GaussianNB())
    )
    for gate in (
        mark.min_balanced_accuracy(0.85),
        mark.min_roc_auc(0.8, confidence=0.9),
        mark.min_f1(0.8, per_class=True),
        mark.min_mcc(0.7, by="side"),
        mark.max_confusion(0.1),
        mark.beats_baseline,
        mark.beats_baseline("accuracy", by="side"),
        mark.beats_baseline("accuracy", baseline="old"),
        mark.no_worse_than("old", "balanced_accuracy"),
        mark.no_worse_than("old", "roc_auc"),
    ):
        assert holds(dummy, gate, old=old) <= holds(model, gate, old=old), gate
    rivals = evaluate.compare({"dummy": DummyClassifier(), "lr": LogisticRegression()}, X, y, cv=3)
    assert not holds(rivals["dummy"], mark.is_best("dummy"))
