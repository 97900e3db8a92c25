"""For `--modelgate-quick`: an evaluation on its first folds, which can be given the others."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Split
from pytest_modelgate.evaluation.cross_val_predictions import CrossValPredictions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel

_FEWEST_OF_A_CLASS = 10

_completed: WeakKeyDictionary[EvaluatedModel, EvaluatedModel] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class FirstFolds(Split):
    whole: Split


def first_folds(whole: Split, count: int) -> Split:
    if count >= len(whole.folds):
        return whole
    return FirstFolds(whole.folds[:count], f"{count} of {whole.description}", whole=whole)


def folds_are_alike(cv: Any, data: Data, split: Split) -> bool:
    """Whether each fold is a random sample of the rows, and so says how the others will score."""
    is_shuffled = isinstance(cv, Integral) or (type(cv) in (KFold, StratifiedKFold) and cv.shuffle)
    is_plain = all(each is None for each in (data.groups, data.weight, data.time, split.time))
    if not (is_shuffled and is_plain and data.target.one_class_per_row):
        return False
    classes = len(data.target.classes)
    counts = (np.bincount(data.y_true[fold.test], minlength=classes) for fold in split.folds)
    return all(each.min() >= _FEWEST_OF_A_CLASS for each in counts)


def with_folds(evaluation: EvaluatedModel, count: int) -> EvaluatedModel:
    """Another evaluation, for which only the folds that this one lacks are fitted."""
    split, source = evaluation.split, evaluation.source
    assert isinstance(split, FirstFolds) and isinstance(source, CrossValPredictions)
    more = first_folds(split.whole, count)
    source = source.extended(len(more.folds))
    return EvaluatedModel(source, evaluation.data, more, evaluation.fitter, evaluation.given_name)


def on_all_folds(evaluation: EvaluatedModel) -> EvaluatedModel:
    if isinstance(evaluation.split, FirstFolds) and evaluation not in _completed:
        _completed[evaluation] = with_folds(evaluation, len(evaluation.split.whole.folds))
    return as_far_as_fitted(evaluation)


def as_far_as_fitted(evaluation: EvaluatedModel) -> EvaluatedModel:
    return _completed.get(evaluation, evaluation)
