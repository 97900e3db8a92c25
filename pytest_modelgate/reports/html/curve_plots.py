"""Learning and validation curves."""

from collections.abc import Iterator

import numpy as np
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.labels import log_tick_labels
from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import DASHES, SERIES, dots, plot
from pytest_modelgate.results import Curve

_MOST_LABELS = 6


def curve(drawn: Curve, section: Section) -> Iterator[Panel]:
    points = drawn.points
    is_numeric = not any(isinstance(point, str) for point in points)
    is_logarithmic = is_numeric and 0 < 50 * min(points) <= max(points)
    x = (
        np.log10(points)
        if is_logarithmic
        else np.array(points if is_numeric else range(len(points)))
    )
    order = np.argsort(x, kind="stable")
    labelled = order[:: -(-len(points) // _MOST_LABELS)]

    def draw(axes: Axes) -> None:
        for scores, colour, dashes in zip((drawn.test, drawn.train), SERIES, DASHES, strict=False):
            axes.plot(x[order], np.array(scores)[order], color=colour, linestyle=dashes)
            dots(axes, x, scores, 5, color=colour)
        for at, score, error in zip(x, drawn.test, drawn.error, strict=True):
            if error:
                axes.plot((at, at), (score - error, score + error), color=SERIES[0], linewidth=1)
        if is_logarithmic or not is_numeric:
            names = [points[at] for at in labelled]
            axes.set_xticks(x[labelled], log_tick_labels(names) if is_numeric else names)
            axes.margins(x=0.15)

    is_learning = drawn.varied == "rows"
    varied = "training rows" if is_learning else drawn.varied
    values = "" if is_numeric else f": {', '.join(points)}"
    yield Panel(
        "Learning curve" if is_learning else "Validation curve",
        plot(draw, varied + " (log scale)" * is_logarithmic, drawn.metric),
        f"{drawn.metric} by {varied}{values}.",
        [("s1", "test, ± standard error"), ("s2", "train")],
    )
