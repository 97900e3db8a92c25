"""Where a model goes wrong: its commonest confusions and its worst rows."""

import numpy as np
import pandas as pd

from pytest_modelgate.analysis import failure_hints
from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.evaluation.classification_tables import confusions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS, SCORES
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array

_SHOWN = 5


def row_errors(sample: ScoringData) -> Array:
    """How wrong each row is. Above 0 means wrong."""
    return sample.target.row_errors(sample.y_true, sample.y_pred, sample.method)


def worst_rows(evaluation: EvaluatedModel, most: int) -> tuple[ScoringData, Array]:
    """The most wrong rows, each once, and how wrong. Uses only outputs that are at hand."""
    sample = at_hand(evaluation, (*SCORES, *LABELS))
    assert sample is not None
    sizes = row_errors(sample)
    wrong = sizes > 0
    if sample.method != "predict" and (labels := at_hand(evaluation, LABELS)) is not None:
        wrong = row_errors(labels) > 0
    order = np.flatnonzero(wrong)
    order = order[np.argsort(-sizes[order], kind="stable")]
    order = order[~pd.Index(sample.rows[order]).duplicated()][:most]
    return sample.take(order), sizes[order]


def hints(evaluation: EvaluatedModel) -> list[str]:
    target = evaluation.data.target
    if not target.is_supervised:
        return []
    if target.is_ranking:
        return failure_hints.worst_queries(evaluation)
    worst, sizes = worst_rows(evaluation, _SHOWN)
    if not len(worst):
        return []
    names = evaluation.data.row_names(worst.rows)
    if target.is_numeric:
        errors = [
            f"{name} (off by {number(size)})" for name, size in zip(names, sizes, strict=True)
        ]
        sample, by = evaluation.sample(), "time" if evaluation.data.forecast else "row"
        return [
            *(failure_hints.interval_misses(sample) if target.task == "interval" else ()),
            *failure_hints.worst_window(evaluation, row_errors(sample)),
            f"largest errors, by {by}: {', '.join(errors)}",
        ]
    rows = f"worst rows: {', '.join(names)}"
    if not target.one_class_per_row or not evaluation.source.has("predict"):
        return [rows]
    sample = evaluation.sample()
    actual, predicted, weight = confusions(sample)
    order = np.argsort(-weight, kind="stable")
    commonest = order[((actual != predicted) & (weight > 0))[order]]
    pairs = [
        f"{target.classes[actual[at]]} taken for {target.classes[predicted[at]]} "
        f"({weight[at] / evaluation.blocks.repeats:,.0f} of "
        f"{sample.support[actual[at]] / evaluation.blocks.repeats:,.0f})"
        for at in commonest[:3]
    ]
    return [f"commonest confusions: {', '.join(pairs)}", rows]
