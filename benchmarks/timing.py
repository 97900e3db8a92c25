"""Times whole pytest runs, each in a new process."""

import compileall
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

HERE = Path(__file__).resolve().parent
GATED = ("-p", "modelgate")
FIRST_RUN = (*GATED, "--cache-clear")


@dataclass(frozen=True)
class Run:
    # A file of suites/, perhaps with "::test".
    suite: str
    options: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    python: str | Path = sys.executable


class Cost(NamedTuple):
    seconds: float
    # The slowest test's call alone, without imports and fixtures.
    test_seconds: float
    megabytes: float


def compile_to_bytecode(environment):
    for folder in (environment, HERE, HERE.parent / "pytest_modelgate"):
        compileall.compile_dir(folder, quiet=2, workers=0)


def measure(runs, repeats, files=()):
    """Each run's lowest cost, as noise only adds. They take turns in a folder with `files`."""
    costs = {name: [] for name in runs}
    with TemporaryDirectory() as name:
        project = Path(name)
        for path, text in {"pytest.ini": "[pytest]\n", **dict(files)}.items():
            (project / path).write_text(text)
        for suite in (HERE / "suites").glob("*.py"):
            suite.copy_into(project)
        for _ in range(repeats):
            for label, run in runs.items():
                costs[label].append(_once(run, project))
    return {label: Cost(*map(min, zip(*each, strict=True))) for label, each in costs.items()}


def _once(run, project):
    command = [run.python, "-m", "pytest", "-q", "--disable-plugin-autoload", *run.options]
    command += ["--durations=3", "--durations-min=0"]
    variables = os.environ | run.variables | {"PYTHONPATH": f"{HERE}{os.pathsep}{HERE.parent}"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    log, peaks, ended = project / "log", [0], threading.Event()
    with log.open("w") as output:
        start = time.perf_counter()
        process = psutil.Popen(
            [*command, run.suite],
            cwd=project,
            env=variables,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        threading.Thread(target=_watch, args=(process, peaks, ended)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    ended.set()
    if status:
        sys.exit(f"{run} failed:\n{log.read_text()}")
    largest_process = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    call = re.search(r"([\d.]+)s call", log.read_text())
    return Cost(seconds, float(call[1]) if call else 0, max(*peaks, largest_process) / 1e6)


def _watch(process, peaks, ended):
    """Worker processes count too, which only sampling can see."""
    while not ended.wait(0.2):
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peaks.append(sum(each.memory_info().rss for each in family))
