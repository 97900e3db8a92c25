"""The numbers behind the plots, against scikit-learn and pandas."""

import base64
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets, metrics
from sklearn.calibration import calibration_curve
from sklearn.cluster import DBSCAN, KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from pytest_modelgate.analysis.plot_data import pictures
from pytest_modelgate.evaluation.evaluation import unwrapped


def gathered(evaluation, show_rows=False):
    with warnings.catch_warnings(action="error"):
        found = pictures(unwrapped(evaluation), show_rows)
    assert found["problems"] == {}
    assert repr(json.loads(json.dumps(found, allow_nan=False))) == repr(found)
    return found


def scored(rows=600):
    random = np.random.default_rng(0)
    chance = random.beta(2, 3, rows)
    return (random.random(rows) < chance).astype(int), chance


def matrix(picture):
    cells = np.zeros((len(picture["classes"]),) * 2)
    cells[picture["actual"], picture["predicted"]] = picture["count"]
    return cells


@pytest.mark.parametrize("weighted", [False, True])
def test_binary_pictures_equal_scikit_learns(evaluate, weighted):
    y, chance = scored()
    labels, weight = (chance > 0.5).astype(int), 1 + np.arange(len(y)) % 3 if weighted else None
    found = gathered(evaluate.predictions(y, labels, y_score=chance, sample_weight=weight))
    how = {"sample_weight": weight}
    assert matrix(found["confusion"]) == pytest.approx(metrics.confusion_matrix(y, labels, **how))
    assert found["per_class"]["rows"][1]["f1"] == pytest.approx(metrics.f1_score(y, labels, **how))
    (curve,) = found["cuts"]["curves"]
    assert curve["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, chance, **how))
    assert curve["average_precision"] == pytest.approx(
        metrics.average_precision_score(y, chance, **how)
    )
    assert curve["predicted"]["recall"] == pytest.approx(metrics.recall_score(y, labels, **how))
    for at in range(0, len(curve["threshold"]), 40):
        cut = chance >= curve["threshold"][at]
        precision, recall, *_ = metrics.precision_recall_fscore_support(
            y, cut, average="binary", **how
        )
        assert (curve["precision"][at], curve["recall"][at]) == pytest.approx(
            (precision, recall), abs=1e-4
        )


def test_calibration_equals_scikit_learns(evaluate):
    y, chance = scored()
    found = gathered(evaluate.predictions(y, y_score=chance))
    happened, stated = calibration_curve(y, chance, n_bins=10, strategy="uniform")
    assert found["calibration"]["stated"] == pytest.approx(stated)
    assert found["calibration"]["happened"] == pytest.approx(happened)
    assert "confusion" not in found


def test_a_thinned_curve_keeps_its_ends_and_its_area(evaluate):
    y, chance = scored(100_000)
    (curve,) = gathered(evaluate.predictions(y, y_score=chance))["cuts"]["curves"]
    assert len(curve["recall"]) <= 200
    assert (curve["threshold"][0], curve["threshold"][-1]) == (chance.max(), chance.min())
    area = np.trapezoid(curve["recall"], curve["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(y, chance), abs=1e-3)


def test_curves_follow_the_positive_class(evaluate):
    y, chance = scored()
    names = np.array(["ham", "spam"])[y]
    both = np.column_stack([1 - chance, chance])
    spam = evaluate.predictions(names, y_score=both, pos_label="spam")
    for label, evaluation in (("spam", spam), ("ham", unwrapped(spam).reframed(pos_label="ham"))):
        (curve,) = gathered(evaluation)["cuts"]["curves"]
        right = metrics.average_precision_score(names == label, both[:, int(label == "spam")])
        assert (curve["name"], curve["average_precision"]) == (label, pytest.approx(right))


def test_many_classes_get_curves_for_the_weakest(evaluate):
    X, y = datasets.load_digits(return_X_y=True)
    model = GaussianNB().fit(X, y)
    labels, chances = model.predict(X), model.predict_proba(X)
    curves = gathered(evaluate.predictions(y, labels, y_score=chances))["cuts"]["curves"]
    weakest = np.argsort(metrics.f1_score(y, labels, average=None))[:4]
    assert [curve["name"] for curve in curves] == [str(digit) for digit in weakest]
    assert [curve["roc_auc"] for curve in curves] == pytest.approx(
        [metrics.roc_auc_score(y == digit, chances[:, digit]) for digit in weakest]
    )


def test_thousands_of_classes_keep_the_most_confused(evaluate):
    y = np.repeat(np.arange(3000), 5)
    found = gathered(evaluate.predictions(y, np.where(y == 2999, 1500, y)))
    confusion = found["confusion"]
    names = confusion["classes"]
    assert (len(names), confusion["of"]) == (120, 3000)
    assert matrix(confusion)[names.index("2999"), names.index("1500")] == 5
    assert found["per_class"]["rows"][-1]["name"] == "2999"


def test_repeats_count_each_row_once(evaluate):
    X, y = datasets.make_classification(200, flip_y=0.4, random_state=0)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    evaluation = evaluate.cross_validate(DecisionTreeClassifier(), X, y, cv=folds)
    evaluation.score("roc_auc")
    found = gathered(evaluation)
    worst = found["worst_rows"]
    assert matrix(found["confusion"]).sum() == pytest.approx(200)
    assert len(set(worst["row"])) == 12
    assert worst["predicted"] == [str(1 - y[int(row)]) for row in worst["row"]]


def test_regression_keeps_every_row_and_the_lone_outlier(evaluate):
    random = np.random.default_rng(0)
    y = pd.Series(random.normal(size=50_000)).rename(lambda at: f"sale {at}")
    guess = y + random.normal(size=len(y))
    guess["sale 777"] = 40
    found = gathered(evaluate.predictions(y, guess))
    (output,) = found["residuals"]["outputs"]
    cloud = output["fit"]
    assert sum(cloud["count"]) == sum(output["histogram"]["count"]) == len(y)
    assert (cloud["ranges"][1][1], max(cloud["points"][1])) == (40, cloud["steps"])
    assert output["histogram"]["mean"] == pytest.approx((y - guess).mean())
    assert found["worst_rows"]["row"] == list((y - guess).abs().nlargest(12).index)
    assert output["over_time"] is None


def test_residuals_over_time_are_in_time_order(evaluate):
    days = pd.Series(pd.date_range("2024-01-01", periods=20).repeat(9)[::-1])
    y = pd.Series(np.random.default_rng(0).normal(size=len(days))) + days.dt.day
    found = gathered(evaluate.predictions(y, np.zeros(len(y)), time=days))
    periods = found["residuals"]["outputs"][0]["over_time"]
    assert periods["middle"] == pytest.approx(y.groupby(days).median().to_list())
    assert (periods["starts"][0], periods["starts"][-1]) == ("2024-01-01", "2024-01-20")


def test_the_weakest_outputs_of_several_are_pictured(evaluate):
    y = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 5)), columns=list("abcde"))
    found = gathered(evaluate.predictions(y, y * [1, 0.1, 0.9, 0.5, 0.7]))
    assert [output["name"] for output in found["residuals"]["outputs"]] == ["b", "d", "e"]


def test_silhouettes_equal_scikit_learns(evaluate):
    X, _ = datasets.load_iris(return_X_y=True)
    model = KMeans(3, random_state=0)
    found = gathered(evaluate.cluster(model, X))["silhouettes"]
    labels = model.fit_predict(X)
    right = pd.Series(metrics.silhouette_samples(X, labels)).groupby(labels)
    assert [each["rows"] for each in found["clusters"]] == right.size().to_list()
    medians = [each["quantiles"][16] for each in found["clusters"]]
    assert medians == pytest.approx(right.median().to_list(), abs=1e-4)


def test_what_is_undefined_is_left_out(evaluate):
    X, _ = datasets.load_iris(return_X_y=True)
    assert gathered(evaluate.cluster(DBSCAN(eps=50), X)).keys() == {"problems"}
    one_class = evaluate.predictions([0] * 9, [0] * 9, y_score=[0.1] * 9)
    assert gathered(one_class).keys() == {"problems", "confusion", "per_class", "calibration"}


def test_numbers_beyond_floats_lose_only_their_picture(evaluate):
    y = np.tile([1.7e308, -1.7e308, 0.5], 5)
    found = pictures(unwrapped(evaluate.predictions(y, -y)), False)
    assert list(found["problems"]) == ["residuals"]
    assert "worst_rows" in found
    json.dumps(found, allow_nan=False)


def test_pictures_never_call_the_model_and_are_gathered_once(evaluate):
    calls = []

    class Watched(GaussianNB):
        def predict_proba(self, X):
            calls.append(len(X))
            return super().predict_proba(X)

    X, y = datasets.load_iris(return_X_y=True)
    evaluation = evaluate.holdout(Watched().fit(X, y), X, y)
    found = gathered(evaluation, show_rows=True)
    assert calls == []
    assert "confusion" in found
    assert "cuts" not in found
    assert pictures(unwrapped(evaluation).reframed(name="again"), True) is found


def test_feature_values_appear_only_when_asked_for(evaluate):
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X["patient"] = 987_000 + X.index
    evaluation = evaluate.cross_validate(Ridge(), X, y)
    hidden = gathered(evaluation)
    assert str(987_000 + int(hidden["worst_rows"]["row"][0])) not in json.dumps(hidden)
    assert "row_contents" not in gathered(evaluation)
    found = gathered(evaluation, show_rows=True)
    rows = [int(row) for row in found["worst_rows"]["row"]]
    assert found["row_contents"]["columns"]["patient"] == [str(987_000 + row) for row in rows]


@pytest.mark.parametrize("shape", [(64,), (8, 8), (8, 8, 1), (1, 8, 8)])
def test_images_become_thumbnails(evaluate, shape):
    X, y = datasets.load_digits(return_X_y=True)
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    model = make_pipeline(flatten, GaussianNB())
    found = gathered(evaluate.cross_validate(model, X.reshape(-1, *shape), y, cv=2), True)
    image, digit = found["row_contents"]["images"][0], X[int(found["worst_rows"]["row"][0])]
    assert image["shape"] == [8, 8, 1]
    assert list(base64.b64decode(image["bytes"])) == np.rint(255 * digit / digit.max()).tolist()


def test_a_table_of_64_columns_is_no_image(evaluate):
    X, y = datasets.make_classification(200, 64, flip_y=0.3, random_state=0)
    contents = gathered(evaluate.cross_validate(GaussianNB(), X, y), True)["row_contents"]
    assert (len(contents["columns"]), contents["left_out"]) == (30, 34)


def test_texts_and_sparse_rows_are_shown(evaluate):
    texts, y = [f"word{at % 7} " + "long " * 100 for at in range(60)], np.arange(60) % 2
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    found = gathered(evaluate.cross_validate(model, texts, y), True)
    row = int(found["worst_rows"]["row"][0])
    assert found["row_contents"]["columns"]["input"][0] == texts[row][:200] + "..."
    X = sparse.eye_array(60, 5000, format="csr") * 2.5
    found = gathered(evaluate.cross_validate(LogisticRegression(), X, y), True)
    assert (
        found["row_contents"]["columns"]["not zero"][0] == f"{found['worst_rows']['row'][0]}: 2.5"
    )


def test_multilabel_rows_name_their_labels(evaluate):
    X, marks = datasets.make_multilabel_classification(120, n_classes=3, random_state=0)
    y = pd.DataFrame(marks, columns=["calm", "sad", "loud"])
    evaluation = evaluate.cross_validate(KNeighborsClassifier(), X, y)
    evaluation.score("roc_auc")
    found = gathered(evaluation)
    assert {curve["name"] for curve in found["cuts"]["curves"]} == set(y.columns)
    for row, actual in zip(found["worst_rows"]["row"], found["worst_rows"]["actual"], strict=True):
        assert actual == (", ".join(y.columns[marks[int(row)] == 1]) or "(none)")


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame, pl.from_numpy])
@pytest.mark.parametrize("columns", [1, 4])
def test_rows_are_shown_from_any_container(evaluate, container, columns):
    X, y = datasets.load_iris(return_X_y=True)
    found = gathered(evaluate.cross_validate(GaussianNB(), container(X[:, :columns]), y), True)
    shown = np.array(list(found["row_contents"]["columns"].values()), float).T
    assert shown == pytest.approx(X[list(map(int, found["worst_rows"]["row"])), :columns])


def test_several_outputs_of_classes_list_their_worst_rows(evaluate):
    y = np.random.default_rng(0).choice(["low", "mid", "high"], (40, 2))
    guess = y.copy()
    y[7], guess[7] = ["low", "mid"], ["high", "mid"]
    worst = gathered(evaluate.predictions(y, guess))["worst_rows"]
    assert worst == {"row": ["7"], "actual": ["low, mid"], "predicted": ["high, mid"]}
