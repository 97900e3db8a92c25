"""The adapter for what a statsmodels model's `fit` returns."""

from typing import Any

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.models.adapter import Adapter


class StatsmodelsAdapter(Adapter):
    has_one_output = True

    @staticmethod
    def accepts(model: Any) -> bool:
        return is_from("statsmodels", model) and hasattr(model, "params")

    def feature_names(self) -> Any:
        """A formula picks its columns by name. Without one, they go by position."""
        model = self.model.model
        return None if hasattr(model, "formula") else getattr(model.data.orig_exog, "columns", None)
