"""What a score was made with, for the record. It holds no feature's value and no text setting."""

import hashlib
import inspect
import math
import re
import sys
from collections import defaultdict
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from pytest_modelgate.data.containers import (
    column,
    column_label,
    column_names,
    private_copy,
    take,
)
from pytest_modelgate.data.row_hashes import column_hashes, row_hashes
from pytest_modelgate.evaluation.cross_val_predictions import CrossValPredictions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.models.described_settings import libraries_of, settings_of
from pytest_modelgate.models.introspection import parts_of
from pytest_modelgate.record.entries import Setup
from pytest_modelgate.record.what_changed import CONSTANT, HASHED
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly, seeded

MOST_COLUMNS = 500
_LIBRARIES = ("sklearn", "numpy", "scipy", "pandas")
_WITHOUT_EFFECT = ("n_jobs", "verbose", "verbosity")

_setups: WeakKeyDictionary[EvaluatedModel, Setup] = WeakKeyDictionary()


def setup_of(evaluation: EvaluatedModel) -> Setup:
    if evaluation not in _setups:
        setup: Setup = {}
        for section in (columns, last_step, parameters, versions):
            # It serves only to explain a failure, so it must never cause one.
            with suppress(Exception), quietly(), seeded(evaluation.fitter.seed):
                if found := section(evaluation):
                    setup[section.__name__] = found
        _setups[evaluation] = setup
    return _setups[evaluation]


def columns(evaluation: EvaluatedModel) -> dict[str, str]:
    X = evaluation.data.X
    return {} if X is None else _column_digests(X, list(map(column_label, column_names(X))))


def last_step(evaluation: EvaluatedModel) -> dict[str, str]:
    """The columns that a pipeline hands to its last step."""
    source, data, model = evaluation.source, evaluation.data, _model(evaluation)
    if len(getattr(model, "steps", ())) < 2:
        return {}
    if isinstance(source, CrossValPredictions):
        steps, rows = source.factory.fresh()[:-1], evaluation.split.folds[0].train
        X = steps.fit_transform(take(data.X, rows), None if data.y is None else take(data.y, rows))
    else:
        steps = model[:-1]
        X = steps.transform(private_copy(source.as_learnt(data.X)))
    names = list(map(column_label, column_names(X)))
    for named_by in () if hasattr(X, "columns") else (steps[-1], steps):
        with suppress(Exception):
            names = [re.sub(r"\bx(?=\d)", "column ", n) for n in named_by.get_feature_names_out()]
    return _column_digests(X, _without_values(names[: MOST_COLUMNS + 1], data.X, X))


def _without_values(names: list[str], given: Any, X: Any) -> list[str]:
    """An encoder names its columns after values, so they go by the column that they came from."""
    inputs = {column_label(name): name for name in column_names(given)}
    longest_first = sorted(inputs, key=len, reverse=True)
    safe = []
    for name in names:
        within = (n for n in longest_first if re.search(rf"(^|_){re.escape(n)}(_|$)", name))
        own = name.rpartition("__")[2]
        if source := next(within, None):
            safe.append(source)
        elif not inputs or sparse.issparse(X) or _is_in_text(own, given):
            safe.append("the other columns")
        else:
            safe.append(own)
    return safe


def _is_in_text(name: str, X: Any) -> bool:
    texts = (each for n in column_names(X) if (each := column(X, n)).dtype.kind not in "biufM")
    parts = [part.lower() for part in name.split("_")]
    for values in (each.drop_duplicates().astype(str).str.lower() for each in texts):
        if values.isin(parts).any() or values.str.contains(name.lower(), regex=False).any():
            return True
    return False


def _column_digests(X: Any, names: list[str]) -> dict[str, str]:
    if not 0 < len(names) <= MOST_COLUMNS:
        return {"X": _digest(row_hashes(X, np.float32))}
    each: Any = (X[:, [at]].toarray() for at in range(len(names))) if sparse.issparse(X) else None
    hashes = (row_hashes(c, np.float32) for c in each) if each else column_hashes(X, np.float32)
    grouped = defaultdict(list)
    for name, values in zip(names, hashes, strict=True):
        grouped[name].append(_digest(values))
    return {
        name: digests[0] if len(set(digests)) == 1 else _hashed("".join(digests))
        for name, digests in grouped.items()
    }


def _digest(values: Array) -> str:
    # The hash of a constant column would give its value away.
    return CONSTANT if (values == values[0]).all() else hashlib.sha256(values.data).hexdigest()[:8]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]


def _model(evaluation: EvaluatedModel) -> Any:
    source = evaluation.source
    if isinstance(source, CrossValPredictions):
        return source.factory.example
    return source.described_model() if source.kind == "holdout" else None


def parameters(evaluation: EvaluatedModel) -> dict[str, Any]:
    """Those that are not at their default."""
    if (model := _model(evaluation)) is None:
        return {}
    found = {"the model": type(model).__name__}
    found |= {name: _shown(value) for name, value in settings_of(model).items()}
    every = model.get_params() if hasattr(model, "get_params") else {}
    for name, value in every.items():
        owner, _, own = name.rpartition("__")
        accepted = inspect.signature(type(every.get(owner, model))).parameters
        default = accepted[own].default if own in accepted else None
        holds_estimators = isinstance(value, list) and any(parts_of(value))
        matters = own not in _WITHOUT_EFFECT and not holds_estimators
        if matters and (shown := _shown(value)) != _shown(default):
            found[name] = shown
    return found


def _shown(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float | None):
        return value if value is None or math.isfinite(value) else str(value)
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__
    value = sorted(map(repr, value)) if isinstance(value, set | frozenset) else value
    return HASHED + _hashed(re.sub(r" at 0x\w+", "", repr(value)))


def versions(evaluation: EvaluatedModel) -> dict[str, str]:
    model = _model(evaluation)
    used = {type(part).__module__.partition(".")[0] for part in (model, *parts_of(model))}
    used = (used | libraries_of(model)) - {"pytest_modelgate"}
    found = {
        name: getattr(sys.modules.get(name), "__version__", None) for name in {*_LIBRARIES, *used}
    }
    return {name: str(version) for name, version in sorted(found.items()) if version}
