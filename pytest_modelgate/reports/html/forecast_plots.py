"""Plots of forecasts and intervals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import DASHES, INK, SERIES, dots, guide, plot, short


def forecast(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    is_interval, stretch = picture["is_interval"], picture["over_time"]
    naive = [("s3", picture["naive"])] if picture["naive"] else []
    model = ("band", "interval") if is_interval else ("s2", "forecast")
    note = "The stretch with the largest errors" if stretch["is_part"] else "All tested times"
    if stretch["series"] is not None:
        note += f", in the series with the most error: {stretch['series']}"
    legend = [("s1", "actual"), model, *naive]
    yield Panel("Forecast against actual", _over_time(stretch, is_interval), f"{note}.", legend)
    if steps := picture["by_horizon"]:
        title, y = ("Coverage", "coverage") if is_interval else ("Error", "mean absolute error")
        legend = [("s2", "model"), *naive * ("naive" in steps["lines"])]
        note = "By the distance from the origin, over all windows."
        yield Panel(f"{title} by horizon", _by_horizon(steps, y), note, legend)


def _label_ends(axes: Axes, last: int, names: list[str]) -> None:
    axes.set_xticks([0, last], [short(names[at], 19) for at in (0, -1)])
    for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=False):
        label.set(horizontalalignment=side)


def _over_time(stretch: dict[str, Any], is_interval: bool) -> Markup:
    def draw(axes: Axes) -> None:
        lines = {name: np.array(values, float) for name, values in stretch["lines"].items()}
        x = np.arange(len(lines["actual"]))
        if "naive" in lines:
            axes.plot(x, lines["naive"], color=SERIES[2], linestyle=DASHES[2], linewidth=1)
        if is_interval:
            band = [*x, *x[::-1]], [*lines["low"], *lines["high"][::-1]]
            axes.fill(*band, color=SERIES[0], alpha=0.3, linewidth=0)
        else:
            axes.plot(x, lines["low"], color=SERIES[1], linestyle=DASHES[1], linewidth=1.3)
        axes.plot(x, lines["actual"], color=SERIES[0], linewidth=1.1, zorder=1.9)
        _label_ends(axes, len(x) - 1, stretch["ends"])

    return plot(draw, "time", "target")


def _by_horizon(steps: dict[str, Any], y: str) -> Markup:
    def draw(axes: Axes) -> None:
        x = np.arange(len(steps["names"]))
        for at, each in enumerate(steps["lines"].values(), 1):
            values = np.array(each, float)
            axes.plot(x, values, color=SERIES[at], linestyle=DASHES[at])
            dots(axes, x, values, 5, color=SERIES[at])
        axes.set_ylim(0, 1 if y == "coverage" else None)
        _label_ends(axes, len(x) - 1, steps["names"])

    return plot(draw, "horizon", y)


def coverage(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    middle = picture["middle"]

    def over_the_range(name: str) -> Markup:
        def draw(axes: Axes) -> None:
            axes.plot(middle, picture[name], color=SERIES[0])
            dots(axes, middle, picture[name], 5, color=SERIES[0])
            if name == "coverage":
                guide(axes, (middle[0], middle[-1]), [picture["overall"]] * 2, INK)
            axes.set_ylim(0, 1 if name == "coverage" else 1.1 * max(picture[name]) or 1)

        return plot(draw, "middle of the interval", name)

    note = "The rows are cut into tenths by the middle of their interval."
    legend = [("s1", "coverage"), ("cut flat", "over all rows")]
    yield Panel("Coverage over the range", over_the_range("coverage"), note, legend)
    yield Panel("Width over the range", over_the_range("width"), note)
