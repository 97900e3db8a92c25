"""The model against dummies, against the one in production, and against its rivals."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scoring import (
    FOLDS,
    classes,
    exactly,
    holds,
    mark,
    numbers,
    outcomes,
    refused,
    verdict_of,
)
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, get_scorer
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

X, y = classes(rows=400, class_sep=1.5)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)


def stump():
    return DecisionTreeClassifier(max_depth=1, splitter="random", random_state=0)


@pytest.mark.parametrize(
    ("name", "data", "dummy"),
    [
        ("accuracy", classes(weights=[0.8]), DummyClassifier()),
        ("f1", classes(weights=[0.8]), DummyClassifier(strategy="constant", constant=1)),
        ("balanced_accuracy", classes(3), DummyClassifier()),
        ("roc_auc", classes(), DummyClassifier()),
        ("neg_log_loss", classes(weights=[0.8]), DummyClassifier()),
        ("neg_mean_squared_error", (X, np.exp(X[:, 0])), DummyRegressor()),
        ("neg_mean_absolute_error", (X, np.exp(X[:, 0])), DummyRegressor(strategy="median")),
    ],
)
def test_the_strongest_dummy_scores_as_in_scikit_learn(evaluate, name, data, dummy):
    model = Ridge() if isinstance(dummy, DummyRegressor) else GaussianNB()
    verdict = verdict_of(evaluate.cross_validate(model, *data, cv=FOLDS), mark.beats_baseline(name))
    expected = cross_val_score(dummy, *data, cv=FOLDS, scoring=name).mean()
    assert verdict.reference == exactly(abs(expected))


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "recall_weighted"])
def test_among_many_classes_the_strongest_constant_is_found(evaluate, name):
    truth = np.repeat(np.arange(60), np.random.default_rng(0).permutation(60) + 5)
    # The training rows favour other classes than the test rows do.
    evaluation = evaluate.predictions(truth, truth, y_train=59 - truth)
    constants = [DummyClassifier(strategy="constant", constant=each) for each in range(60)]
    best = max(get_scorer(name)(each.fit(truth, truth), truth, truth) for each in constants)
    assert verdict_of(evaluation, mark.beats_baseline(name)).reference == exactly(best)


def test_each_of_many_classes_is_held_against_always_naming_it(evaluate):
    truth = np.repeat(np.arange(30), np.arange(30) + 20)
    evaluation = evaluate.predictions(truth, truth)
    for label in (0, 17, 29):
        expected = f1_score(truth == label, np.ones(len(truth), bool))
        verdict = verdict_of(evaluation, mark.beats_baseline("f1", label=label))
        assert verdict.reference == exactly(expected)


def test_a_guessing_dummy_counts_at_its_expected_score(evaluate):
    evaluation = evaluate.predictions(*outcomes(tp=15, fn=5, fp=5, tn=75))
    verdict = verdict_of(evaluation, mark.beats_baseline("f1_macro"))
    assert (verdict.reference, verdict.result) == (exactly(0.5), "passed")
    assert "guessing by class share" in verdict.reference_name


def test_noise_does_not_beat_always_answering_positive(judge):
    noise, mostly = np.random.default_rng(0).normal(size=(500, 3)), np.arange(500) % 10 > 0
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(LogisticRegression(), noise, mostly),
        mark.min_f1(0.94),
        mark.beats_baseline("f1"),
    )
    assert outcome.assert_missed("always True", "0.947").results == ["passed", "failed"]


@pytest.mark.parametrize("average", ["micro", "samples"])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_class_shares_alone_do_not_beat_the_baseline(evaluate, name, average):
    sets = (np.random.default_rng(0).random((60, 3)) < [0.9, 0.4, 0.1]).astype(int)
    sets = sets[np.ptp(sets, axis=1) > 0]
    evaluation = evaluate.predictions(sets, y_score=np.tile(sets.mean(0), (len(sets), 1)))
    assert evaluation.score(name, average=average) > 0.75
    assert not holds(evaluation, mark.beats_baseline(name, average=average))


def test_no_constant_beats_the_baseline(evaluate):
    random = np.random.default_rng(0)
    amounts = random.lognormal(size=2000)
    pinball = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    for metric, constant in [(pinball, np.quantile(amounts, 0.9)), ("mape", np.exp(-1))]:
        evaluation = evaluate.predictions(amounts, np.full(2000, constant))
        assert not holds(evaluation, mark.beats_baseline(metric))
    sets = (random.random((2000, 8)) < [0.45, 0.44, 0.43, *[0.02] * 5]).astype(int)
    evaluation = evaluate.predictions(sets, np.tile([1, 1, 1, 0, 0, 0, 0, 0], (2000, 1)))
    assert not holds(evaluation, mark.beats_baseline("f1_micro"))
    shades = random.choice(5, (2000, 2), p=[0.3, 0.1, 0.2, 0.15, 0.25])
    for metric in ("mae", "rmse"):
        evaluation = evaluate.predictions(shades, np.full_like(shades, 2))
        assert not holds(evaluation, mark.beats_baseline(metric))


def test_a_forecast_must_beat_the_last_value(evaluate):
    walk = np.arange(300.0) + np.random.default_rng(0).normal(size=300)
    evaluation = evaluate.cross_validate(
        DummyRegressor(strategy="quantile", quantile=0.9), walk[:, None], walk, time=np.arange(300)
    )
    verdict = verdict_of(evaluation, mark.beats_baseline)
    assert (verdict.result, verdict.reference_name) == ("failed", "dummy (the last value)")


def test_dummies_learn_from_the_training_targets_where_given(evaluate):
    truth = np.linspace(10, 20, 50)
    for y_train, constant in [(None, 15), (np.full(9, 0.5), 0.5)]:
        evaluation = evaluate.predictions(truth, truth + 0.1, y_train=y_train)
        expected = metrics.root_mean_squared_error(truth, np.full(50, constant))
        assert verdict_of(evaluation, mark.beats_baseline).reference == exactly(expected)


def test_a_metric_that_a_dummy_maxes_out_says_so(evaluate):
    verdict = verdict_of(evaluate.predictions(y, y), mark.beats_baseline("recall"))
    assert verdict.result == "failed"
    assert "no model can beat it" in verdict.message


@pytest.mark.parametrize("point", [{"at_precision": 0.8}, {"at_fpr": 0.1}, {"threshold": 0.3}])
def test_the_dummy_meets_the_same_operating_point(evaluate, point):
    name = "f1" if "threshold" in point else "recall"
    gate = mark.beats_baseline(name, **point)
    assert holds(evaluate.cross_validate(KNeighborsClassifier(15), X, y), gate)
    assert not holds(evaluate.predictions(y, y_score=np.random.default_rng(0).random(400)), gate)


def test_useless_models_rarely_pass_and_real_ones_do(evaluate):
    random = np.random.default_rng(0)
    passes = [
        holds(
            evaluate.cross_validate(GaussianNB(), X[:100], random.permutation(y[:100]), cv=3),
            mark.beats_baseline,
        )
        for _ in range(40)
    ]
    assert sum(passes) <= 2
    assert holds(evaluate.cross_validate(GaussianNB(), X[:100], y[:100]), mark.beats_baseline)


def test_margins_and_tolerances_are_absolute_where_the_other_score_is_negative(evaluate):
    truth = np.random.default_rng(0).normal(size=2000)
    worse, bad = (evaluate.predictions(truth, truth + shift) for shift in (1.5, 1.4))
    assert worse.score("r2") < bad.score("r2") < 0
    gap = bad.score("r2") - worse.score("r2")
    for size, expected in [(gap * 0.7, False), (gap * 1.1, True)]:
        assert holds(worse, mark.no_worse_than("b", "r2", tolerance=size), b=bad) is expected
        beats = mark.beats_baseline("r2", baseline="b", margin=size)
        assert holds(bad, beats, b=worse) is not expected


@pytest.mark.parametrize("name", ["rmse", "mae", "r2"])
def test_one_wild_prediction_does_not_excuse_itself(evaluate, name):
    _, truth = numbers()
    sound = truth + np.random.default_rng(0).normal(0, 5, len(truth))
    wild = np.r_[1e9, sound[1:]]
    old, new = (evaluate.predictions(truth, each) for each in (sound, wild))
    assert not holds(new, mark.no_worse_than("old", name), old=old)
    assert holds(old, mark.no_worse_than("old", name), old=old)


def test_an_unfitted_baseline_gets_the_same_folds_even_from_a_generator(judge):
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(KNeighborsClassifier(), X, y, cv=FOLDS.split(X)),
        mark.beats_baseline("accuracy", baseline=stump()),
        mark.no_worse_than(stump(), "accuracy"),
    ).assert_passed()
    expected = exactly(cross_val_score(stump(), X, y, cv=FOLDS).mean())
    assert [verdict["reference"] for verdict in outcome.verdicts] == [expected] * 2


def test_a_worse_model_misses_both_gates(judge):
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(stump(), X, y),
        mark.beats_baseline("roc_auc", baseline="in_production"),
        mark.no_worse_than("in_production", "roc_auc"),
        in_production=lambda: KNeighborsClassifier(),
    )
    assert outcome.assert_missed("in_production", "margin of error").results == ["failed"] * 2


def test_a_fitted_baseline_is_never_refitted(judge):
    old, new = stump().fit(X_train[:20], y_train[:20]), GaussianNB().fit(X_train, y_train)
    gate = mark.no_worse_than("old", "accuracy")
    outcome = judge(
        lambda modelgate: modelgate.holdout(new, X_test, y_test, train=(X_train, y_train)),
        gate,
        old=lambda: old,
    )
    assert outcome.assert_passed().verdict["reference"] == old.score(X_test, y_test)
    judge(
        lambda modelgate: modelgate.cross_validate(GaussianNB(), X, y), gate, old=lambda: old
    ).assert_refused("fitted already", "holdout")


def test_an_unfitted_baseline_of_a_holdout_needs_the_training_rows(evaluate):
    model, gate = GaussianNB().fit(X_train, y_train), mark.no_worse_than(stump(), "accuracy")
    verdict = verdict_of(evaluate.holdout(model, X_test, y_test, train=(X_train, y_train)), gate)
    assert verdict.reference == stump().fit(X_train, y_train).score(X_test, y_test)
    with refused("train=(X_train, y_train)"):
        holds(evaluate.holdout(model, X_test, y_test), gate)


def test_an_evaluation_that_serves_as_a_baseline_is_not_judged(judge):
    outcome = judge(
        lambda modelgate: modelgate.cross_validate(KNeighborsClassifier(), X, y),
        mark.beats_baseline("f1", baseline="old"),
        old=lambda modelgate: modelgate.cross_validate(stump(), X, y),
    )
    assert [each["model"] for each in outcome.assert_passed().evaluations] == [
        "KNeighborsClassifier"
    ]


def test_a_baseline_of_other_rows_is_refused(evaluate):
    new = evaluate.cross_validate(GaussianNB(), X, y)
    for old in (
        evaluate.predictions(y[::-1], y),
        evaluate.predictions(y[:200], y[:200]),
        evaluate.predictions(y, y, sample_weight=y + 1),
        evaluate.cross_validate(stump(), X, y, cv=0.3),
        evaluate.cross_validate(stump(), X, y, cv=RepeatedKFold(n_splits=2, n_repeats=3)),
    ):
        with refused("evaluated on other rows"):
            holds(new, mark.no_worse_than("old", "false_negatives"), old=old)


def test_slices_pair_up_with_a_baseline_that_holds_the_rows_in_another_order(evaluate):
    early = np.arange(400) < 200
    new = evaluate.cross_validate(GaussianNB(), X, y, slices={"early": early})
    old = evaluate.predictions(y, np.where(early, y, 1))
    verdict = verdict_of(new, mark.no_worse_than("old", "accuracy", by="early"), old=old)
    assert (verdict.result, verdict.part, verdict.reference) == ("failed", "early = True", 1)


def test_with_confidence_a_tolerance_must_be_shown_to_hold(evaluate):
    truth, said = outcomes(tp=20, fn=5, tn=20, fp=5)
    old, new = evaluate.predictions(truth, said), evaluate.predictions(truth, np.roll(said, 2))
    size = abs(old.score("accuracy") - new.score("accuracy")) + 0.01
    assert holds(new, mark.no_worse_than("old", "accuracy", tolerance=size), old=old)
    sure = mark.no_worse_than("old", "accuracy", tolerance=size, confidence=0.95)
    assert not holds(new, sure, old=old)


def test_a_baseline_that_scores_nothing_proves_nothing(evaluate):
    old, new = (evaluate.predictions(y, np.zeros_like(y)) for _ in range(2))
    verdict = verdict_of(new, mark.no_worse_than("old", "recall"), old=old)
    assert verdict.result == "failed"
    assert "would pass with any score" in verdict.message
    assert holds(evaluate.predictions(y, y), mark.no_worse_than("old", "recall"), old=old)


@pytest.mark.parametrize(
    ("gate", "phrase"),
    [
        (mark.beats_baseline(0.1), "margin=0.1"),
        (mark.beats_baseline(GaussianNB()), "baseline="),
        (mark.beats_baseline(baseline=GaussianNB()), "needs the metric"),
        (mark.beats_baseline("f1", margin=-0.1), "cannot be negative"),
        (mark.beats_baseline("f1", margin=5), "write 0.05"),
        (mark.beats_baseline("f1", confidence=95), "write 0.95"),
        (mark.beats_baseline("selection_rate"), "which way"),
        (mark.no_worse_than(0.8, "f1"), "min_score"),
        (mark.no_worse_than("f1", "old"), "baseline comes first"),
        (mark.no_worse_than(GaussianNB(), "f1", tolerance=2), "write 0.02"),
        (mark.no_worse_than(GaussianNB(), "f1"), "predictions() has neither"),
        (mark.is_best("predictions"), "modelgate.compare"),
    ],
)
def test_misuse_names_the_remedy(evaluate, gate, phrase):
    with refused(phrase):
        holds(evaluate.predictions(y, y), gate)


def test_an_equal_forest_is_no_worse_than_production_and_a_poor_model_is(
    evaluate, data_folder, tmp_path
):
    table = pd.read_csv(data_folder / "mammography.csv")
    features, labels = table.drop(columns="class").to_numpy(), table["class"].to_numpy()
    equal = poor = 0
    for seed in range(20):
        learn, test, y_learn, truth = train_test_split(
            features, labels, test_size=0.5, stratify=labels, random_state=seed
        )

        def forest(seed):
            return RandomForestClassifier(20, min_samples_leaf=3, random_state=seed)

        joblib.dump(forest(seed).fit(learn, y_learn), tmp_path / "production.joblib")
        gate = mark.no_worse_than(joblib.load(tmp_path / "production.joblib"), "average_precision")
        equal += holds(evaluate.holdout(forest(seed + 99).fit(learn, y_learn), test, truth), gate)
        shallow = DecisionTreeClassifier(max_depth=1).fit(learn, y_learn)
        poor += holds(evaluate.holdout(shallow, test, truth), gate)
    assert equal >= 18
    assert poor == 0


def test_a_comparison_is_ranked_and_only_a_clear_loser_is_not_best(judge):
    models = {"stump": stump(), "knn": KNeighborsClassifier(), "knn7": KNeighborsClassifier(7)}
    outcome = judge(
        lambda modelgate: modelgate.compare(models, X, y),
        *(mark.is_best(name, "accuracy") for name in models),
    ).assert_missed("Over 5 seeds, knn")
    results = {each["model"]: each["verdicts"][0]["result"] for each in outcome.evaluations}
    assert results == {"stump": "failed", "knn": "passed", "knn7": "passed"}
    assert [each["rank"] for each in outcome.evaluations if each["model"] == "stump"] == [3]


def test_ten_equal_rivals_do_not_make_a_model_lose_by_chance(evaluate):
    trees = {
        f"tree {n}": DecisionTreeClassifier(splitter="random", random_state=n) for n in range(11)
    }
    comparison = evaluate.compare(trees, X, y, cv=KFold(3))
    assert all(holds(comparison[name], mark.is_best(name)) for name in trees)


def test_a_comparison_reads_as_a_table(evaluate):
    comparison = evaluate.compare({"mean": DummyRegressor(), "ridge": Ridge()}, *numbers())
    assert list(comparison.table().index) == ["ridge", "mean"]
    assert comparison.table("mae").loc["mean", "score"] == comparison["mean"].score("mae")
    assert comparison.best("neg_mean_squared_error") == comparison.best("r2") == "ridge"
    with pytest.raises(KeyError, match="mean, ridge"):
        comparison["lasso"]
    with refused("mix classifiers and regressors"):
        evaluate.compare({"ridge": Ridge(), "bayes": GaussianNB()}, X, y)


@pytest.mark.parametrize(("factor", "passes"), [(1.0001, True), (5, False)])
def test_three_groups_do_not_excuse_a_large_drop(evaluate, factor, passes):
    site = np.repeat([0, 1, 2], 1000)
    truth, errors, others = np.random.default_rng(0).normal(size=(3, 3000))
    production = evaluate.predictions(truth, truth + errors * (1 + site / 4), groups=site)
    guess = truth + others * np.where(site, factor, 1)
    candidate = evaluate.predictions(truth, guess, groups=site)
    assert holds(candidate, mark.no_worse_than("old", "mae"), old=production) == passes


def test_a_model_cannot_be_its_own_baseline(judge):
    model = GaussianNB().fit(X_train, y_train)
    judge(
        lambda modelgate: modelgate.holdout(model, X_test, y_test),
        mark.no_worse_than("production", "accuracy"),
        production=lambda: model,
    ).assert_refused("the very model that is judged")
