"""Plots of a ranking's scores by depth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import DASHES, SERIES, dots, plot
from pytest_modelgate.utils.formatting import counted

_TITLES = {"ndcg": "NDCG", "recall": "Recall"}


def score_by_k(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    note = f"The mean of {counted(picture['queries'], 'query', 'queries')}, on the top k results."
    legend = [("s1", "model"), ("s2", "the same results in a random order")]
    for metric, lines in picture["scores"].items():
        yield Panel(f"{_TITLES[metric]} by k", _by_k(picture["k"], metric, lines), note, legend)


def _by_k(depths: list[int], metric: str, lines: dict[str, list[float]]) -> Markup:
    def draw(axes: Axes) -> None:
        x = np.log(depths)
        for at, name in enumerate(("model", "random")):
            axes.plot(x, lines[name], color=SERIES[at], linestyle=DASHES[at])
            # The model's are larger, so that they still show where the two lines meet.
            dots(axes, x, lines[name], 4 if at else 7, color=SERIES[at])
        axes.set_xticks(x, list(map(str, depths)))
        # A recommender's scores can all be below 0.01.
        axes.set_ylim(0, min(1.2 * max(map(max, lines.values())), 1) or 1)

    return plot(draw, "k", metric)
