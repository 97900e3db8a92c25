"""The keywords that say how an evaluation is made."""

from dataclasses import dataclass, fields
from typing import Any

from pytest_modelgate.exceptions import GateUsageError


@dataclass(frozen=True, eq=False)
class Settings:
    cv: Any = None
    groups: Any = None
    time: Any = None
    sample_weight: Any = None
    pos_label: Any = None
    slices: Any = None
    name: str | None = None
    task: Any = None
    classes: Any = None

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name):
            raise GateUsageError(f"name must be some text, not {self.name!r}.")
        if self.task not in (None, "classification", "regression"):
            raise GateUsageError(
                f"task must be 'classification' or 'regression', not {self.task!r}."
            )


KEYWORDS = tuple(field.name for field in fields(Settings))
