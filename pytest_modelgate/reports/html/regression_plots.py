"""Plots of a regressor's errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import INK, SERIES, dots, guide, plot
from pytest_modelgate.utils.formatting import number

_OPACITIES = (0.22, 0.36, 0.55, 0.78, 1)
_RESIDUAL = "actual \N{MINUS SIGN} predicted"


def residuals(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    outputs = picture["outputs"]
    some = f"Among the {len(outputs)} weakest of {picture['of']} outputs. "
    some *= len(outputs) < picture["of"]
    for output in outputs:
        of = "" if output["name"] is None else f": {output['name']}"
        legend = [("dot", "rows; stronger is more"), ("cut flat", "perfect")]
        yield Panel(
            f"Predicted against actual{of}", _fit(output["fit"]), some + "All tested rows.", legend
        )
        note = "Above the line, the model guessed too low."
        yield Panel(f"Residuals{of}", _against_predicted(output["residuals"]), note, legend)
        note = f"The mean residual is {number(output['histogram']['mean'])}."
        yield Panel(f"Spread of residuals{of}", _histogram(output["histogram"]), note)
        if output["over_time"]:
            legend = [("s1", "median"), ("band", "middle 80% of rows")]
            note = "Away from the line, the model drifts."
            yield Panel(f"Residuals over time{of}", _over_time(output["over_time"]), note, legend)


def _cloud(axes: Axes, cloud: dict[str, Any]) -> None:
    x, y = (
        low + (high - low) / cloud["steps"] * np.array(steps)
        for steps, (low, high) in zip(cloud["points"], cloud["ranges"], strict=True)
    )
    count = np.log(cloud["count"])
    # Where no cell is crowded, a single row must not fade away.
    faintest = 0 if count.max() > np.log(10) else 2
    levels = np.rint(np.interp(count, (0, count.max() or 1), (faintest, len(_OPACITIES) - 1)))
    for level, opacity in enumerate(_OPACITIES):
        dots(axes, x[levels == level], y[levels == level], 4, color=SERIES[0], alpha=opacity)


def _fit(cloud: dict[str, Any]) -> Markup:
    def draw(axes: Axes) -> None:
        _cloud(axes, cloud)
        guide(axes, cloud["ranges"][0], cloud["ranges"][0], INK)

    return plot(draw, "actual", "predicted")


def _against_predicted(cloud: dict[str, Any]) -> Markup:
    def draw(axes: Axes) -> None:
        _cloud(axes, cloud)
        guide(axes, cloud["ranges"][0], (0, 0), INK)

    return plot(draw, "predicted", _RESIDUAL)


def _histogram(bars: dict[str, Any]) -> Markup:
    def draw(axes: Axes) -> None:
        axes.stairs(bars["count"], bars["edges"], fill=True, color=SERIES[0], alpha=0.75)
        guide(axes, (0, 0), (0, max(bars["count"])), INK)

    return plot(draw, _RESIDUAL, "rows")


def _over_time(periods: dict[str, Any]) -> Markup:
    def draw(axes: Axes) -> None:
        last = len(periods["starts"]) - 1
        x = list(range(last + 1))
        band = [*x, *x[::-1]], [*periods["low"], *periods["high"][::-1]]
        axes.fill(*band, color=SERIES[0], alpha=0.2, linewidth=0)
        axes.plot(x, periods["middle"], color=SERIES[0], solid_capstyle="round")
        guide(axes, (0, last), (0, 0), INK)
        axes.set_xticks([0, last], [periods["starts"][at][:19] for at in (0, last)])
        for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
            label.set(horizontalalignment=side)

    return plot(draw, "time", _RESIDUAL)
