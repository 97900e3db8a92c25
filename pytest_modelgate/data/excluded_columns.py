"""Columns of X that hold groups or weights, and that a cross-validated model does not get."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from pytest_modelgate.exceptions import GateUsageError


@dataclass(frozen=True)
class ExcludedColumns:
    # Each such column with the keyword that named it, and all the original columns of X.
    keywords: dict[str, str]
    columns: list[Any]

    @property
    def features(self) -> list[Any]:
        return [name for name in self.columns if name not in self.keywords]

    @property
    def explanation(self) -> str:
        return " ".join(
            f"The model gets X without {name!r}, since a column named in {key}= is not a feature; "
            f"to keep it, pass its values: {key}=X[{name!r}]."
            for name, key in self.keywords.items()
        )

    def adapt(self, model: Any) -> None:
        """Remove these columns from those that a leading ColumnTransformer drops."""
        first = _first_step(model)
        for at, (name, step, picks) in enumerate(getattr(first, "transformers", ())):
            self._refuse_moved(picks)
            if step == "drop" and isinstance(picks, str | list):
                names = [picks] if isinstance(picks, str) else picks
                if (rest := [each for each in names if each not in self.keywords]) != names:
                    first.transformers = list(first.transformers)
                    first.transformers[at] = (name, step, rest)

    def _refuse_moved(self, picks: Any) -> None:
        """Removing a column shifts the later ones, so picking by position would go wrong."""
        ends = [picks.start or 0, picks.stop or 0] if isinstance(picks, slice) else picks
        if np.asarray(ends).dtype.kind not in "iu":
            return
        before, now = (np.array(each, object) for each in (self.columns, self.features))
        with suppress(IndexError):  # The model will raise its own error.
            if not np.array_equal(before[picks], now[picks]):
                raise GateUsageError(
                    f"{self.explanation} Or pick columns by name: the model picks them by "
                    "position, and they have moved."
                )


def _first_step(model: Any) -> Any:
    if isinstance(model, FrozenEstimator):  # It is the user's own object, and not a copy.
        return None
    if steps := getattr(model, "steps", None):
        return _first_step(steps[0][1])
    inner = getattr(model, "estimator", getattr(model, "regressor", None))
    return model if inner is None else _first_step(inner)
