"""Reading lists of ids that a search or a recommender returned, and the ids that are relevant."""

import math
import zlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pytest_modelgate.data import containers, folds
from pytest_modelgate.data.dataset import read_data
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.prediction_source import PredictionSource
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.metrics.ranked_lists import RankedLists
from pytest_modelgate.tasks.ranking import RankedIds
from pytest_modelgate.utils.formatting import counted, listed


def rankings(relevant: Any, ranked: Any, settings: Settings, fitter: Fitter) -> EvaluatedModel:
    index, relevant, ranked = _paired(relevant, ranked)
    wanted_ids: set[Any] = set()
    returned_ids: set[Any] = set()
    found: list[tuple[int, int, float]] = []
    lengths, checksums = [], []
    for query, (name, wanted, returned) in enumerate(zip(index, relevant, ranked, strict=True)):
        try:
            grades, ids = _grades(wanted, name), _ids(returned, name)
            # A repeated id keeps its first place, and wastes the others.
            places = dict(zip(reversed(ids), range(len(ids) - 1, -1, -1), strict=True))
        except TypeError:
            raise GateUsageError(
                f"The ids of query {name!r} must be plain values, such as numbers or text."
            ) from None
        found += sorted((query, places.get(each, len(ids)), grades[each]) for each in grades)
        wanted_ids.update(grades)
        returned_ids.update(places)
        lengths.append(len(ids))
        checksums.append(_checksum(grades))
    _require_same_kind(wanted_ids, returned_ids)
    table = np.array(found, float)
    queries, at = table[:, :2].T.astype(np.intp)
    collection = len(wanted_ids | returned_ids)
    lists = RankedLists(np.array(lengths), queries, table[:, 2], at, np.ones_like(at), collection)
    y = pd.Series(checksums, index)
    data = read_data(None, y, RankedIds.read, replace(settings, time=False))
    source = PredictionSource(settings.name or "rankings", {"predict": lists.length})
    source.lists = lists
    split = folds.all_rows(data, "one for each query")
    return EvaluatedModel(source, data, split, fitter, settings.name)


def _paired(relevant: Any, ranked: Any) -> tuple[pd.Index, Iterable[Any], Iterable[Any]]:
    """The name of each query, with its relevant ids and its results."""
    if isinstance(relevant, Mapping) and isinstance(ranked, Mapping):
        if missing := [name for name in relevant if name not in ranked]:
            raise GateUsageError(
                f"ranked lacks {counted(len(missing), 'query', 'queries')} of relevant: "
                f"{listed(map(repr, missing), 3)}. Give a query without results an empty list."
            )
        names = list(dict.fromkeys([*relevant, *ranked]))
        index = pd.Index(names, tupleize_cols=False)
        return index, [relevant.get(name, ()) for name in names], [ranked[name] for name in names]
    if isinstance(relevant, Mapping) or isinstance(ranked, Mapping):
        raise GateUsageError("relevant and ranked must both be lists, or both be dicts by query.")
    if sparse.issparse(relevant):
        table = relevant.tolil()
        relevant = [
            dict(zip(*row, strict=True)) for row in zip(table.rows, table.data, strict=True)
        ]
    containers.check_lined_up({"relevant": relevant, "ranked": ranked})
    indexes = [each.index for each in (relevant, ranked) if isinstance(each, containers.PANDAS)]
    index = indexes[0] if indexes else pd.RangeIndex(len(relevant))
    return index, _rows(relevant), _rows(ranked)


def _rows(table: Any) -> Any:
    return (
        np.asarray(table) if containers.column_names(table) and hasattr(table, "columns") else table
    )


def _plain(value: Any) -> Any:
    """Python's own values from an array or a tensor, whose items may not compare by value."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if hasattr(value, "to_list"):
        return value.to_list()
    return value.tolist() if hasattr(value, "tolist") else value


def _plain_items(values: Iterable[Any]) -> list[Any]:
    items = list(values)
    return items if set(map(type, items)) <= {int, str} else list(map(_plain, items))


def _is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value))


def _grades(wanted: Any, name: object) -> dict[Any, float]:
    wanted = _plain(wanted)
    if isinstance(wanted, Mapping):
        grades = _plain_items(wanted.values())
        if not all(isinstance(each, Real) and 0 <= float(each) < math.inf for each in grades):
            raise GateUsageError(f"The grades of query {name!r} must be numbers from 0 up.")
        pairs = zip(_plain_items(wanted), grades, strict=True)
        return {each: float(grade) for each, grade in pairs if grade}
    is_one_id = isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable)
    ids = _plain_items([wanted] if is_one_id else wanted)
    if len(ids) > 2 and set(ids) <= {0, 1}:
        raise GateUsageError(
            f"relevant holds flags of 0 and 1 for query {name!r}, where it needs the ids. "
            "Convert each row with np.flatnonzero."
        )
    return {each: 1.0 for each in ids if not _is_missing(each)}


def _ids(returned: Any, name: object) -> list[Any]:
    returned = _plain(returned)
    if isinstance(returned, str | bytes | Set | Mapping) or not isinstance(returned, Iterable):
        raise GateUsageError(
            f"ranked needs a list of ids for each query, best first, and query {name!r} has a "
            f"{type(returned).__name__}. For scores by id, use sorted(scores, key=scores.get, "
            "reverse=True)."
        )
    return _plain_items(returned)


def _checksum(grades: dict[Any, float]) -> int:
    """It lets a baseline and the record tell whether the queries are the same."""
    text = repr(sorted((str(each), grade) for each, grade in grades.items()))
    return zlib.crc32(text.encode()) % 2**24  # The record keeps single precision.


def _require_same_kind(wanted: set[Any], returned: set[Any]) -> None:
    if not wanted:
        raise GateUsageError("No query has a relevant id, so there is nothing to find.")
    kinds = [
        {(isinstance(each, str), isinstance(each, tuple)) for each in ids}
        for ids in (wanted, returned)
    ]
    if returned and kinds[0].isdisjoint(kinds[1]):
        raise GateUsageError(
            f"The relevant ids are like {next(iter(wanted))!r}, and the ranked ones like "
            f"{next(iter(returned))!r}, so none can match. Spell both the same way."
        )
