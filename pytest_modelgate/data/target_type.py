"""What kind of thing is predicted, and its classes."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array

type Task = Literal["binary", "multiclass", "multilabel", "multioutput", "regression", "clustering"]


@dataclass(frozen=True)
class Target:
    """The kind of thing that is predicted. Classes are held as positions in `classes`."""

    task: Task
    # Sorted labels; for multilabel data, the names of the columns.
    classes: tuple[Any, ...] = ()
    positive: int | None = None

    @property
    def shown_class(self) -> int:
        """The class to take where either of the two gives the same score."""
        return 1 if self.positive is None else self.positive

    def position(self, label: object, option: str) -> int:
        if label in self.classes:
            return self.classes.index(label)
        if self.task == "multilabel" and label in range(len(self.classes)):
            return range(len(self.classes)).index(label)  # type: ignore[arg-type]
        raise GateUsageError(
            f"{option}={label!r} is not one of the labels: {listed(map(repr, self.classes))}."
        )

    def required_positive(self, what: str) -> int:
        if self.positive is None:
            raise GateUsageError(
                f"{what} depends on which class is the positive one, and the labels are "
                f"{listed(map(repr, self.classes))}. Name it with pos_label, in the call or as "
                f"@pytest.mark.modelgate(pos_label={self.classes[-1]!r})."
            )
        return self.positive

    def labels(self, codes: Array) -> Array:
        """The user's own labels for these positions."""
        if self.task in ("regression", "multilabel"):
            return codes
        return np.asarray(np.array(self.classes)[codes])


YES_OR_NO = Target("binary", (0, 1), positive=1)
