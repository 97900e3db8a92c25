"""The command line and ini options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import pytest

DEFAULT_RECORD = "modelgate-scores.json"

FLAGS = {
    "--modelgate-update": "add missing entries to the record, and raise or refresh the others",
    "--modelgate-accept": "as --modelgate-update, and lower the entries that have dropped",
    "--modelgate-prune": "drop the record's entries for tests and gates that no longer exist",
    "--modelgate-no-cache": "fit everything afresh, and store nothing",
    "--modelgate-quick": "stop fitting folds once every gate's verdict is beyond doubt",
}
# Name: (type, default, help).
INI = {
    "modelgate_cv": (int | float, 5, "number of folds, or the test share of one split"),
    "modelgate_seed": (int, 0, "seed for the folds and for models that have none"),
    "modelgate_jobs": (
        int,
        0,
        "cores for fits: 0 chooses, -1 is all; when set, models with your own code use them too",
    ),
    "modelgate_record": (str, DEFAULT_RECORD, "path of the record, from the rootdir"),
    "modelgate_cache_mb": (int, 512, "size cap of the cache of fits, in MB"),
    "modelgate_show_rows": (bool, False, "show feature values in the HTML report and data gates"),
}


def add_to(parser: pytest.Parser) -> None:
    group = parser.getgroup("modelgate", "model quality gates")
    for flag, text in FLAGS.items():
        group.addoption(flag, action="store_true", help=text)
    group.addoption(
        "--modelgate-report",
        action="append",
        default=[],
        metavar="KIND:PATH",
        help="write a report; KIND is json, md or html; may be repeated",
    )
    for name, (kind, default, text) in INI.items():
        parser.addini(name, f"{text} (default: {default})", kind, default)  # type: ignore[arg-type]


def check(config: pytest.Config) -> None:
    _check_ini(config)
    _check_flags(config)


def _check_ini(config: pytest.Config) -> None:
    rules: dict[str, tuple[Callable[[Any], object], str]] = {
        "modelgate_cv": (
            lambda cv: 0 < cv < 1 or (isinstance(cv, int) and cv >= 2),
            "a whole number from 2 up, or a share such as 0.3",
        ),
        "modelgate_seed": (lambda seed: 0 <= seed < 2**32, "a whole number from 0 to 2**32 - 1"),
        "modelgate_jobs": (lambda jobs: jobs >= -1, "a number of cores, 0 to choose or -1 for all"),
        "modelgate_record": (str.strip, "the path of a file"),
        "modelgate_cache_mb": (lambda size: size > 0, "a whole number above 0"),
        "modelgate_show_rows": (lambda _: True, "true or false"),
    }
    for name, (is_valid, expected) in rules.items():
        try:
            valid = is_valid(config.getini(name))
        except ValueError, TypeError:
            valid = False
        if not valid:
            raise pytest.UsageError(f"{name} must be {expected}.")


def _check_flags(config: pytest.Config) -> None:
    if config.getoption("modelgate_quick") and changes_record(config):
        raise pytest.UsageError(
            "--modelgate-quick leaves out folds, so it cannot be used with --modelgate-update, "
            "--modelgate-accept or --modelgate-prune. Run those without it."
        )


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def record_mode(config: pytest.Config) -> Literal["check", "update", "accept"]:
    if config.getoption("modelgate_accept"):
        return "accept"
    return "update" if config.getoption("modelgate_update") else "check"


def changes_record(config: pytest.Config) -> bool:
    return record_mode(config) != "check" or bool(config.getoption("modelgate_prune"))


def writes_files(config: pytest.Config) -> bool:
    return changes_record(config) or bool(config.getoption("modelgate_report"))


def wants_pictures(config: pytest.Config) -> bool:
    return any(each.startswith("html:") for each in config.getoption("modelgate_report"))


def record_path(config: pytest.Config) -> Path:
    name: str = config.getini("modelgate_record")
    # Without a config file the rootdir follows the working directory, and the record must not.
    if config.inipath is None:
        for folder in (config.rootpath, *config.rootpath.parents):
            if (folder / name).exists():
                return folder / name
            if (folder / ".git").exists():
                break
    return config.rootpath / name
