"""`no_regression`, and the flags that change the record."""

import math
import shlex
from pathlib import Path

import pytest
from suites import RECORD, entries, recorded, recording, suite

UPDATE, ACCEPT, PRUNE = "--modelgate-update", "--modelgate-accept", "--modelgate-prune"


def at(accuracy, **keywords):
    return suite(recording("it", accuracy, **keywords))


def test_a_missing_entry_fails_and_the_command_that_it_prints_adds_it(run):
    source = suite(recording("it", marks="@mark.parametrize('', [()], ids=['a b'])"))
    outcome = run(source=source).assert_missed("no entry")
    assert not Path(RECORD).exists()
    command = outcome.text.partition("To add the missing entry:\n    pytest ")[2].partition("\n")[0]
    added = run(*shlex.split(command)).assert_passed("1 added", "accuracy: 0.900")
    (entry,) = entries()
    assert entry["error"] == pytest.approx(added.verdict["error"], rel=0.01)
    assert (entry["rows"], entry["dummy"]) == (400, 0.5)
    run().assert_passed("record: 0.900")


@pytest.mark.parametrize(
    ("flags", "accuracy", "passes", "then", "says"),
    [
        ([], 0.8975, True, 0.9, "record: 0.900"),
        ([], 0.88, False, 0.9, "The record has 0.900"),
        ([], 0.85, False, 0.9, "If the drop is intended: pytest test_model.py::test_it " + ACCEPT),
        ([], 0.99, True, 0.9, "record: 0.900"),
        ([UPDATE], 0.9025, True, 0.9, "nothing to change"),
        ([UPDATE], 0.8975, True, 0.9, "nothing to change"),
        ([UPDATE], 0.95, True, 0.95, "raised test_model.py::test_it accuracy: 0.900 -> 0.950"),
        ([UPDATE], 0.85, False, 0.9, "never lowers an entry"),
        ([ACCEPT], 0.85, True, 0.85, "lowered test_model.py::test_it accuracy: 0.900 -> 0.850"),
        ([ACCEPT], 0.9, True, 0.9, "nothing to change"),
        ([PRUNE], 0.95, True, 0.9, "nothing to change"),
    ],
)
def test_what_each_flag_does_to_an_entry(run, flags, accuracy, passes, then, says):
    run(UPDATE, source=at(0.9))
    before = Path(RECORD).stat()
    outcome = run(*flags, source=at(accuracy))
    (outcome.assert_passed if passes else outcome.assert_missed)(says)
    assert recorded() == {"test_it": then}
    assert (Path(RECORD).stat().st_ino == before.st_ino) == (then == 0.9)


def test_for_an_error_better_means_lower(run):
    def with_error(size):
        return suite(f"""
            @mark.no_regression("rmse", "neg_mean_absolute_error", tolerance=0.5)
            def test_it(modelgate):
                truth = np.linspace(0, 1, 50)
                modelgate.predictions(truth, truth + {size})
        """)

    run(UPDATE, source=with_error(2))
    run(source=with_error(2.5)).assert_passed()
    assert run(source=with_error(2.6)).assert_missed("over by 0.100").results == ["failed"] * 2
    run(UPDATE, source=with_error(1)).assert_passed("2 raised")
    assert [(each["metric"], each["score"]) for each in entries()] == [("mae", 1), ("rmse", 1)]


def test_a_tolerance_of_zero_survives_the_rounding_of_the_record(run):
    source = suite("""
        @mark.no_regression("accuracy", tolerance=0)
        def test_it(modelgate): scored(modelgate, 2 / 3, rows=300)
    """)
    run(UPDATE, source=source).assert_passed()
    run(UPDATE).assert_passed("nothing to change")
    run(source=source.replace("2 / 3", "199 / 300")).assert_missed()


def test_a_perfect_score_allows_for_one_mistake_and_not_for_many(run):
    run(UPDATE, source=at(1))
    run(source=at(399 / 400)).assert_passed()
    run(source=at(0.97)).assert_missed()


def test_on_other_rows_the_errors_of_both_runs_count(run):
    run(UPDATE, source=at(0.9))
    outcome = run(source=at("0.87, rows=500")).assert_passed("rows differ")
    binomial = math.sqrt(0.9 * 0.1 / 400 + 0.87 * 0.13 / 500)
    assert 0.9 - outcome.verdict["limit"] == pytest.approx(2 * binomial, rel=0.15)
    run(source=at(0.87)).assert_missed()
    run(source=at("0.84, rows=500")).assert_missed()


def test_an_update_refreshes_an_entry_without_lowering_it(run):
    run(UPDATE, source=at(0.9))
    run(UPDATE, source=at("0.88, rows=500")).assert_passed("1 refreshed")
    assert [(each["score"], each["latest"], each["rows"]) for each in entries()] == [
        (0.9, 0.88, 500)
    ]
    run(UPDATE).assert_passed("nothing to change")
    run(source=at("0.86, rows=500")).assert_missed("The record has 0.880")


def test_small_steps_down_with_updates_between_them_add_up(run):
    steps = [at(f"{0.9 - 0.02 * n}, rows={400 + 50 * n}") for n in range(5)]
    results = [run(UPDATE, source=source).results for source in steps]
    assert (results[1], results[-1]) == (["passed"], ["failed"])
    assert recorded() == {"test_it": 0.9}


def test_a_changed_split_is_named_until_the_next_update(run):
    run(UPDATE, source=suite("@mark.no_regression\ndef test_it(model, X, y): pass"))
    note = "the split was 5 folds"
    run("-o", "modelgate_cv=10").assert_passed(note)
    run("-o", "modelgate_cv=10", UPDATE)
    assert note not in run("-o", "modelgate_cv=10").assert_passed().words


def test_a_relative_tolerance_is_a_share_of_the_recorded_score(run):
    def with_accuracy(accuracy):
        return at(accuracy).replace("('accuracy')", "('accuracy', tolerance='5%')")

    run(UPDATE, source=with_accuracy(0.8))
    assert run(source=with_accuracy(0.76)).assert_passed().verdict["limit"] == pytest.approx(0.76)
    run(source=with_accuracy(0.7575)).assert_missed()


@pytest.mark.parametrize(
    ("metric", "call", "says"),
    [
        ("rmse", "predictions(noise / {0}, noise[::-1] / {0})", "on another scale"),
        ("false_negatives", "predictions(noise[::{0}] > 0, noise[::{0}] > 1)", "a count on 100"),
    ],
)
def test_scores_that_cannot_be_compared_are_red_until_accepted(run, metric, call, says):
    source = suite(f"""
        noise = np.random.default_rng(0).normal(size=500)
        @mark.no_regression("{metric}")
        def test_it(modelgate): modelgate.{call}
    """)
    run(UPDATE, source=source.format(1)).assert_passed()
    run(UPDATE, source=source.format(5)).assert_missed(says, ACCEPT)
    run(ACCEPT).assert_passed("1 replaced")
    run().assert_passed()


def test_a_recorded_slice_that_has_gone_is_red_until_accepted(run):
    source = suite("""
        @mark.no_regression("accuracy", by="shop")
        def test_it(modelgate): scored(modelgate, 1, slices=dict(shop=np.tile(list("SHOP"), 100)))
    """)
    run(UPDATE, source=source.replace("SHOP", "abcc")).assert_passed("3 added")
    run(UPDATE, source=source.replace("SHOP", "abab")).assert_missed("no accuracy for shop = c")
    run(ACCEPT).assert_passed("1 dropped")
    run().assert_passed()


def test_a_renamed_test_inherits_its_entry(run):
    run(UPDATE, source=at(0.9))
    run(UPDATE, PRUNE, source=suite(recording("new", 0.8))).assert_missed("inherits the entry of")
    assert recorded() == {"test_it": 0.9}
    run(UPDATE, source=suite(recording("new"))).assert_passed("1 moved")
    assert recorded() == {"test_new": 0.9}


def test_a_moved_test_and_a_new_name_inherit_too(run, pytester):
    run(UPDATE, source=suite(recording("it"), recording("other", 0.7)))
    pytester.makepyfile(test_moved=at("0.8, name='churn'"))
    run("test_moved.py", source="").assert_missed("inherits the entry of test_model.py::test_it")


def test_a_new_test_takes_no_entry_from_one_that_exists(run):
    run(UPDATE, source=at(0.9))
    run(UPDATE, "-k", "new", source=suite(recording("it"), recording("new", 0.7))).assert_passed()
    assert recorded() == {"test_it": 0.9, "test_new": 0.7}


def test_if_several_entries_could_be_inherited_it_asks(run):
    run(UPDATE, source=suite(recording("a"), recording("b", 0.7)))
    run(UPDATE, PRUNE, source=suite(recording("c", 0.7))).assert_refused("test_a", "test_b")
    assert recorded() == {"test_a": 0.9, "test_b": 0.7}


def test_prune_drops_a_metric_that_a_test_no_longer_gates(run):
    run(UPDATE, source=at(0.9, marks="@mark.no_regression('f1')"))
    run(PRUNE, "-k", "nothing", source=at(0.9)).says("nothing to change")
    run(PRUNE).assert_passed("1 dropped")
    assert [each["metric"] for each in entries()] == ["accuracy"]


def test_evaluations_metrics_options_and_classes_each_have_their_entry(run):
    source = suite("""
        @pytest.fixture
        def old(modelgate): return scored(modelgate, 0.8)
        @pytest.fixture
        def new(modelgate): return scored(modelgate, 0.9, name="shipped")
        @mark.no_regression("accuracy")
        def test_two(old, new): pass
        @mark.no_regression(["f1", "recall"])
        @mark.no_regression("f1", average="macro")
        @mark.no_regression("recall", per_class=True)
        def test_one(modelgate): scored(modelgate, pos_label=0)
    """)
    run(UPDATE, source=source).assert_outcomes(passed=2)
    assert len({(each.get("name"), each["metric"]) for each in entries()}) == 7
    assert [each.get("name") for each in entries()[-2:]] == ["old", "shipped"]
    run().assert_outcomes(passed=2)


def test_two_scores_never_share_an_entry(run):
    run(UPDATE, source=at(0.9, then="scored(modelgate, 0.6)")).assert_refused("a name=")
    assert not Path(RECORD).exists()


def test_a_positional_id_needs_a_name_and_then_survives_reordering(run):
    def models(order, name):
        return suite(f"""
            @mark.no_regression("accuracy")
            @mark.parametrize("model", [GaussianNB(), DummyClassifier()][::{order}])
            def test_it(modelgate, model, X, y): modelgate.cross_validate(model, X, y, name={name})
        """)

    run(UPDATE, source=models(1, None)).assert_outcomes(failed=2).says("'model0' is a position")
    shared = run(UPDATE, source=models(1, "'same'")).says("would share the entry")
    assert shared.result.ret == pytest.ExitCode.TESTS_FAILED
    assert not Path(RECORD).exists()
    run(UPDATE, source=models(1, "type(model).__name__")).assert_outcomes(passed=2)
    reordered = run(UPDATE, PRUNE, source=models(-1, "type(model).__name__"))
    reordered.assert_outcomes(passed=2).says("nothing to change")


@pytest.mark.parametrize("configured", [True, False])
def test_keys_are_the_same_from_any_working_directory(run, pytester, monkeypatch, configured):
    if configured:
        pytester.makeini("[pytest]")
    pytester.makepyfile(**{"tests/deep/test_far": at(0.9)})
    run(UPDATE)
    assert entries()[0]["test"] == "tests/deep/test_far.py::test_it"
    for folder, argument in [
        ("tests/deep", "."),
        ("tests", "deep/test_far.py"),
        ("..", pytester.path),
    ]:
        monkeypatch.chdir(pytester.path / folder)
        if configured or folder != "..":
            run(argument, UPDATE, PRUNE).assert_passed("nothing to change")


@pytest.mark.parametrize(
    "keywords",
    [
        {"marks": "@mark.min_f1(0.99)"},
        {"marks": "@mark.xfail(strict=True)"},
        {"then": "assert False"},
        {
            "marks": "@pytest.fixture(autouse=True)\ndef broken(): yield; raise OSError",
        },
    ],
    ids=["another gate", "strict xfail", "body", "teardown"],
)
def test_only_a_test_that_otherwise_passes_is_recorded(run, keywords):
    outcome = run(ACCEPT, source=at(0.9, **keywords))
    assert outcome.result.ret == pytest.ExitCode.TESTS_FAILED
    assert not Path(RECORD).exists()


def test_prune_drops_deleted_files_classes_tests_and_parameters_and_nothing_else(run, pytester):
    def source(more):
        return suite(f"""
            pytestmark = mark.no_regression("accuracy")
            @pytest.fixture(autouse=True)
            def evaluation(modelgate): return scored(modelgate)
            @mark.parametrize("n", ["a::b[c]", "gone"] if {more} else ["a::b[c]"])
            def test_some(n): pass
            @mark.parametrize("n", [1] if {more} else [])
            def test_needs_data(n): pass
            @mark.skipif(not {more}, reason="not here")
            def test_skipped(): pass
            class TestKept:
                def test_kept(self): pass
                if {more}:
                    def test_gone(self): pass
            if {more}:
                class TestGone:
                    def test_it(self): pass
        """)

    deleted = pytester.makepyfile(test_deleted=at(0.9), test_optional=at(0.9), test_unseen=at(0.9))
    run(UPDATE, source=source(True)).assert_outcomes(passed=10)
    before = {each["test"] for each in entries()}
    deleted.unlink()
    pytester.makepyfile(test_optional="import pytest; pytest.importorskip('not_installed')")
    some = "--ignore=test_unseen.py", "-k", "kept"
    run(PRUNE, *some, source=source(False)).says("1 dropped")
    assert before - {each["test"] for each in entries()} == {"test_deleted.py::test_it"}
    # The others are still in the source, and so may exist on another machine.
    run(PRUNE, ACCEPT, *some).says("3 dropped")
    assert before - {each["test"] for each in entries()} == {
        "test_deleted.py::test_it",
        "test_model.py::test_some[gone]",
        "test_model.py::TestKept::test_gone",
        "test_model.py::TestGone::test_it",
    }
