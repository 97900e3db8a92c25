"""However a run ends, and whatever else is running, the record loses no entry."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from suites import RECORD, recorded, recording, suite

from pytest_modelgate.record.update import update
from pytest_modelgate.results import PendingEntry

FLAGS = "--modelgate-accept", "--modelgate-prune"


def three(accuracy, second_does="pass"):
    return suite(
        recording("a", accuracy), recording("b", accuracy, second_does), recording("c", accuracy)
    )


def claim(name):
    entry = {"score": 0.5, "error": 0.1, "rows": 9, "split": "", "targets": ""}
    return PendingEntry([f"test_model.py::{name}", "", "f1"], 0.5, entry)


@pytest.fixture
def started(run, pytester):
    """Tests a, b and c in one file and d in another, all recorded at 0.9."""
    pytester.makepyfile(test_other=suite(recording("d")))
    run("--modelgate-update", source=three(0.9)).assert_outcomes(passed=4)


def lowered():
    scores = recorded()
    assert list(scores) == ["test_a", "test_b", "test_c", "test_d"]
    assert not list(Path().glob(".modelgate*"))
    return "".join(name[-1] for name, score in scores.items() if score == 0.8)


@pytest.mark.parametrize(
    ("args", "second_does", "expected"),
    [
        (["-k", "test_a"], "pass", "a"),
        (["test_model.py::test_c"], "pass", "c"),
        (["--deselect=test_model.py::test_a"], "pass", "bc"),
        (["-m", "nothing"], "pass", ""),
        (["--collect-only"], "pass", ""),
        (["-x"], "assert False", "a"),
        (["--stepwise"], "assert False", "a"),
        ([], "pytest.skip()", "ac"),
        ([], "pytest.exit('enough')", "a"),
    ],
)
def test_a_partial_run_changes_only_the_tests_that_passed(
    run, started, args, second_does, expected
):
    run(*FLAGS, *args, source=three(0.8, second_does))
    assert lowered() == expected


@pytest.mark.parametrize("flag", ["--lf", "--ff"])
def test_rerunning_the_failures(run, started, flag):
    run(source=three(0.9, "assert False")).assert_outcomes(passed=3, failed=1)
    run(*FLAGS, flag, source=three(0.8))
    assert lowered() == {"--lf": "b", "--ff": "abc"}[flag]


def test_ctrl_c(run, started):
    interrupt = "import signal; signal.raise_signal(signal.SIGINT)"
    outcome = run(*FLAGS, source=three(0.8, interrupt), subprocess=True).says(
        "1 lowered", "cut short"
    )
    assert outcome.result.ret == pytest.ExitCode.INTERRUPTED
    assert not outcome.report["succeeded"]
    assert lowered() == "a"


@pytest.mark.parametrize("args", [[], ["--continue-on-collection-errors"]])
def test_a_collection_error(run, started, args):
    run(*FLAGS, *args, source="import not_installed").says("nothing was pruned")
    assert lowered() == ""


def test_a_crashed_worker(run, started):
    crash = "import os; os._exit(1)"
    outcome = run(*FLAGS, "-p", "xdist", "-n", "1", source=three(0.8, crash))
    assert not outcome.assert_outcomes(passed=3, failed=1).report["succeeded"]
    outcome.says("test_model.py::test_b not judged: the test was cut short")
    assert lowered() == "ac"


def test_an_entry_that_another_run_adds_meanwhile_is_kept(run, started):
    class OtherRun:
        def pytest_runtest_logfinish(self):
            update(Path(RECORD), "update", [claim("test_theirs")], None)

    run("--modelgate-accept", source=three(0.8), plugins=[OtherRun()])
    assert recorded()["test_theirs"] == 0.5
    assert sorted(recorded().values()) == [0.5, 0.8, 0.8, 0.8, 0.9]


def test_runs_that_end_at_the_same_moment_all_get_their_entries_in(tmp_path):
    path, names = tmp_path / RECORD, [f"test_{n}" for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: update(path, "update", [claim(name)], None), names))
    assert set(recorded(path)) == set(names)


@pytest.mark.parametrize(
    ("step", "code"), [("fsync", errno.ENOSPC), ("replace", errno.EROFS)], ids=["full", "read-only"]
)
@pytest.mark.parametrize("args", [[], ["-p", "no:terminal"]])
def test_a_disk_that_refuses_fails_the_run(run, started, monkeypatch, step, code, args):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    before = Path(RECORD).read_bytes()
    monkeypatch.setattr(os, step, refuse)
    outcome = run(*FLAGS, "--assert=plain", *args, source=three(0.8))
    outcome.says(f"ERROR: {RECORD} was not changed", os.strerror(code))
    assert outcome.result.ret == pytest.ExitCode.TESTS_FAILED
    assert not outcome.report["succeeded"]
    assert Path(RECORD).read_bytes() == before
    assert lowered() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux writes a file before naming it")
def test_a_run_that_is_killed_while_it_writes_leaves_nothing_behind(run, started):
    killed = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    assert run(*FLAGS, source=three(0.8, killed), subprocess=True).result.ret == -9
    assert lowered() == ""


def test_a_record_that_is_a_link_stays_one(run, started):
    Path(RECORD).rename("kept.json")
    Path(RECORD).symlink_to("kept.json")
    run(*FLAGS, source=three(0.8))
    assert Path(RECORD).is_symlink()
    assert lowered() == "abc"
