"""The confusion matrix and the per-class report."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.confusion_counts import class_counts, ratio
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.typing import Array


def _labels(evaluation: EvaluatedModel, use: str) -> ScoringData:
    if not (target := evaluation.data.target).has_classes:
        raise GateUsageError(f"{use} is for classes or labels, and this task is {target.task}.")
    return evaluation.sample(use=use)


def confusions(sample: ScoringData) -> tuple[Array, Array, Array]:
    """Each pair of an actual and a predicted class that occurs, and its weight."""
    classes = len(sample.target.classes)
    which, pairs = pd.factorize(sample.y_true.astype(np.int64) * classes + sample.y_pred, sort=True)
    return pairs // classes, pairs % classes, np.bincount(which, sample.weight)


def _per_repeat(counts: Array, evaluation: EvaluatedModel) -> Array:
    counts = counts / evaluation.blocks.repeats
    return counts.astype(np.int64) if (counts % 1 == 0).all() else counts


def confusion_matrix(evaluation: EvaluatedModel, normalize: bool) -> pd.DataFrame:
    arguments.flag("normalize", normalize)
    sample = _labels(evaluation, "A confusion matrix")
    classes = list(sample.target.classes)
    if sample.target.is_multilabel:
        tp, fp, fn, tn = (count[0] for count in class_counts(sample))
        counts = np.column_stack([tn, fp, fn, tp]).reshape(-1, 2)
        rows: pd.Index = pd.MultiIndex.from_product([classes, [0, 1]], names=["label", "actual"])
        classes = [0, 1]
    else:
        actual, predicted, weight = confusions(sample)
        counts = np.zeros((len(classes), len(classes)))
        counts[actual, predicted] = weight
        rows = pd.Index(classes, name="actual")
    shares = ratio(counts, counts.sum(1, keepdims=True))
    cells = shares if normalize else _per_repeat(counts, evaluation)
    return pd.DataFrame(cells, rows, pd.Index(classes, name="predicted"))


def classification_report(evaluation: EvaluatedModel) -> pd.DataFrame:
    sample = _labels(evaluation, "A classification report")
    classes = sample.target.classes
    precision, recall, f1, support = precision_recall_fscore_support(
        sample.y_true,
        sample.y_pred,
        labels=np.arange(len(classes)),
        average=None,
        sample_weight=sample.weight,
        zero_division=0,
    )
    columns = {"precision": precision, "recall": recall, "f1": f1}
    columns["support"] = _per_repeat(support, evaluation)
    return pd.DataFrame(columns, pd.Index(classes, name="class"))
