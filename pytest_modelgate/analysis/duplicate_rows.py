"""Test rows that the model has met in training, and whether that flatters its score."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.row_hashes import column_hashes, found_among, joined, row_hashes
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
# Copies that move the score by less than this (for an error, this share of it) are let be.
_NEGLIGIBLE = 0.02
_FEW_VALUES = 20


def duplicate_leaks(evaluation: EvaluatedModel) -> tuple[list[str], list[str]]:
    """What is wrong, if anything, and notes on what was found."""
    split = evaluation.split
    if evaluation.source.kind == "holdout":
        copied = found_among(evaluation.data.X, required_training_rows(evaluation.data).X)
    else:
        hashes = row_hashes(evaluation.data.X)
        kinds = pd.factorize(hashes)[0]
        copied = np.concatenate(
            [
                np.bincount(kinds[f.train], minlength=len(kinds))[kinds[f.test]] > 0
                for f in split.folds
            ]
        )
    if not copied.any():
        return [], []
    found = f"{copied.mean():.1%} of the test rows have a copy in training"
    whole = evaluation.measure(MetricSpec.default(evaluation.data.target))
    least = _NEGLIGIBLE * (whole.value if direction(whole) < 0 else 1)
    if whole.higher_is_better and _most_that_copies_can_add(whole, copied) < least:
        return [], [f"{found}, too few to matter"]
    if evaluation.source.kind != "holdout" and _repeats_by_chance(evaluation.data.X, hashes):
        return [], [f"{found}, as columns with so few values give by chance"]
    examples = listed(evaluation.data.row_names(pd.unique(split.tested[copied])[:5]))
    remedy = "Drop the copies, oversample inside the pipeline, or keep them together with groups=."
    if evaluation.source.kind == "holdout":
        if _loses_a_class(whole, copied):
            return [f"{found} (rows {examples}), every row of a class among them. {remedy}"], [
                found
            ]
        shown, honest = whole, whole.within(~copied)
    else:
        shown, honest = _with_and_without_copies(evaluation, whole, kinds)
    flattery = direction(whole) * (shown.value - honest.value)
    effect = f"{whole.label} {number(whole.value)} with them, {number(honest.value)} without"
    if flattery > least and flattery > critical_difference(
        shown, honest, _CONFIDENCE, same_model=True
    ):
        return [f"{found} (rows {examples}), which flatters the score: {effect}. {remedy}"], [found]
    return [], [f"{found}: {effect}"]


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


def _most_that_copies_can_add(whole: Score, copied: Array) -> float:
    sample = whole.sample
    if sample.y_true.ndim > 1:
        return 1.0
    present = sample.support > 0
    return float(np.mean(sample.take(copied).support[present] / sample.support[present]))


def _loses_a_class(whole: Score, copied: Array) -> bool:
    if copied.all():
        return True
    if whole.sample.target.task not in ("binary", "multiclass"):
        return False
    left = whole.sample.take(~copied).support > 0
    return bool(
        left.sum() < 2
        or ((np.bincount(whole.sample.y_true, minlength=len(left)) >= 5) & ~left).any()
    )


def _with_and_without_copies(
    evaluation: EvaluatedModel, whole: Score, kinds: Array
) -> tuple[Score, Score]:
    """Each distinct row is tested once by the model, and once by one that never saw its copies.

    Comparing copied rows with the others would not do, since common rows are often easy ones.
    """
    split = evaluation.split
    order = np.random.default_rng(0).permutation(len(split.tested))
    first = np.zeros(len(order), bool)
    first[order[np.unique(kinds[split.tested[order]], return_index=True)[1]]] = True
    folds = []
    for fold, span in zip(split.folds, split.spans, strict=True):
        test = fold.test[first[span]]
        train = fold.train[~np.isin(kinds[fold.train], kinds[test])]
        if len(test) and not len(train):
            raise UndefinedScore("every training row is a copy of a test row")
        if len(test):
            folds.append(Fold(test, fold.rows, train))
    factory, name = evaluation.required_factory("no_leakage"), f"{evaluation.name} without copies"
    purged = evaluation.refitted(
        factory, name, RequiredOutputs.of(None), replace(split, folds=folds)
    )
    honest = purged.measure(whole.scorer.spec, blocks=evaluation.blocks)
    return whole.within(first), honest.within(np.ones(len(honest.sample), bool))
