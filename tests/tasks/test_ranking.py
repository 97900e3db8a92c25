"""Ranking: its metrics against other libraries, its rankers, and the gates on it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring import holds, mark, refused, result_of, verdict_of
from searches import ranking, searches
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

METRICS = ("ndcg", "mrr", "average_precision", "precision", "recall", "hit_rate")


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def mean_ndcg(y, scores, query, k=None):
    rows = [query == each for each in np.unique(query)]
    return np.mean([ndcg_score([y[each]], [np.asarray(scores)[each]], k=k) for each in rows])


@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("k", [None, 1, 5, 50])
def test_ndcg_equals_scikit_learn_with_and_without_ties(evaluate, k, decimals):
    X, y, query = searches(seed=k or 0)
    scores = X["match"].round(decimals)
    found = ranking(evaluate, y, scores, query).score("ndcg", k=k)
    assert found == close(mean_ndcg(y, scores, query, k))


def by_hand(grades, k):
    """Each metric of one list of grades, best first."""
    ranks = [at + 1 for at, grade in enumerate(grades[:k]) if grade]
    relevant = np.count_nonzero(grades)
    precisions = sum((at + 1) / rank for at, rank in enumerate(ranks))
    gain, best = (
        sum(grade / np.log2(at + 2) for at, grade in enumerate(each[:k]))
        for each in (grades, sorted(grades, reverse=True))
    )
    hits = len(ranks)
    mrr = 1 / ranks[0] if ranks else 0
    return gain / best, mrr, precisions / min(k, relevant), hits / k, hits / relevant, hits > 0


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=4), st.integers(1, 7))
def test_ties_score_the_mean_of_all_their_orders(evaluate, rows, k):
    rows = [*rows, (0, 1), (1, 1)]
    orders = [sorted(each, key=lambda row: -row[1]) for each in itertools.permutations(rows)]
    expected = np.mean([by_hand([grade for grade, _ in each], k) for each in orders], 0)
    y, scores = np.transpose(rows)
    evaluation = ranking(evaluate, y, scores, np.zeros(len(y)))
    assert [evaluation.score(name, k=k) for name in METRICS] == close(list(expected))


def test_a_constant_is_the_dummy_even_on_rows_sorted_by_relevance(evaluate):
    _, y, query = searches()
    order = np.argsort(-y)
    evaluation = ranking(evaluate, y[order], np.ones(len(y)), query[order])
    result = result_of(evaluation, mark.beats_baseline("mrr"))
    (verdict,) = result.verdicts
    assert (verdict.result, verdict.score) == ("failed", close(verdict.reference))
    assert "100% of the relevant results tie" in result.hints[1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_rankers_equal_a_loop_that_hands_them_their_queries(evaluate, library, scaled, weighted):
    module = pytest.importorskip(library)
    X, y, query = searches()
    weight = 1.0 + query % 3 if weighted else None

    def ranker():
        if library == "xgboost":
            return module.XGBRanker(n_estimators=5, random_state=0, n_jobs=1)
        return module.LGBMRanker(n_estimators=5, random_state=0, n_jobs=1, verbose=-1)

    expected = []
    for train, test in GroupKFold(2).split(X, y, query):
        rows = train[np.argsort(query[train], kind="stable")]
        ids, sizes = np.unique(query[rows], return_counts=True)
        scale = StandardScaler().fit(X.iloc[train]).transform if scaled else lambda X: X
        weights = 1.0 + (ids if library == "xgboost" else query[rows]) % 3 if weighted else None
        model = ranker().fit(scale(X.iloc[rows]), y[rows], group=sizes, sample_weight=weights)
        scores, own = model.predict(scale(X.iloc[test])), np.unique(query[test])
        each = [ndcg_score([y[test][query[test] == q]], [scores[query[test] == q]]) for q in own]
        expected.append(np.average(each, weights=1.0 + own % 3 if weighted else None))
    model = make_pipeline(StandardScaler(), ranker()) if scaled else ranker()
    evaluation = evaluate.cross_validate(
        model, X, y, groups=query, cv=GroupKFold(2), sample_weight=weight
    )
    assert list(evaluation.fold_scores("ndcg")) == close(expected)


def test_a_classifier_ranks_by_its_probabilities(evaluate):
    X, y, query = searches()
    model = LogisticRegression().fit(X[::2], y[::2] > 0)
    found = evaluate.holdout(model, X, y, groups=query, task="ranking").score("ndcg")
    assert found == close(mean_ndcg(y, model.decision_function(X), query))


def test_the_error_comes_from_queries_and_not_from_rows(evaluate):
    X, y, query = searches()
    each = [ndcg_score([y[query == q]], [X["noise"][query == q]]) for q in range(80)]
    verdict = verdict_of(ranking(evaluate, y, X["noise"], query), mark.min_ndcg(0.1))
    assert verdict.error == close(np.std(each, ddof=1) / 80**0.5)


GATES = [
    mark.min_ndcg(0.8, k=5, confidence=0.95),
    mark.min_mrr(0.8, by="market"),
    mark.min_recall(0.7, k=4, per_fold=True),
    mark.min_average_precision(0.75),
    mark.beats_baseline,
    mark.beats_baseline("hit_rate", k=1, by="market"),
    mark.no_worse_than(LinearRegression(), "ndcg", k=3, by="market"),
]


@pytest.mark.parametrize("cv", [3, GroupShuffleSplit(3, test_size=0.5)])
@pytest.mark.parametrize("is_good", [True, False])
def test_the_general_gates_judge_a_ranking(judge, is_good, cv):
    X, y, query = searches(150)
    model = LinearRegression()
    if not is_good:
        model = make_pipeline(only("noise"), model)

    def body(modelgate):
        slices = {"market": query % 2}
        modelgate.cross_validate(model, X, y, cv=cv, groups=query, task="ranking", slices=slices)

    outcome = judge(body, *GATES)
    assert outcome.results == ["passed" if is_good else "failed"] * len(GATES)
    assert is_good or outcome.says("worst queries:", "first hit at")


def only(column):
    return make_column_transformer(("passthrough", [column]))


def test_the_other_gates_run_on_a_ranking(judge):
    X, y, query = searches(300)
    X = X.assign(query=query, market=query % 2)
    marks = [
        mark.max_gap("ndcg", 0.05, by="market"),
        mark.max_slice_drop("ndcg", 0.05),
        mark.max_overfit("ndcg", 0.05),
        mark.max_drop("mrr", 0.05, under="noise"),
        mark.no_leakage,
        mark.no_worse_than(LinearRegression(), "ndcg"),
    ]
    train, keywords = query < 100, {"groups": "query", "task": "ranking"}

    def body(modelgate):
        modelgate.cross_validate(LinearRegression(), X, y, name="folds", **keywords)
        model = LinearRegression().fit(X[train], y[train])
        modelgate.holdout(model, X[~train], y[~train], train=(X[train], y[train]), **keywords)

    assert judge(body, *marks).results == ["passed"] * 12


def test_a_weak_kind_of_query_is_found(evaluate):
    X, y, query = searches(400)
    scores = X["match"] * np.where(query % 4, 1, -1)
    evaluation = ranking(evaluate, y, scores, query, slices={"kind": query % 4, "doc": X["noise"]})
    verdict = verdict_of(evaluation, mark.max_slice_drop("ndcg", 0.1))
    assert verdict.result == "failed" and "kind" in verdict.part


def test_queries_that_were_also_trained_on_are_a_leak(evaluate):
    X, y, query = searches()
    again = query < 40
    X, y = pd.concat([X, X[again]], ignore_index=True)[["noise"]], np.r_[y, y[again]]
    evaluation = evaluate.cross_validate(
        KNeighborsRegressor(1), X, y, groups=np.r_[query, query[again] + 80], task="ranking"
    )
    assert "inflates the score" in verdict_of(evaluation, mark.no_leakage).message


def test_no_regression_holds_a_ranking_to_its_record(judge):
    X, y, query = searches(200)

    def judged(scores, *args):
        gate = mark.no_regression("ndcg", k=5)
        return judge(lambda modelgate: ranking(modelgate, y, scores, query), gate, args=args)

    good = X["match"] + X["clicks"] / 2
    judged(good, "--modelgate-update").assert_passed()
    judged(good + X["noise"] / 100).assert_passed()
    judged(X["match"]).assert_missed("ndcg(k=5) is")


def test_queries_with_nothing_relevant_are_left_out_and_counted(evaluate):
    X, y, query = searches(100)
    few, many = (ranking(evaluate, y * (query >= n), X["match"], query) for n in (5, 6))
    kept = query >= 5
    assert few.score("ndcg") == close(mean_ndcg(y[kept], X["match"][kept], query[kept]))
    assert holds(few, mark.min_ndcg(0.5))
    verdict = verdict_of(many, mark.min_ndcg(0.5))
    assert verdict.result == "failed" and "nothing relevant (6 of 100)" in verdict.message
    assert holds(many, mark.min_ndcg(0.5, max_unjudged=0.1))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_what_would_cut_a_query_or_mislead_is_refused(evaluate):
    X, y, query = searches()
    scores, rows = X["match"], np.arange(len(y))
    evaluation = ranking(evaluate, y, scores, query, slices=X)
    cv = {"groups": query, "task": "ranking"}
    halves = np.where((query < 40) & (rows % 2 == 0), 0, -1)
    pair = [(np.flatnonzero(query >= 40), np.flatnonzero(halves == 0))]
    for phrase, call in {
        "query ids as groups=": lambda: ranking(evaluate, y, scores, None),
        "every order is as good": lambda: ranking(evaluate, y, scores, rows),
        "cannot be negative": lambda: ranking(evaluate, y - 1, scores, query),
        "the same weight": lambda: ranking(evaluate, y, scores, query, sample_weight=rows),
        "differs within a query": lambda: holds(evaluation, mark.min_ndcg(0.5, by="noise")),
        "such as k=10": lambda: evaluation.score("recall"),
        "no threshold": lambda: evaluation.score("recall", k=1, threshold=0.5),
        "rmse does not apply": lambda: evaluation.score("rmse"),
        "query by query": lambda: evaluation.score(lambda y_true, y_pred: 1),
        "pass task='ranking'": lambda: evaluate.predictions(y > 0, y_score=scores).score("ndcg"),
        "leave out k=": lambda: evaluate.predictions(y > 0, y > 1).score("recall", k=3),
        "only some of the rows": lambda: evaluate.cross_validate(
            LinearRegression(), X, y, cv=pair, **cv
        ),
        "groups that it trains on": lambda: evaluate.cross_validate(
            LinearRegression(), X, y, cv=PredefinedSplit(halves), **cv
        ),
    }.items():
        with refused(phrase):
            call()


def test_random_scores_seldom_beat_the_dummy(evaluate):
    _, y, query = searches()
    draws = np.random.default_rng(0).random((200, len(y)))
    assert (
        sum(holds(ranking(evaluate, y, each, query), mark.beats_baseline) for each in draws) <= 10
    )


def test_queries_that_no_order_can_get_wrong_are_pointed_out(evaluate):
    evaluation = ranking(evaluate, [1, 1, 1, 1, 0], [0, 0, 0, 0, 1], [0, 1, 2, 3, 3])
    assert (
        "75% of the queries are perfect in any order"
        in verdict_of(evaluation, mark.min_ndcg(0.9)).notes
    )
