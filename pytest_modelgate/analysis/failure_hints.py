"""Where to look when a gate on a ranking, a forecast or an interval is red."""

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.utils.formatting import counted, number
from pytest_modelgate.utils.typing import Array

_SHOWN = 3


def worst_queries(evaluation: EvaluatedModel) -> list[str]:
    data, sample = evaluation.data, evaluation.queries()[0]
    lists = sample.lists
    values = lists.values("ndcg", None)[sample.y_true]
    worst = [at for at in np.argsort(values, kind="stable")[:_SHOWN] if values[at] < 1 - 1e-9]
    rows = sample.rows[worst]
    names = data.row_names(rows)
    if data.queries is not None and data.group_names is not None:
        names = list(map(str, data.group_names[data.queries[rows]]))
    described = []
    for name, query in zip(names, sample.y_true[worst], strict=True):
        first = np.searchsorted(lists.query, query)
        place, tied, length = lists.place[first], lists.tied[first], lists.length[query]
        where = f"{place + 1}" + f" to {place + tied}" * int(tied > 1)
        found = f"first hit at {where} of {length}" if place < length else "no hit"
        described.append(f"{name} ({found})")
    hints = [f"worst queries: {', '.join(described)}"] * bool(described)
    if (share := (lists.tied > 1).mean()) > 0.2:
        hints.append(f"{share:.0%} of the relevant results tie, and count as in a random order")
    return hints


def interval_misses(sample: ScoringData) -> list[str]:
    sides = sample.y_true < sample.y_pred[:, 0], sample.y_true > sample.y_pred[:, 1]
    below, above = (np.average(side, weights=sample.weight) for side in sides)
    return [f"{below:.1%} of the actual values are below their interval, and {above:.1%} above"]


def worst_window(evaluation: EvaluatedModel, errors: Array) -> list[str]:
    windows = evaluation.split.windows
    if windows is None or len(windows.names) < 2:
        return []
    which = windows.of_row[evaluation.split.tested]
    means = np.bincount(which, errors) / np.bincount(which)
    return [
        f"worst of {counted(len(means), 'window')}: {windows.names[means.argmax()]} "
        f"(off by {number(means.max())} on average, against {number(errors.mean())} overall)"
    ]
