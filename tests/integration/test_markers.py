"""Which markers apply, and the slips that would leave a test with no gate."""

import pytest
from suites import outcomes, suite

from pytest_modelgate.gates.registry import MARKERS
from pytest_modelgate.integration.misspelt_markers import _CLEARLY_OURS, _nearest


def test_gates_of_module_base_class_class_function_and_parameter_all_apply(run):
    source = suite("""
        pytestmark = mark.min_accuracy(0.1)
        @mark.min_accuracy(0.2)
        class Base: pass
        @mark.min_accuracy(0.3)
        class TestIt(Base):
            @mark.min_accuracy(0.4)
            @mark.min_accuracy(0.5)
            @mark.parametrize("n", [pytest.param(1, marks=mark.min_accuracy(0.95))])
            def test_it(self, modelgate, n): scored(modelgate)
    """)
    outcome = run(source=source).assert_missed("short by 0.050")
    assert [v["limit"] for v in outcome.verdicts] == [0.1, 0.2, 0.3, 0.95, 0.4, 0.5]


def test_the_nearest_setting_wins_key_by_key_and_the_call_wins_over_all(run):
    source = suite("""
        pytestmark = [mark.modelgate(cv=2, name="from the module"), mark.min_accuracy(0.5)]
        def test_module(model, X, y): pass
        @mark.modelgate(cv=3)
        class TestBase:
            def test_class(self, model, X, y): pass
        @mark.modelgate(cv=4)
        class TestDerived(TestBase):
            @mark.modelgate(cv=6)
            @mark.parametrize("n", [1, pytest.param(2, marks=mark.modelgate(cv=7))])
            def test_function(self, model, X, y, n): pass
            @mark.modelgate(cv=6)
            def test_call(self, modelgate, model, X, y): modelgate.cross_validate(model, X, y, cv=8)
    """)
    outcome = run("-o", "modelgate_cv=9", source=source).assert_outcomes(passed=6)
    assert [int(each["split"][0]) for each in outcome.evaluations] == [2, 3, 4, 6, 7, 8]
    assert {each["model"] for each in outcome.evaluations} == {"from the module"}


def test_a_generator_of_folds_on_a_module_serves_every_test(run):
    source = suite("""
        pytestmark = [mark.modelgate(cv=KFold(3, shuffle=True).split(FEATURES)), mark.min_f1(0.5)]
        def test_one(model, X, y): pass
        def test_two(model, X, y): pass
    """)
    one, two = run(source=source).assert_outcomes(passed=2).verdicts
    assert len(one["folds"]) == 3
    assert one["folds"] == two["folds"]


@pytest.mark.parametrize(
    "source",
    [
        "def test_it(request, model, X, y): request.applymarker(mark.min_accuracy(0.99))",
        """
        @pytest.fixture(autouse=True)
        def strict(request): request.applymarker(mark.min_accuracy(0.99))
        def test_it(model, X, y): pass
        """,
    ],
    ids=["body", "fixture"],
)
def test_a_gate_that_is_added_while_the_test_runs_is_judged(run, source):
    run(source=suite(source)).assert_missed("min_accuracy: accuracy is")


@pytest.mark.parametrize(
    ("marker", "says"),
    [
        ("min_f1", "such as min_f1(0.8)"),
        ("min_f1(0.8, 0.9)", "Write min_f1(limit)"),
        ("min_f1(0.8, averge='macro')", "Did you mean average?"),
        ("min_f1(0.8, only=3)", "only= takes"),
        ("min_f1(0.8, by=np.array(3))", "min_f1:"),
        ("no_regression(0.02)", "Write tolerance=0.02"),
        ("modelgate(10)", "keywords only"),
        ("modelgate(cvv=10)", "Did you mean cv?"),
        ("modelgate(enforce='no')", "enforce must be True or False"),
        ("modelgate(model=GaussianNB())", "takes a fixture's name"),
        ("min_f1_score(0.8)", "Did you mean min_f1?"),
    ],
)
def test_misuse_fails_only_its_own_test_and_shows_no_traceback(run, marker, says):
    source = suite(f"""
        @mark.{marker}
        def test_wrong(modelgate): scored(modelgate)
        @mark.min_f1(0.8)
        def test_right(modelgate): scored(modelgate)
    """)
    outcome = run("-W", "ignore", source=source).assert_outcomes(failed=1, passed=1).says(says)
    assert "pytest_modelgate" not in outcome.text


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "min_f1_score": "min_f1",
        "min_F1": "min_f1",
        "minf1": "min_f1",
        "min_f1_macro": "min_f1",
        "min_acc": "min_accuracy",
        "min_acuracy": "min_accuracy",
        "minimum_accuracy": "min_accuracy",
        "min_auc": "min_roc_auc",
        "max_rsme": "max_rmse",
        "min_rmse": "max_rmse",
        "max_mean_absolute_error": "max_mae",
        "max_false_negatives": 'max_score("false_negatives", ...)',
        "beat_baseline": "beats_baseline",
        "no_regressions": "no_regression",
        "not_worse_than": "no_worse_than",
        "max_overfitting": "max_overfit",
        "max_latency_ms": "max_latency",
        "model_gate": "modelgate",
    }.items(),
)
def test_a_near_miss_is_traced_to_the_marker_that_was_meant(typed, meant):
    assert _nearest(typed, 0) == meant


def test_common_markers_of_others_are_left_alone():
    foreign = """
        slow fast smoke integration unit e2e regression non_regression baseline benchmark gpu model
        models modeling model_test model_data gate ml mlflow timeout flaky django_db asyncio anyio
        no_cover no_gpu no_leaks no_network no_regex nightly is_test is_beta min_version min_python
        min_cpus min_gpus min_ram min_cores min_rows min_spark minversion max_examples max_memory
        max_mem max_runs max_time max_size max_retries max_version max_duration max_age max_rss
        max_warnings max_errors maxfail mpl_image_compare memory metrics accuracy precision score
    """
    assert [name for name in foreign.split() if _nearest(name, 0)] == []
    assert [name for name in ("max_gpu", "min_rec") if _nearest(name, _CLEARLY_OURS)] == []


def test_an_unknown_limit_is_refused_only_where_a_model_is_tested(run):
    source = suite("""
        @pytest.fixture
        def result(modelgate): return scored(modelgate)
        @mark.min_kappa(0.9)
        def test_makes(modelgate): scored(modelgate)
        @mark.no_bias
        def test_receives(result): pass
        @mark.max_hinge(0.1)
        def test_has_a_model(model, X, y): pass
        @mark.min_lift(2)
        class TestClass:
            model, X, y = GaussianNB(), FEATURES, LABELS
            def test_it(self): pass
        @mark.min_acuracy(0.9)
        def test_clearly_ours(): pass
        @mark.max_gpu(1)
        def test_unrelated(): pass
        @mark.no_db
        def test_database(model): pass
        @mark.max_nodes(1)
        @mark.slow
        def test_registered(modelgate): scored(modelgate)
    """)
    outcome = run("-Wignore", "-o", "markers=max_nodes(n): ours", source=source)
    outcome.assert_outcomes(failed=5, passed=3).says("no marker min_kappa", "min_score")
    failed = {name for name, result in outcomes(outcome).items() if result == "failed"}
    assert failed.isdisjoint({"test_unrelated", "test_database", "test_registered"})


def test_a_near_miss_that_the_project_has_registered_is_left_alone(run):
    source = suite("@mark.min_f1_score(0.8)\ndef test_it(): pass")
    run("-o", "markers=min_f1_score(x): ours", source=source).assert_outcomes(passed=1)
    run().assert_refused("There is no marker min_f1_score")


def test_every_marker_is_registered_and_explained(run):
    outcome = run("--markers")
    for name in MARKERS:
        outcome.says(f"@pytest.mark.{name}(")


_METRICS = """
    def lenient(*arguments): return 0.5
    def strict(y_true, y_pred): return 0.5
    def identity(test): return test
    def make_metric(): return lenient
    beats = mark.beats_baseline
"""


@pytest.mark.parametrize(
    "source",
    [
        "@mark.beats_baseline(lenient)\ndef test_it(model, X, y): pass",
        "@mark.beats_baseline(strict)\ndef test_it(model, X, y): pass",
        "@mark.beats_baseline(identity)\ndef test_it(model, X, y): pass",
        "@mark.no_regression(\n  make_metric(),  # ours\n)\ndef test_it(model, X, y): pass",
        "@mark.min_f1(0.5)\n@beats(lenient)\ndef test_it(model, X, y): pass",
        "gate = mark.beats_baseline(lenient)\n@gate\ndef test_it(model, X, y): pass",
        "class TestIt:\n  @mark.beats_baseline(lenient)\n  def test_it(self, model, X, y): pass",
        "@mark.beats_baseline(lenient)\nclass TestIt:\n  def test_it(self, model, X, y): pass",
        "class It(unittest.TestCase):\n  @mark.no_regression(lenient)\n  def test_it(self): pass",
    ],
)
def test_a_function_as_the_only_argument_is_a_collection_error(run, source):
    outcome = run(source=suite(_METRICS, source)).assert_outcomes(errors=1)
    outcome.says("Pass it by keyword: metric=")


def test_other_lone_arguments_are_no_cause_for_alarm(run):
    source = suite("""
        import functools
        from sklearn.metrics import accuracy_score, make_scorer
        LIMIT, LIMITS = 0.5, {"f1": 0.5}
        gate = mark.min_f1(LIMIT)
        @gate
        @mark.min_f1(LIMIT)
        @mark.min_f1(LIMITS["f1"])
        @mark.beats_baseline(make_scorer(accuracy_score))
        @mark.beats_baseline(metric=accuracy_score)
        def test_one(model, X, y): "Not this: @mark.beats_baseline(test_one)"
        @functools.wraps(test_one)
        def test_two(model, X, y): pass
    """)
    assert run(source=source).assert_outcomes(passed=2).results == ["passed"] * 10


def test_xfail_excuses_a_missed_gate_and_never_a_misuse(run):
    source = suite("""
        @mark.xfail(raises=AssertionError)
        @mark.min_accuracy(0.95)
        def test_missed(modelgate): scored(modelgate)
        @mark.xfail(strict=True)
        @mark.min_accuracy(0.5)
        def test_better_now(modelgate): scored(modelgate)
        @mark.xfail
        @mark.min_accuracy(95)
        def test_bad_limit(modelgate): scored(modelgate)
        @mark.xfail
        @mark.min_accuracy(0.95)
        def test_nothing_evaluated(): pass
        @mark.xfail(raises=GateUsageError)
        @mark.min_accuracy(0.95)
        def test_misuse_expected(): pass
    """)
    outcome = run(source=source).assert_outcomes(xfailed=2, failed=3)
    xfailed = [name for name, result in outcomes(outcome).items() if result == "xfailed"]
    assert xfailed == ["test_missed", "test_misuse_expected"]


def test_gates_are_not_judged_unless_the_body_passes(run):
    source = suite("""
        pytestmark = mark.min_accuracy(0.5)
        @pytest.fixture
        def broken(): raise OSError
        @pytest.fixture
        def absent(): pytest.skip("no model in production")
        def test_fails(modelgate): scored(modelgate); assert 1 == 2
        def test_skips(modelgate): scored(modelgate); pytest.skip()
        def test_broken(broken, model, X, y): pass
        @mark.no_worse_than("absent", "f1")
        def test_baseline_skips(model, X, y): pass
    """)
    outcome = run(source=source).assert_outcomes(failed=1, skipped=2, errors=1)
    assert outcome.says("assert 1 == 2", "no gates judged; 4 tests not judged").verdicts == []


def test_without_enforcement_misses_are_warnings_and_misuse_still_fails(run):
    source = suite("""
        pytestmark = [mark.modelgate(enforce=False), mark.min_accuracy(0.95)]
        @mark.no_regression("f1")
        def test_warned(modelgate): scored(modelgate)
        @mark.modelgate(enforce=True)
        def test_enforced(modelgate): scored(modelgate)
        def test_misused(): pass
    """)
    outcome = run("-W", "error", source=source).assert_outcomes(passed=1, failed=2)
    assert outcome.says("WARNING").results == ["warned", "warned", "failed"]


def test_a_gate_that_cannot_be_judged_hides_no_other(run):
    source = suite("""
        @mark.min_roc_auc(0.5)
        @mark.min_accuracy(0.95)
        def test_it(modelgate): scored(modelgate)
    """)
    assert run(source=source).assert_refused("Pass y_score", "short by").results == ["failed"]
