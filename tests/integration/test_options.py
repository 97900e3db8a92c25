"""Settings in each kind of configuration file, and what a run without gates costs."""

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from suites import recorded, suite

SOURCE = suite("@mark.no_regression('accuracy')\ndef test_it(model, X, y): pass")
FORMATS = [
    ("pytest.ini", "[pytest]", ""),
    ("tox.ini", "[pytest]", ""),
    ("setup.cfg", "[tool:pytest]", ""),
    ("pytest.toml", "[pytest]", '"'),
    ("pyproject.toml", "[tool.pytest]", '"'),
    ("pyproject.toml", "[tool.pytest.ini_options]", '"'),
]


@pytest.mark.parametrize(("name", "table", "quote"), FORMATS)
def test_every_option_is_read_from_every_format(run, pytester, name, table, quote):
    def configure(cv):
        (pytester.path / name).write_text(
            f"{table}\nmodelgate_cv = {cv}\nmodelgate_seed = 7\nmodelgate_jobs = 1\n"
            f"modelgate_record = {quote}kept/scores.json{quote}\n"
            "modelgate_cache_mb = 5\nmodelgate_show_rows = true\n"
        )

    configure(3)
    outcome = run("--modelgate-update", "--strict-config", source=SOURCE).assert_passed()
    folds = StratifiedKFold(3, shuffle=True, random_state=7)
    expected = cross_val_score(GaussianNB(), *load_iris(return_X_y=True), cv=folds)
    assert outcome.verdict["folds"] == pytest.approx(expected)
    assert list(recorded("kept/scores.json")) == ["test_it"]
    configure(0.3)
    assert "70/30" in run().evaluations[0]["split"]


@pytest.mark.parametrize(
    "setting",
    ["cv=1", "cv=2.5", "cv=many", "cv=nan", "seed=-1", "jobs=-2", "record=", "cache_mb=0"],
)
def test_a_bad_setting_is_refused_before_any_test(run, setting):
    outcome = run("-o", f"modelgate_{setting}", source=SOURCE)
    assert outcome.result.ret == pytest.ExitCode.USAGE_ERROR
    outcome.says(f"modelgate_{setting.partition('=')[0]}")


def test_a_run_without_gates_loads_next_to_nothing_and_prints_no_section(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeconftest("""
        import sys
        def pytest_unconfigure():
            roots = ("numpy", "pandas", "sklearn", "scipy", "tabulate", "pytest_modelgate")
            print("loaded:", *sorted(m for m in sys.modules if m.startswith(roots)))
    """)
    pytester.makepyfile("""
        import pytest
        @pytest.mark.slow
        @pytest.mark.parametrize("model", [1, 2])
        def test_it(model): pass
    """)
    result = pytester.runpytest_subprocess("-p", "modelgate")
    result.assert_outcomes(passed=2)
    assert "model gates" not in result.stdout.str()
    ours = ["", ".gates", ".gates.registry", ".integration", ".integration.misspelt_markers"]
    ours += [".integration.stash_keys", ".metrics", ".metrics.builtin", ".options", ".plugin"]
    assert result.outlines[-1].split()[1:] == [f"pytest_modelgate{name}" for name in ours]
