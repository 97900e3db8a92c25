"""The files that `--modelgate-report` asks for."""

import importlib
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.results import Run

# Kind: the module whose `render` writes it.
KINDS = {"json": "json", "md": "markdown", "html": "html"}


@dataclass(frozen=True)
class ReportFile:
    kind: str
    path: Path

    @classmethod
    def parse(cls, option: str, folder: Path) -> Self:
        kind, _, name = option.partition(":")
        if kind not in KINDS or not name.strip():
            raise GateUsageError(
                f"--modelgate-report={option} is not KIND:PATH, with KIND one of "
                f"{', '.join(KINDS)}. For example: --modelgate-report=md:gates.md"
            )
        if kind == "html" and not all(map(importlib.util.find_spec, ("jinja2", "matplotlib"))):
            raise GateUsageError(
                "An HTML report needs the html extra. In a clone of pytest-modelgate: "
                'pip install ".[html]"; or anywhere: pip install jinja2 matplotlib'
            )
        path = folder / Path(name).expanduser()
        nearest = next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110
        is_placeable = nearest.is_dir() != (nearest == path) and not name.endswith(("/", os.sep))
        if not (is_placeable and os.access(nearest, os.W_OK)):
            raise GateUsageError(
                f"--modelgate-report={option}: {path} cannot be written. "
                "Name a file in a folder that you may write to."
            )
        return cls(kind, path)

    def write(self, run: Run) -> None:
        text = importlib.import_module(f"{__package__}.{KINDS[self.kind]}").render(run)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def report_files(asked: list[str], folder: Path, record: Path) -> list[ReportFile]:
    files = [ReportFile.parse(option, folder) for option in dict.fromkeys(asked)]
    paths = [each.path.resolve() for each in files] + [record.resolve()]
    if len(set(paths)) < len(paths):
        raise GateUsageError("A report would overwrite the record or another report. Rename it.")
    return files
