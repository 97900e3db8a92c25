"""The adapter for XGBoost's and LightGBM's models."""

from typing import Any

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.models.adapter import Adapter


class BoosterAdapter(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.has_one_output = is_from("lightgbm", model) and type(model).__name__ == "Booster"

    @staticmethod
    def accepts(model: Any) -> bool:
        return is_from("xgboost", model) or is_from("lightgbm", model)

    def feature_names(self) -> Any:
        if hasattr(self.model, "feature_name"):  # LightGBM's Booster.
            return self.model.feature_name()
        return super().feature_names()
