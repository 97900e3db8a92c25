"""The adapter for a Hugging Face pipeline that classifies, or that generates text."""

from typing import Any

import pandas as pd

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.adapter import Adapter
from pytest_modelgate.models.torch_modules import TorchAdapter, evaluating


class TransformersAdapter(Adapter):
    has_one_output = True

    @staticmethod
    def accepts(model: Any) -> bool:
        return any(kind.__module__ == "transformers.pipelines.base" for kind in type(model).__mro__)

    def predict(self, X: Any, method: str = "predict") -> Any:
        pipeline = self.model
        kinds = {kind.__name__.removesuffix("Pipeline") for kind in type(pipeline).__mro__}
        rows = _rows(X)
        with evaluating(pipeline.model):
            if "TextGeneration" in kinds:
                return [
                    each[0]["generated_text"] for each in pipeline(rows, return_full_text=False)
                ]
            if kinds & {"TextClassification", "ImageClassification", "AudioClassification"}:
                labels = [label for _, label in sorted(pipeline.model.config.id2label.items())]
                answers = pipeline(rows, top_k=len(labels))
                scores = [{each["label"]: each["score"] for each in row} for row in answers]
                return pd.DataFrame(scores)[labels]
        raise GateUsageError(
            f"A {type(pipeline).__name__} gives neither a class nor a text for each row. "
            "Pass a function of X that calls it and returns what is to be scored."
        )

    def size(self, limit: float = float("inf")) -> int:
        return TorchAdapter(self.model.model).size()

    def size_is_of(self) -> str:
        return "weights"


def _rows(X: Any) -> list[Any]:
    if not hasattr(X, "columns"):
        return list(X)
    table = pd.DataFrame({name: list(X[name]) for name in X.columns})
    if table.shape[1] == 1:
        return table.iloc[:, 0].tolist()
    if set(table.columns) != {"text", "text_pair"}:
        raise GateUsageError(
            "A pipeline takes one column of inputs, or the two columns text and text_pair. "
            "Pass the other columns as slices=."
        )
    return table.to_dict("records")
