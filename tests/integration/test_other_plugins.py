"""Beside real plugins, and with pytest's own turned off or up."""

import json
import ntpath
import re
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from suites import RECORD, outcomes, recorded, recording, suite, summary

from pytest_modelgate.integration import nodeids

TWO = suite("""
    @mark.min_accuracy(0.5)
    @mark.beats_baseline("precision")
    def test_holds(model, X, y): pass
    @mark.min_accuracy(0.99)
    def test_misses(model, X, y): pass
""")
ONE_OF_EACH = {"test_holds": "passed", "test_misses": "failed"}


def properties(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {c.get("name"): [p.attrib for p in c.iter("property")] for c in cases}


def test_every_output_is_the_same_with_xdist_and_in_random_order(run):
    source = suite(
        recording("recorded", marks="@mark.xdist_group('one')"),
        """
        @pytest.fixture(scope="module")
        def shared(modelgate): return scored(modelgate, 0.75)
        limits = [pytest.param(n, marks=mark.min_f1(n / 12)) for n in range(1, 12)]
        @mark.parametrize("limit", limits)
        def test_limits(shared, limit): pass
        def test_ungated(modelgate): scored(modelgate)
        @mark.min_f1(80)
        def test_misused(): pass
        """,
    )

    def outputs(*args):
        old = {"test": "test_model.py::test_gone", "metric": "f1", "score": 1, "tolerance": 0}
        scores = [old | {"split": "", "targets": ""}]
        Path(RECORD).write_text(json.dumps({"version": 1, "scores": scores}))
        flags = "--modelgate-update", "--modelgate-prune", "--modelgate-report=md:gates.md"
        outcome = run("-p", "xdist", "--junitxml=junit.xml", *flags, *args, source=source)
        assert recorded() == {"test_recorded": 0.9}
        files = [Path(name).read_text() for name in (RECORD, "gates.md")]
        junit = {name.partition("@")[0]: each for name, each in properties("junit.xml").items()}
        lines = [line for line in summary(outcome) if "generated xml" not in line]
        return lines, outcome.report, files, junit

    plain = outputs()
    assert plain[1]["counts"]["failed"] >= 2
    assert outputs("-n", "2", "--dist", "loadgroup") == plain
    assert outputs("-p", "randomly", "-p", "no:cacheprovider", "--randomly-seed=3") == plain


def test_with_every_plugin_loaded_coverage_on_and_warnings_as_errors(run, pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "")
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    source = suite("""
        import pytest_asyncio
        from hypothesis import given, settings, strategies
        class Own(GaussianNB):
            def fit(self, X, y):
                return super().fit(X, y)
        @mark.min_accuracy(0.5)
        @mark.beats_baseline("precision")
        @mark.parametrize("model", [Own()])
        def test_own(model, X, y): pass
        @mark.asyncio
        @mark.min_accuracy(0.95)
        async def test_async(modelgate): scored(modelgate)
        @pytest_asyncio.fixture
        async def awaited(modelgate): return scored(modelgate)
        @mark.asyncio
        @mark.min_accuracy(0.85)
        async def test_async_fixture(awaited): pass
        @mark.min_accuracy(0.85)
        @settings(deadline=None, database=None, derandomize=True)
        @given(strategies.sampled_from([0.8, 0.9]))
        def test_examples(modelgate, accuracy): scored(modelgate, accuracy)
    """)
    flags = "-W", "error", "--strict-markers", "--import-mode=importlib"
    outcome = run(*flags, "--cov=.", "--cov-report=json", source=source, subprocess=True)
    assert outcomes(outcome.assert_outcomes(passed=2, failed=2)) == {
        "test_own[model0]": "passed",
        "test_async": "failed",
        "test_async_fixture": "passed",
        "test_examples": "failed",
    }
    assert len(outcome.verdicts) == 6
    covered = json.loads(Path("coverage.json").read_bytes())["files"]["test_model.py"]
    assert covered["functions"]["Own.fit"]["missing_lines"] == []


def test_only_the_last_attempt_of_a_rerun_counts(run):
    source = suite("""
        attempts = iter([0.6, 0.7, 0.9])
        @mark.min_accuracy(0.8)
        @mark.no_regression("accuracy")
        def test_it(modelgate): scored(modelgate, next(attempts))
    """)
    flags = "--reruns=3", "--only-rerun=GateFailed", "--junitxml=junit.xml", "--modelgate-update"
    outcome = run("-p", "rerunfailures", *flags, source=source).assert_passed("2 rerun")
    assert outcome.results == ["passed", "passed"]
    assert len(properties("junit.xml")["test_it"]) == 2
    assert recorded() == {"test_it": 0.9}


def test_subtests_are_judged_once_and_only_if_all_pass(run):
    source = suite("""
        @mark.no_regression("accuracy")
        @mark.parametrize("most", [1, 2])
        def test_it(modelgate, subtests, most):
            for n in range(2):
                with subtests.test(n=n):
                    scored(modelgate, name=f"part {n}")
                    assert n < most
    """)
    outcome = run("--modelgate-update", source=source)
    assert outcomes(outcome) == {"test_it[1]": "failed", "test_it[2]": "passed"}
    assert outcome.results == ["passed", "passed"]
    assert recorded() == {"test_it[2]": 0.9}


@pytest.mark.parametrize(
    "flags",
    [
        "-p no:terminal",
        "-p no:cacheprovider",
        "-p no:junitxml",
        "--no-summary",
        "-qq",
        "-s",
        "-W error",
    ],
)
def test_the_verdicts_need_none_of_pytests_optional_parts(run, flags):
    outcome = run(*flags.split(), source=TWO)
    assert outcome.result.ret == pytest.ExitCode.TESTS_FAILED
    assert outcomes(outcome) == ONE_OF_EACH


def test_last_failed_reruns_a_missed_gate(run):
    run(source=TWO)
    assert outcomes(run("--lf")) == {"test_misses": "failed"}


def test_the_debugger_opens_on_a_missed_gate(run, pytester):
    pytester.makepyfile(
        debugger="""
        class Debugger:
            quitting = False
            def reset(self): pass
            def interaction(self, frame, error): print("debugging", type(error).__name__)
        """
    )
    pytester.syspathinsert()
    outcome = run("--pdb", "--pdbcls=debugger:Debugger", source=TWO)
    assert outcomes(outcome.says("short by", "entering PDB", "debugging")) == ONE_OF_EACH


def test_what_a_model_prints_while_it_is_judged_is_captured(run):
    source = suite("""
        class Chatty(GaussianNB):
            def fit(self, X, y):
                print("epoch", 1)
                return super().fit(X, y)
        @mark.min_accuracy(0.5)
        @mark.parametrize("model", [Chatty()])
        def test_it(model, X, y): pass
    """)
    assert "epoch 1" not in run(source=source).assert_passed().text
    run("-rP").says("Captured stdout call", "epoch 1")


def test_doctests_and_dry_runs_are_undisturbed(run, pytester):
    pytester.makepyfile(helper='"""\n>>> 1 + 1\n2\n"""')
    run("--doctest-modules", source=TWO).assert_outcomes(passed=2, failed=1)
    plan = run("--setup-plan")
    assert (plan.result.ret, plan.report["tests"]) == (pytest.ExitCode.OK, [])
    assert run("--collect-only").report is None


def test_a_test_that_runs_on_every_worker_is_reported_for_each_and_recorded_if_all_pass(run):
    source = suite(
        recording("it", then="assert os.environ['PYTEST_XDIST_WORKER'] == 'gw1'"), "import os"
    )
    source += recording("sound")
    outcome = run("-p", "xdist", "-n2", "--dist=each", "--modelgate-update", source=source)
    assert (
        sorted(test["outcome"] for test in outcome.report["tests"]) == ["failed"] + ["passed"] * 3
    )
    assert recorded() == {"test_sound": 0.9}


def test_tests_outside_the_rootdir_that_share_a_node_id_are_both_reported(run, pytester):
    body = "@mark.min_accuracy(0.8)\ndef test_it(modelgate): scored(modelgate, {})"
    pytester.makepyfile(**{"a/test_a": suite(body.format(0.6)), "b/test_b": suite(body.format(1))})
    pytester.makefile(".ini", **{"settings/pytest": "[pytest]"})
    outcome = run("-c", "settings/pytest.ini", "a/test_a.py", "b/test_b.py")
    assert outcome.results == ["failed", "passed"]


@pytest.mark.parametrize(("most", "succeeds"), [(0, False), (1, True)])
def test_reports_follow_an_exit_status_that_changes_after_the_summary(run, most, succeeds):
    source = suite("""
        import warnings
        @mark.min_accuracy(0.5)
        def test_it(modelgate): scored(modelgate); warnings.warn("careful")
    """)
    outcome = run(f"--max-warnings={most}", "--modelgate-report=md:gates.md", source=source)
    assert outcome.report["succeeded"] == (outcome.result.ret == 0) == succeeds
    assert ("FAILED" not in Path("gates.md").read_text()) == succeeds


@pytest.mark.parametrize("style", ["line", "long"])
def test_no_name_becomes_a_command_to_the_ci_service(run, monkeypatch, style):
    monkeypatch.setenv("CI", "true")
    source = suite("""
        NAMES = ["::error::one", "word " * 15 + "::notice::two", "a ##[error]b", "###vso[task.x]c"]
        @mark.parametrize("name", NAMES, ids=range(4))
        class TestNames:
            @mark.min_accuracy(0.99)
            @mark.no_regression("accuracy")
            def test_red(self, modelgate, name): scored(modelgate, name=name)
            @mark.no_regression("accuracy")
            def test_recorded(self, modelgate, name): scored(modelgate, name=name)
            @mark.min_accuracy(0.5, by="other")
            def test_misused(self, modelgate, name):
                scored(modelgate, slices={"a\\n" + name: np.arange(400) % 2})
    """)
    outcome = run(f"--tb={style}", "--modelgate-update", source=source)
    outcome.assert_outcomes(failed=8, passed=4).says("::error::one", "::notice::two", "[error]b")
    assert [line for line in outcome.result.outlines if re.match(r"\s*::|.*##\w*\[", line)] == []
    assert "a ##[error]b" in [each["model"] for each in outcome.evaluations]


def test_only_an_xfail_that_is_in_force_can_expect_misuse(run):
    source = suite("""
        pytestmark = mark.min_accuracy(0.5)
        @mark.xfail(False, raises=GateUsageError, reason="elsewhere")
        @mark.xfail
        def test_inactive(): pass
        @mark.xfail("1 == 1", raises=GateUsageError, reason="here")
        def test_active(): pass
    """)
    assert outcomes(run(source=source)) == {"test_inactive": "failed", "test_active": "xfailed"}


def test_a_test_on_another_windows_drive_is_named_by_its_whole_path(monkeypatch):
    monkeypatch.setattr(nodeids, "os", SimpleNamespace(path=ntpath))
    test = SimpleNamespace(name="test_it", path=PureWindowsPath("D:/suite/test_a.py"))
    test.listchain = lambda: [test]
    assert nodeids.full_name(test, PureWindowsPath("C:/project")) == "D:/suite/test_a.py::test_it"
