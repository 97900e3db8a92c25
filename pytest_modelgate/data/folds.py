"""The folds of an evaluation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.windows import Windows, given_windows
from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True, eq=False)
class Fold:
    test: Array
    rows: int
    # None means all other rows. Listing them would take quadratic memory under leave-one-out.
    given_train: Array | None = None
    # Rows that are neither tested nor trained on.
    dropped: Array | None = None
    # What messages call it, if not by its number.
    name: str | None = None

    @property
    def listed_train(self) -> Array | None:
        """The training rows, unless they are simply all that are not tested."""
        return self.given_train if self.dropped is None else self.train

    @property
    def train(self) -> Array:
        if self.given_train is not None:
            return self.given_train
        others = np.ones(self.rows, bool)
        others[self.test] = False
        if self.dropped is not None:
            others[self.dropped] = False
        return np.flatnonzero(others)


@dataclass(frozen=True, eq=False)
class Split:
    folds: list[Fold]
    description: str
    # Each row's rank in time, where the folds run forward.
    time: Array | None = None
    windows: Windows | None = None

    @property
    def is_refitted_at_each_origin(self) -> bool:
        """False where one fold holds all the windows, since the forecasts were made elsewhere."""
        return self.windows is None or self.windows.names == [fold.name for fold in self.folds]

    @cached_property
    def tested(self) -> Array:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def spans(self) -> list[slice]:
        return spans(len(fold.test) for fold in self.folds)


def spans(lengths: Iterable[int]) -> list[slice]:
    """The slice of each part in the concatenation of the parts."""
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def all_rows(data: Data, description: str) -> Split:
    everything = np.arange(len(data))
    windows = given_windows(data) if data.forecast and data.forecast.horizon else None
    description += f", {windows.description}" if windows else ""
    return Split([Fold(everything, len(data), everything)], description, data.time, windows)


def uses_groups(splitter: Any) -> bool:
    routing = getattr(splitter, "get_metadata_routing", None)
    return bool(routing and routing().consumes("split", ["groups"]))
