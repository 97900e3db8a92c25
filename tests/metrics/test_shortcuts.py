"""Scores from shared counts and sums equal those from the rows themselves."""

import numpy as np
import pytest
from sklearn import metrics

from pytest_modelgate.analysis.slices import slices_by
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.metrics.slice_sums import summed_scores
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.utils.array_cache import ArrayCache

ROWS = 3000


def extras(kind, random, rows=ROWS):
    return {
        "plain": {},
        "weights": {"sample_weight": random.integers(0, 4, rows) / 3},
        "groups": {"groups": random.integers(0, 150, rows)},
    }[kind]


def numbers(score):
    return score.value, score.error, score.dof, score.trials, score.distinct_rows


@pytest.mark.parametrize("kind", ["plain", "weights", "groups"])
@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "specificity", "false_positives"])
def test_a_class_scores_as_it_does_when_relabelled_against_the_rest(evaluate, metric, kind):
    random = np.random.default_rng(0)
    y = random.integers(0, 5, ROWS)
    predicted = np.where(random.random(ROWS) < 0.6, y, random.integers(0, 4, ROWS))
    keywords = extras(kind, random) | {"slices": {"s": random.integers(0, 3, ROWS)}}
    whole = unwrapped(evaluate.predictions(y, predicted, **keywords))
    for label in range(5):
        binary = unwrapped(evaluate.predictions(y == label, predicted == label, **keywords))
        ours = whole.measure(MetricSpec.parse(metric, label=label))
        theirs = binary.measure(MetricSpec.parse(metric))
        assert numbers(ours) == pytest.approx(numbers(theirs))
        assert ours.sample.distinct_positives == (y == label).sum()
        for _, which in slices_by(whole.data, ("s",), ours.sample.rows):
            assert numbers(ours.within(which)) == pytest.approx(numbers(theirs.within(which)))


@pytest.mark.parametrize("kind", ["plain", "groups"])
@pytest.mark.parametrize("is_pass_or_fail", [False, True])
def test_slices_from_sums_equal_slices_from_rows(evaluate, kind, is_pass_or_fail):
    random = np.random.default_rng(1)
    values = random.random(ROWS) < 0.8 if is_pass_or_fail else random.normal(size=ROWS)
    topics = {"topic": random.geometric(0.4, ROWS)}
    evaluation = unwrapped(
        evaluate.scores({"judge": values}, better="higher", slices=topics, **extras(kind, random))
    )
    whole = evaluation.measure(MetricSpec.parse("judge"))
    slices = [which for _, which in slices_by(evaluation.data, ("topic",), whole.sample.rows)]
    for which, summed in zip(slices, summed_scores(whole, slices).values(), strict=True):
        assert summed.value == pytest.approx(values[which].mean())
        assert numbers(summed) == pytest.approx(numbers(whole.within(which)))
        assert np.array_equal(summed.sample.y_pred, values[which])


@pytest.mark.filterwarnings("ignore:No positive class")
@pytest.mark.parametrize("kind", ["plain", "weights"])
@pytest.mark.parametrize("metric", ["f1", "roc_auc", "average_precision"])
def test_an_average_over_samples_and_its_error_are_scikit_learns(evaluate, metric, kind):
    random = np.random.default_rng(2)
    y, scores = random.integers(0, 2, (30, 5)), random.random((30, 5)).round(1)
    y[:, :2] = 0, 1
    y[0] *= metric == "roc_auc"  # A row without labels has no AUC.
    predicted, keywords = (scores > 0.5).astype(int), extras(kind, random, len(y))
    evaluation = unwrapped(evaluate.predictions(y, predicted, y_score=scores, **keywords))
    score = evaluation.measure(MetricSpec.parse(metric, average="samples"))

    def expected(rows):
        output, more = (predicted, {"zero_division": 0}) if metric == "f1" else (scores, {})
        more |= {name: weight[rows] for name, weight in keywords.items()}
        function = getattr(metrics, f"{metric}_score")
        return function(y[rows], output[rows], average="samples", **more)

    blocks, count = score.blocks.of(score.sample.rows, many=False)
    left_out = score.scorer.leave_out(score.sample, blocks, count)
    assert score.value == pytest.approx(expected(slice(None)))
    assert left_out[:3] == pytest.approx([expected(blocks != block) for block in range(3)])


def test_a_cache_entry_goes_with_its_array():
    cache = ArrayCache()
    for number in range(20):  # A new array often gets the id of the one that was just freed.
        array = np.array([number])
        assert cache.get(array, "key", array.item) == number
        assert cache.get(array, "key", lambda: None) == number
        del array
