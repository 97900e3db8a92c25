"""How the text reports tell a change, a ranking and what to run next."""

import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from suites import recording, suite, summary

MARKDOWN = "--modelgate-report=md:gates.md"
mark = pytest.mark


def markdown():
    return Path("gates.md").read_text("utf-8")


def test_a_drop_leads_with_before_after_and_cause_and_ends_with_a_command(run):
    name = "a_name_so_long_that_the_command_is_wider_than_the_terminal"
    run("--modelgate-update", source=suite(recording("steady"), recording(name)))
    outcome = run(MARKDOWN, source=suite(recording("steady"), recording(name, 0.8)))
    change, (cause,) = "record: 0.900 -> 0.800 (-0.100, worse)", outcome.verdicts[1]["causes"]
    command = f"pytest test_model.py::test_{name} --modelgate-accept"
    lines = outcome.result.outlines
    assert lines[lines.index(f"no_regression: accuracy against {change}") + 1] == f"  {cause}"
    assert lines.count(f"    {command}") == 2
    assert {change, "record: 0.900 -> 0.900 (no change)"} < set(map(str.strip, summary(outcome)))
    assert cause in " ".join(" ".join(summary(outcome)).split())
    assert re.search(r"FAILED.* 0\.900<br>`record` \| 0\.800 \S+ \S+ \| -0\.100, worse", markdown())
    assert f"- `{cause}`\n" in markdown()
    assert f"```sh\n{command}\n```" in markdown()


def test_a_rise_in_an_error_is_worse_and_the_largest_change_comes_first(run):
    def source(*errors):
        return suite(
            *(
                f"@mark.no_regression('mae', tolerance=3)\n"
                f"def test_{at}(modelgate):\n"
                f"    modelgate.predictions(np.arange(50.), np.arange(50) + {error})"
                for at, error in enumerate(errors)
            )
        )

    run("--modelgate-update", source=source(1.5, 1.5, 1.5))
    run(MARKDOWN, source=source(1.5, 0.5, 2.5)).assert_outcomes(passed=3)
    changes = re.findall(r"\| (no change|\S+, \w+) \|", markdown())
    assert changes == ["+1.000, worse", "-1.000, better", "no change"]


def test_a_gate_that_is_red_for_a_lost_slice_does_not_lead_with_its_score(run):
    test = """
        @mark.no_regression("accuracy", by="region")
        def test_it(modelgate): scored(modelgate, slices=dict(region=np.repeat({}, 200)))
    """
    run("--modelgate-update", source=suite(test.format(["north", "south"])))
    outcome = run("--modelgate-update", source=suite(test.format(["north", "west"])))
    outcome.assert_missed("no_regression: accuracy for region = ", "this run has no")
    assert list(outcome.verdict["commands"]) == ["If those rows are gone for good"]


def test_markdown_gives_the_hints_of_a_shared_evaluation_once(run):
    source = suite("""
        @pytest.fixture(scope="module")
        def shared(modelgate): return scored(modelgate)
        @mark.min_accuracy(0.95)
        @mark.min_f1(0.95)
        def test_one(shared): pass
        @mark.min_recall(0.99)
        def test_two(shared): pass
    """)
    run(MARKDOWN, source=source)
    assert (markdown().count("short by"), markdown().count("worst rows")) == (3, 1)


def test_a_row_shows_its_by_and_a_gap_names_its_slices(judge):
    y, slices = np.arange(300) % 2, {"region": np.repeat(["north", "south", "west"], 100)}
    outcome = judge(
        lambda modelgate: modelgate.predictions(y, y ^ (np.arange(300) < 40), slices=slices),
        mark.max_gap("accuracy", 0.1, by="region"),
        args=[MARKDOWN],
    )
    outcome.says("max_gap accuracy by region", "between region = north and region = south is 0.400")
    assert "| `max_gap accuracy by region`" in markdown()


def test_rivals_are_ranked_by_a_paired_test_and_ties_share_a_rank(judge):
    X, y = load_diabetes(return_X_y=True)
    models = {"stiff": Ridge(0.8), "loose": Ridge(0.01), "twin": Ridge(0.01), "firm": Ridge(0.1)}
    folds = KFold(5, shuffle=True, random_state=0)
    errors = {n: abs(cross_val_predict(m, X, y, cv=folds) - y) for n, m in models.items()}
    assert stats.ttest_rel(errors["firm"], errors["loose"]).pvalue > 0.2
    assert stats.ttest_rel(errors["stiff"], errors["loose"]).pvalue < 1e-3
    outcome = judge(
        lambda modelgate: modelgate.compare(models, X, y, cv=folds),
        mark.max_mae(100),
        args=[MARKDOWN],
    )
    assert [(each["rank"], each["standing"]) for each in outcome.evaluations] == [
        (4, "behind"),
        (1, "best"),
        (1, "best"),
        (3, "within noise"),
    ]
    outcome.says("ranked by mae, lower is better", "1. twin: best", "4. stiff: behind")
    assert "rank 3, within noise of the best" in markdown()
    lenient = judge(
        lambda modelgate: modelgate.compare(models, X, y, cv=folds),
        mark.is_best("stiff", "mae", confidence=0.9999999),
    )
    assert lenient.assert_passed().evaluations[0]["standing"] == "within noise"


@pytest.fixture
def annotations(run, pytester, monkeypatch):
    """Level, properties and message, split as GitHub's runner splits them."""
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(pytester.path.parent))

    def annotations(*args, source):
        lines = [line.lstrip() for line in run(*args, source=source).result.outlines]
        found = []
        for _, head, message in (line.split("::", 2) for line in lines if line.startswith("::")):
            level, _, rest = head.partition(" ")
            properties = dict(map(unquote, each.split("=", 1)) for each in rest.split(","))
            found.append((level, properties, unquote(message)))
        return found

    return annotations


RED = suite(r"""
    @mark.min_accuracy(0.95)
    @mark.parametrize("name", ["a,line=1::b 100%0A"])
    def test_red(modelgate, name): scored(modelgate, name=name + "\n::stop::")
    @mark.min_accuracy(0.95)
    @mark.modelgate(enforce=False)
    def test_warned(modelgate): scored(modelgate)
    @mark.min_accuracy(0.95)
    @mark.xfail
    def test_expected(modelgate): scored(modelgate)
    @mark.min_accuracy(0.5)
    def test_green(modelgate): scored(modelgate)
    @mark.min_accuracy(0.5)
    def test_raises(modelgate): raise KeyError
""")


@mark.parametrize("args", [(), ("-q", "--tb=no", "--color=yes")])
def test_on_github_a_red_gate_annotates_its_test(annotations, pytester, args):
    red, raised, warned = annotations(*args, source=RED)
    assert red[:2] == (
        "error",
        {
            "file": f"{pytester.path.name}/test_model.py",
            "line": str(RED.split("\n").index("@mark.min_accuracy(0.95)") + 1),
            "title": "test_red[a,line=1::b 100%0A]: min_accuracy failed",
        },
    )
    assert "short by 0.050.\n  model: a,line=1::b 100%0A\\n::stop::, 400 rows" in red[2]
    assert (raised[0], raised[1]["title"]) == ("error", "test_raises: not judged")
    assert "KeyError at test_model.py" in raised[2]
    assert (warned[0], warned[1]["title"]) == ("warning", "test_warned: min_accuracy warned")


def test_elsewhere_there_are_no_annotations(run):
    assert "::error" not in run(source=RED).text
