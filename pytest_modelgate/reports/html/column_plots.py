"""The columns that moved most: the reference's rows against the new ones."""

from collections.abc import Iterator
from typing import Any

from pytest_modelgate.reports.html.page_structure import Section
from pytest_modelgate.reports.html.panel import Panel
from pytest_modelgate.reports.html.templating import fragment

_HOW_LABELLED = {
    "categories": " Category 1 is the reference's commonest.",
    "values": " Ranges are percentiles of the reference.",
    "lengths of text": " Ranges are percentiles of the reference.",
}


def columns(pictures: list[dict[str, Any]], section: Section) -> Iterator[Panel]:
    for picture in pictures:
        of, bars = picture["of"], picture["bars"]
        note = f"{of.capitalize()}."
        note += "" if picture["shows_values"] else _HOW_LABELLED.get(of, "")
        longest = max(share for _, *shares in bars for share in shares)
        body = fragment("column_bars", bars=bars, longest=longest)
        yield Panel(picture["name"], body, note, [("right", "reference"), ("wrong", "new rows")])
