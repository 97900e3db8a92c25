"""Test rows that are duplicates of training rows, and whether they inflate the score."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.analysis.duplicate_queries import duplicate_query_leaks
from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.row_hashes import both_hashes, column_hashes, joined, row_hashes
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.holdout_predictions import required_training_rows
from pytest_modelgate.exceptions import UndefinedScore
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.metrics.uncertainty import critical_difference, direction
from pytest_modelgate.utils.formatting import listed, number
from pytest_modelgate.utils.typing import Array

_CONFIDENCE = 0.99
# Duplicates are ignored if they move a score by less than this, or an error by this share.
_NEGLIGIBLE = 0.02
_FEW_VALUES = 20


def duplicate_leaks(evaluation: EvaluatedModel) -> tuple[list[str], list[str]]:
    """What is wrong, if anything, and notes on what was found."""
    data, split = evaluation.data, evaluation.split
    if evaluation.source.kind == "holdout":
        duplicated = np.isin(*both_hashes(data.X, required_training_rows(data).X))
    else:
        hashes = row_hashes(data.X)
        row_ids = pd.factorize(hashes)[0]
        duplicated = np.concatenate([_in_training(row_ids, fold) for fold in split.folds])
    if not duplicated.any():
        return [], []
    found = f"{duplicated.mean():.1%} of the test rows have a duplicate in training"
    whole = evaluation.measure(MetricSpec.default(data.target))
    least = _NEGLIGIBLE * (whole.value if direction(whole) < 0 else 1)
    if (
        data.queries is None
        and whole.higher_is_better
        and _largest_possible_gain(whole, duplicated) < least
    ):
        return [], [f"{found}, too few to matter"]
    if evaluation.source.kind != "holdout" and _repeats_by_chance(data.X, hashes):
        return [], [f"{found}, as columns with so few values give by chance"]
    if data.queries is not None:
        return duplicate_query_leaks(evaluation, whole, duplicated, least, _CONFIDENCE)
    examples = listed(data.row_names(pd.unique(split.tested[duplicated])[:5]))
    remedy = "Drop duplicates, oversample inside the pipeline, or keep them together with groups=."
    if evaluation.source.kind == "holdout":
        if _loses_a_class(whole, duplicated):
            leak = f"{found} (rows {examples}), including every row of a class. {remedy}"
            return [leak], [found]
        shown, clean = whole, whole.within(~duplicated)
    else:
        shown, clean = _with_and_without_duplicates(evaluation, whole, row_ids)
    gain = direction(whole) * (shown.value - clean.value)
    effect = f"{whole.label} {number(whole.value)} with them, {number(clean.value)} without"
    if gain > least and gain > critical_difference(shown, clean, _CONFIDENCE, same_model=True):
        return [f"{found} (rows {examples}), which inflates the score: {effect}. {remedy}"], [found]
    return [], [f"{found}: {effect}"]


def _in_training(row_ids: Array, fold: Fold) -> Array:
    return np.bincount(row_ids[fold.train], minlength=len(row_ids))[row_ids[fold.test]] > 0


def _repeats_by_chance(X: Any, hashes: Array) -> bool:
    """Whether rows repeat about as often with each column shuffled, where all have few values."""
    random, shuffled = np.random.default_rng(0), []
    for values in () if sparse.issparse(X) else column_hashes(X):
        if len(pd.unique(values)) > _FEW_VALUES:
            return False
        shuffled.append(random.permutation(values))
    if not shuffled:
        return False
    real, by_chance = (len(each) - len(pd.unique(each)) for each in (hashes, joined(shuffled)))
    return by_chance >= 0.9 * real


def _largest_possible_gain(whole: Score, duplicated: Array) -> float:
    sample = whole.sample
    if sample.y_true.ndim > 1:
        return 1.0
    present = sample.support > 0
    return float(np.mean(sample.take(duplicated).support[present] / sample.support[present]))


def _loses_a_class(whole: Score, duplicated: Array) -> bool:
    if duplicated.all():
        return True
    if not whole.sample.target.one_class_per_row:
        return False
    left = whole.sample.take(~duplicated).support > 0
    return bool(
        left.sum() < 2
        or ((np.bincount(whole.sample.y_true, minlength=len(left)) >= 5) & ~left).any()
    )


def _with_and_without_duplicates(
    evaluation: EvaluatedModel, whole: Score, row_ids: Array
) -> tuple[Score, Score]:
    """Score each distinct row by the model, and by a refit that never saw its duplicates.

    Comparing duplicate rows with the others would not do, since common rows are often easy ones.
    """
    split = evaluation.split
    order = np.random.default_rng(0).permutation(len(split.tested))
    first = np.zeros(len(order), bool)
    first[order[np.unique(row_ids[split.tested[order]], return_index=True)[1]]] = True
    folds = []
    for fold, span in zip(split.folds, split.spans, strict=True):
        test = fold.test[first[span]]
        train = fold.train[~np.isin(row_ids[fold.train], row_ids[test])]
        if len(test) and not len(train):
            raise UndefinedScore("every training row is a duplicate of a test row")
        if len(test):
            folds.append(Fold(test, fold.rows, train))
    factory, name = (
        evaluation.required_factory("no_leakage"),
        f"{evaluation.name} without duplicates",
    )
    purged = evaluation.refitted(
        factory, name, RequiredOutputs.of(None), replace(split, folds=folds)
    )
    clean = purged.measure(whole.scorer.spec, blocks=evaluation.blocks)
    return whole.within(first), clean.within(np.ones(len(clean.sample), bool))
