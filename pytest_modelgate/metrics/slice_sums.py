"""The scores of all slices of a mean over rows, from one pass that sums each block of each."""

from functools import cached_property

import numpy as np

from pytest_modelgate.metrics.jackknife_blocks import Blocks
from pytest_modelgate.metrics.per_row_scorer import PerRowScorer, means_without_each
from pytest_modelgate.metrics.score import Score, block_deviations
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.array_cache import ArrayCache
from pytest_modelgate.utils.typing import Array

# Gates that slice by the same columns share their cells.
_known_cells = ArrayCache()


class SummedScore(Score):
    """Equal to `whole.within(which)`. Its rows are picked out only if something asks for them."""

    scorer: PerRowScorer

    def __init__(self, whole: Score, which: Array, sums: Array, sizes: Array) -> None:
        assert isinstance(whole.scorer, PerRowScorer)
        self.scorer, self.metric, self.blocks = whole.scorer, whole.metric, whole.blocks
        self.label, self.folds = whole.label, [slice(0, len(which))]
        self.is_slice, self.pooled, self._scale = True, False, 1.0
        self._whole, self._which = whole, which

        self.value = float(sums.sum() / len(which))
        self.distinct_rows = len(which)
        self.dof = int(np.count_nonzero(sizes)) - 1
        self._sums, self._sizes = sums, sizes

    @cached_property
    def sample(self) -> ScoringData:  # type: ignore[override]
        return self._whole.sample.take(self._which)

    @property
    def described_sample(self) -> ScoringData:
        return self._whole.sample

    @cached_property
    def higher_is_better(self) -> bool | None:
        return self._whole.higher_is_better

    @cached_property
    def trials(self) -> float | None:
        return None if self._whole.trials is None else float(self.distinct_rows)

    @cached_property
    def least_error(self) -> float:
        if self.trials is not None:
            return 1 / (self.trials + 1)
        return max(self.scorer.change_by_one_of(self.distinct_rows), 1e-9 * abs(self.value))

    @cached_property
    def deviations(self) -> dict[str, Array]:
        left_out = means_without_each(self._sums, self._sizes)
        return {"rows": block_deviations(left_out, self._sizes > 0)}


def summed_scores(whole: Score, slices: list[Array]) -> dict[int, Score]:
    """By the id of each slice. Empty unless the score is a plain mean, and they hold every row."""
    sample, blocks = whole.sample, whole.blocks
    is_plain = type(whole.scorer) is PerRowScorer and sample.weight is None and blocks.repeats == 1
    if not is_plain or sum(map(len, slices)) != len(sample):
        return {}
    # The entry holds `blocks`, so that nothing else can get its id.
    cells, sizes, _ = _known_cells.get(
        slices[0], id(blocks), lambda: (*_cells(blocks, sample.rows, slices), blocks)
    )
    sums = np.bincount(cells, sample.y_pred, sizes.size).reshape(sizes.shape)
    parts = zip(slices, sums, sizes, strict=True)
    return {id(which): SummedScore(whole, which, *own) for which, *own in parts}


def _cells(blocks: Blocks, rows: Array, slices: list[Array]) -> tuple[Array, Array]:
    """Each row's cell in a table of slices by blocks, and the number of rows in each cell."""
    block_of_row, count = blocks.of(rows, many=True)
    first_cell = np.empty(len(rows), np.min_scalar_type(len(slices) * count))
    for at, which in enumerate(slices):
        first_cell[which] = at * count
    cells = np.add(first_cell, block_of_row, dtype=np.intp)
    return cells, np.bincount(cells, minlength=len(slices) * count).reshape(-1, count)
