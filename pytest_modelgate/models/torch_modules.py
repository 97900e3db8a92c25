"""The adapter for a torch Module."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data.tensors import is_tensor
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.adapter import Adapter

_MOST_ROWS, _MOST_VALUES = 256, 2**22
# Each whole number is likely a token, which the model turns into hundreds of values.
_VALUES_PER_TOKEN = 512


def is_module(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(type(value), torch.nn.Module)


class TorchAdapter(Adapter):
    """A module that has a `predict` of its own is asked through that."""

    gives_logits = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.has_one_output = not hasattr(model, "predict")

    @staticmethod
    def accepts(model: Any) -> bool:
        return is_module(model)

    def offers(self, method: str) -> bool:
        return method == "predict" or super().offers(method)

    def is_fitted(self) -> bool:
        return not self.can_fit() or super().is_fitted()

    def protected(self, X: Any) -> Any:
        """Each batch is copied instead, which needs far less memory."""
        return X if self.has_one_output and is_tensor(X) else super().protected(X)

    def predict(self, X: Any, method: str = "predict") -> Any:
        with evaluating(self.model):
            if not self.has_one_output:
                return super().predict(X, method)
            outputs = [_one_tensor(self.model(batch)) for batch in self._batches(X)]
            return sys.modules["torch"].cat(outputs)

    def _batches(self, X: Any) -> Iterator[Any]:
        torch = sys.modules["torch"]
        weights = list(chain(self.model.parameters(), self.model.buffers()))
        if isinstance(X, list | tuple) and is_tensor(X[0]):
            X = torch.stack(X)
        if not is_tensor(X):
            # Columns of several numeric types would make an array of objects.
            kinds = {each.kind for each in X.dtypes} if isinstance(X, pd.DataFrame) else {"O"}
            values = np.asarray(X, float if len(kinds) > 1 and kinds <= {*"biuf"} else None)
            if values.dtype.kind not in "biuf":  # Texts, say, which the module encodes itself.
                is_table = hasattr(X, "columns")
                yield from [X] if is_table else map(list, batched(X, _MOST_ROWS, strict=False))
                return
            X = torch.tensor(np.ascontiguousarray(values))
            floats = (each.dtype for each in weights if each.is_floating_point())
            # Whole numbers are tokens only to a module that can look them up.
            tables = torch.nn.Embedding | torch.nn.EmbeddingBag
            has_tables = any(isinstance(part, tables) for part in self.model.modules())
            if X.is_floating_point() or not has_tables:
                X = X.to(next(floats, torch.float32))
        row_size = X[0].numel() * (_VALUES_PER_TOKEN if X.dtype == torch.int64 else 1)
        for batch in X.split(max(1, min(_MOST_ROWS, _MOST_VALUES // max(row_size, 1)))):
            yield batch.to(weights[0].device if weights else X.device, copy=True)

    def size(self, limit: float = float("inf")) -> int:
        tensors = _tensors_in(self.model.state_dict().values())
        if not (size := sum({each.data_ptr(): each.nbytes for each in tensors}.values())):
            raise GateUsageError(
                f"The size of {type(self.model).__name__} cannot be measured, since its "
                "state_dict holds no weights. Assert on the size of its file instead."
            )
        return int(size)

    def size_is_of(self) -> str:
        return "weights"


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Eval mode and no gradients. Afterwards, each part is in the mode that it was in."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        if any(training for _, training in modes):
            module.eval()
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for part, training in modes:
            if part.training != training:
                part.train(training)


def _one_tensor(output: Any) -> Any:
    output = getattr(output, "logits", output)
    if not is_tensor(output):
        raise GateUsageError(
            f"The module returns a {type(output).__name__}, and not one tensor. "
            "Pass a function of X that calls it and picks the output to score."
        )
    # squeeze() leaves no rows in a batch of one.
    return output.cpu() if output.ndim else output.cpu()[None]


def _tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    """Quantised layers keep their weights in tuples, or in tensors that wrap smaller ones."""
    for value in values:
        if isinstance(value, tuple | list):
            yield from _tensors_in(value)
        elif hasattr(value, "__tensor_flatten__"):
            yield from _tensors_in(getattr(value, name) for name in value.__tensor_flatten__()[0])
        elif is_tensor(value):
            yield value


def checksums(modules: Iterable[Any]) -> list[str]:
    """These change when the modules are trained."""
    weights = (each for module in modules for each in module.parameters(recurse=False))
    return [repr(each.detach().sum(dtype=sys.modules["torch"].float32).item()) for each in weights]
