"""The worst-predicted rows, and, for those who ask, what is in them."""

import base64
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.analysis.worst_rows import worst_rows
from pytest_modelgate.data import containers
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.formulas import real_class_scores
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.formatting import listed, number
from pytest_modelgate.utils.typing import Array

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS, MOST_PIXELS = 12, 30, 200, 64
_LEAST_SIDE, _CHANNELS = 8, (1, 3, 4)


def worst(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """Columns of text, by heading."""
    sample, errors = worst_rows(evaluation, MOST_ROWS)
    if not len(sample):
        return None
    target = sample.target
    columns = {
        "row": evaluation.data.row_names(sample.rows),
        "actual": list(map(target.format, sample.y_true)),
    }
    if (labels := _labels_for(sample, evaluation)) is not None:
        columns["predicted"] = list(map(target.format, labels))
    if target.is_numeric:
        columns["off by"] = list(map(number, errors))
    elif sample.method != "predict" and target.one_class_per_row:
        kind = "probability" if sample.method == "predict_proba" else "score"
        columns[f"{kind} of actual"] = list(map(number, real_class_scores(sample)))
    return columns


def _labels_for(sample: ScoringData, evaluation: EvaluatedModel) -> Array | None:
    if sample.method == "predict":
        return sample.y_pred
    labels, scores = at_hand(evaluation, LABELS), at_hand(evaluation, (sample.method,))
    if labels is None or scores is None:
        return None
    # A row that is tested again may get another answer: take the one that came with these scores.
    entries = []
    for row, output in zip(sample.rows, sample.y_pred, strict=True):
        tests = np.flatnonzero(scores.rows == row)
        entries.append(tests[(scores.y_pred[tests] == output).all(1).argmax()])
    return np.asarray(labels.y_pred[entries])


def contents(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """The inputs of the same rows: as images if they are such, or else as text."""
    rows = worst_rows(evaluation, MOST_ROWS)[0].rows
    if evaluation.data.X is None or not len(rows):
        return None
    X = containers.take(evaluation.data.X, rows)
    if (images := _as_images(X)) is not None:
        return {"images": list(map(_thumbnail, images))}
    names = containers.column_names(X)
    if sparse.issparse(X):
        dense = (X[[at]].toarray().ravel() for at in range(len(rows)))
        columns = {
            "not zero": [listed(f"{at}: {row[at]:g}" for at in row.nonzero()[0]) for row in dense]
        }
    elif names:
        shown = containers.columns(X, names[:MOST_COLUMNS]).items()
        columns = {containers.column_label(name): list(map(_cell, each)) for name, each in shown}
    else:
        columns = {"input": list(map(_cell, X))}
    left_out = 0 if sparse.issparse(X) else max(0, len(names) - MOST_COLUMNS)
    return {"columns": columns, "left_out": left_out}


def _cell(value: object) -> str:
    text = f"{value:.7g}" if isinstance(value, float | np.floating) else str(value)
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "..."


def _as_images(X: Any) -> Array | None:
    """Of shape (rows, height, width, channels)."""
    if sparse.issparse(X) or (isinstance(X, list) and len(set(map(np.shape, X))) > 1):
        return None
    pixels = np.asarray(X)
    if pixels.dtype.kind not in "biuf" or not 2 <= pixels.ndim <= 4 or pd.isna(pixels).any():
        return None
    if pixels.ndim == 2:
        side = math.isqrt(pixels.shape[1])
        if side**2 != pixels.shape[1] or not _is_smooth(pixels, side):
            return None
        pixels = pixels.reshape(-1, side, side)
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    elif pixels.shape[3] not in _CHANNELS:
        pixels = np.moveaxis(pixels, 1, 3)
    is_image = min(pixels.shape[1:3]) >= _LEAST_SIDE and pixels.shape[3] in _CHANNELS
    return pixels[..., :3].astype(float) if is_image else None


def _is_smooth(flat: Array, side: int) -> bool:
    """A table may have 64 or 100 columns too, but only in an image is a pixel like the next."""
    centred = flat - flat.mean(1, keepdims=True)
    return bool(np.corrcoef(centred[:, side:].ravel(), centred[:, :-side].ravel())[0, 1] > 0.3)


def _thumbnail(image: Array) -> dict[str, Any]:
    step = math.ceil(max(image.shape[:2]) / MOST_PIXELS)
    small = image[::step, ::step]
    levels = np.rint(255 * (small - small.min()) / (np.ptp(small) or 1)).astype(np.uint8)
    return {"shape": levels.shape, "bytes": base64.b64encode(levels.tobytes()).decode()}
