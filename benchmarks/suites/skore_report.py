import os

import joblib
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from skore import CrossValidationReport
from works import FOLDS, chosen


def test_model():
    with joblib.parallel_config(os.environ["BACKEND"]):
        check()


def check():
    model, X, y = chosen()
    jobs = int(os.environ["JOBS"])
    report = CrossValidationReport(model, X, y, splitter=FOLDS, pos_label=y.max(), n_jobs=jobs)

    def score(metric):
        return report.metrics.summarize(metric=metric).frame(aggregate="mean").iloc[0].item()

    report.metrics.add("f1")
    report.metrics.add("balanced_accuracy")
    dummy = cross_val_score(DummyClassifier(), y, y, cv=FOLDS, scoring="balanced_accuracy")
    assert score("accuracy") >= 0.6
    assert score("f1") >= 0.4
    assert score("roc_auc") >= 0.7
    assert score("balanced_accuracy") > dummy.mean()
