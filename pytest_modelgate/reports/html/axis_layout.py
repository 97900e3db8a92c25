"""Fits a finished drawing's tick labels and titles around it, so that none overlap."""

from itertools import pairwise

lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.ticker import ScalarFormatter

from pytest_modelgate.reports.html.labels import (
    distinct_labels,
    log_tick_labels,
    tick_labels,
    width_in_em,
)

# All lengths are in points.
FONT_SIZE = 10
_BELOW, _ABOVE, _RIGHT, _LEAST_LEFT = 35, 6, 10, 44
_TITLE, _GAP, _LINE = 20, 6, 11
# In characters: a name beside the y axis, one below the x axis, and all of those together.
_MOST_CHARACTERS, _FEWEST_CHARACTERS, _IN_A_ROW = 18, 10, 38
# How much of a label is to the left of its tick.
_LEFT_SHARES = {"left": 0, "center": 0.5, "right": 1}


def lay_out(axes: Axes, width: float, height: float) -> None:
    tall = height - _BELOW - _ABOVE
    ticks, labels = _ticks(axes.yaxis, _MOST_CHARACTERS)
    middles = [tall * _share(axes.yaxis, tick) for tick in ticks]
    shown = _apart([(middle - _LINE / 2, middle + _LINE / 2) for middle in middles], 0)
    axes.set_yticks([ticks[at] for at in shown], [labels[at] for at in shown])
    widest = max((FONT_SIZE * width_in_em(labels[at]) for at in shown), default=0)
    left = min(max(_TITLE + widest, _LEAST_LEFT), 0.7 * width)
    wide = width - left - _RIGHT
    axes.set_position((left / width, _BELOW / height, wide / width, tall / height))
    _lay_out_x(axes, wide, left)
    # Fixed places spare matplotlib a second layout of every tick.
    axes.xaxis.set_label_coords(0.5, -21 / tall)
    axes.yaxis.set_label_coords((12 - left) / wide, 0.5)


def _lay_out_x(axes: Axes, wide: float, left: float) -> None:
    ticks, labels = _ticks(
        axes.xaxis, max(_IN_A_ROW // max(len(axes.get_xticks()), 1), _FEWEST_CHARACTERS)
    )
    sides = {
        tick.get_loc(): tick.label1.get_horizontalalignment()
        for tick in axes.xaxis.get_major_ticks()
    }
    kept, spans = [], []
    for tick, label in zip(ticks, labels, strict=True):
        size, side = FONT_SIZE * width_in_em(label), sides.get(tick, "center")
        start = wide * _share(axes.xaxis, tick) - size * _LEFT_SHARES[side]
        if start + size > wide + _RIGHT + _GAP:
            side, start = "right", wide * _share(axes.xaxis, tick) - size
        if start >= -left:
            kept.append((tick, label, side))
            spans.append((start, start + size))
    shown = [kept[at] for at in _apart(spans, _GAP)]
    axes.set_xticks([tick for tick, _, _ in shown], [label for _, label, _ in shown])
    for text, (_, _, side) in zip(axes.get_xticklabels(), shown, strict=True):
        text.set(horizontalalignment=side)


def _ticks(axis: Axis, most_characters: int) -> tuple[list[float], list[str]]:
    """Those in view, with the names that the drawing gave them or else their numbers."""
    ticks = list(map(float, axis.get_majorticklocs()))
    inside = [at for at, tick in enumerate(ticks) if -1e-9 <= _share(axis, tick) <= 1 + 1e-9]
    shown = [ticks[at] for at in inside]
    if isinstance(axis.get_major_formatter(), ScalarFormatter):
        return shown, tick_labels(shown)
    if axis.get_scale() == "log":
        return shown, log_tick_labels(shown)
    names = [label.get_text() for label in axis.get_majorticklabels()]
    return shown, distinct_labels([names[at] for at in inside], most_characters)


def _share(axis: Axis, value: float) -> float:
    start, end, at = axis.get_transform().transform([*axis.get_view_interval(), value])
    return float((at - start) / (end - start))


def _apart(spans: list[tuple[float, float]], gap: float) -> list[int]:
    """Every label, or every second, and so on: the first choice in which no two touch."""
    order = sorted(range(len(spans)), key=spans.__getitem__)
    choices = (order[::step] for step in range(1, len(order) + 1))
    return next(
        (c for c in choices if all(spans[a][1] + gap <= spans[b][0] for a, b in pairwise(c))), []
    )
