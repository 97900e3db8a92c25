"""The adapter for XGBoost's and LightGBM's models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.models.adapter import Adapter, Capabilities
from pytest_modelgate.models.cacheability import is_booster
from pytest_modelgate.models.introspection import parts_of
from pytest_modelgate.models.scikit_learn import library_capabilities, thread_settings


class BoosterAdapter(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.has_one_output = is_from("lightgbm", model) and type(model).__name__ == "Booster"

    @staticmethod
    def accepts(model: Any) -> bool:
        return is_booster(model)

    def feature_names(self) -> Any:
        if hasattr(self.model, "feature_name"):  # LightGBM's Booster.
            return self.model.feature_name()
        return super().feature_names()

    def capabilities(self) -> Capabilities:
        return library_capabilities(self.model)


@contextmanager
def one_thread_each(model: Any) -> Iterator[None]:
    """For the boosters in a model that would take all the cores.

    Their threads wait for each other by spinning, which is very slow when anything else runs, and
    the order of their sums depends on the number of threads. Folds share the cores instead.
    """
    changed = [
        (part, before)
        for part in filter(is_booster, parts_of(model))
        if (before := {n: v for n, v in thread_settings(part).items() if v is None or v < 1})
    ]
    for part, before in changed:
        part.set_params(**dict.fromkeys(before, 1))
    try:
        yield
    finally:
        for part, before in changed:
            part.set_params(**before)
