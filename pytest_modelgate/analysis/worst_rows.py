"""Where a model goes wrong: its commonest confusions and its worst rows."""

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.evaluation.classification_tables import confusions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS, SCORES
from pytest_modelgate.metrics.formulas import real_class_scores
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array

_SHOWN = 5


def badness(sample: ScoringData) -> Array:
    """How wrong each row is. Above 0 means wrong."""
    if sample.target.task == "regression":
        return np.asarray(abs(sample.y_pred - sample.y_true).reshape(len(sample), -1).mean(1))
    if sample.method == "predict":
        return np.asarray((sample.y_pred != sample.y_true).reshape(len(sample), -1).mean(1))
    if sample.target.task == "multilabel":
        centred = sample.y_pred - (0.5 if sample.method == "predict_proba" else 0)
        return np.asarray(np.where(sample.y_true == 1, -centred, centred).max(1))
    others = np.where(
        np.arange(sample.y_pred.shape[1]) == sample.y_true[:, None], -np.inf, sample.y_pred
    )
    return np.asarray(others.max(1) - real_class_scores(sample))


def worst_rows(evaluation: EvaluatedModel, most: int) -> tuple[ScoringData, Array]:
    """The most wrong rows, each once, and how wrong. Uses only outputs that are at hand."""
    sample = at_hand(evaluation, (*SCORES, *LABELS))
    assert sample is not None
    wrongness = badness(sample)
    wrong = wrongness > 0
    if sample.method != "predict" and (labels := at_hand(evaluation, LABELS)) is not None:
        wrong = badness(labels) > 0
    order = np.flatnonzero(wrong)
    order = order[np.argsort(-wrongness[order], kind="stable")]
    order = order[~pd.Index(sample.rows[order]).duplicated()][:most]
    return sample.take(order), wrongness[order]


def hints(evaluation: EvaluatedModel) -> list[str]:
    target = evaluation.data.target
    if target.task == "clustering":
        return []
    worst, wrongness = worst_rows(evaluation, _SHOWN)
    if not len(worst):
        return []
    names = evaluation.data.row_names(worst.rows)
    if target.task == "regression":
        errors = [
            f"{name} (off by {number(size)})" for name, size in zip(names, wrongness, strict=True)
        ]
        return [f"largest errors, by row: {', '.join(errors)}"]
    rows = f"worst rows: {', '.join(names)}"
    if target.task not in ("binary", "multiclass") or not evaluation.source.has("predict"):
        return [rows]
    sample = evaluation.sample()
    actual, predicted, weight = confusions(sample)
    commonest = [
        at
        for at in np.argsort(-weight, kind="stable")
        if actual[at] != predicted[at] and weight[at]
    ]
    pairs = [
        f"{target.classes[actual[at]]} taken for {target.classes[predicted[at]]} "
        f"({weight[at] / evaluation.blocks.repeats:,.0f} of "
        f"{sample.support[actual[at]] / evaluation.blocks.repeats:,.0f})"
        for at in commonest[:3]
    ]
    return [f"commonest confusions: {', '.join(pairs)}", rows]
