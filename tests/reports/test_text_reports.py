"""JSON, Markdown and JUnit, and the pages that describe them."""

import errno
import json
import math
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from suites import RECORD, suite

from pytest_modelgate.record import json_file
from pytest_modelgate.reports import json as json_report
from pytest_modelgate.reports import markdown
from pytest_modelgate.results import Curve, EvaluationResult, Run, TestResult, Verdict

DOCS = Path(__file__).parents[2] / "docs"
ALL = "--modelgate-report=md:out/gates.md", "--junitxml=junit.xml"
SOURCE = suite("""
    @mark.min_recall(0.5, per_class=True)
    def test_holds(modelgate, model, X, y):
        modelgate.cross_validate(model, X, y).learning_curve("accuracy", [0.5, 1.0])
    @mark.min_accuracy(0.95)
    def test_misses(modelgate, request):
        request.node.user_properties.append(("theirs", 1))
        scored(modelgate, name="churn")
    @mark.min_f1(0.5)
    def test_empty(): pass
    def test_ungated(modelgate): scored(modelgate)
""")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def gated(name, result="passed", model="m", **more):
    verdict = Verdict("min_f1", "f1", result, "the message", 0.5)
    evaluation = EvaluationResult(model, "holdout", "binary", 9, "", verdicts=[verdict], **more)
    return TestResult(name, evaluations=[evaluation])


def table(text):
    """As GitHub splits it: at each bar with no backslash before it, then one backslash is cut."""
    rows = [line[1:-1] for line in text.split("\n") if re.match(r"\| (?!Result)", line)]
    return [[c.strip().replace(r"\|", "|") for c in re.split(r"(?<!\\)\|", row)] for row in rows]


def test_the_json_has_just_the_documented_fields(run):
    report = run(source=SOURCE).report
    first = report["tests"][0]["evaluations"][0]
    found = {
        "Report": report,
        "Test": report["tests"][0],
        "Evaluation": first,
        "Verdict": first["verdicts"][0],
        "Part": first["verdicts"][0]["parts"][0],
        "Score": report["tests"][3]["evaluations"][0]["scores"][0],
        "Curve": first["curves"][0],
    }
    sections = (DOCS / "reports.md").read_text("utf-8").split("\n### ")[1:]
    documented = {each.split()[0]: re.findall(r"(?m)^\| `(\w+)`", each) for each in sections}
    assert {name: list(fields) for name, fields in found.items()} == documented
    assert (report["version"], report["succeeded"]) == (1, False)
    assert report["counts"] == {
        "failed": 1,
        "passed": 1,
        "warned": 0,
        "xfailed": 0,
        "not judged": 1,
    }


def test_the_json_is_valid_where_a_number_is_not_finite():
    curve = Curve("C", "f1", [1.0, math.inf], [1, 1], [1, 1], [math.nan, 0])
    text = json_report.render(Run([gated("t", curves=[curve])]))
    report = json.loads(text, parse_constant=pytest.fail)
    assert report["tests"][0]["evaluations"][0]["curves"][0]["points"] == [1.0, None]


def test_markdown_puts_failures_first_and_junit_has_a_property_per_verdict(run):
    run(*ALL, "-W", "error", source=SOURCE)
    text = Path("out/gates.md").read_text("utf-8")
    assert text.startswith("## Model gates: FAILED\n\n2 gates: 1 failed, 1 passed; 1 test not")
    rows = table(text)
    assert [row[0] for row in rows[:4]] == ["**FAILED**", "**NOT JUDGED**", "passed", "no gate"]
    assert "short by 0.050" in text
    assert r"\n" not in text
    case = ElementTree.parse("junit.xml").find(".//testcase[@name='test_misses']")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert list(properties) == ["theirs", "modelgate churn min_accuracy"]
    assert properties["modelgate churn min_accuracy"].startswith("failed: accuracy is 0.900")
    assert case.find("failure").get("message").startswith("min_accuracy: accuracy is 0.900")


@pytest.mark.parametrize(("body", "headline"), [("pass", "none ran"), ("assert False", "FAILED")])
def test_markdown_never_says_passed_for_a_run_without_gates(run, body, headline):
    run(*ALL, source=f"def test_it(): {body}")
    assert Path("out/gates.md").read_text("utf-8").startswith(f"## Model gates: {headline}\n")


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("a|b", "`a|b`"),
        (r"a\|b", r"`a\|b`"),
        ("<b>@you</b> [x](y) $z$", "`<b>@you</b> [x](y) $z$`"),
        ("`a``", "``` `a`` ```"),
        ("a\n# b", r"`a\n# b`"),
    ],
)
def test_a_name_stays_text_within_its_markdown_cell(name, cell):
    text = markdown.render(Run([gated(name, model=name)], notices=[name]))
    (row,) = table(text)
    assert row == ["passed", "0.500", f"{cell}<br>{cell}"]
    assert f"\n- {cell}\n" in text


def test_markdown_fits_in_a_comment_and_keeps_what_matters():
    tests = [gated(f"{n}" + "猫" * 50) for n in range(2000)] + [gated("last", "failed")]
    text = markdown.render(Run(tests, notices=["\x00" * 9000] * 50, errors=["ERROR: disk"]))
    rows = table(text)
    assert len(text.encode()) <= 65_536
    assert (rows[0][0], rows[0][-1]) == ("**FAILED**", "`last`<br>`m`")
    assert "the message" in text
    assert f"{2001 - len(rows):,} more rows and explanations do not fit" in text
    assert "ERROR: disk" in text


def test_no_report_holds_a_feature_value(run):
    source = suite("""
        import pandas as pd
        class Picky(GaussianNB):
            def fit(self, X, y): raise ValueError(f"cannot use {X.iloc[0, 0]}")
        @pytest.fixture
        def X(): return pd.DataFrame(FEATURES.round() + 0.424242, columns=list("abcd"))
        @mark.min_accuracy(0.99)
        @mark.no_leakage
        def test_misses(model, X, y): pass
        @mark.min_accuracy(0.5)
        @mark.parametrize("model", [Picky()])
        def test_raises(model, X, y): pass
    """)
    outcome = run(*ALL, source=source).says("cannot use", "424242")
    properties = [each.attrib for each in ElementTree.parse("junit.xml").iter("property")]
    for text in (json.dumps(outcome.report), Path("out/gates.md").read_text(), str(properties)):
        assert "short by" in text
        assert ".424242" not in text


@pytest.mark.parametrize(
    ("asked", "says"),
    [
        ("gates.md", "is not KIND:PATH"),
        ("pdf:gates.pdf", "is not KIND:PATH"),
        ("md:", "is not KIND:PATH"),
        ("md:.", "cannot be written"),
        ("md:new/", "cannot be written"),
        ("md:test_model.py/gates.md", "cannot be written"),
        ("md:outcome.json", "would overwrite"),
        (f"json:{RECORD}", "would overwrite the record"),
    ],
)
def test_a_bad_kind_or_path_is_refused_before_any_test(run, asked, says):
    outcome = run(f"--modelgate-report={asked}", source=SOURCE).says(says)
    assert outcome.result.ret == pytest.ExitCode.USAGE_ERROR


def test_a_report_that_cannot_be_written_fails_the_run(run, pytester, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    pytester.makepyfile("def test_it(): pass")
    monkeypatch.setattr(Path, "write_text", refuse)
    outcome = run("-p", "no:cacheprovider").says("outcome.json was not written", "No space left")
    assert outcome.result.ret == pytest.ExitCode.TESTS_FAILED


def test_a_test_that_changes_directory_moves_no_report(run):
    run(*ALL, source="import os\ndef test_it(tmp_path): os.chdir(tmp_path)")
    assert Path("out/gates.md").exists()


def test_the_documented_record_can_be_read(tmp_path):
    (tmp_path / RECORD).write_text(*blocks("record.md", "json"))
    (entry,) = json_file.read(tmp_path / RECORD).values()
    assert entry.score == json.loads(*blocks("record.md", "json"))["scores"][0]["score"]


def test_the_ci_files_run_pytest_and_keep_what_it_leaves(run):
    github, gitlab, *_ = map(yaml.safe_load, blocks("ci.md", "yaml"))
    steps, job = github["jobs"]["gates"]["steps"], gitlab["model-gates"]
    (command,) = [step["run"] for step in steps if step.get("run", "").startswith("pytest")]
    assert job["script"][-1] == command
    run(*shlex.split(command)[1:], source=SOURCE).assert_outcomes(passed=2, failed=2)
    kept = [step["with"]["path"] for step in steps if "path" in step.get("with", {})]
    for folder in kept + job["cache"]["paths"] + job["artifacts"]["paths"]:
        assert any(Path(folder).iterdir())
    (shown,) = [step["run"] for step in steps if "GITHUB_STEP_SUMMARY" in step.get("run", "")]
    assert Path(shlex.split(shown)[1]).is_file()
    assert Path(job["artifacts"]["reports"]["junit"]).is_file()
