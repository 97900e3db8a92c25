"""The plot of a clusterer's silhouettes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import HEIGHT, INK, SERIES, guide, plot
from pytest_modelgate.utils.formatting import number


def silhouettes(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    clusters = picture["clusters"]
    shares = np.array([cluster["rows"] for cluster in clusters]) / sum(c["rows"] for c in clusters)
    # A small cluster keeps room for its label.
    heights = np.maximum(shares, 1 / max(len(clusters), 10))
    tops = np.cumsum(heights + 0.015) - heights

    def draw(axes: Axes) -> None:
        for cluster, top, height in zip(clusters, tops, heights, strict=True):
            x = cluster["quantiles"][::-1]
            y = np.linspace(top, top + height, len(x))
            axes.fill([0, *x, 0], [y[0], *y, y[-1]], color=SERIES[0], alpha=0.75, linewidth=0)
        guide(axes, [picture["mean"]] * 2, (0, tops[-1] + heights[-1]), INK)
        axes.set_yticks(tops + heights / 2, [cluster["name"] for cluster in clusters])
        axes.grid(False, axis="y")
        axes.invert_yaxis()

    note = "A taller shape has more rows. Rows left of 0 are nearer to another cluster."
    if len(clusters) < picture["of"]:
        note += f" The {len(clusters)} largest of {picture['of']:,} clusters."
    body = plot(draw, "silhouette", "cluster", max(HEIGHT, 0.6 + 0.34 * len(clusters)))
    yield Panel("Silhouette by cluster", body, note, [("cut", f"mean {number(picture['mean'])}")])
