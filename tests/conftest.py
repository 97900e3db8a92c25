"""Ways to run the product from a test: directly, through pytest in this process, or in another."""

import importlib
import json
import os
import pkgutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from sklearn.utils import all_estimators

import pytest_modelgate
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.fitting import parallel
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs

# pytester forgets what an inner run imports, and compiled modules cannot be loaded twice.
all_estimators()
for module in pkgutil.walk_packages(pytest_modelgate.__path__, "pytest_modelgate."):
    importlib.import_module(module.name)


@pytest.fixture(scope="session")
def data_folder():
    folder = os.environ.get("MODELGATE_DATA")
    if not folder:
        pytest.skip(
            "set MODELGATE_DATA to the folder of public data sets (see docs/contributing.md)"
        )
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def pima(data_folder):
    table = pd.read_csv(data_folder / "pima.csv")
    return table.drop(columns="class"), table["class"]


def _without_markers(call):
    required = RequiredOutputs(open_ended=True)
    return call.evaluate(Settings(**{"cv": 5} | call.keywords), Fitter(), required)


@pytest.fixture(scope="session")
def evaluate():
    """The methods of the `modelgate` fixture, with no markers, cache or summary around them."""
    return pytest_modelgate.ModelGate(_without_markers)


@pytest.fixture
def fits(monkeypatch):
    """The final step of each fit that really ran."""
    ran, run_job = [], parallel.run_job

    def counting(job, inputs):
        ran.append(type(job.steps[-1].model).__name__)
        return run_job(job, inputs)

    monkeypatch.setattr(parallel, "run_job", counting)
    return ran


@dataclass
class Outcome:
    result: pytest.RunResult
    report: dict | None

    @property
    def text(self):
        return self.result.stdout.str() + "\n" + self.result.stderr.str()

    @property
    def words(self):
        """The output on one line, for a phrase that the terminal may have wrapped."""
        return " ".join(self.text.split())

    @property
    def evaluations(self):
        return [each for test in self.report["tests"] for each in test["evaluations"]]

    @property
    def verdicts(self):
        return [verdict for each in self.evaluations for verdict in each["verdicts"]]

    @property
    def verdict(self):
        (verdict,) = self.verdicts
        return verdict

    @property
    def results(self):
        return [verdict["result"] for verdict in self.verdicts]

    def assert_outcomes(self, **counts):
        self.result.assert_outcomes(**counts)
        return self

    def says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.words
        return self

    def assert_passed(self, *phrases):
        assert self.verdicts
        return self.assert_outcomes(passed=1).says(*phrases)

    def assert_missed(self, *phrases):
        return self.assert_outcomes(failed=1).says(": GateFailed", *phrases)

    def assert_refused(self, *phrases):
        return self.assert_outcomes(failed=1).says(": GateUsageError", *phrases)

    def assert_model_error(self, *phrases):
        return self.assert_outcomes(failed=1).says(": ModelError", *phrases)


@pytest.fixture
def run(pytester, monkeypatch):
    """Runs pytest on pytester's folder. Other plugins load only when named with `-p`."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    report = pytester.path / "outcome.json"

    def run(*args, source=None, subprocess=False, plugins=()):
        if source is not None:
            pytester.makepyfile(test_model=source)
        report.unlink(missing_ok=True)
        args = ("-p", "modelgate", f"--modelgate-report=json:{report}", *args)
        if subprocess:
            result = pytester.runpytest_subprocess(*args, timeout=240)
        else:
            result = pytester.runpytest_inprocess(*args, plugins=list(plugins))
        return Outcome(result, json.loads(report.read_bytes()) if report.exists() else None)

    return run


@pytest.fixture
def judge(run):
    """Runs, through pytest, one test that has these marks and calls `body(modelgate)`."""

    def judge(body, *marks, args=(), uses=(), **fixtures):
        class Supply:
            @pytest.fixture
            def body(self):
                return body

            def pytest_itemcollected(self, item):
                for mark in marks:
                    item.add_marker(mark, append=False)

            def pytest_collection(self, session):
                for name, make in fixtures.items():
                    pytest.register_fixture(name=name, func=make, node=session)

        source = f"def test_model(modelgate, body, {', '.join(uses)}): body(modelgate)"
        return run(*args, source=source, plugins=[Supply()])

    return judge
