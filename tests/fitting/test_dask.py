"""Fits on a real cluster of worker processes, which each run starts on loopback and stops."""

import re
from pathlib import Path

import psutil

SPEED_PAGE = (Path(__file__).parents[2] / "docs/speed.md").read_text(encoding="utf-8")
SUITE = """
import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

FOLDER = Path(__file__).parent
HOME = os.getpid()
X, y = make_classification(2000, random_state=0)
pytestmark = [pytest.mark.min_accuracy(0.5), pytest.mark.max_log_loss(5)]


class Own(GaussianNB):
    def __init__(self, dies=False):
        super().__init__()
        self.dies = dies

    def fit(self, X, y):
        with (FOLDER / f"pid-{os.getpid()}").open("a") as log:
            log.write(".")
        if self.dies and os.getpid() != HOME and len(y) < 1750:
            try:
                (FOLDER / f"killed-{self.dies}").touch(exist_ok=False)
                os._exit(9)
            except FileExistsError:
                pass
        return super().fit(X + np.random.normal(size=X.shape), y)


def test_library(modelgate):
    modelgate.cross_validate(RandomForestClassifier(10), X, y)


def test_own_code_and_sends(modelgate, monkeypatch):
    from pytest_modelgate.fitting.fold_data import Inputs

    sent = []
    monkeypatch.setattr(Inputs, "__getstate__", lambda self: sent.append(1) or vars(self), False)
    modelgate.cross_validate(Own(), X, y, cv=20)
    assert len(sent) <= 2


@pytest.mark.parametrize("time", [1, 2])
def test_a_worker_is_killed_in_mid_run(modelgate, time):
    folds = [(np.arange(200, 2000 - 20 * at), np.arange(200)) for at in range(8)]
    modelgate.cross_validate(Own(dies=time), X, y, cv=folds)
"""


def test_a_cluster_gives_the_same_scores_even_if_a_worker_is_killed(run, pytester):
    here = run("--modelgate-no-cache", source=SUITE).assert_outcomes(passed=4)
    (home,) = pytester.path.glob("pid-*")
    home.unlink()
    (example,) = [
        b for b in re.findall(r"```python\n(.*?)```", SPEED_PAGE, re.DOTALL) if "Client" in b
    ]
    pytester.makeconftest(example.partition("\n@pytest.mark")[0])
    there = run("--modelgate-no-cache", subprocess=True).assert_outcomes(passed=4)
    assert there.verdicts == here.verdicts
    assert len(list(pytester.path.glob("killed-*"))) == 2
    workers = [int(path.name[4:]) for path in pytester.path.glob("pid-*")]
    assert len(workers) >= 2
    assert not any(map(psutil.pid_exists, workers))
