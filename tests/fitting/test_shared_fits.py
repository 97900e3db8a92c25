"""No fit is done twice in a run, and none outlives a change to the libraries."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from pytest import mark
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier, _base

import pytest_modelgate
from pytest_modelgate.fitting import cache_keys
from pytest_modelgate.models.library_state import installed_files

SUITE = """
    import numpy as np
    import pytest
    from sklearn.datasets import load_iris
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    forest = RandomForestClassifier(3)
    own = make_pipeline(FunctionTransformer(lambda X: X**2), StandardScaler(), forest)
    pytestmark = pytest.mark.parametrize("model, X, y", [(MODEL, *load_iris(return_X_y=True))])

    @pytest.mark.min_accuracy(0.5)
    def test_labels(model, X, y): pass

    @pytest.mark.max_overfit("log_loss", 9)
    def test_train_scores(model, X, y): pass

    @pytest.mark.max_drop("accuracy", 0.9, under=lambda X: X + 0.5)
    @pytest.mark.min_invariance(0.1, under="noise")
    def test_changed_inputs(model, X, y): pass

    @pytest.mark.min_score(lambda model, X, y: model.score(X, y), 0.5)
    def test_the_model_itself(model, X, y): pass
"""


@mark.parametrize("model", ["forest", "own"])
def test_later_tests_ask_the_models_that_the_first_one_fitted(run, fits, model):
    shared = run(source=SUITE.replace("MODEL", model)).assert_outcomes(passed=4)
    assert len(fits) == 5
    assert shared.verdicts == run("--modelgate-no-cache").verdicts


def test_a_step_that_now_treats_changed_rows_differently_is_noticed(run):
    source = SUITE.replace("MODEL", "own").replace("X + 0.5", "-X").replace("0.9, u", "0.1, u")
    run("-k", "changed", source=source).assert_outcomes(passed=1)
    run("-k", "changed", source=source.replace("X**2", "X * abs(X)")).assert_missed()


@mark.parametrize("args", [(), ("-p", "no:cacheprovider")])
def test_two_workers_do_not_fit_one_model_at_once(run, args):
    source = """
        import time
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        def train(X, y):
            time.sleep(0.3)
            return GaussianNB().fit(X, y)

        @pytest.mark.parametrize("again", range(2))
        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate, again):
            modelgate.cross_validate(train, *load_iris(return_X_y=True), cache_key=1)
    """
    outcome = run("-p", "xdist", "-n", "2", *args, source=source, subprocess=True)
    outcome.assert_outcomes(passed=2).says("5 of 10 fits reused")


@mark.parametrize(
    "patch",
    [
        lambda: mock.patch.dict(_base.ACTIVATIONS, relu=lambda values: values.fill(0)),
        lambda: mock.patch.dict(_base.ACTIVATIONS, relu=_base.ACTIVATIONS["logistic"]),
        lambda: mock.patch("sklearn.neural_network._multilayer_perceptron._STOCHASTIC_SOLVERS", []),
    ],
    ids=["own function in a table", "the library's function in a table", "a constant"],
)
def test_a_patched_table_or_constant_is_not_served_from_the_cache(judge, patch):
    def reused():
        model, rows = MLPClassifier(3, max_iter=3), load_iris(return_X_y=True)
        outcome = judge(lambda m: m.cross_validate(model, *rows, cv=2), mark.min_accuracy(0.01))
        return outcome.report["reused"]

    reused()
    with patch():
        assert reused() == 0
    assert reused() == 2


def test_an_edit_to_an_installed_file_shows_and_a_new_install_does_not(tmp_path, monkeypatch):
    code, record = tmp_path / "library/inner/code.py", tmp_path / "library-1.0.dist-info/RECORD"
    library = SimpleNamespace(__path__=[tmp_path / "library"])
    monkeypatch.setitem(sys.modules, "library", library)

    def after(*writes):
        for file, text, moment in writes:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            os.utime(file, (moment, moment))
        return installed_files.__wrapped__("library")

    fresh = after((code, "a = 1", 10), (record, "", 11))
    assert len({fresh, after((code, "a = 2", 12)), after((code, "a = 3", 13))}) == 3
    assert after((code, "a = 1", 20), (record, "", 21)) == fresh


def test_editing_a_plot_keeps_the_cache_and_editing_a_fit_does_not(tmp_path, monkeypatch):
    package = shutil.copytree(Path(pytest_modelgate.__file__).parent, tmp_path / "package")
    monkeypatch.setattr(cache_keys, "__file__", str(package / "fitting/cache_keys.py"))

    def after_editing(*names):
        for name in names:
            (package / name).write_text((package / name).read_text() + "\n")
        return cache_keys._own_code.__wrapped__()

    before = after_editing()
    assert after_editing("reports/html/svg.py", "analysis/plot_data/regression.py") == before
    assert after_editing("fitting/job.py") != before
