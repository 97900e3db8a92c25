"""Standard errors against a brute-force jackknife, and bounds against exact intervals."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scoring import classes, exactly, holds, mark, outcomes, verdict_of
from sklearn import metrics
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.naive_bayes import GaussianNB

from pytest_modelgate.metrics.spec import MetricSpec

ROWS = 120
random = np.random.default_rng(0)


def cases():
    two, three = random.integers(2, size=ROWS), random.integers(3, size=ROWS)
    sets = (random.random((ROWS, 3)) < 0.4).astype(int)
    amounts = random.normal(10, 2, (ROWS, 2))

    def guesses(y):
        return np.where(random.random(y.shape) < 0.7, y, random.permutation(y))

    # Rounded, so that there are ties.
    chance = (0.2 * two + random.uniform(0.05, 0.75, ROWS)).round(1).clip(0.1, 0.9)
    chances = random.dirichlet([2] * 3, ROWS) * 0.8 + 0.2 * np.eye(3)[three]
    for name, function in {
        "accuracy": metrics.accuracy_score,
        "error_rate": metrics.zero_one_loss,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "mcc": metrics.matthews_corrcoef,
    }.items():
        yield name, function, two, guesses(two), None
        yield name, function, three, guesses(three), None
    yield "accuracy", metrics.accuracy_score, sets, guesses(sets), None
    yield "specificity", partial(metrics.recall_score, pos_label=0), two, guesses(two), None
    for name in ("precision", "recall", "f1", "jaccard"):
        function = getattr(metrics, f"{name}_score")
        yield name, function, two, guesses(two), None
        for average, y in [("macro", three), ("weighted", three), ("micro", sets), ("macro", sets)]:
            averaged = partial(function, average=average)
            yield f"{name}_{average}", averaged, y, guesses(y), None
    for name in ("roc_auc", "average_precision"):
        function = getattr(metrics, f"{name}_score")
        yield name, function, two, None, chance
        for average in ("macro", "weighted", "micro"):
            yield f"{name}_{average}", partial(function, average=average), sets, None, chances
    yield "roc_auc", partial(metrics.roc_auc_score, multi_class="ovr"), three, None, chances
    for name, function in {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}.items():
        yield name, function, two, None, chance
        yield name, function, three, None, chances
    for name, function in {
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
    }.items():
        for y in (amounts[:, 0], amounts):
            yield name, function, y, y + random.normal(size=y.shape), None


CASES = list(cases())
GROUPS, WEIGHTS = random.permutation(ROWS) % 12, random.uniform(0.2, 3, ROWS)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize(("name", "function", "y", "said", "scores"), CASES)
def test_the_error_is_the_jackknife_over_groups(evaluate, name, function, y, said, scores, weights):
    output = scores if said is None else said

    def on(rows):
        return function(
            y[rows], output[rows], sample_weight=weights if weights is None else weights[rows]
        )

    left_out = [on(group != GROUPS) for group in range(12)]
    evaluation = evaluate.predictions(y, said, y_score=scores, groups=GROUPS, sample_weight=weights)
    score = evaluation._evaluated.measure(MetricSpec.parse(name))
    assert score.value == exactly(on(slice(None)))
    expected = max(np.std(left_out) * 11**0.5, score.least_error)
    assert score.least_error < 0.03
    assert score.error == pytest.approx(expected, rel=1e-9)


def test_the_error_of_many_distinct_scores_stays_close_to_the_jackknife(evaluate):
    random = np.random.default_rng(1)
    y, groups = random.integers(2, size=4000), np.arange(4000) % 15
    scores = y + random.normal(size=4000)
    evaluation = evaluate.predictions(y, y_score=scores, groups=groups)
    for name in ("roc_auc", "average_precision"):
        function = getattr(metrics, f"{name}_score")
        left_out = [function(y[groups != each], scores[groups != each]) for each in range(15)]
        error = evaluation._evaluated.measure(MetricSpec.parse(name)).error
        assert error == pytest.approx(np.std(left_out) * 14**0.5, rel=0.03)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(("found", "missed"), [(10, 0), (9, 1), (45, 5), (700, 300), (1, 19)])
def test_bounds_of_a_share_are_the_exact_binomial_ones(evaluate, found, missed, confidence):
    evaluation = evaluate.predictions(*outcomes(tp=found, fn=missed, tn=50, fp=3))
    low = (
        stats.binomtest(found, found + missed, alternative="greater").proportion_ci(confidence).low
    )
    assert holds(evaluation, mark.min_recall(low - 1e-6, confidence=confidence))
    assert not holds(evaluation, mark.min_recall(low + 1e-6, confidence=confidence))
    for slack, expected in [(1e-6, True), (-1e-6, False)]:
        gate = mark.max_score("false_negative_rate", 1 - low + slack, confidence=confidence)
        assert holds(evaluation, gate) is expected


def test_ten_out_of_ten_cannot_show_99_percent(judge):
    outcome = judge(
        lambda modelgate: modelgate.predictions(*outcomes(tp=10, tn=500)),
        mark.min_recall(0.99),
        mark.min_recall(0.99, confidence=0.95),
    )
    assert outcome.assert_missed("0.741").results == ["passed", "failed"]


@pytest.mark.parametrize(
    "gate",
    [
        mark.min_f1(0.99, confidence=0.95),
        mark.min_precision(0.99, confidence=0.95),
        mark.min_balanced_accuracy(0.99, confidence=0.95),
        mark.min_mcc(0.99, confidence=0.95),
        mark.min_roc_auc(0.99, confidence=0.95),
        mark.min_average_precision(0.99, confidence=0.95),
        mark.max_score("false_negatives", 1, confidence=0.95),
        mark.max_confusion(0.01, confidence=0.95),
        mark.min_score(metrics.cohen_kappa_score, 0.99, confidence=0.95),
    ],
)
def test_no_perfect_score_on_a_few_positives_is_certain(evaluate, gate):
    y, said = outcomes(tp=10, tn=2000)
    assert not holds(evaluate.predictions(y, said, y_score=said), gate)


def test_repeats_of_a_row_add_no_evidence(evaluate):
    errors = [
        verdict_of(evaluate.cross_validate(GaussianNB(), *classes(), cv=cv), mark.min_f1(0.5)).error
        for cv in (KFold(3), RepeatedKFold(n_splits=3, n_repeats=9))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.25)


def test_rows_of_one_group_are_one_piece_of_evidence(evaluate):
    y, said = (np.repeat(each, 50) for each in outcomes(tp=8, fn=2, tn=8, fp=2))
    gate = mark.min_accuracy(0.75, confidence=0.95)
    assert holds(evaluate.predictions(y, said), gate)
    assert not holds(evaluate.predictions(y, said, groups=np.arange(1000) // 50), gate)
    alone = verdict_of(evaluate.predictions(y, said, groups=np.zeros(1000)), gate)
    assert alone.result == "failed"
    assert "single row, group or time" in alone.message


def test_a_few_heavy_rows_are_few_rows(evaluate):
    y, said = outcomes(tp=1000, tn=10)
    gate = mark.min_recall(0.99, confidence=0.95)
    assert holds(evaluate.predictions(y, said), gate)
    weights = np.r_[np.ones(5), np.full(995, 1e-6), np.ones(10)]
    assert not holds(evaluate.predictions(y, said, sample_weight=weights), gate)
    weights = np.r_[np.full(5, 0.01), np.zeros(995), np.ones(10)]
    assert not holds(evaluate.predictions(y, said, sample_weight=weights), gate)
    y, said = outcomes(tp=1000, tn=5000)
    weights = np.r_[np.ones(5), np.zeros(995), np.ones(5000)]
    assert not holds(evaluate.predictions(y, said, sample_weight=weights), gate)


@pytest.mark.parametrize("name", ["rmse", "r2", "f1", "roc_auc"])
def test_a_95_percent_bound_is_rarely_beyond_the_truth(evaluate, name):
    random = np.random.default_rng(2)

    def draw(rows):
        signal = random.normal(size=rows)
        y = signal + random.normal(size=rows)
        if name in ("rmse", "r2"):
            return evaluate.predictions(y, signal)
        return evaluate.predictions(y > 0.5, signal > 0.5, y_score=signal)

    marker = mark.max_score if name == "rmse" else mark.min_score
    gate = marker(name, draw(200_000).score(name), confidence=0.95)
    assert 1 <= sum(holds(draw(200), gate) for _ in range(150)) <= 15
