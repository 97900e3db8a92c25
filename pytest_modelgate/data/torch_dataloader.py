"""Reading a torch DataLoader, once, into X and y."""

import sys
from typing import Any

from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.tensors import is_tensor
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


def is_loader(value: object) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(value, data.DataLoader)


def read_loader(loader: Any, seed: int, settings: Settings | None = None) -> tuple[Any, Any]:
    """y is None if the batches hold only X. `settings` may hold values that go by position."""
    loader = _in_order(loader, settings or Settings())
    with seeded(seed), wrap_user_errors("Reading the DataLoader"):
        batches = [[each] if is_tensor(each) or _is_texts(each) else each for each in loader]
    if not batches:
        raise GateUsageError("The DataLoader has no batches. Check what the test loads.")
    if not all(isinstance(each, list | tuple) and len(each) in (1, 2) for each in batches):
        raise GateUsageError(
            "Each batch of the DataLoader must be the pair (X, y), or X alone. "
            "Give it a collate_fn that returns that, or pass the rows and the labels yourself."
        )
    X, *y = map(_joined, zip(*batches, strict=True))
    return X, y[0] if y else None


def _is_texts(batch: Any) -> bool:
    return isinstance(batch, list | tuple) and all(isinstance(each, str) for each in batch)


def _in_order(loader: Any, settings: Settings) -> Any:
    """Every row, in the data set's own order, so that `groups=` and `slices=` line up with it."""
    data, sampler = sys.modules["torch.utils.data"], loader.sampler
    if isinstance(loader.dataset, data.IterableDataset):
        return loader
    rows = None
    if type(sampler) is data.SubsetRandomSampler:
        rows = sampler.indices
    elif type(sampler) in (data.SequentialSampler, data.RandomSampler):
        is_whole = len(sampler) == len(loader.dataset) and not getattr(sampler, "replacement", 0)
        rows = range(len(sampler)) if is_whole else None
    if rows is not None and loader.batch_size is not None:
        kept = ("collate_fn", "num_workers", "worker_init_fn", "multiprocessing_context")
        options = {name: getattr(loader, name) for name in kept}
        return data.DataLoader(loader.dataset, loader.batch_size, sampler=rows, **options)
    by_position = (settings.groups, settings.time, settings.sample_weight, settings.slices)
    is_plain = type(sampler) is data.SequentialSampler and loader.batch_sampler is None
    if not is_plain and any(each is not None and each is not False for each in by_position):
        raise GateUsageError(
            "The DataLoader has a sampler of its own, so its rows cannot be matched with groups, "
            "time, sample_weight or slices. Pass a loader without one."
        )
    return loader


def _joined(parts: tuple[Any, ...]) -> Any:
    if all(map(_is_texts, parts)):
        return [row for part in parts for row in part]
    if not all(
        is_tensor(part) and part.ndim and part.shape[1:] == parts[0].shape[1:] for part in parts
    ):
        raise GateUsageError(
            "The batches of the DataLoader cannot be joined: X and y must each be one tensor, "
            "with rows of one shape. Pad all batches to one length, or pass the raw rows and a "
            "function that prepares them and calls the model."
        )
    return sys.modules["torch"].cat(parts)
