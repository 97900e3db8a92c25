"""The `model gates` section and the text of a failure."""

import re

import pytest
from suites import suite, summary

from pytest_modelgate.reports.terminal import section
from pytest_modelgate.results import EvaluationResult, Run, TestResult, Verdict

MIXED = suite("""
    @mark.min_accuracy(0.8)
    @mark.min_accuracy(0.95)
    @mark.beats_baseline
    @mark.no_regression("balanced_accuracy")
    def test_gated(modelgate): scored(modelgate, name="a model with quite a long name " * 3)
    @mark.is_best("bayes")
    def test_compared(modelgate, X, y):
        modelgate.compare({"dummy": DummyClassifier(), "bayes": GaussianNB()}, X, y)
    def test_ungated(modelgate): scored(modelgate)
    @mark.min_f1(0.5)
    def test_empty(): pass
""")


def test_the_table_has_a_row_for_each_gate_under_its_test_and_model(run):
    source = suite("""
        @mark.min_accuracy(0.8)
        @mark.max_error_rate(0.05)
        def test_it(modelgate): scored(modelgate, name="churn")
    """)
    lines = [re.sub(r"\+/- 0\.01\d", "+/- 0.01x", line) for line in summary(run(source=source))]
    assert lines == [
        "    gate            score            required    result",
        "    --------------  ---------------  ----------  --------",
        "test_model.py::test_it",
        "  churn: 400 rows, as given",
        "    min_accuracy    0.900 +/- 0.01x  >= 0.8      passed",
        "    max_error_rate  0.100 +/- 0.01x  <= 0.05     FAILED",
        "2 gates: 1 failed, 1 passed",
    ]


@pytest.mark.parametrize("columns", [40, 60, 80, 200])
def test_it_fits_the_terminal_and_splits_no_name(run, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = summary(run("--tb=no", source=MIXED))
    command = "    pytest test_model.py::test_gated --modelgate-update"
    assert [line for line in lines if len(line) > columns] in ([], [command])
    words = re.split(r"[\s:,]+", "\n".join(lines))
    assert (words.count("FAILED"), words.count("balanced_accuracy")) == (2, 6)


def test_a_failure_tells_gate_score_limit_shortfall_and_place(run):
    source = suite("@mark.min_accuracy(0.95)\ndef test_it(modelgate): scored(modelgate)")
    line = source.count("\n")
    outcome = run(source=source)
    outcome.result.stdout.fnmatch_lines(
        [
            "min_accuracy: accuracy is 0.900 +/- 0.01?, required >= 0.95: short by 0.050.",
            f"test_model.py:{line}: GateFailed",
            "FAILED test_model.py::test_it - min_accuracy: accuracy is*",
        ]
    )
    assert "pytest_modelgate" not in outcome.text
    run("--tb=line").says(f"test_model.py:{line}: min_accuracy: accuracy is 0.900")
    run("--full-trace").says("pytest_modelgate")


def test_misuse_in_a_call_points_to_that_line(run):
    source = suite("def test_it(modelgate):\n    pass\n    scored(modelgate, task='kv')")
    line = source[: source.index("return modelgate.predictions")].count("\n") + 1
    run(source=source).assert_refused(f"test_model.py:{line}: GateUsageError", "task must be")


def test_an_evaluation_without_gates_is_listed_once_with_its_usual_scores(run):
    source = suite("""
        @pytest.fixture(scope="module")
        def shared(modelgate): return scored(modelgate)
        def test_one(shared): pass
        def test_two(shared): pass
    """)
    rows = [line.split()[0] for line in summary(run(source=source)) if line.endswith("no gate")]
    assert rows == ["accuracy", "balanced_accuracy", "precision", "recall", "f1"]


def test_among_500_gates_only_those_that_need_attention_are_listed():
    def gated(n):
        verdict = Verdict("min_f1", "f1", "failed" if n == 321 else "passed", "", 0.5)
        verdict.title = "min_f1"
        evaluation = EvaluationResult("m", "holdout", "binary", 9, "holdout", verdicts=[verdict])
        return TestResult(f"test_{n}", evaluations=[evaluation])

    run = Run([gated(n) for n in range(500)])
    short = [line.text for line in section(run, 80, verbose=False)]
    assert [line for line in short if line.startswith("test_")] == ["test_321"]
    assert short[-2:] == [
        "499 tests with nothing to report; -v lists them",
        "500 gates: 1 failed, 499 passed",
    ]
    assert sum("min_f1" in line.text for line in section(run, 80, verbose=True)) == 500


def test_names_cannot_steer_the_terminal(run):
    source = suite(r"""
        @mark.min_accuracy(0.95)
        @mark.min_f1(0.5, only="\x1b[31m")
        @mark.min_recall(0.95, per_class=True)
        def test_it(modelgate):
            modelgate.predictions(["a\x07", "b\r"] * 20, ["a\x07"] * 40, name="x\x1b[2Jy")
    """)
    outcome = run(source=source).assert_refused(r"x\x1b[2Jy")
    assert all(line.isprintable() for line in outcome.result.outlines)


def test_on_a_stream_that_is_not_utf8_every_line_stays_a_line(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    source = suite("@mark.min_accuracy(0.95)\ndef test_it(modelgate): scored(modelgate, name='猫')")
    outcome = run(source=source, subprocess=True).assert_missed()
    outcome.result.stdout.fnmatch_lines([r"  model: \u732b, 400 rows*", r"  \u732b: 400 rows*"])
    assert r"\n" not in outcome.text
    assert outcome.evaluations[0]["model"] == "猫"
