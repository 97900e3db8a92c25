"""Refusing to cross-validate a model that is already trained, however it is wrapped.

A fitted classifier or regressor is refused at once. Custom code can keep what it has learnt in any
form. If it holds data, it is fitted on wrong labels, and must not then predict the right ones.
"""

import copy
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from pytest_modelgate.data import targets
from pytest_modelgate.data.containers import PANDAS, is_from, row_count, take
from pytest_modelgate.data.folds import Fold
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fold_data import Inputs
from pytest_modelgate.fitting.single_output_models import outputs_of
from pytest_modelgate.models import introspection
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fold_params import for_rows
from pytest_modelgate.models.reachable_objects import defines, reachable
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.models.torch_modules import is_module
from pytest_modelgate.utils.loaded_classes import is_selector
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly, seeded

# Their estimators keep nothing from one fit to the next but their fitted attributes.
_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "imblearn")
_UNSUPERVISED = ("clusterer", "density_estimator", "outlier_detector")
# Fewer values than this are settings, and too few to remember rows by.
_MIN_DATA_SIZE = 32
_FIRST_TRY_ROWS = 1000
_ADVICE = "or judge it on rows of its own with modelgate.holdout(model, X_test, y_test)."

# Fitted models that earlier folds left behind, as in a log. Holding one does not mean using it.
_collected: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()


@contextmanager
def refusing_trained(name: str, factory: EstimatorFactory, inputs: Inputs) -> Iterator[None]:
    """Checks before and after the fits, since one fold can leave state behind for the next."""
    if not inputs.target.is_supervised:
        yield
        return
    model = factory.example
    kinds = tuple(map(type, introspection.parts_of(model)))
    before = [
        part for part in reachable([model, factory.params]) if (kinds, id(part)) not in _collected
    ]
    _refuse_trained(name, model, before, "is fitted already, so it may have seen the test rows")
    yield
    if not any(map(_is_other_code, before)):
        return
    _refuse_trained(name, model, before, "is shared by the folds, so it has seen their test rows")
    holders = [part for part in reachable(model) if _is_other_code(part) and _data_in(part)]
    try:
        if holders and not factory.passed_memory_check:
            _refuse_memory(name, factory, holders, inputs)
            factory.passed_memory_check = True
    finally:
        for part in reachable(model):
            if defines(part, "predict") and not any(part is known for known in before):
                with suppress(TypeError):
                    _collected[kinds, id(part)] = part


def _refuse_trained(name: str, model: Any, parts: list[Any], fault: str) -> None:
    for part in filter(_is_trained, parts):
        role = getattr(introspection.tags(part), "estimator_type", "")
        transforms = role in _UNSUPERVISED or is_selector(part)
        if not transforms or _predicts_for(model, part):
            kind = type(part).__name__
            which = name if kind == name else f"The {kind} in {name}"
            which = f"The prefit model in {name}" if _is_prefit(part) else which
            raise GateUsageError(
                f"{which} {fault}. Only a transformer may be frozen or prefit. "
                f"Build a new, unfitted model for each fit, {_ADVICE}"
            )


def _predicts_for(model: Any, part: Any) -> bool:
    last = introspection.last_step(model)
    state = vars(last) if is_from("sklearn", last) else {}
    inner = [state.get("estimator"), *(member for _, member in state.get("estimators", ()))]
    return last is part or any(_predicts_for(each, part) for each in inner if each is not None)


def _is_trained(part: Any) -> bool:
    if not defines(part, "predict"):
        return False
    state = getattr(part, "__dict__", {})
    if type(part).__name__ == "Booster" or _is_prefit(part):
        return True
    if defines(part, "get_params") and not is_from("sklearn", part):
        return introspection.has_grown(part)
    learnt = (name for name, value in state.items() if value is not None and name != "classes_")
    return defines(part, "fit") and any(n.endswith("_") and n[0] != "_" for n in learnt)


def _is_prefit(part: Any) -> bool:
    return isinstance(cv := getattr(part, "__dict__", {}).get("cv"), str) and cv == "prefit"


def _is_other_code(part: Any) -> bool:
    return defines(part, "fit") and not any(is_from(library, part) for library in _LIBRARIES)


def _data_in(model: Any) -> list[Any]:
    return [
        part
        for part in reachable(model)
        if _size(part) >= _MIN_DATA_SIZE or _is_fitted_library(part) or is_module(part)
    ]


def _is_fitted_library(part: Any) -> bool:
    return not _is_other_code(part) and _is_trained(part)


def _size(value: Any) -> int:
    if isinstance(value, list | tuple | deque):
        return len(set(map(id, value)))
    if isinstance(value, dict | set | bytes | bytearray):
        return len(value)
    shape = value.shape if defines(value, "shape") else ()
    return int(np.prod(shape)) if isinstance(shape, tuple) else 0


def _refuse_memory(
    name: str, factory: EstimatorFactory, holders: list[Any], inputs: Inputs
) -> None:
    # Inner models are checked too: the outer one may never fit them, or may invert their output.
    last = introspection.last_step(factory.example)
    inner = [part for part in holders if defines(part, "predict") and part is not last]
    # A few rows clear most models, but may be too few to undo a lucky start from random weights.
    rows = row_count("X", inputs.X)
    sizes = sorted({min(_FIRST_TRY_ROWS, rows), rows})
    copiers: list[Callable[[], Any]] = [partial(copy.deepcopy, part) for part in inner]
    for fresh in (factory.fresh, *copiers):
        remembers, params = False, {} if fresh in copiers else factory.params
        # A model may fail on wrong labels, which proves nothing.
        with suppress(Exception), quietly(), seeded(factory.seed):
            remembers = all(_remembers(fresh(), inputs, size, params) for size in sizes)
        if remembers:
            raise GateUsageError(
                f"{name} has seen the test rows: a fresh clone that is fitted on wrong labels "
                "still gets other rows right. It was trained before, or keeps what it learns in "
                f"a class attribute, a global or a closure. Make fit start from nothing, {_ADVICE}"
            )


def _remembers(model: Any, inputs: Inputs, size: int, params: dict[str, Any]) -> bool:
    target = inputs.target
    y_true = target.encode("y", targets.plain("y", inputs.y))
    table = y_true.reshape(len(y_true), -1)
    column = table.std(0).argmax()
    rows = np.random.default_rng(0).permutation(len(y_true))[:size]
    test, train = np.sort(rows[::2]), np.sort(rows[1::2])
    is_regression = target.is_numeric
    wrong = take(inputs.y, _rows_with_other_labels(table[:, column], is_regression))
    wrong = wrong.set_axis(inputs.y.index) if isinstance(wrong, PANDAS) else wrong
    fold = Fold(test, len(y_true), train)
    fold_data = replace(inputs, y=wrong).fold_data(fold, ["test"], introspection.is_pairwise(model))

    def is_right_on(X: Any) -> bool:
        y_pred = outputs_of(model, "predict", X, target, y_true.shape[1:], "")["predict"]
        return _agrees(y_pred.reshape(len(test), -1)[:, column], table[test, column], is_regression)

    unfitted, held = model, _data_in(model)
    digests = _digests(held)
    arguments = fold_data.X, fold_data.y, fold_data.weight, fold_data.groups
    model = adapter_for(model).fit(*arguments, **for_rows(params, inputs.X, train))
    X = fold_data.row_sets["test"]
    if not is_right_on(X):
        return False
    # A hand-written rule is right too. But it learns nothing, and ignores tiny changes to X.
    return (
        any(map(is_module, held))
        or any(map(_is_fitted_library, held))
        or not digests <= _digests(_data_in(unfitted))
        or not is_right_on(X + X % 1 * 1e-5)
    )


def _digests(values: list[Any]) -> set[object]:
    digests: set[object] = set()
    for value in values:
        try:
            digests.add(joblib.hash(value))
        except Exception:
            digests.add((id(value), _size(value)))
    return digests


def _rows_with_other_labels(y_true: Array, is_regression: bool) -> Array:
    """For each row, one of the next class, or of the opposite rank.

    Shuffled labels would not do: a sound model that learns them is often right by luck.
    """
    if is_regression:
        order = np.argsort(y_true, kind="stable")
        return order[::-1][np.argsort(order)]
    _, first, codes = np.unique(y_true, return_index=True, return_inverse=True)
    return np.roll(first, -1)[codes]


def _agrees(y_pred: Array, y_true: Array, is_regression: bool) -> bool:
    """Whether the rank correlation, or Cohen's kappa, is both sizeable and beyond chance."""
    ours, theirs = pd.Series(y_pred), pd.Series(y_true)
    if is_regression:
        agreement = ours.corr(theirs, method="spearman")
    else:
        chance = (ours.value_counts(normalize=True) * theirs.value_counts(normalize=True)).sum()
        agreement = ((ours == theirs).mean() - chance) / (1 - chance)
    return bool(agreement > max(0.2, 4 / np.sqrt(len(y_true))))
