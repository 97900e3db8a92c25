"""Fitted models that a later test of this run may need. They stay in memory, never on disk."""

from typing import Any

from pytest_modelgate.models.model_snapshot import ModelSnapshot


class KeptModels:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        # The oldest first, each with its size.
        self._models: dict[str, tuple[ModelSnapshot, float]] = {}

    def get(self, key: str) -> Any:
        """None also if a scorer of the user's has fitted it again."""
        return next(self._models[key][0].versions(), None) if key in self._models else None

    def put(self, key: str, model: Any, size: float) -> None:
        self._models[key] = ModelSnapshot(model, copied=False), size
        total = sum(size for _, size in self._models.values())
        while total > self.max_bytes:
            total -= self._models.pop(next(iter(self._models)))[1]
