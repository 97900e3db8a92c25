"""Every kind of metric has scikit-learn's value, and its direction is right in every gate."""

from functools import partial

import numpy as np
import pytest
from scoring import (
    FOLDS,
    class_columns,
    classes,
    exactly,
    holds,
    label_sets,
    mark,
    numbers,
    outcomes,
    refused,
    verdict_of,
)
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier

from pytest_modelgate import GateUsageError
from pytest_modelgate.metrics.builtin import METRICS

pytestmark = pytest.mark.filterwarnings("ignore")

TASKS = {
    "binary": (LinearDiscriminantAnalysis(), classes(class_sep=1.5)),
    "multiclass": (LinearDiscriminantAnalysis(), classes(3, class_sep=2)),
    "multilabel": (KNeighborsClassifier(), label_sets()),
    "multioutput": (KNeighborsClassifier(), class_columns()),
    "regression": (Ridge(), numbers()),
    "regression of two": (Ridge(), numbers(2)),
}


@pytest.fixture(scope="module")
def compared(evaluate):
    """For each task, a good model beside a useless one."""
    return {
        task: evaluate.compare(
            {
                "good": model,
                "bad": DummyRegressor()
                if "regression" in task
                else DummyClassifier(strategy="stratified"),
            },
            *data,
            cv=FOLDS,
        )
        for task, (model, data) in TASKS.items()
    }


def by_scikit_learn(task, scoring):
    model, (X, y) = TASKS[task]
    return cross_val_score(model, X, y, cv=FOLDS, scoring=scoring, error_score="raise")


def assert_direction(comparison, metric, higher_is_better, **options):
    good, bad = comparison["good"], comparison["bad"]
    shown = metric.removeprefix("neg_") if isinstance(metric, str) else metric
    middle = (good.score(shown, **options) + bad.score(shown, **options)) / 2
    right, wrong = (mark.min_score, mark.max_score)[:: 1 if higher_is_better else -1]
    assert holds(good, right(shown, middle, **options))
    assert not holds(bad, right(shown, middle, **options))
    # Of a user's own function, the choice of marker states the direction.
    if getattr(metric, "__name__", None) != "<lambda>":
        with refused("is better"):
            holds(bad, wrong(shown, middle, **options))
    ahead = verdict_of(good, mark.beats_baseline(metric=metric, baseline="b", **options), b=bad)
    assert (ahead.limit > ahead.reference) == higher_is_better
    assert not holds(bad, mark.beats_baseline(metric=metric, **options))
    assert not holds(bad, mark.no_worse_than("b", metric, tolerance=0, **options), b=good)
    assert holds(good, mark.no_worse_than("b", metric, tolerance=0, **options), b=good)
    assert comparison.best(metric, **options) == "good"


@pytest.mark.parametrize("name", sorted(set(get_scorer_names()) - {"top_k_accuracy"}))
def test_every_scorer_name_equals_scikit_learn_wherever_that_has_a_value(compared, name):
    checked = 0
    for task in ("binary", "multiclass", "multilabel", "regression", "regression of two"):
        try:
            expected = by_scikit_learn(task, name)
        except ValueError, AttributeError:
            continue
        try:
            found = compared[task]["good"].fold_scores(name)
        except GateUsageError as error:
            assert "does not apply" in str(error)
            continue
        assert found == exactly(expected), task
        assert compared[task]["good"].score(name) == exactly(expected.mean())
        checked += 1
        # Errors of numbers have a value on classes too, but not a telling one.
        first = task == "regression" if "error" in name else checked == 1
        if first and name != "roc_auc_ovo_weighted":
            assert_direction(compared[task], name, not name.startswith("neg_"))
    assert checked


# These need times, a quantile, or a model that is off to one side.
FORECAST_METRICS = {"mase": {}, "bias": {}, "pinball": {"quantile": 0.8}}


@pytest.mark.parametrize(("name", "options"), FORECAST_METRICS.items())
def test_forecast_metrics_point_the_right_way(evaluate, name, options):
    y = np.sin(np.arange(200.0))
    good, poor = (
        evaluate.predictions(y[100:], y[100:] + off, y_train=y[:100], time=np.arange(100))
        for off in (0.1, 1)
    )
    limit = (good.score(name, **options) + poor.score(name, **options)) / 2
    assert holds(good, mark.max_score(name, limit, **options))
    assert not holds(poor, mark.max_score(name, limit, **options))


@pytest.mark.parametrize(
    ("task", "name"),
    [
        (task, row.name)
        for task in TASKS
        for row in METRICS.values()
        if task.split()[0] in row.tasks and row.higher_is_better is not None
        if row.name not in FORECAST_METRICS
    ],
)
def test_every_row_of_the_table_points_the_right_way_on_every_task(compared, task, name):
    assert_direction(compared[task], name, METRICS[name].higher_is_better)
    good = compared[task]["good"]
    assert holds(good, mark.is_best("good", name))


@pytest.mark.parametrize(
    ("task", "metric", "higher_is_better"),
    [
        ("binary", metrics.cohen_kappa_score, True),
        ("binary", partial(metrics.fbeta_score, beta=2), True),
        ("binary", make_scorer(metrics.fbeta_score, beta=2), True),
        ("binary", make_scorer(metrics.roc_auc_score, response_method="predict_proba"), True),
        ("binary", lambda y, said: ((y == 1) & (said == 0)).mean() * 5 + (y < said).mean(), False),
        ("multiclass", metrics.zero_one_loss, False),
        ("multiclass", make_scorer(metrics.zero_one_loss, greater_is_better=False), False),
        ("multilabel", metrics.hamming_loss, False),
        ("multilabel", make_scorer(metrics.f1_score, average="samples"), True),
        ("multilabel", make_scorer(metrics.roc_auc_score, response_method="predict_proba"), True),
        ("multioutput", lambda y, said: (y == said).mean(), True),
        ("regression", metrics.median_absolute_error, False),
        ("regression", metrics.explained_variance_score, True),
        ("regression of two", make_scorer(metrics.r2_score), True),
    ],
)
def test_scorers_and_functions_have_their_value_and_direction(
    compared, task, metric, higher_is_better
):
    scorer = metric if "make_scorer" in repr(metric) else make_scorer(lambda a, b: metric(a, b))
    assert compared[task]["good"].score(metric) == exactly(
        abs(by_scikit_learn(task, scorer).mean())
    )
    assert_direction(compared[task], metric, higher_is_better)


@pytest.mark.parametrize("name", ["precision", "recall", "f1", "jaccard"])
def test_averages_and_single_classes(compared, name):
    function = getattr(metrics, f"{name}_score")
    for task in ("multiclass", "multilabel"):
        evaluation = compared[task]["good"]
        assert evaluation.score(name) == exactly(by_scikit_learn(task, f"{name}_macro").mean())
        one = make_scorer(function, labels=[2], average="macro")
        assert evaluation.score(name, label=2) == exactly(by_scikit_learn(task, one).mean())


def test_rates_and_counts_follow_the_confusion_matrix(evaluate):
    evaluation = evaluate.predictions(*outcomes(tp=30, fp=5, fn=10, tn=55))
    expected = {
        "error_rate": 0.15,
        "sensitivity": 30 / 40,
        "specificity": 55 / 60,
        "false_positive_rate": 5 / 60,
        "false_negative_rate": 10 / 40,
        "false_positives": 5,
        "false_negatives": 10,
        "selection_rate": 0.35,
    }
    assert {name: evaluation.score(name) for name in expected} == exactly(expected)


def test_calibration_error_is_the_weighted_gap_of_the_calibration_curve(compared):
    model, (X, y) = TASKS["binary"]
    stated = cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")[:, 1]
    happened, promised = calibration_curve(y, stated, n_bins=10, strategy="uniform")
    sizes = np.histogram(stated, 10, (0, 1))[0]
    expected = np.average(abs(happened - promised), weights=sizes[sizes > 0])
    assert compared["binary"]["good"].score("calibration_error") == exactly(expected)


def test_several_outputs_are_scored_one_by_one_and_averaged(compared):
    def by_column(y, said):
        return np.mean(
            [metrics.f1_score(a, b, average="macro") for a, b in zip(y.T, said.T, strict=True)]
        )

    evaluation = compared["multioutput"]["good"]
    for name, function in {
        "f1": by_column,
        "accuracy": lambda y, said: (y == said).all(1).mean(),
        "mae": metrics.mean_absolute_error,
    }.items():
        expected = by_scikit_learn("multioutput", make_scorer(function)).mean()
        assert evaluation.score(name) == exactly(expected)


@pytest.mark.parametrize(
    ("wrapper", "data", "names"),
    [
        (OneVsRestClassifier(LogisticRegression()), classes(4), ["f1_macro", "roc_auc_ovr"]),
        (OneVsOneClassifier(LinearSVC()), classes(4), ["f1_macro", "average_precision"]),
        (OneVsRestClassifier(LinearSVC()), label_sets(), ["f1_micro", "roc_auc"]),
        (OneVsRestClassifier(LogisticRegression()), label_sets(), ["average_precision"]),
        (MultiOutputClassifier(LogisticRegression()), label_sets(), ["f1_samples", "roc_auc"]),
    ],
)
def test_wrappers_for_many_classes_and_labels(evaluate, wrapper, data, names):
    evaluation = evaluate.cross_validate(wrapper, *data, cv=FOLDS)
    for name in names:
        expected = cross_val_score(clone(wrapper), *data, cv=FOLDS, scoring=get_scorer(name))
        assert evaluation.score(name) == exactly(expected.mean())


@pytest.mark.parametrize(
    ("metric", "phrase"),
    [
        (metrics.roc_auc_score, "wants scores"),
        (make_scorer(metrics.roc_auc_score), "wants scores"),
        (make_scorer(metrics.log_loss, greater_is_better=False), "wants scores"),
        (make_scorer(metrics.zero_one_loss), "greater_is_better=False"),
        (lambda y_true, y_pred, amount: 1, "takes (y_true, y_pred)"),
        (lambda y, said: y == said, "must return one number"),
        (lambda y, said: 1 / 0, "ZeroDivisionError"),
        ("f2", "There is no metric"),
        ("acuracy", "Did you mean accuracy"),
        ("rmse", "does not apply to a binary task"),
    ],
)
def test_a_metric_that_would_mislead_is_refused(compared, metric, phrase):
    with refused(phrase):
        holds(compared["binary"]["good"], mark.beats_baseline(metric=metric))


def test_a_scorer_may_not_take_another_class_for_the_positive_one(evaluate):
    y, said = outcomes(tp=1, fn=9, tn=90)
    with refused("pos_label"):
        evaluate.predictions(y + 1, said + 1).score(make_scorer(metrics.recall_score))
    evaluation = evaluate.predictions(y + 1, said + 1, pos_label=2)
    assert evaluation.score(make_scorer(metrics.recall_score)) == 0.1
    assert evaluation.score(make_scorer(metrics.recall_score, pos_label=1)) == 1
    assert evaluation.score(make_scorer(metrics.recall_score, pos_label=2)) == 0.1
    assert evaluation.score(metrics.recall_score) == 0.1


def test_a_metric_that_is_not_a_number_misses_its_gate(judge):
    judge(
        lambda modelgate: modelgate.predictions(*outcomes(tp=9, tn=9)),
        mark.min_score(lambda y, said: float("nan"), 0.5),
    ).assert_missed("not a finite number")


def test_a_function_that_adds_up_costs_shows_their_total(compared):
    model, (X, y) = TASKS["binary"]
    wrong = (cross_val_predict(model, X, y, cv=FOLDS) != y).sum()
    gate = mark.max_score(lambda truth, said: (truth != said).sum(), 20)
    verdict = verdict_of(compared["binary"]["good"], gate)
    assert verdict.score == exactly(wrong / 3)
    assert f"they add up to {wrong}." in verdict.notes[0]


@pytest.mark.parametrize(
    "metric",
    [
        "f1",
        "error_rate",
        "false_negatives",
        "neg_log_loss",
        "d2_brier_score",
        make_scorer(metrics.zero_one_loss, greater_is_better=False),
        metrics.hamming_loss,
        metrics.cohen_kappa_score,
    ],
)
def test_every_kind_of_metric_points_the_right_way_in_the_gates_on_change(judge, metric):
    model, (X, y) = TASKS["binary"]
    towards_positive = clone(model).fit(X, y).coef_
    limit = 5 if metric == "false_negatives" else 0.15

    def results(model, *gates, args=()):
        def body(modelgate):
            modelgate.cross_validate(model, X, y, cv=FOLDS)

        return judge(body, *gates, args=args).results

    record, overfit = mark.no_regression(metric=metric), mark.max_overfit(metric, limit)
    all_negative = mark.max_drop(metric, limit, under=lambda rows: rows - 9 * towards_positive)
    assert results(model, record, overfit, args=["--modelgate-update"]) == ["passed"] * 2
    assert results(model, all_negative) == ["failed"]
    noise = make_pipeline(FunctionTransformer(lambda X: X * 1e4 % 1), ExtraTreeClassifier())
    assert results(noise, record, overfit) == ["failed"] * 2
