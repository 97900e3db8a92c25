"""Pictures that are best as tables: confusions, classes and rows."""

import base64
import io
from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np
from markupsafe import Markup
lazy from matplotlib.image import imsave

from pytest_modelgate.reports.html.labels import distinct_labels, rounded_count, width_in_em
from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.templating import fragment
from pytest_modelgate.utils.formatting import printable
from pytest_modelgate.utils.typing import Array

# Beyond this many classes, numbers no longer fit in the cells.
MOST_IN_A_MATRIX = 12
_FEWEST_FOR_ERRORS_ONLY, _SHADES = 5, 6
# On a phone.
_MATRIX_WIDTH_IN_EM, _MATRIX_WIDTH_IN_CHARACTERS = 24, 44
_LONG_NAME = 12


def confusion(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    names = np.array(picture["classes"], object)
    counts = np.zeros((len(names), len(names)))
    counts[picture["actual"], picture["predicted"]] = picture["count"]
    shares = counts / np.array([each or 1 for each in picture["support"]])[:, None]
    errors = counts * (1 - np.eye(len(names)))
    if len(names) <= MOST_IN_A_MATRIX:
        body = _matrix(names, counts, shares, errors=False)
        note = "Rows. Stronger is a larger share of the actual class."
        yield Panel(
            "Confusion matrix",
            body,
            note,
            size="small" if len(names) < _FEWEST_FOR_ERRORS_ONLY else "half",
        )
    else:
        yield _overview(names, shares, picture["of"])
    if len(names) >= _FEWEST_FOR_ERRORS_ONLY and errors.any():
        yield _errors_only(names, errors, shares * (errors > 0))
    if len(names) > MOST_IN_A_MATRIX and errors.any():
        pairs = _commonest(errors)[:MOST_IN_A_MATRIX]
        rows = [(names[a], names[p], errors[a, p], shares[a, p]) for a, p in pairs]
        yield Panel("Commonest confusions", fragment("confusions", rows=rows), size=_size(names))


def _size(names: Iterable[object]) -> Literal["small", "half"]:
    return "half" if any(len(str(name)) > _LONG_NAME for name in names) else "small"


def _commonest(errors: Array) -> Array:
    return np.argwhere(errors)[np.argsort(-errors[errors > 0], kind="stable")]


def _errors_only(names: Array, errors: Array, shares: Array) -> Panel:
    note, kept = (
        "The right answers are left out, so that the mistakes stand out.",
        np.arange(len(names)),
    )
    if len(names) > MOST_IN_A_MATRIX:
        kept = np.sort(list(dict.fromkeys(_commonest(errors).ravel()))[:MOST_IN_A_MATRIX])
        note = f"Among the {len(kept)} classes of the commonest confusions."
    among = np.ix_(kept, kept)
    body = _matrix(names[kept], errors[among], shares[among], errors=True)
    return Panel("Errors only", body, note, size="half")


def _matrix(names: Array, counts: Array, shares: Array, errors: bool) -> Markup:
    """Names that are too long to head a column are given in full once, with a letter each."""
    texts = [printable(str(name)) for name in names]
    name_width = max(map(width_in_em, texts))
    fits = name_width * (len(texts) + 1) <= _MATRIX_WIDTH_IN_EM
    return fragment(
        "matrix",
        names=texts,
        keys=texts if fits else list(ascii_uppercase[: len(texts)]),
        name_width=name_width,
        counts=counts,
        shares=shares,
        full=shares.max() if errors else 1,
        errors=errors,
        rounded_count=_rounded_on_a_phone,
        width_in_em=width_in_em,
    )


def _rounded_on_a_phone(count: float, classes: int) -> str | None:
    """None if all of its digits fit in a cell at a size that can be read."""
    fits = count < 1000 or classes * len(f"{count:,.0f}") <= _MATRIX_WIDTH_IN_CHARACTERS
    return None if fits else rounded_count(count)


def _overview(names: Array, shares: Array, of: int) -> Panel:
    """One path for each shade, where a table would take an element for each cell."""
    shades = np.ceil(np.sqrt(shares) * _SHADES)
    is_right = np.eye(len(names), dtype=bool)
    paths = [
        (kind, shade / _SHADES, "".join(f"M{p} {a}h1v1h-1z" for a, p in cells))
        for kind, where in (("right", is_right), ("wrong", ~is_right))
        for shade in range(1, _SHADES + 1)
        if len(cells := np.argwhere(where & (shades == shade)))
    ]
    which = (
        f"All {of:,} classes"
        if of == len(names)
        else f"The {len(names)} most confused of {of:,} classes"
    )
    return Panel(
        "Confusion matrix",
        fragment(
            "overview", names=distinct_labels(names, 26), paths=paths, step=-(-len(names) // 25)
        ),
        f"{which}: actual down, predicted across in the same order. Stronger is a larger share.",
        [("right", "right, on the diagonal"), ("wrong", "wrong")],
        "half",
    )


def per_class(picture: dict[str, Any], section: Section) -> Iterator[Panel]:
    rows, note = picture["rows"], "Over all tested rows."
    if len(rows) > MOST_IN_A_MATRIX:
        rows = sorted(rows, key=lambda row: row["f1"])
        some = f"The {len(rows)} weakest of {picture['of']:,}. " * (len(rows) < picture["of"])
        note = f"{some}Lowest F1 first, over all tested rows."
    size = _size(row["name"] for row in rows)
    yield Panel("By class", fragment("per_class", rows=rows), note, size=size)


def worst_rows(columns: dict[str, list[str]], section: Section) -> Iterator[Panel]:
    contents = (section.evaluation.pictures or {}).get("row_contents", {})
    note = "Worst first, by index; by position where there is no unique one."
    if "images" in contents:
        body = fragment("gallery", columns=columns, images=list(map(_png, contents["images"])))
    else:
        body = fragment("rows", columns=columns, features=contents.get("columns", {}))
    if contents.get("left_out"):
        note += f" {contents['left_out']:,} more columns are not shown."
    if not contents and section.evaluation.kind != "predictions":
        note += " The ini option modelgate_show_rows adds their inputs."
    size = _size(cell for cells in columns.values() for cell in cells)
    yield Panel("Worst rows", body, note, size="full" if contents else size)


def _png(image: dict[str, Any]) -> str:
    pixels = np.frombuffer(base64.b64decode(image["bytes"]), np.uint8).reshape(image["shape"])
    file = io.BytesIO()
    coloured = np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy()
    imsave(file, coloured, format="png", origin="upper", metadata={"Software": None})  # type: ignore[dict-item]
    return base64.b64encode(file.getvalue()).decode()
