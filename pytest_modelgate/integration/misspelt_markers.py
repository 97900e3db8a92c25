"""Misspelt markers, which pytest lets through, leaving a test green with no gate on it."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
lazy import difflib

import pytest

from pytest_modelgate.gates.registry import MARKERS, METRIC_MARKERS, SETTINGS_MARKER
from pytest_modelgate.metrics.builtin import ALIASES, METRICS

_LIMIT_ON_A_METRIC = r"(?:min|max)(?:imum)?[_-]?(?:neg_)?(.+?)(?:_(?:score|macro|micro|weighted))*"
# Markers of others that are a letter or two from ours.
_FOREIGN = ("non_regression", "nonregression", "is_test", "is_beta", "min_cores", "modeldata")
# How alike a name must be on a test that shows no other sign of judging a model.
_CLEARLY_OURS = 0.9
_NO_SUCH_GATE = "`pytest --markers` lists the gates; min_score and max_score take any metric."


class MarkNames:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @cached_property
    def _registered(self) -> set[str]:
        lines = self._config.getini("markers")
        return {line.partition(":")[0].partition("(")[0].strip() for line in lines}

    def mistake(self, item: pytest.Item) -> str | None:
        """What is wrong with the first unregistered marker that was probably meant as a gate."""
        for name in (m.name for m in item.iter_markers() if m.name not in self._registered):
            of_a_model = _is_of_a_model(item)
            meant = _nearest(name, 0 if of_a_model else _CLEARLY_OURS)
            if meant or (of_a_model and name.lower().startswith(("min_", "max_", "no_"))):
                hint = f"Did you mean {meant}?" if meant else _NO_SUCH_GATE
                return (
                    f"There is no marker {name}. {hint} "
                    "If it is your own, register it under `markers` in the pytest settings."
                )
        return None

    def concern_us(self, item: pytest.Item) -> bool:
        return _uses_plugin(item) or bool(self.mistake(item))


def _uses_plugin(item: pytest.Item) -> bool:
    marked = any(mark.name in MARKERS for mark in item.iter_markers())
    return marked or "modelgate" in getattr(item, "fixturenames", ())


def _is_of_a_model(item: pytest.Item) -> bool:
    """`model` alone is not enough: databases and web frameworks have models too."""
    names = {*getattr(item, "fixturenames", ()), *dir(getattr(item, "cls", None))}
    return _uses_plugin(item) or ("model" in names and not names.isdisjoint({"X", "X_test"}))


@cache
def _nearest(name: str, least: float) -> str | None:
    def close(word: str, choices: Iterable[str], cutoff: float) -> list[str]:
        return difflib.get_close_matches(word, choices, n=1, cutoff=max(cutoff, least))

    name = name.lower()
    if name in _FOREIGN:
        return None
    # min_f1_score, max_f1 and min_auc all come down to a metric that has one right marker.
    limit = re.fullmatch(_LIMIT_ON_A_METRIC, name)
    metrics = {each: each for each in METRICS} | ALIASES | {"acc": "accuracy"}
    if limit and (matches := close(limit[1], metrics, 0.8)):
        metric = METRICS[metrics[matches[0]]]
        side = "max" if metric.higher_is_better is False else "min"
        return metric.marker if metric.has_marker else f'{side}_score("{metric.name}", ...)'
    # The same first letter keeps common markers of others, such as `regression`, out of it.
    alike = [marker for marker in MARKERS if marker[0] == name[0] and marker not in METRIC_MARKERS]
    matches = close(name, alike, 0.82)
    matches += [
        marker
        for marker in sorted(MARKERS)
        if name.startswith(f"{marker}_") and marker != SETTINGS_MARKER
    ]
    matches += close(name, METRIC_MARKERS, 0.87)
    return matches[0] if matches else None
