"""The examples do what their README says."""

import re
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
README = (EXAMPLES / "README.md").read_text("utf-8")


@pytest.fixture
def examples(pytester):
    shutil.copytree(EXAMPLES, pytester.path / "examples", ignore=shutil.ignore_patterns("__*"))


def test_every_example_is_gated_and_does_as_expected(run, examples):
    outcome = run("examples", "-Werror")
    assert outcome.result.ret == 0
    gated = {
        Path(test["test"].partition("::")[0]).name
        for test in outcome.report["tests"]
        if any(each["verdicts"] for each in test["evaluations"])
    }
    assert gated == {path.name for path in EXAMPLES.glob("test_*.py")}
    assert gated == set(re.findall(r"^\| \[(test_\w+\.py)\]", README, re.MULTILINE))


def test_the_red_gate_fails_as_the_readme_shows(run, examples):
    outcome = run("examples/test_red_gate.py", "--runxfail").assert_missed()
    (shown,) = re.findall(r"```text\n(.*?)```", README, re.DOTALL)
    outcome.says(*(" ".join(line.split()) for line in shown.splitlines()))
