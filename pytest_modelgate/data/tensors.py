"""Torch's tensors. Torch is never imported: whoever has a tensor has done that."""

import sys
from typing import Any

import numpy as np

from pytest_modelgate.exceptions import GateUsageError

BATCHES_ADVICE = "If it is a list of batches, join them with torch.cat or numpy.concatenate."


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_array(value: Any) -> Any:
    """A tensor of any dtype and on any device as an array. Anything else stays as it is."""
    if not is_tensor(value):
        return value
    # NumPy has no bfloat16 and no 8-bit floats.
    is_narrow = value.is_floating_point() and value.element_size() < 4
    return (value.float() if is_narrow else value).numpy(force=True)


def without_tensors(name: str, values: Any) -> Any:
    """For targets and predictions, which people often collect in a list as they go."""
    if not (isinstance(values, list | tuple) and values):
        return as_array(values)
    if is_tensor(values[0]) and all(is_tensor(each) and each.numel() == 1 for each in values):
        return [each.item() for each in values]
    is_ragged = isinstance(values[0], np.ndarray) and len(set(map(np.shape, values))) > 1
    if is_tensor(values[0]) or is_ragged:
        raise GateUsageError(
            f"{name} is a list of {'arrays of unequal size' if is_ragged else 'tensors'}. "
            f"{BATCHES_ADVICE} If each is one row, stack them."
        )
    return values
