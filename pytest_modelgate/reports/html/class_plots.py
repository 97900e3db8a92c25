"""Plots of a classifier's scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
lazy from matplotlib.axes import Axes

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.svg import DASHES, INK, SERIES, dots, guide, plot, ring
from pytest_modelgate.utils.formatting import number

_SHARES = (-0.02, 1.02)
_MOST_THRESHOLDS = 5


def cuts(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    curves = picture["curves"]
    among = f"Class {curves[0]['name']}"
    if picture["of"] > 1:
        which = "Each class" if len(curves) == picture["of"] else f"The {len(curves)} weakest"
        among = f"{which} against the rest"
    note = f"{among}, over all tested rows."
    yield Panel("ROC curve", _roc(curves), note, _legend(curves, "roc_auc", "AUC"))
    legend = _legend(curves, "average_precision", "AP")
    yield Panel("Precision and recall", _precision_recall(curves), note, legend)
    chosen = {curve["name"]: _chosen(curve, picture["of"] == 1, section) for curve in curves}
    curve = next((curve for curve in curves if chosen[curve["name"]]), curves[0])
    yield _by_threshold(curve, chosen[curve["name"]], picture["method"] == "predict_proba")


def _legend(curves: list[dict[str, Any]], area: str, called: str) -> list[tuple[str, str]]:
    legend = [
        (f"s{at}", f"{curve['name']}: " * (len(curves) > 1) + f"{called} {number(curve[area])}")
        for at, curve in enumerate(curves, 1)
    ]
    legend += [("ring", "as predicted")] * ("predicted" in curves[0])
    return legend + [("guide", "chance")] * (len(curves) == 1 or area == "roc_auc")


def _roc(curves: list[dict[str, Any]]) -> Markup:
    def draw(axes: Axes) -> None:
        guide(axes, (0, 1), (0, 1))
        for curve, colour, dashes in zip(curves, SERIES, DASHES, strict=False):
            x, y = [0, *curve["false_positive_rate"]], [0, *curve["recall"]]
            axes.plot(x, y, color=colour, linestyle=dashes)
            if point := curve.get("predicted"):
                ring(axes, point["false_positive_rate"], point["recall"], colour)
        axes.set(xlim=_SHARES, ylim=_SHARES)

    return plot(draw, "false positive rate", "recall")


def _precision_recall(curves: list[dict[str, Any]]) -> Markup:
    def draw(axes: Axes) -> None:
        if len(curves) == 1:
            guide(axes, (0, 1), [curves[0]["prevalence"]] * 2)
        for curve, colour, dashes in zip(curves, SERIES, DASHES, strict=False):
            x, y = [0, *curve["recall"]], [curve["precision"][0], *curve["precision"]]
            axes.plot(x, y, color=colour, linestyle=dashes, drawstyle="steps-pre")
            if point := curve.get("predicted"):
                ring(axes, point["recall"], point["precision"], colour)
        axes.set(xlim=_SHARES, ylim=_SHARES)

    return plot(draw, "recall", "precision")


def _chosen(curve: dict[str, Any], is_positive: bool, section: Section) -> list[float]:
    """The thresholds that gates use for this class."""
    thresholds = {
        verdict.threshold: None
        for verdict in (row.verdict for row in section.gates)
        if verdict and verdict.threshold is not None
        if verdict.label == curve["name"] or (is_positive and verdict.label is None)
    }
    return list(thresholds)[:_MOST_THRESHOLDS]


def _by_threshold(curve: dict[str, Any], chosen: list[float], is_probability: bool) -> Panel:
    thresholds = curve["threshold"][::-1]

    def draw(axes: Axes) -> None:
        for name, colour, dashes in zip(("precision", "recall"), SERIES, DASHES, strict=False):
            values = curve[name][::-1]
            # A threshold between two scores acts like the higher of them.
            steps = "steps-pre" if len(values) < 50 else "default"
            axes.plot(thresholds, values, color=colour, linestyle=dashes, drawstyle=steps)
            places = np.searchsorted(thresholds, chosen).tolist()
            met = [
                (threshold, values[at])
                for threshold, at in zip(chosen, places, strict=True)
                if at < len(values)
            ]
            dots(axes, [x for x, _ in met], [y for _, y in met], 7, color=colour, zorder=3)
        for threshold in chosen:
            guide(axes, (threshold, threshold), (0, 1), INK)
        axes.set(ylim=_SHARES, xlim=_SHARES if is_probability else None)

    legend = [("s1", "precision"), ("s2", "recall")]
    legend += [("cut", f"gate's threshold {threshold:.4g}") for threshold in chosen]
    body = plot(draw, f"threshold on the {'probability' if is_probability else 'score'}", "share")
    return Panel("By threshold", body, f"Class {curve['name']}, over all tested rows.", legend)


def calibration(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    def draw(axes: Axes) -> None:
        edges = np.linspace(0, 1, len(picture["shares"]) + 1)
        axes.stairs(picture["shares"], edges, fill=True, color=SERIES[0], alpha=0.2, linewidth=0)
        guide(axes, (0, 1), (0, 1))
        axes.plot(picture["stated"], picture["happened"], color=SERIES[0])
        dots(axes, picture["stated"], picture["happened"], 6, color=SERIES[0])
        axes.set(xlim=_SHARES, ylim=_SHARES)

    of = "the likeliest class" if picture["name"] is None else f"class {picture['name']}"
    yield Panel(
        "Calibration",
        plot(draw, "stated probability", "share that came true"),
        f"The probability of {of}.",
        [("s1", "model"), ("guide", "perfect"), ("band", "share of rows")],
    )
