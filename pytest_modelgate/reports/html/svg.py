"""From a matplotlib drawing to a small inline SVG whose colours come from the page's CSS."""

import io
import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup
lazy import matplotlib
lazy from matplotlib.axes import Axes
lazy from matplotlib.backends.backend_svg import FigureCanvasSVG
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator

from pytest_modelgate.reports.html.axis_layout import FONT_SIZE, lay_out
from pytest_modelgate.reports.html.labels import short as short
from pytest_modelgate.reports.html.panel import undrawn_on_error
from pytest_modelgate.utils.user_code import quietly

# Stand-ins, each replaced by the CSS variable of the same name.
_VARIABLES = ("ink", "muted", "line", "card", "c1", "c2", "c3", "c4")
INK, MUTED, LINE, CARD, *SERIES = (f"#00000{at + 1}" for at in range(len(_VARIABLES)))
# So that colour alone never tells two lines apart. The legend's keys in pictures.css match.
DASHES: list[Any] = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5))]
_WIDTH, HEIGHT = 4.4, 3.2

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": LINE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": FONT_SIZE,
    "grid.color": LINE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.7,
    "path.simplify": False,
    "path.snap": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "modelgate",
    "text.parse_math": False,
    "xtick.bottom": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.left": False,
    "xtick.major.pad": 4,
    "ytick.major.pad": 1,
}


@undrawn_on_error
def plot(draw: Callable[[Axes], None], x: str, y: str, height: float = HEIGHT) -> Markup:
    with quietly(), matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        figure = Figure((_WIDTH, height), frameon=False)
        axes = figure.add_axes((0.14, 0.14, 0.83, 0.83), facecolor="none")
        for axis, name, inches in ((axes.xaxis, x, _WIDTH - 1), (axes.yaxis, y, height - 0.5)):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_label_text(short(name, int(inches * 12)))
        axes.set_title("", y=1)
        draw(axes)
        lay_out(axes, _WIDTH * 72, height * 72)
        for artist in axes.get_children():
            artist.set_clip_on(False)
        text = io.StringIO()
        FigureCanvasSVG(figure).print_svg(text)  # type: ignore[no-untyped-call]
    label = Markup('<svg class="plot" role="img" aria-label="{} by {}" viewBox="0 0 {:g} {:g}">')
    return label.format(y, x, _WIDTH * 72, height * 72) + Markup(_inline(text.getvalue()))


def _inline(svg: str) -> str:
    """With no ids left, plots cannot clash. Marks are drawn as lines, which need none."""
    body = svg[svg.index("<g id=") :]
    body = re.sub(r"<defs>.*?</defs>|</?g\b[^>]*>", "", body, flags=re.DOTALL)
    return re.sub(r"\s*(<[^>]*>)\s*", lambda tag: _lean(tag[1]), body)


def _lean(tag: str) -> str:
    """Only tags are touched: what is between them may be a user's text."""
    tag = re.sub(
        r' clip-path="[^"]*"| transform="rotate\(-0 [^"]*"|font-family: [^;"]*;? ?', "", tag
    )
    tag = re.sub(r"#00000(\d)", lambda colour: f"var(--{_VARIABLES[int(colour[1]) - 1]})", tag)
    if tag.startswith("<path"):
        outline, _, style = tag.partition(" style=")
        outline = re.sub(r"\s*([ML])\s+", r"\1", re.sub(r"(\.\d)\d+", r"\1", outline))
        return f"{outline} style={style}" if style else outline
    return re.sub(r"(\.\d)\d+", r"\1", tag)


def dots(axes: Axes, x: Any, y: Any, size: float, **style: Any) -> None:
    """Lines of no length with round ends: one short path, where markers take an element each."""
    gap = float("nan")
    xs, ys = ([each for value in values for each in (value, value, gap)] for values in (x, y))
    axes.plot(xs, ys, linewidth=size, solid_capstyle="round", **style)


def ring(axes: Axes, x: float, y: float, colour: str) -> None:
    dots(axes, [x], [y], 9, color=colour, zorder=3)
    dots(axes, [x], [y], 5, color=CARD, zorder=3)


def guide(axes: Axes, x: Any, y: Any, colour: str = MUTED) -> None:
    axes.plot(x, y, color=colour, linewidth=1, linestyle=(0, (3, 3)), zorder=2.5)
