"""Evaluations that a test makes, receives, or has the fixtures for."""

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from suites import entries, outcomes, suite

IRIS = load_iris(return_X_y=True)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
CROSS_VALIDATED = pytest.approx(cross_val_score(GaussianNB(), *IRIS, cv=FOLDS).mean(), abs=1e-12)
HELD_OUT = GaussianNB().fit(IRIS[0][::2], IRIS[1][::2]).score(IRIS[0][1::2], IRIS[1][1::2])

GATED = "pytestmark = mark.min_accuracy(0.5)"
HALVES = """
    @pytest.fixture
    def X_train(): return FEATURES[::2]
    @pytest.fixture
    def y_train(): return LABELS[::2]
    @pytest.fixture
    def X_test(): return FEATURES[1::2]
    @pytest.fixture
    def y_test(): return LABELS[1::2]
"""


def scores(outcome):
    return [verdict["score"] for verdict in outcome.verdicts]


def test_model_and_data_are_found_among_fixtures_parameters_and_attributes(run):
    source = """
        def test_fixtures(model, X, y): model.fit(X[:60], y[:60])
        @mark.usefixtures("model", "X", "y")
        def test_used(): pass
        @mark.parametrize("model", [GaussianNB(), GaussianNB, lambda: GaussianNB()])
        def test_parameters(model, X, y): pass
        @pytest.fixture
        def clf(): return GaussianNB()
        @mark.modelgate(model="clf", X="X", y="y")
        def test_named_only_in_the_marker(): pass
        class TestAttributes:
            model, X = GaussianNB(), FEATURES
            def test_it(self, y): pass
    """
    outcome = run(source=suite(GATED, source)).assert_outcomes(passed=7)
    assert scores(outcome) == [CROSS_VALIDATED] * 7


def test_a_holdout_judges_the_model_as_the_body_left_it(run):
    source = """
        @mark.max_overfit("accuracy", 0.5)
        def test_it(model, X, y, X_train, y_train, X_test, y_test): model.fit(X_train, y_train)
    """
    outcome = run(source=suite(GATED, HALVES, source)).assert_passed("holdout")
    assert scores(outcome)[0] == HELD_OUT


def test_asking_for_folds_settles_it_where_a_test_has_both_sets_of_fixtures(run):
    source = "@mark.modelgate(cv=5)\ndef test_it(model, X, y, X_test, y_test): pass"
    assert scores(run(source=suite(GATED, HALVES, source)).assert_passed()) == [CROSS_VALIDATED]


def test_a_fitted_model_is_refused_and_both_ways_out_work(run):
    source = """
        @pytest.fixture
        def model(): return GaussianNB().fit(FEATURES[::2], LABELS[::2])
        def test_refused(model, X, y): pass
        @mark.modelgate(refit=True)
        def test_refitted(model, X, y): pass
        @mark.modelgate(X_test="X", y_test="y")
        def test_held_out(model, X, y): pass
    """
    outcome = run(source=suite(GATED, source)).assert_outcomes(failed=1, passed=2)
    outcome.says("modelgate(refit=True)", 'modelgate(X_test="X", y_test="y")')
    assert [each["kind"] for each in outcome.evaluations] == ["cross-validation", "holdout"]


@pytest.mark.parametrize(
    "source",
    [
        """
        @pytest.fixture(scope="session")
        def model(): return GaussianNB()
        def test_fits(model, X, y): model.fit(X, y)
        @mark.min_accuracy(0.5)
        def test_gated(model, X, y): pass
        """,
        """
        each = mark.parametrize("model", [GaussianNB()])
        @each
        def test_fits(model, X, y): model.fit(X, y)
        @each
        @mark.min_accuracy(0.5)
        def test_gated(model, X, y): pass
        """,
        """
        @pytest.fixture(params=[GaussianNB()])
        def model(request): return request.param
        def test_fits(model, X, y): model.fit(X, y)
        @mark.min_accuracy(0.5)
        def test_gated(model, X, y): pass
        """,
        """
        class TestIt(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.model, cls.X, cls.y = GaussianNB(), FEATURES, LABELS
            def test_a_fits(self): self.model.fit(self.X, self.y)
            @mark.min_accuracy(0.5)
            def test_gated(self): pass
        """,
    ],
    ids=["session fixture", "parameter", "fixture parameter", "class attribute"],
)
def test_a_shared_model_that_an_earlier_test_has_fitted_changes_nothing(run, source):
    assert scores(run(source=suite(source)).assert_outcomes(passed=2)) == [CROSS_VALIDATED]


def test_a_fixture_that_fits_its_parameter_gives_a_fitted_model(run):
    source = """
        @pytest.fixture(params=[GaussianNB()])
        def model(request): return request.param.fit(FEATURES, LABELS)
        def test_one(model, X, y): pass
        def test_two(model, X, y): pass
    """
    run(source=suite(GATED, source)).assert_outcomes(failed=2).says("'model' is fitted already")


def test_a_mock_called_model_in_another_test_is_left_in_peace(run):
    source = suite("""
        from unittest.mock import Mock
        @mark.min_accuracy(0.5)
        def test_gated(model, X, y): pass
        class TestService:
            @pytest.fixture
            def model(self): return Mock()
            def test_fixture(self, model): assert model.mock_calls == []
            @mark.parametrize("model", [Mock()])
            def test_parameter(self, model): assert model.mock_calls == []
        class TestAttribute:
            model = Mock()
            def test_it(self): assert self.model.mock_calls == []
    """)
    run(source=source).assert_outcomes(passed=4)


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("def test_it(model, X): pass", "evaluates nothing (fixtures: model, X)"),
        ("def test_it(modelgate): pass", "evaluates nothing"),
        ("@mark.modelgate(model='clf')\ndef test_it(X, y): pass", "no fixture called 'clf'"),
        ("@mark.modelgate(groups='who')\ndef test_it(model, X, y): pass", "names no column of X"),
        ("@mark.min_f1(0.5, cv=3)\ndef test_it(model, X, y): pass", "mark.modelgate(cv=...)"),
        ("@mark.modelgate(cv=3)\ndef test_it(model, X_test, y_test): pass", "With cv= it is"),
        ("@mark.modelgate(cv=3)\ndef test_it(modelgate): scored(modelgate)", "does not take"),
        (
            "@pytest.fixture(params=[1])\ndef clf(): pass\n"
            "@mark.modelgate(model='clf')\ndef test_it(X, y): pass",
            "Name the fixture 'clf' among the test's arguments",
        ),
    ],
)
def test_a_test_that_gives_its_gates_nothing_to_judge_is_told_why(run, source, says):
    run(source=suite(GATED, HALVES, source)).assert_refused(says)


def test_a_marker_can_name_the_fixture_that_holds_the_groups(run):
    source = """
        @pytest.fixture
        def plots(): return np.arange(150) % 10
        @mark.modelgate(groups="plots")
        def test_it(model, X, y): pass
    """
    (evaluation,) = run(source=suite(GATED, source)).assert_passed().evaluations
    assert "group" in evaluation["split"]


def test_what_the_body_makes_and_what_it_receives_are_all_judged(run):
    source = """
        @pytest.fixture(scope="module")
        def fair(modelgate): return scored(modelgate, 0.7)
        @pytest.fixture
        def pair(modelgate): return {"a": scored(modelgate, 0.6), "b": scored(modelgate, 0.8)}
        @pytest.fixture
        def wrapped(fair): return "anything"
        def test_makes(modelgate, fair): scored(modelgate, 0.9); scored(modelgate, 0.95)
        def test_receives(fair, pair): pass
        def test_receives_indirectly(wrapped): pass
        def test_fetches(request): request.getfixturevalue("fair")
    """
    outcome = run(source=suite(GATED, source)).assert_outcomes(passed=4)
    assert scores(outcome) == [0.9, 0.95, 0.7, 0.7, 0.6, 0.8, 0.7, 0.7]


def test_an_evaluation_that_only_chose_the_model_is_not_judged_in_its_place(run):
    source = """
        @pytest.fixture
        def search(modelgate): return modelgate.cross_validate(GaussianNB(), FEATURES, LABELS)
        @pytest.fixture
        def model(search, X_train, y_train): return DummyClassifier().fit(X_train, y_train)
        def test_it(model, X_test, y_test): pass
    """
    run(source=suite(GATED, HALVES, source)).assert_missed("DummyClassifier", "holdout")


def test_a_baseline_is_not_judged(run):
    source = suite("""
        @pytest.fixture
        def old(modelgate): return scored(modelgate, 0.6)
        @pytest.fixture
        def new(modelgate): return scored(modelgate, 0.9)
        @mark.min_accuracy(0.8)
        @mark.beats_baseline("accuracy", baseline="old")
        def test_it(old, new): pass
    """)
    assert scores(run(source=source).assert_passed()) == [0.9, 0.9]


def test_a_received_evaluation_obeys_what_it_still_can_and_refuses_the_rest(run):
    source = """
        @pytest.fixture(scope="session")
        def shared(modelgate):
            return modelgate.cross_validate(GaussianNB(), FEATURES, np.where(LABELS == 1, "b", "a"))
        @pytest.fixture
        def own(modelgate, model, X, y): return modelgate.cross_validate(model, X, y)
        @mark.modelgate(cv=3)
        def test_too_late(shared): pass
        @mark.modelgate(model="model")
        def test_other_model(shared): pass
        @mark.modelgate(cv=5)
        def test_same_anyway(shared): pass
        @mark.modelgate(cv=3)
        def test_in_time(own): pass
        @mark.modelgate(pos_label="b", name="second", slices={"half": np.arange(150) % 2})
        @mark.min_recall(0.1, by="half")
        def test_needs_no_fit(shared): pass
        @mark.min_recall(0.1)
        def test_is_unaffected(shared): pass
    """
    outcome = run(source=suite(GATED, source))
    failed = [name for name, result in outcomes(outcome).items() if result == "failed"]
    assert failed == ["test_too_late", "test_other_model", "test_is_unaffected"]
    outcome.says("This test sets cv=", "This test sets model=", "pos_label", "3 folds", "second:")


def test_a_received_comparison_is_still_ranked_under_a_late_setting(run):
    source = suite("""
        @pytest.fixture(scope="session")
        def both(modelgate):
            models = {"dummy": DummyClassifier(), "bayes": GaussianNB()}
            return modelgate.compare(models, FEATURES, np.where(LABELS == 1, "b", "a"))
        @mark.modelgate(pos_label="b")
        @mark.is_best("bayes", "accuracy")
        def test_it(both): pass
    """)
    assert [each["rank"] for each in run(source=source).assert_passed().evaluations] == [2, 1]


def test_one_tests_broken_gate_does_not_break_a_shared_evaluation(run):
    source = """
        @pytest.fixture(scope="module")
        def shared(modelgate): return modelgate.cross_validate(GaussianNB(), FEATURES, LABELS)
        @mark.max_drop("accuracy", 0.1, under=lambda X: 1 / 0)
        def test_broken(shared): pass
        def test_sound(shared): pass
    """
    outcome = run(source=suite(GATED, source)).says("ZeroDivisionError")
    assert outcomes(outcome) == {"test_broken": "failed", "test_sound": "passed"}


@pytest.mark.parametrize(
    ("base", "define"), [("TestCase", "def"), ("IsolatedAsyncioTestCase", "async def")]
)
def test_unittest_methods_are_judged_before_they_are_torn_down(run, base, define):
    source = suite(f"""
        @mark.min_accuracy(0.5)
        class It(unittest.{base}):
            def setUp(self): self.model, self.X, self.y = GaussianNB(), FEATURES, LABELS
            def tearDown(self): del self.model
            {define} test_holds(self): self.model.fit(self.X, self.y)
            @mark.min_accuracy(0.99)
            {define} test_misses(self): pass
            {define} test_fails(self): self.fail("in the body")
            @unittest.skip("not today")
            {define} test_skipped(self): pass
            @unittest.expectedFailure
            @mark.min_accuracy(0.99)
            {define} test_expected(self): pass
            @unittest.expectedFailure
            {define} test_misused(self): self.X = None; self.y = None
            {define} test_subtest(self):
                with self.subTest("part"): self.fail()
    """)
    outcome = run(source=source).says("short by", "in the body", "evaluates nothing")
    assert outcomes(outcome) == {
        "It::test_holds": "passed",
        "It::test_misses": "failed",
        "It::test_fails": "failed",
        "It::test_skipped": "skipped",
        "It::test_expected": "xfailed",
        "It::test_misused": "failed",
        "It::test_subtest": "failed",
    }
    assert scores(outcome) == [CROSS_VALIDATED] * 5
    assert "pytest_modelgate" not in outcome.text


def test_a_unittest_class_can_take_the_fixture_or_an_evaluation(run):
    source = suite("""
        @mark.min_accuracy(0.8)
        class It(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def take(self, modelgate): self.modelgate, self.kept = modelgate, scored(modelgate, 0.7)
            def test_makes(self): scored(self.modelgate, 0.9)
            def test_receives(self): pass
    """)
    assert scores(run(source=source).assert_outcomes(passed=1, failed=1)) == [0.9, 0.7]


def test_evaluations_are_found_however_a_fixture_nests_them(run):
    source = """
        import pytest

        @pytest.fixture
        def scored(modelgate):
            truth = [0, 1] * 50
            good, bad = (modelgate.predictions(truth, each) for each in (truth, truth[::-1]))
            return {"main": good, "regions": [{"north": bad}]}

        @pytest.mark.min_accuracy(0.9)
        def test_it(scored): pass
    """
    assert run(source=source).assert_missed().results == ["passed", "failed"]


GOOD_AND_BAD = """
    from dataclasses import dataclass
    from types import SimpleNamespace
    from sklearn.base import clone
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier as Tree
    @dataclass(slots=True)
    class Bundle: result: object
    @pytest.fixture
    def model(): return Tree(max_depth=1)
    @pytest.fixture
    def good(modelgate): return modelgate.cross_validate(Tree(), FEATURES, LABELS)
    @pytest.fixture
    def bad(modelgate): return scored(modelgate, 0.5)
"""


def one_each(run, tests):
    """The results of each test's gates. The fixture `model`, a stump, falls short."""
    outcome = run(source=suite("pytestmark = mark.min_accuracy(0.9)", GOOD_AND_BAD, HALVES, tests))
    return {
        test["test"].rpartition("::")[2]: test["error"]
        or [verdict["result"] for each in test["evaluations"] for verdict in each["verdicts"]]
        for test in outcome.report["tests"]
    }


def test_a_good_evaluation_hides_no_bad_one_nor_a_bad_model(run):
    tests = """
        def test_reference_of_the_same_class(model, X, y, good): pass
        def test_fetched_reference(model, X, y, request): request.getfixturevalue("good")
        def test_unused_model(modelgate, model, X, y): modelgate.cross_validate(Tree(), X, y)
        def test_unused_model_and_predictions(modelgate, model, X, y): scored(modelgate, 1)
        def test_body_evaluates_another_kind(modelgate, model, X, y):
            model.fit(X, y)
            modelgate.cross_validate(GaussianNB(), X, y)
        def test_holdout(model, X_test, y_test, good): model.fit(FEATURES[::2], LABELS[::2])
        @mark.parametrize("model", [DummyClassifier])
        def test_factory(model, X, y, good): pass
        @mark.parametrize("model, X, y", [(Tree(), FEATURES, np.arange(150) % 2)], ids=["noise"])
        def test_equal_model_on_other_rows(model, X, y, good): pass
        @mark.modelgate(model="model", X="X", y="y")
        def test_named_in_the_marker(good): pass
        def test_received(modelgate, bad): scored(modelgate, 1)
        @mark.usefixtures("bad")
        def test_used(good): pass
        def test_fetched(modelgate, request): scored(modelgate, 1); request.getfixturevalue("bad")
        @pytest.fixture
        def bundle(bad): return SimpleNamespace(inner=Bundle(bad))
        def test_bundled(good, bundle): pass
        class TestAttributes:
            model, X, y = DummyClassifier(), FEATURES, LABELS
            @pytest.fixture(autouse=True)
            def keep(self, good): self.kept = good
            def test_model_of_the_class(self): pass
        class TestRead:
            @pytest.fixture(autouse=True)
            def keep(self, bad): self.kept = bad
            def test_attribute(self, modelgate): scored(modelgate, 1); assert self.kept
    """
    results = one_each(run, tests)
    assert {name: each for name, each in results.items() if each != ["passed", "failed"]} == {}
    assert len(results) == 15


def test_a_model_that_the_test_has_evaluated_is_not_evaluated_again(run):
    tests = """
        from hypothesis import HealthCheck, given, settings, strategies
        def deep(model): return clone(model).set_params(max_depth=None)
        def test_tuned(modelgate, model, X, y): modelgate.cross_validate(deep(model), X, y)
        def test_other_rows(modelgate, model, X, y):
            modelgate.cross_validate(model, X[:100], y[:100])
        def test_pipeline(modelgate, model, X, y):
            modelgate.cross_validate(make_pipeline(StandardScaler(), deep(model)), X, y)
        def test_function(modelgate, model, X, y):
            modelgate.cross_validate(lambda: deep(model), X, y)
        def test_predictions(modelgate, model, X, y):
            modelgate.predictions(y[1::2], deep(model).fit(X[::2], y[::2]).predict(X[1::2]))
        def test_calibrated(modelgate, model, X, y):
            frozen = FrozenEstimator(deep(model).fit(X[::2], y[::2]))
            calibrated = CalibratedClassifierCV(frozen).fit(X[::2], y[::2])
            modelgate.holdout(calibrated, X[1::2], y[1::2])
        @pytest.fixture
        def tuned(model): return deep(model)
        @pytest.fixture
        def result(modelgate, tuned, X, y): return modelgate.cross_validate(tuned, X, y)
        def test_through_a_fixture(modelgate, model, tuned, X, y):
            modelgate.cross_validate(tuned, X, y)
        def test_received(model, X, y, result): pass
        @settings(deadline=None, database=None, suppress_health_check=HealthCheck)
        @given(strategies.none())
        def test_decorated(modelgate, model, X, y, _): modelgate.cross_validate(deep(model), X, y)
        @mark.parametrize("model", ["bayes"])
        def test_only_a_name(model, X, y, good): pass
        @mark.parametrize("model", [Tree()])
        def test_equal_model_and_no_rows(model, good): pass
        @mark.no_worse_than("model", "accuracy")
        def test_baseline(model, X, y, good): pass
        @pytest.fixture
        def old(modelgate, model, X, y): return modelgate.cross_validate(model, X, y)
        @mark.no_worse_than("old", "accuracy")
        def test_evaluated_as_the_baseline(model, X, y, old, good): pass
        @pytest.fixture
        def chosen(bad): return GaussianNB()
        def test_indirect(modelgate, chosen, X, y): modelgate.cross_validate(chosen, X, y)
        class TestAutouse:
            model = DummyClassifier()
            @pytest.fixture(autouse=True)
            def everywhere(self, bad): pass
            def test_autouse(self, modelgate, X, y): modelgate.cross_validate(Tree(), X, y)
    """
    results = one_each(run, tests)
    assert {name: each for name, each in results.items() if each != ["passed"]} == {
        "test_baseline": ["passed"] * 2,
        "test_evaluated_as_the_baseline": ["passed"] * 2,
    }
    assert len(results) == 15


def test_a_model_with_no_rows_is_not_passed_over(run):
    tests = """
        def test_unfitted(model, good): pass
        @pytest.fixture
        def other(modelgate):
            fitted = Tree().fit(FEATURES[::2], LABELS[::2])
            return modelgate.holdout(fitted, FEATURES[1::2], LABELS[1::2])
        @mark.parametrize("model", [Tree().fit(FEATURES[::2], LABELS[::-2])])
        def test_fitted_on_other_rows(model, other): pass
    """
    errors = one_each(run, tests).values()
    assert ["none of its evaluations is of that model" in each for each in errors] == [True] * 2


def test_only_narrows_what_is_judged(run):
    source = """
        @mark.min_accuracy(0.9, only="new")
        @mark.modelgate(cv=3)
        def test_leaves_out(modelgate, model, X, y, shared):
            modelgate.cross_validate(Tree(), X, y, name="new")
        @pytest.fixture(scope="module")
        def shared(modelgate): return modelgate.cross_validate(DummyClassifier(), FEATURES, LABELS)
        @mark.min_accuracy(0.9, only="DecisionTreeClassifier")
        def test_names_its_model(model, X, y, shared): pass
    """
    outcome = run(source=suite(GOOD_AND_BAD, source))
    assert outcomes(outcome) == {"test_leaves_out": "passed", "test_names_its_model": "failed"}
    assert outcome.results == ["passed", "failed"]


def test_an_entry_of_the_record_keeps_its_key_when_more_is_judged_beside_it(run):
    source = """
        pytestmark = mark.no_regression("accuracy")
        @pytest.fixture
        def fair(modelgate): return scored(modelgate, 0.7)
        def test_makes(modelgate{}): scored(modelgate, 0.9)
        def test_receives(fair{}): pass
    """

    def record(*arguments):
        run("--modelgate-update", source=suite(source.format(*arguments))).assert_outcomes(passed=2)
        return {(e["test"].rpartition("_")[2], e.get("name")): e["score"] for e in entries()}

    before = record("", "")
    added = {("makes", "fair"): 0.7, ("receives", "model"): pytest.approx(0.96, abs=0.02)}
    assert record(", fair", ", model, X, y") == before | added
