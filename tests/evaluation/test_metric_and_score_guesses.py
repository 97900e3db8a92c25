"""No guess about a metric, a positive class or a column of scores can turn a gate green."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, softmax
from scoring import FOLDS, classes, exactly, holds, mark, outcomes, refused
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.svm import SVC
from suites import suite
from xgboost import XGBClassifier

from pytest_modelgate.metrics.spec import MetricSpec

RANDOM = np.random.default_rng(0)
COIN, THREE = np.arange(300) % 2, np.arange(300) % 3
DEMAND = RANDOM.gamma(5, 20, 1000)
FORECAST = DEMAND + RANDOM.normal(0, 10, 1000)
CHANCE = expit(2 * COIN - 1 + RANDOM.normal(size=300))
LOGITS = 2 * np.eye(3)[THREE] + RANDOM.normal(size=(300, 3)) + RANDOM.normal(0, 5, (300, 1))


def given(*args, **keywords):
    return lambda modelgate: modelgate.predictions(*args, **keywords)


def found(y_true, y_pred, pos_label=1):
    return np.mean(y_pred[y_true == pos_label] == pos_label)


@mark.parametrize(
    "metric",
    [
        found,
        make_scorer(found),
        make_scorer(metrics.jaccard_score, average="binary"),
        partial(metrics.f1_score, average="binary", zero_division=0),
        make_scorer(partial(metrics.fbeta_score, zero_division=0), beta=0.5),
    ],
)
def test_every_form_of_metric_gets_the_positive_class(judge, metric):
    y, said = outcomes(tp=180, fp=15, tn=5)
    judge(given(y, said, pos_label=0), mark.min_score(metric, 0.9)).assert_missed()
    judge(given(1 - y, 1 - said, pos_label=0), mark.min_score(metric, 0.9)).assert_passed()


def test_a_class_or_an_average_that_the_user_fixed_stays(evaluate):
    y, said = outcomes(tp=180, fp=15, tn=5)
    evaluation = evaluate.predictions(y, said, pos_label=0)
    assert evaluation.score(make_scorer(partial(found, pos_label=1))) == 1
    own_default = make_scorer(lambda y, said, pos_label=0: found(y, said, pos_label))
    assert evaluate.predictions(y, said).score(own_default) == 0.25
    words = np.array(["a", "b"])
    macro = make_scorer(metrics.recall_score, average="macro")
    assert evaluate.predictions(words[y], words[said]).score(macro) == 0.625


def test_a_scorer_of_scores_gets_those_of_the_positive_class(evaluate):
    area = make_scorer(metrics.average_precision_score, response_method="predict_proba")
    evaluation = evaluate.predictions(COIN, y_score=np.c_[1 - CHANCE, CHANCE], pos_label=0)
    assert evaluation.score(area) == exactly(metrics.average_precision_score(1 - COIN, 1 - CHANCE))


@mark.parametrize(
    ("metric", "key"),
    [
        (make_scorer(metrics.fbeta_score, beta=2), "fbeta_score(beta=2)"),
        (partial(metrics.f1_score, average="macro"), "f1_score(average=macro)"),
        (make_scorer(found, greater_is_better=False), "found"),
        (
            make_scorer(partial(metrics.fbeta_score, beta=2), average="macro"),
            "functools.partial(<function fbeta_score>, beta=2)(average=macro)",
        ),
    ],
)
def test_names_in_the_record_are_those_of_the_first_release(metric, key):
    assert str(MetricSpec.parse(metric)) == key


def test_a_function_may_require_weights(evaluate):
    def cost(y_true, y_pred, sample_weight):
        return sample_weight @ (y_true != y_pred)

    assert evaluate.predictions(COIN, 0 * COIN, sample_weight=1 + COIN).score(cost) == 300
    assert evaluate.predictions(COIN, 0 * COIN).score(make_scorer(cost)) == 150


def off_the_quartile(y_true, y_pred):
    return abs(np.mean(y_true < y_pred) - 0.75)


def off_the_median(y_true, y_pred):
    return abs(np.mean(y_true <= y_pred) - 0.5)


def overshoot(y_true, y_pred):
    return np.mean(y_pred - y_true)


def rival(*args, **keywords):
    return {"rival": given(*args, **keywords)}


@mark.parametrize("metric", [off_the_quartile, off_the_median, overshoot])
def test_a_comparison_asks_when_the_direction_is_in_doubt(judge, metric):
    bad, good = given(DEMAND, FORECAST + 80), rival(DEMAND, FORECAST + 3)
    gate = mark.beats_baseline(metric=metric, baseline="rival")
    judge(bad, gate, **good).assert_refused("greater_is_better=")
    stated = make_scorer(metric, greater_is_better=False)
    gate = mark.beats_baseline(metric=stated, baseline="rival")
    judge(bad, gate, **good).assert_missed()
    judge(good["rival"], gate, rival=bad).assert_passed()


def test_a_model_that_is_better_than_perfect_raises_doubt(evaluate):
    def off_the_budget(y_true, y_pred):
        return abs(np.mean(y_pred) - 0.2) * (y_true == y_pred).mean()

    with refused("not known which way"):
        holds(
            evaluate.predictions(COIN, COIN | (THREE == 0)),
            mark.beats_baseline(off_the_budget, margin=0),
        )


def test_the_choice_of_marker_states_the_direction_of_ones_own_function(judge):
    def variety(y_true, y_pred):
        return -abs(y_pred - y_true).mean()

    judge(given(DEMAND, FORECAST), mark.max_score(variety, -5)).assert_passed()
    judge(given(DEMAND, DEMAND), mark.max_score(variety, -5)).assert_missed()


def test_a_plain_loss_needs_no_stated_direction(judge):
    gate = mark.beats_baseline(metric=lambda y, said: np.sqrt(abs(y - said)).mean())
    judge(given(DEMAND, FORECAST), gate).assert_passed()
    judge(given(DEMAND, FORECAST + 80), gate).assert_missed()


def test_a_scorer_of_a_loss_that_forgets_to_say_so_is_refused(judge):
    def miss(y_true, chance):
        return abs(y_true - chance).mean()

    scorer = partial(make_scorer, miss, response_method="predict_proba")
    backwards, sound = (given(COIN, y_score=each) for each in (1 - CHANCE, CHANCE))
    judge(backwards, mark.beats_baseline(metric=scorer())).assert_refused("greater_is_better=False")
    judge(backwards, mark.min_score(scorer(), 0.5)).assert_refused("greater_is_better=False")
    judge(sound, mark.beats_baseline(metric=scorer(greater_is_better=False))).assert_passed()


@mark.parametrize(
    "gate",
    [
        mark.min_score(metrics.mean_absolute_error, 20),
        mark.min_score(partial(metrics.mean_pinball_loss, alpha=0.9), 2),
        mark.beats_baseline(metric=make_scorer(metrics.r2_score, greater_is_better=False)),
    ],
)
def test_scikit_learns_own_functions_keep_their_direction(judge, gate):
    judge(given(DEMAND, FORECAST + 80), gate).assert_refused("is better")


def test_a_metric_must_give_the_same_value_twice(judge):
    def rated(y_true, y_pred, random=None):
        random = random or np.random.default_rng(0)
        return np.mean((y_true == y_pred) * random.uniform(0.9, 1, len(y_true)))

    unsteady = partial(rated, random=np.random.default_rng(0))
    judge(given(COIN, COIN), mark.min_score(unsteady, 0.9)).assert_refused("different values")
    judge(given(COIN, COIN), mark.min_score(rated, 0.9)).assert_passed()


def test_logits_count_beside_the_others_of_their_row(judge, evaluate):
    evaluation, chances = evaluate.predictions(THREE, y_score=LOGITS), softmax(LOGITS, 1)
    area = metrics.roc_auc_score(THREE, chances, multi_class="ovr")
    assert evaluation.score("roc_auc") == exactly(area)
    assert evaluation.score("log_loss") == exactly(metrics.log_loss(THREE, chances))
    assert evaluation.score("accuracy") == exactly(np.mean(LOGITS.argmax(1) == THREE))
    # The second column alone ranks perfectly in the first, and backwards in the second.
    wrong, right = np.c_[9 * COIN - 4, COIN], np.c_[4 - 9 * COIN, -COIN]
    gates = mark.min_roc_auc(0.9), mark.min_accuracy(0.9)
    assert judge(given(COIN, y_score=wrong), *gates).results == ["failed"] * 2
    judge(given(COIN, y_score=right), *gates).assert_passed()


def test_given_labels_win_over_the_largest_score(evaluate):
    assert evaluate.predictions(THREE, THREE, y_score=-LOGITS).score("accuracy") == 1


@mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table], ids=itertools.count())
@mark.parametrize("names", [("ham", "spam"), (0, 1)])
def test_a_table_of_scores_keeps_its_names(evaluate, hold, names):
    table = hold({str(names[1]): CHANCE, str(names[0]): 1 - CHANCE})
    evaluation = evaluate.predictions(np.array(names)[COIN], y_score=table)
    assert evaluation.score("roc_auc") == exactly(metrics.roc_auc_score(COIN, CHANCE))


def test_rounded_probabilities_are_not_taken_for_logits(evaluate):
    y, saved = np.arange(300) % 15, np.full((300, 15), 0.02)
    saved[np.arange(300), y] = 0.66
    loss = evaluate.predictions(y, y_score=saved).score("log_loss")
    assert loss == exactly(-np.log(0.66 / 0.94))


def test_raw_margins_have_an_area_and_no_loss(evaluate):
    X, y = classes()
    model = XGBClassifier(objective="binary:logitraw", n_estimators=10, n_jobs=1)
    evaluation = evaluate.cross_validate(model, X, y, cv=FOLDS)
    expected = cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc").mean()
    assert evaluation.score("roc_auc") == pytest.approx(expected)
    for metric, options in (("log_loss", {}), ("f1", {"threshold": 0.5})):
        with refused("must be probabilities"):
            evaluation.score(metric, **options)


def test_scores_of_pairs_of_classes_name_the_setting(evaluate):
    X, y = classes(3)
    model = SVC(decision_function_shape="ovo").fit(X, y)
    with refused("decision_function_shape='ovr'"):
        evaluate.holdout(model, X, y).score("roc_auc")


def test_one_column_of_scores_does_not_follow_a_later_positive_class(run):
    source = """
    truth = np.arange(200) % 2

    @pytest.fixture(scope="module")
    def one(modelgate):
        return modelgate.predictions(truth, truth, y_score=truth * 0.7)

    @pytest.fixture(scope="module")
    def two(modelgate):
        return modelgate.predictions(truth, y_score=np.eye(2)[truth])

    @mark.modelgate(pos_label=0)
    class TestOtherClass:
        @mark.min_average_precision(0.9)
        def test_scores(self, one): pass

        @mark.min_recall(0.9)
        def test_labels(self, one): pass

        @mark.min_average_precision(0.9)
        def test_two_columns(self, two): pass

    @mark.modelgate(pos_label=1)
    @mark.min_average_precision(0.9)
    def test_same_class(one): pass
    """
    outcome = run(source=suite(source)).assert_outcomes(passed=3, failed=1)
    outcome.says("test_scores", "not known which class it scores")


@mark.parametrize("positives", [7, 20])
def test_a_constant_model_under_leave_one_out_ranks_nothing(evaluate, positives):
    y = np.arange(40) < positives
    evaluation = evaluate.cross_validate(DummyClassifier(), np.zeros((40, 1)), y, cv=LeaveOneOut())
    assert evaluation.score("roc_auc") == 0.5
