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
    params: Any = None
    horizon: Any = None
    gap: Any = None
    season: Any = None
    series: Any = None
    cache_key: Any = None

    def __post_init__(self) -> None:
        for keyword, value in {"name": self.name, "task": self.task}.items():
            if value is not None and not (isinstance(value, str) and value):
                raise GateUsageError(f"{keyword} must be some text, not {value!r}.")


KEYWORDS = tuple(field.name for field in fields(Settings))
