"""Which pictures an evaluation gets, and in which order."""

from collections.abc import Callable, Iterator
from typing import Any

from pytest_modelgate.reports.html import (
    class_plots,
    cluster_plots,
    column_plots,
    curve_plots,
    forecast_plots,
    ranking_plots,
    regression_plots,
    tables,
)
from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel, undrawn

type Painter = Callable[[Any, Section], Iterator[Panel]]

_PAINTERS: dict[str, Painter] = {
    "columns": column_plots.columns,
    "confusion": tables.confusion,
    "per_class": tables.per_class,
    "cuts": class_plots.cuts,
    "calibration": class_plots.calibration,
    "score_by_k": ranking_plots.score_by_k,
    "forecast": forecast_plots.forecast,
    "coverage": forecast_plots.coverage,
    "residuals": regression_plots.residuals,
    "silhouettes": cluster_plots.silhouettes,
    "curve": curve_plots.curve,
    "worst_rows": tables.worst_rows,
}


def of(section: Section) -> Iterator[Panel]:
    pictures = section.evaluation.pictures or {}
    data = {name: [picture] for name, picture in pictures.items()}
    data["curve"] = sorted(section.curves, key=repr)
    for name, paint in _PAINTERS.items():
        for picture in data.get(name, ()):
            try:
                yield from paint(picture, section)
            except Exception as error:  # A picture is never worth the report.
                yield _missing(name, f"{type(error).__name__}: {error}")
    for name, cause in pictures.get("problems", {}).items():
        yield _missing(name, cause)


def _missing(name: str, cause: str) -> Panel:
    return Panel(name.replace("_", " ").capitalize(), undrawn(cause))
