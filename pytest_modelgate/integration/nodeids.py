"""A test's name in the record, the same from any working directory."""

import os
import re
import shlex
from pathlib import Path

import pytest


def full_name(node: pytest.Item | pytest.Collector, folder: Path) -> str:
    """Like a node id, but with the path taken from `folder`."""
    inner = [
        each.name
        for each in node.listchain()
        if not isinstance(each, pytest.Session | pytest.Directory | pytest.File)
    ]
    try:
        path = Path(os.path.relpath(node.path, folder))
    except ValueError:  # On Windows, no relative path leads to another drive.
        path = node.path
    return "::".join([path.as_posix(), *inner])


def as_argument(item: pytest.Item) -> str:
    return shlex.quote(full_name(item, item.config.invocation_params.dir))


def record_name(node: pytest.Item | pytest.Collector, folder: Path) -> tuple[str, str | None]:
    """The name without the positions in ids such as `model0`, and such an id if there is one."""
    own, positional = node.name, None
    for argument, value in getattr(getattr(node, "callspec", None), "params", {}).items():
        position = rf"(?<=[\[-]){re.escape(argument)}\d+(?=[\]-])"
        if (found := re.search(position, own)) and not (
            isinstance(value, str) and found[0] in value
        ):
            own, positional = re.sub(position, argument, own), found[0]
    return full_name(node, folder).removesuffix(node.name) + own, positional


def was_read(collector: pytest.Collector, report: pytest.CollectReport) -> bool:
    """Whether the report shows what a file or class holds: --lf reports files as empty, unread."""
    return report.passed and bool(report.result or not collector.config.getoption("lf", False))
