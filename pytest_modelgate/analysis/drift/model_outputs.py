"""A model's outputs on the reference and on the new rows, as columns to compare."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.drift.column_pairs import ColumnPair, Role, paired
from pytest_modelgate.data.table import Column, read_column
from pytest_modelgate.evaluation.evaluate_data import OutputsOnBothSides
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.utils.typing import Array

_MOST_CLUSTERS = 50


def output_columns(evaluation: EvaluatedModel, method: str) -> Iterator[ColumnPair]:
    source, target = evaluation.source, evaluation.data.target
    if not source.offers:
        raise GateUsageError("This needs a fitted model. Pass it to modelgate.data as model=.")
    if method not in source.offers:
        raise GateUsageError(f"{source.name} has no {method}. Leave out over=.")
    reference, new = (source.output(rows, method) for rows in ("train", "test"))
    if reference.shape[1:] != new.shape[1:]:
        raise ModelError(f"{source.name}: {method} gave outputs of different widths.")
    classes: Any = target.classes or None
    if isinstance(source, OutputsOnBothSides):
        classes = source.classes
    elif method == "predict" and target.one_class_per_row:
        reference, new = target.decode(reference), target.decode(new)
    are_labels = method == "predict" and (classes is not None or _are_few_codes(reference))
    reference, new = (each.reshape(len(each), -1) for each in (reference, new))
    width = reference.shape[1]
    is_per_class = method != "predict" and classes is not None and len(classes) == width
    # Of two classes, the first one's score only mirrors the second's.
    for at in range(is_per_class and width == 2, width):
        name = method if width == 1 else f"{method}[{classes[at] if is_per_class else at}]"
        role: Role | None = "categories" if are_labels else None
        if reference.dtype.kind in "biuf":
            role = role or "numbers"
        yield paired(name, _read(reference[:, at]), _read(new[:, at]), role)


def _are_few_codes(output: Array) -> bool:
    """As a clusterer gives, or a classifier without `classes_`."""
    return output.dtype.kind in "biu" and len(np.unique(output)) <= _MOST_CLUSTERS


def _read(values: Array) -> Column:
    column = read_column(pd.Series(values))
    if column is None:
        raise ModelError("The model's output holds collections, which cannot be compared.")
    return column
