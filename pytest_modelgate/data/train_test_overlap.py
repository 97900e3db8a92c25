"""Refusing a holdout whose test rows, or their groups, are those that the model trained on."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data.containers import column, column_names
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.row_hashes import joined, paired_hashes, row_hashes
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array

_CHANCE = 1e-6
_FEW_ROWS = 10


def refuse_shared_groups(test: Data, train: Data, name: Any) -> None:
    if not isinstance(name, str) or name not in column_names(train.X):
        return
    tested = column(test.X, name).drop_duplicates()
    if len(shared := tested[tested.isin(column(train.X, name))]):
        raise GateUsageError(
            f"The test rows and train= share {counted(len(shared), 'group')} of {name!r}, so the "
            "model is tested on groups that it trained on. Split with GroupShuffleSplit or, if it "
            f"is meant for groups that it knows, pass the values: groups=X_test[{name!r}]."
        )


def refuse_shared_rows(test: Data, train: Data) -> None:
    """Refuse if one side contains all of the other. `no_leakage` checks partial overlap."""
    ours, theirs = row_hashes(test.y_true), row_hashes(train.y_true)
    for count, (one, other) in enumerate(paired_hashes(test.X, train.X), 1):
        ours, theirs = joined([ours, one]), joined([theirs, other])
        # A few columns usually show that the sides differ, so the rest need not be read.
        if count.bit_count() == 1 and not (
            _within(ours[:500], theirs) or _within(theirs[:500], ours)
        ):
            return
    identical = np.array_equal(ours, theirs) and len(pd.unique(ours)) > _FEW_ROWS
    if identical or is_taken_from(ours, theirs):
        found = "Every test row is also in train="
    elif is_taken_from(theirs, ours):
        found = "Every row of train= is also among the test rows"
    else:
        return
    raise GateUsageError(
        f"{found}, so the model is tested on rows that it trained on. "
        "Set the test rows aside before fitting, as train_test_split does."
    )


def _within(part: Array, whole: Array) -> bool:
    return bool(np.isin(part, whole[pd.Index(whole).isin(part)]).all())


def is_taken_from(part: Array, whole: Array) -> bool:
    # The share of unique rows in `whole` estimates the chance that a new row is not in it.
    unlike = (pd.Series(whole).value_counts() == 1).sum() / (len(whole) + 1)
    return bool((1 - unlike) ** len(pd.unique(part)) < _CHANCE) and _within(part, whole)
