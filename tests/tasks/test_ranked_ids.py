"""Rankings that come as lists of ids."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scoring import holds, mark, refused, verdict_of

RELEVANT = [{"a", "b"}, {"c": 3, "d": 1, "e": 0}]
RANKED = [["x", "a", "y"], ["d", "c"]]


def test_documents_that_were_not_returned_count_against_the_score(evaluate):
    evaluation, second = evaluate.rankings(RELEVANT, RANKED), 1 / np.log2(3)
    ndcg = second / (1 + second), (1 + 3 * second) / (3 + second)
    assert evaluation.score("ndcg") == pytest.approx(np.mean(ndcg))
    assert evaluation.score("recall", k=10) == 0.75
    assert evaluation.score("precision", k=10) == pytest.approx(0.15)
    assert evaluation.score("mrr") == 0.75
    assert evaluation.score("average_precision") == pytest.approx((1 / 4 + 1) / 2)


def test_a_repeated_id_counts_once_and_wastes_its_place(evaluate):
    evaluation = evaluate.rankings([{1, 2}], [[1, 1, 2]])
    assert evaluation.score("recall", k=2) == 0.5
    assert evaluation.score("precision", k=3) == pytest.approx(2 / 3)


def test_lists_score_as_the_same_rows_do(evaluate):
    random = np.random.default_rng(0)
    grades, scores = random.integers(0, 4, (30, 9)), random.random((30, 9))
    lists = evaluate.rankings([dict(enumerate(row)) for row in grades], np.argsort(-scores))
    rows = evaluate.predictions(
        grades.ravel(), y_score=scores.ravel(), groups=np.repeat(range(30), 9), task="ranking"
    )
    for name in ("ndcg", "mrr", "average_precision", "precision", "recall", "hit_rate"):
        assert lists.score(name, k=4) == pytest.approx(rows.score(name, k=4))


@pytest.mark.parametrize(
    ("relevant", "ranked"),
    [
        ([{7}, {8}], [[7, 9], [9, 8]]),
        ([7, 8], np.array([[7, 9], [9, 8]])),
        (np.array([[7], [8]]), pd.DataFrame([[7, 9], [9, 8]])),
        (pd.Series([[7], [8]]), pd.Series([np.array([7, 9]), (9, 8)])),
        ({"p": {7: 1}, "q": {8: 2}}, {"q": [9, 8], "p": [7, 9]}),
        (sparse.csr_array(np.eye(10)[7:9]), [[7, 9], [9, 8]]),
        (["7", "8"], [["7", "9"], ["9", "8"]]),
    ],
)
def test_every_usual_container_gives_the_same_score(evaluate, relevant, ranked):
    assert evaluate.rankings(relevant, ranked).score("mrr") == 0.75


@pytest.mark.parametrize(
    ("relevant", "ranked", "phrase"),
    [
        ([{1}], [{1, 2}], "best first"),
        ([{1}], [{1: 0.2, 2: 0.9}], "sorted(scores"),
        ([{1}], [["1"]], "Spell both the same way"),
        ([{1}, {2}], [[1]], "must describe the same rows"),
        ([[0, 1, 0]], [[1, 0, 2]], "np.flatnonzero"),
        ([{1: -1}], [[1]], "numbers from 0 up"),
        ([set()], [[1]], "nothing to find"),
        ([{1}], [[[1, 0.5]]], "plain values"),
        ([{1}], [[(1, 0.5)]], "Spell both the same way"),
        ({"p": {1}, "q": {1}}, {"p": [1]}, "lacks 1 query"),
    ],
)
def test_lists_that_cannot_be_read_are_refused(evaluate, relevant, ranked, phrase):
    with refused(phrase):
        evaluate.rankings(relevant, ranked)


def test_a_query_without_results_scores_nothing(evaluate):
    assert evaluate.rankings([{1}, {2}], [[1], []]).score("ndcg") == 0.5
    assert not holds(evaluate.rankings([{1}, {2}], [[], []]), mark.beats_baseline)


def test_a_shuffle_of_good_candidates_does_not_beat_the_dummy(evaluate):
    candidates, relevant = np.arange(2000).reshape(200, 10), np.arange(0, 2000, 10)
    shuffled = evaluate.rankings(relevant, np.random.default_rng(0).permuted(candidates, axis=1))
    verdict = verdict_of(shuffled, mark.beats_baseline)
    assert verdict.result == "failed" and "the same lists in a random order" in verdict.message
    assert holds(evaluate.rankings(relevant, candidates), mark.beats_baseline)
    assert holds(shuffled, mark.beats_baseline("recall", k=10))


def test_a_baseline_must_be_of_the_same_queries(evaluate):
    ids = np.arange(100)
    new, old = (evaluate.rankings(ids, np.c_[ids + shift, ids]) for shift in (1, 0))
    assert not holds(new, mark.no_worse_than("old", "mrr"), old=old)
    assert holds(old, mark.no_worse_than("new", "mrr"), new=new)
    with refused("other rows"):
        holds(new, mark.no_worse_than("old", "mrr"), old=evaluate.rankings(ids + 1, np.c_[ids]))
