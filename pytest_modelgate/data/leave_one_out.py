"""Rebalancing leave-one-out folds, whose training class counts leak the tested class."""

from dataclasses import replace

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Fold, Split

_FEW = 4


def rebalanced(split: Split, data: Data, seed: int) -> Split:
    """Drop training rows until each class has the same count in every fold."""
    if not data.target.one_class_per_row or not _leaves_one_class_out(split, data):
        return split
    y_true, classes = data.y_true, len(data.target.classes)
    most = np.zeros(classes, int)
    for fold in split.folds:
        most = np.maximum(most, np.bincount(y_true[fold.test], minlength=classes))
    members = [np.flatnonzero(y_true == each) for each in range(classes)]
    random = np.random.default_rng(seed)

    def evened(fold: Fold) -> Fold:
        surplus = most - np.bincount(y_true[fold.test], minlength=classes)
        dropped = [
            random.choice(rows[~np.isin(rows, fold.test)], count, replace=False)
            for rows, count, most_tested in zip(members, surplus, most, strict=True)
            # If one fold tests all rows of a class, dropping as many would empty that class.
            if count and most_tested < len(rows)
        ]
        return replace(fold, dropped=np.concatenate(dropped).astype(np.int32)) if dropped else fold

    folds = [evened(fold) for fold in split.folds]
    if all(fold.dropped is None for fold in folds):
        return split
    return replace(split, folds=folds, description=f"{split.description}, rebalanced")


def _leaves_one_class_out(split: Split, data: Data) -> bool:
    """Whether most folds test a few rows or groups of one class, and train on all the rest."""
    if split.time is not None or any(fold.given_train is not None for fold in split.folds):
        return False
    alone = [
        data.y_true[fold.test[0]]
        for fold in split.folds
        if np.ptp(data.y_true[fold.test]) == 0
        and len(fold.test if data.groups is None else np.unique(data.groups[fold.test])) <= _FEW
    ]
    return len(alone) > len(split.folds) / 2 and len(set(alone)) > 1
