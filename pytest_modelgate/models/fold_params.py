"""The `params=` of cross_validate: further arguments for `fit`."""

from collections.abc import Mapping
from typing import Any

from pytest_modelgate.data.containers import row_count, take
from pytest_modelgate.data.row_hashes import both_hashes
from pytest_modelgate.data.snapshot import snapshot
from pytest_modelgate.data.train_test_overlap import is_taken_from
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array


def read_params(params: Any) -> dict[str, Any]:
    if params is None:
        return {}
    if not (isinstance(params, Mapping) and all(isinstance(name, str) for name in params)):
        raise GateUsageError("params must be a dict of keywords for fit, such as {'verbose': 0}.")
    return {name: snapshot(value) for name, value in params.items()}


def for_rows(params: dict[str, Any], X: Any, rows: Array) -> dict[str, Any]:
    """Copies, since a callback keeps state. A value with an entry for each row of X is cut."""
    return {
        name: take(value, rows) if _is_per_row(name, value, X) else snapshot(value)
        for name, value in params.items()
    }


def _is_per_row(name: str, value: Any, X: Any) -> bool:
    has_rows = isinstance(value, list | tuple) or bool(getattr(value, "shape", None))
    is_validation = name.rpartition("__")[2].startswith("eval_") or name.endswith("_val")
    return has_rows and not is_validation and row_count(name, value) == row_count("X", X)


def refuse_validation_on_tested_rows(params: dict[str, Any], X: Any) -> None:
    """Early stopping would choose the number of rounds by the rows that are then scored."""
    for name, value in params.items():
        match name.rpartition("__")[2], value:
            case "eval_set", [[_, _], *_]:
                tables = [pair[0] for pair in value]
            case "eval_set", [table, _]:
                tables = [table]
            case "eval_X" | "X_val", _:
                tables = list(value) if isinstance(value, tuple) else [value]
            case _:
                continue
        for theirs, ours in (both_hashes(table, X) for table in tables):
            if is_taken_from(theirs, ours) or is_taken_from(ours, theirs):
                raise GateUsageError(
                    f"The rows of params[{name!r}] are also in X, so the model would be tuned on "
                    "rows that it is tested on. Set them aside first, or pass a function "
                    "train(X, y) that splits its own rows."
                )
