"""The HTML file that pytest writes."""

import html
import re
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.axes import Axes
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from suites import suite

from pytest_modelgate.analysis.plot_data import classification
from pytest_modelgate.reports.html import page_structure, render
from pytest_modelgate.reports.html.number_lines import Scale
from pytest_modelgate.results import Run

REPORT = "--modelgate-report=html:report.html"
mark = pytest.mark
SHARED = """
    import pytest
    from sklearn.datasets import load_iris
    from sklearn.naive_bayes import GaussianNB

    @pytest.fixture(scope="session")
    def flowers(modelgate):
        return modelgate.cross_validate(GaussianNB(), *load_iris(return_X_y=True))

    @pytest.mark.parametrize("limit", [
        pytest.param(limit, marks=pytest.mark.min_accuracy(limit)) for limit in (0.5, 0.6, 0.99)
    ])
    def test_flowers(flowers, limit): ...
"""


@pytest.fixture
def page(pytester):
    return lambda: (pytester.path / "report.html").read_text("utf-8")


@pytest.fixture
def report(judge, page):
    def report(body, *marks, args=()):
        judge(body, *marks, args=(REPORT, "-Werror", *args))
        assert "could not be drawn" not in page()
        return page()

    return report


def titles(page):
    return re.findall("<figcaption><h4>(.*?)</h4>", page)


def words(page):
    body = page.partition("<body>")[2].partition("<script>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def cancer(modelgate):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    modelgate.cross_validate(GaussianNB(), X, y, slices={"large": X[:, 0] > 13})


def digits(modelgate):
    modelgate.cross_validate(GaussianNB(), *datasets.load_digits(return_X_y=True))


def test_a_binary_classifier_gets_its_pictures_and_its_chosen_threshold(report):
    page = report(cancer, mark.min_recall(0.5, threshold=0.125), mark.beats_baseline)
    assert titles(page) == [
        "Confusion matrix",
        "By class",
        "ROC curve",
        "Precision and recall",
        "By threshold",
        "Calibration",
        "Worst rows",
    ]
    assert "Model gates Passed 2 gates: 2 passed." in words(page)
    assert "gate's threshold 0.125" in words(page)
    assert page.count('<line class="fold"') == 10
    assert page.count('<line class="reference"') == 1


def test_the_matrix_has_actual_classes_in_rows(report):
    y, guess = [*"aaaaaaaabb"], [*"aaaaaabbbb"]
    page = report(lambda modelgate: modelgate.predictions(y, guess), mark.min_accuracy(0.9))
    assert "predicted actual a b a 6 75% 2 25% b 0 2 100%" in words(page)
    assert "Model gates Failed" in words(page)


def test_thumbnails_need_show_rows(report):
    page = report(digits)
    assert "Errors only" in titles(page)
    assert "No gates ran" in words(page)
    assert "<img" not in page
    assert report(digits, args=("-o", "modelgate_show_rows=true")).count("<img") == 12


def test_a_hundred_classes_name_their_commonest_confusion(report):
    y = np.repeat(np.arange(100), 10)
    guess = np.where((y == 71) & (np.arange(1000) % 10 < 4), 17, y)
    page = report(lambda modelgate: modelgate.predictions(y, guess))
    assert "Share of actual 71 17 4 40%" in words(page)
    assert page.count("<td") < 1000


def test_a_regressor_gets_residuals_and_the_curves_that_the_test_computed(report):
    def body(modelgate):
        X, y = datasets.load_diabetes(return_X_y=True)
        evaluation = modelgate.cross_validate(Ridge(), X, y, time=np.arange(len(y)))
        evaluation.learning_curve("rmse", [0.5, 1.0])
        evaluation.validation_curve("alpha", [0.01, 1, 100], "r2")
        evaluation.validation_curve("solver", ["svd", "lsqr"], "r2")

    assert sorted(titles(report(body))) == [
        "Learning curve",
        "Predicted against actual",
        "Residuals",
        "Residuals over time",
        "Spread of residuals",
        "Validation curve",
        "Validation curve",
        "Worst rows",
    ]


@mark.parametrize("y", [[2.5] * 6, [1e-9, 3e-9, 2e-9], [1e15 + 0.5, 2e15, 3e15]])
def test_perfect_constant_tiny_and_huge_targets_are_drawn(report, y):
    page = report(lambda gate: gate.predictions(y, y, task="regression"), mark.max_mae(1))
    assert page.count('class="plot"') == 3


def test_a_clusterer_gets_its_silhouettes(report):
    X, _ = datasets.load_iris(return_X_y=True)
    page = report(lambda modelgate: modelgate.cluster(KMeans(2), X), mark.min_silhouette(0.5))
    assert titles(page) == ["Silhouette by cluster"]
    assert "mean 0.681" in words(page)


def test_a_comparison_gets_a_box_for_each_model_best_first(report):
    models = {"stiff": Ridge(100), "loose": Ridge(0.01)}
    page = report(lambda gate: gate.compare(models, *datasets.load_diabetes(return_X_y=True)))
    ranking = page.partition('<table class="strips ranking">')[2].partition("</section>")[0]
    assert re.findall("<a [^>]*>(.*?)</a>", ranking) == ["loose", "stiff"]
    assert ranking.count('class="box"') == 2


@mark.parametrize(("enforce", "missed"), [(True, "failed"), (False, "warned")])
def test_each_slice_is_charted_with_its_result_in_words(report, enforce, missed):
    region = ["north"] * 100 + ["south"] * 100 + ["isle"] * 2
    y = np.arange(202) % 2
    guess = np.where((np.arange(202) >= 100) & (np.arange(202) < 140), 1 - y, y)
    page = report(
        lambda modelgate: modelgate.predictions(y, guess, slices={"region": region}),
        mark.min_accuracy(0.8, by="region"),
        mark.modelgate(enforce=enforce),
    )
    assert re.search(r"region = north 100 1\.000 [^=]*passed", words(page))
    assert re.search(rf"region = south 100 0\.600 [^=]*{missed}", words(page))
    assert re.search(r"region = isle 2 [^=]*too small", words(page))
    chart = page.partition('class="parts"')[2]
    _, north, south = map(float, re.findall(r'<circle class="score" cx="([\d.]+)%', chart))
    limit = float(re.findall(r'class="limit" x1="([\d.]+)%', chart)[0])
    assert limit == pytest.approx((north + south) / 2, abs=0.1)
    assert south < north
    assert f'<rect class="missed" width="{limit}%"' in chart


def test_every_kind_of_gate_shows(report):
    marks = [
        mark.max_gap("accuracy", 0.2, by="large"),
        mark.max_slice_drop("accuracy", 0.3),
        mark.no_leakage,
        mark.max_calibration_error(0.2),
        mark.max_drop("accuracy", 0.2, under="noise"),
        mark.min_invariance(0.5, under="noise"),
        mark.max_latency(10_000),
        mark.max_model_size(1),
        mark.max_overfit("accuracy", 0.1),
        mark.max_confusion(0.3),
        mark.min_rows_per_feature(10),
        mark.no_regression("accuracy"),
    ]
    page = report(cancer, *marks, args=("--modelgate-update",))
    shown = re.findall(r'<td class="what"><a href="#(.*?)">(\w+)', page)
    assert sorted(name for _, name in shown) == sorted(each.name for each in marks)
    assert all(page.count(f'id="{anchor}"') == 1 for anchor, _ in shown)
    assert page.count('class="gauge"') == len(marks) - 1


def test_tests_that_share_a_fixture_share_its_pictures_and_failures_come_first(run, page):
    run(REPORT, source=SHARED).assert_outcomes(passed=2, failed=1)
    assert re.findall('data-result="(.*?)"', page()) == ["failed", "passed", "passed"]
    assert titles(page()).count("ROC curve") == 1


def test_the_file_is_the_same_under_xdist(run, page):
    run(REPORT, source=SHARED)
    alone = page()
    run(REPORT, "-p", "xdist", "-n2", subprocess=True).assert_outcomes(passed=2, failed=1)
    assert page() == alone


def test_tests_in_other_trouble_are_listed(run, page):
    source = """
        import pytest

        @pytest.mark.min_f1(80)
        def test_misuse(modelgate): ...

        @pytest.fixture
        def broken():
            yield
            raise OSError

        @pytest.mark.min_accuracy(0.5)
        def test_teardown(modelgate, broken):
            modelgate.predictions([0, 1] * 9, [0, 1] * 9)
    """
    run(REPORT, source=source)
    assert re.findall('data-result="(.*?)"', page()) == [
        "failed outside its gates",
        "not judged",
        "passed",
    ]
    assert "write 0.8" in words(page())
    assert "The test failed, though no gate did" in words(page())


def test_the_filter_counts_what_the_header_counts(run, page):
    source = suite("""
        @mark.min_accuracy(0.5)
        @mark.min_accuracy(0.95)
        def test_gated(modelgate): scored(modelgate)
        @mark.min_accuracy(0.5)
        def test_skipped(modelgate): pytest.skip()
        def test_ungated(modelgate): scored(modelgate, rows=90)
    """)
    run(REPORT, source=source)
    header = "2 gates: 1 failed, 1 passed; 1 test not judged."
    assert f"{header} all failed 1 passed 1 not judged 1 no gate 1 Result" in words(page())


def test_each_slice_shows_its_own_recorded_score(report):
    def body(wrong_in_north, wrong_in_south):
        y, row = np.arange(400) % 2, np.arange(400)
        wrong = (row < wrong_in_north) | (row >= 400 - wrong_in_south)
        slices = {"region": ["north"] * 200 + ["south"] * 200}
        return lambda modelgate: modelgate.predictions(y, y ^ wrong, slices=slices)

    gate = mark.no_regression("accuracy", by="region")
    assert "no change" not in words(report(body(20, 40), gate, args=["--modelgate-update"]))
    page = words(report(body(10, 90), gate))
    assert re.search(r"north 200 0\.900 0\.950 ± \S+ \+0\.050, better ✓", page)
    assert re.search(r"south 200 0\.800 0\.550 ± \S+ -0\.250, worse ✕", page)
    assert "<pre>pytest test_model.py::test_model --modelgate-accept</pre>" in report(
        body(10, 90), gate
    )


def test_an_exception_is_shown_and_its_text_only_with_the_rows(run, page):
    source = suite("""
        @mark.min_accuracy(0.5)
        def test_it(modelgate): float("<Ann>".upper())
    """)
    run(REPORT, source=source)
    line = source.count("\n")
    assert f'ValueError at test_model.py:{line}: def test_it(modelgate): float("<Ann>"' in words(
        page()
    )
    assert "ANN" not in page()
    outcome = run(REPORT, "--modelgate-report=md:gates.md", "-o", "modelgate_show_rows=true")
    assert "ValueError: could not convert string to float: '<ANN>'" in words(page())
    assert "ANN" not in f"{outcome.report} {Path('gates.md').read_text()}"


def test_a_run_without_gates_is_never_shown_as_passed():
    assert "No gates ran" in words(render(Run([])))
    assert "Failed no gates judged. pytest failed" in words(render(Run([], succeeded=False)))


def test_failures_keep_their_plots_when_there_are_too_many(report, monkeypatch):
    def body(modelgate):
        for name, right in (("good", 9), ("fine", 8), ("poor", 1)):
            modelgate.predictions([0, 1] * 9, [0, 1] * right + [1, 0] * (9 - right), name=name)

    monkeypatch.setattr(page_structure, "MOST_PICTURED", 1)
    poor, *others = report(body, mark.min_accuracy(0.5)).split("<details")[1:]
    assert "<h3>poor</h3>" in poor
    assert "Confusion matrix" in titles(poor)
    assert [titles(each) for each in others] == [[], []]
    assert all("Run this test alone" in each for each in others)


def test_a_picture_that_fails_costs_only_itself(judge, page, monkeypatch):
    def broken(*args, **kwargs):
        raise RuntimeError("no <ink>")

    monkeypatch.setattr(Axes, "stairs", broken)
    monkeypatch.setattr(classification, "confusions", broken)
    judge(cancer, mark.min_accuracy(0.5), args=[REPORT]).assert_passed()
    assert words(page()).count("could not be drawn") == 2
    assert "no <ink>" in words(page())
    assert page().count('class="plot"') == 3


def test_matplotlib_settings_neither_leak_in_nor_change(report):
    def settings():  # Reading the backend would choose one.
        return {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"}

    plain = report(cancer)
    own = {"text.usetex": True, "lines.marker": "x", "font.size": 30, "svg.fonttype": "path"}
    with matplotlib.rc_context(own):
        before = settings()
        assert report(cancer) == plain
        assert settings() == before


def test_plots_take_colours_from_the_page_and_have_no_ids_to_clash(report):
    plots = "".join(re.findall('<svg class="plot".*?</svg>', report(cancer), re.DOTALL))
    assert "var(--c1)" in plots
    assert not re.search(r"#[0-9a-f]{6}| id=|url\(|href=", plots)


def test_the_libraries_load_only_for_the_option(run, pytester):
    pytester.makeconftest("""
        import sys

        def pytest_unconfigure():
            watched = {"jinja2", "matplotlib", "matplotlib.pyplot"}
            print("loaded:", sorted(watched & set(sys.modules)))
    """)
    run(source=SHARED, subprocess=True).says("loaded: []")
    run(REPORT, subprocess=True).says("loaded: ['jinja2', 'matplotlib']")


@mark.parametrize("task", ["classification", "regression"])
def test_a_million_rows_make_a_small_file(report, task):
    y, guess = np.random.default_rng(0).random((2, 1_000_000))

    def body(modelgate):
        if task == "regression":
            modelgate.predictions(y, guess)
        else:
            modelgate.predictions(y > 0.5, guess > 0.5, y_score=guess)

    page = report(body, mark.max_mae(1) if task == "regression" else mark.min_accuracy(0.4))
    assert page.count('class="plot"') >= 3
    assert len(page.encode()) < 500_000


@mark.parametrize(
    ("values", "labels"),
    [((0.8, 0.9), ["0.80", "0.85", "0.90"]), ((-1000, 2000), ["-1,000", "0", "1,000", "2,000"])],
)
def test_a_number_line_has_round_ticks(values, labels):
    assert [label for _, label in Scale.over(values).ticks] == labels


@mark.parametrize("library", ["jinja2", "matplotlib"])
def test_without_the_extra_the_option_is_refused_before_any_test(run, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    outcome = run(REPORT, source=SHARED).says("pip install")
    assert outcome.result.ret == pytest.ExitCode.USAGE_ERROR


def test_a_warning_from_scores_has_the_same_effect_with_the_report(run):
    source = """
        import warnings
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        class Noisy(GaussianNB):
            def predict_proba(self, X):
                warnings.warn("rough probabilities")
                return super().predict_proba(X)

        @pytest.fixture(scope="module", params=["folds", "holdout"])
        def flowers(modelgate, request):
            X, y = load_iris(return_X_y=True)
            if request.param == "folds":
                return modelgate.cross_validate(Noisy(), X, y)
            return modelgate.holdout(Noisy().fit(X, y), X, y)

        @pytest.mark.min_accuracy(0.5)
        def test_labels(flowers): ...

        def test_scores(flowers):
            flowers.score("roc_auc")
    """
    run("-Werror", source=source).assert_outcomes(passed=2, failed=2)
    run("-Werror", REPORT).assert_outcomes(passed=2, failed=2)
