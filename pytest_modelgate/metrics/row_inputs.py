"""What a user's metric may read besides true values and predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_modelgate.data.containers import column_names, private_copy, take
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True)
class RowInputs:
    data: Data
    # Where each fold's rows stand in the sample.
    folds: Sequence[slice]
    # From a fold's number to its fitted model, and all of X as that model is to get it.
    fitted: Callable[[int], tuple[Any, Any]]
    _columns: dict[str, Array] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return name in (*column_names(self.data.slices), *column_names(self.data.X))

    def get(self, name: str, rows: Array) -> Any:
        if name != "X":
            if name not in self._columns:
                self._columns[name] = self.data.columns([name])[name].to_numpy()
            return self._columns[name][rows]
        if self.data.X is None:
            raise GateUsageError("This evaluation has none. Pass its columns as slices=.")
        return private_copy(take(self.data.X, rows))
