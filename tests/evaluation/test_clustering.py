"""Silhouettes, scores against known labels, and a baseline that means something."""

import numpy as np
import pytest
from scoring import exactly, holds, mark, refused, verdict_of
from sklearn import metrics
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import radius_neighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = make_blobs(240, centers=[(0, 0), (6, 0), (0, 6)], random_state=0)


@pytest.mark.parametrize(
    "model",
    [KMeans(3, random_state=0), AgglomerativeClustering(3), GaussianMixture(3, random_state=0)],
)
def test_scores_are_taken_in_the_space_that_the_clusterer_saw(evaluate, model):
    pipeline, stretched = make_pipeline(StandardScaler(), model), X * [1, 1000]
    evaluation = evaluate.cluster(pipeline, stretched, y)
    found, seen = pipeline.fit_predict(stretched), StandardScaler().fit_transform(stretched)
    assert evaluation.score("silhouette") == exactly(metrics.silhouette_score(seen, found))
    for name in ("adjusted_rand_score", "v_measure_score"):
        assert evaluation.score(name) == exactly(getattr(metrics, name)(y, found))


def test_clusters_must_beat_those_found_in_shapeless_data(evaluate):
    cloud = np.random.default_rng(0).random((240, 2))
    real, imagined = (evaluate.cluster(KMeans(3), points, y) for points in (X, cloud))
    assert imagined.score("silhouette") > 0.35
    for gate in (mark.beats_baseline, mark.beats_baseline("v_measure_score")):
        assert holds(real, gate)
        assert not holds(imagined, gate)
    assert holds(real, mark.beats_baseline("silhouette", baseline=KMeans(8)))


def test_slices_pair_up_with_a_baseline_that_leaves_noise_out(evaluate):
    even = np.arange(240) % 2 == 0
    evaluation = evaluate.cluster(KMeans(3), X, slices={"even": even})
    verdict = verdict_of(evaluation, mark.no_worse_than(DBSCAN(0.7), "silhouette", by="even"))
    found = DBSCAN(0.7).fit_predict(X)
    each = metrics.silhouette_samples(X[found >= 0], found[found >= 0])
    rows = even[found >= 0] == (verdict.part == "even = True")
    assert verdict.reference == exactly(each[rows].mean())


def test_noise_is_no_cluster_and_its_share_is_shown(judge):
    found = DBSCAN(0.7).fit_predict(X)
    gate = mark.min_silhouette(0.3, max_unjudged=0.5)
    outcome = judge(lambda modelgate: modelgate.cluster(DBSCAN(0.7), X), gate)
    outcome.assert_passed(f"{(found < 0).mean():.1%} noise")
    expected = metrics.silhouette_score(X[found >= 0], found[found >= 0])
    assert outcome.verdict["score"] == exactly(expected)


@pytest.mark.parametrize(("reach", "cause"), [(99, "only one cluster"), (1e-6, "for noise")])
def test_no_clusters_miss_the_gate_with_the_cause(judge, reach, cause):
    judge(
        lambda modelgate: modelgate.cluster(DBSCAN(reach), X), mark.min_silhouette(-0.9)
    ).assert_missed(cause)


def test_the_silhouette_of_many_rows_is_that_of_a_sample_and_says_so(judge):
    points, labels = make_blobs(200_000, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    outcome = judge(
        lambda modelgate: modelgate.cluster(KMeans(3), points), mark.min_silhouette(0.5)
    )
    expected = metrics.silhouette_score(points[:2000], labels[:2000])
    outcome.assert_passed("seeded sample of 10,000")
    assert outcome.verdict["score"] == pytest.approx(expected, abs=0.01)


def test_a_mix_up_of_tasks_names_the_right_call(evaluate):
    with refused("modelgate.cluster"):
        evaluate.cross_validate(KMeans(3), X, y)
    with refused("cross_validate"):
        evaluate.cluster(GaussianNB(), X, y)
    with refused("cluster(model, X, y)"):
        evaluate.cluster(KMeans(3), X).score("adjusted_rand_score")
    with refused("adjusted_rand_score"):
        evaluate.cluster(KMeans(3), X, y).score("accuracy")


def test_dense_specks_in_many_even_points_do_not_beat_the_baseline(evaluate):
    points = np.random.default_rng(0).random((5000, 2))
    evaluation = evaluate.cluster(DBSCAN(eps=0.007), points)
    assert evaluation.score("silhouette") > 0.8
    assert not holds(evaluation, mark.beats_baseline)


def test_distances_are_not_read_as_coordinates(evaluate):
    model = SpectralClustering(
        3, affinity="precomputed_nearest_neighbors", n_neighbors=100, random_state=0
    )
    distances = metrics.pairwise_distances(X)
    expected = metrics.silhouette_score(X, model.fit_predict(distances))
    assert evaluate.cluster(model, distances).score("silhouette") == exactly(expected)


def test_distances_that_a_graph_leaves_out_are_not_zero(evaluate):
    model = DBSCAN(0.7, metric="precomputed")
    near, every = (radius_neighbors_graph(X, reach, mode="distance") for reach in (0.7, 99))
    with refused("distances"):
        evaluate.cluster(model, near).score("silhouette")
    expected = evaluate.cluster(DBSCAN(0.7), X).score("silhouette")
    assert evaluate.cluster(model, every).score("silhouette") == exactly(expected)


def test_a_cluster_that_the_sample_misses_still_counts(evaluate, monkeypatch):
    monkeypatch.setattr("pytest_modelgate.fitting.clustering.MOST_SILHOUETTE_ROWS", 50)
    points = np.r_[np.random.default_rng(0).normal(size=(3000, 2)), [[30, 30]]]
    model = KMeans(2, init=points[[0, -1]])
    expected = metrics.silhouette_score(points, model.fit_predict(points))
    assert evaluate.cluster(model, points).score("silhouette") == pytest.approx(expected, abs=0.01)


def test_rows_with_missing_values_are_noise(evaluate):
    points = np.r_[X, [[np.nan, 0], [np.inf, 0]]]
    model = HDBSCAN(30, min_samples=3, copy=True)
    found = model.fit_predict(points)
    evaluation = evaluate.cluster(model, points)
    expected = metrics.silhouette_score(points[found >= 0], found[found >= 0])
    assert evaluation.score("silhouette") == exactly(expected)
    assert np.isfinite(verdict_of(evaluation, mark.beats_baseline).reference)
