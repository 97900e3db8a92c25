"""A person at a terminal sees a count of the fits. A log does not."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

pty = pytest.importorskip("pty")

SUITE = """
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

@pytest.mark.min_accuracy(0.9)
def test_model(modelgate, monkeypatch):
    monkeypatch.setattr("pytest_modelgate.integration.progress._QUIET_SECONDS", 0)
    modelgate.cross_validate(GaussianNB(), *load_iris(return_X_y=True))
"""


def on_a_terminal(pytester):
    pytester.makepyfile(SUITE)
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "pytest", "-p", "modelgate"]
    shown = b""
    with subprocess.Popen(command, stdout=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert process.returncode == 0
    return shown.decode()


@pytest.mark.usefixtures("run")
def test_a_terminal_shows_the_count_and_then_clears_it(pytester):
    _, count, after = on_a_terminal(pytester).partition("fitted 5 of 5")
    assert count
    assert "\x1b[K" in after.partition("model gates")[0]


@pytest.mark.usefixtures("run")
def test_a_terminal_in_ci_does_not(pytester, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert "fitted" not in on_a_terminal(pytester)


def test_a_log_does_not(run):
    assert "fitted" not in run("-s", source=SUITE).assert_passed().text
