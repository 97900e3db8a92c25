"""`--modelgate-quick` leaves out folds only where they cannot change a verdict."""

import numpy as np
import pytest
from pytest import mark
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

X, y = make_classification(2000, 6, flip_y=0.2, random_state=0)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
FOREST = RandomForestClassifier(5, random_state=0)
SCORES = cross_val_score(FOREST, X, y, cv=FOLDS)
QUICK, EASY = ["--modelgate-quick", "-o", "modelgate_jobs=1"], mark.min_accuracy(0.6)


def on(model=None, **settings):
    return lambda m: m.cross_validate(FOREST if model is None else model, X, y, **settings)


def test_clear_verdicts_take_two_folds_and_say_so(judge, fits):
    outcome = judge(on(), EASY, mark.min_roc_auc(0.7), mark.beats_baseline, args=QUICK)
    outcome.assert_passed("2 of 5 folds")
    (accuracy,) = (each for each in outcome.verdicts if each["gate"] == "min_accuracy")
    assert accuracy["score"] == pytest.approx(SCORES[:2].mean())
    judge(on(), mark.min_accuracy(0.999), args=QUICK).assert_missed("2 of 5 folds")
    assert len(fits) == 2


@mark.parametrize("distance", [-0.001, 0.001])
def test_a_close_verdict_takes_each_fold_once(judge, fits, distance):
    gates = EASY, mark.min_accuracy(SCORES.mean() + distance)
    quick = judge(on(), *gates, args=[*QUICK, "--modelgate-no-cache"])
    assert len(fits) == 5
    assert quick.verdicts == judge(on(), *gates).verdicts


@mark.parametrize(
    ("body", "gate"),
    [
        (on(), mark.min_accuracy(0.6, per_fold=True)),
        (on(), mark.min_recall(0.5, per_class=True)),
        (on(slices={"half": np.arange(2000) % 2}), mark.min_accuracy(0.6, by="half")),
        (on(), mark.min_accuracy(0.6, confidence=0.95)),
        (on(), mark.max_log_loss(9)),
        (on(), mark.max_score("false_negatives", 900)),
        (on(), mark.min_score(lambda y_true, y_pred: np.mean(y_true == y_pred), 0.6)),
        (on(), mark.min_recall(0.1, at_precision=0.6)),
        (on(), mark.no_regression("f1")),
        (on(), mark.no_worse_than(GaussianNB(var_smoothing=9), "f1")),
        (on(), mark.beats_baseline("f1", baseline=GaussianNB(var_smoothing=9))),
        (on(), mark.max_overfit("f1", 0.5)),
        (on(), mark.no_leakage),
        (on(groups=np.arange(2000) // 4), EASY),
        (on(time=np.arange(2000)), EASY),
        (on(sample_weight=np.arange(2000)), EASY),
        (on(cv=KFold(5)), EASY),
        (lambda m: m.cross_validate(LinearRegression(), X, X[:, 0]), mark.beats_baseline),
        (lambda m: m.cross_validate(FOREST, X, np.arange(2000) < 30), EASY),
    ],
)
def test_what_cannot_be_bounded_gets_all_the_folds(judge, body, gate):
    assert judge(body, gate, args=QUICK).evaluations[0]["split"].startswith("5 folds")


def test_two_folds_say_too_little_about_a_model_that_can_fail_on_one(judge):
    outcome = judge(on(SGDClassifier()), EASY, args=QUICK).assert_passed()
    assert "2 of 5" not in outcome.words


def test_a_test_that_reads_a_score_gets_all_the_folds(judge, fits):
    def body(modelgate):
        assert on()(modelgate).fold_scores("accuracy") == pytest.approx(SCORES)

    outcome = judge(body, EASY, args=[*QUICK, "--modelgate-no-cache"]).assert_passed()
    assert outcome.verdict["score"] == pytest.approx(SCORES.mean())
    assert len(fits) == 5


def test_a_gate_that_is_added_after_the_call_gets_the_folds_that_it_needs(run):
    source = f"""
        import pytest
        from sklearn.datasets import make_classification
        from sklearn.ensemble import RandomForestClassifier

        @pytest.fixture(scope="module")
        def evaluation(modelgate):
            forest = RandomForestClassifier(5, random_state=0)
            rows = make_classification(2000, 6, flip_y=0.2, random_state=0)
            return modelgate.cross_validate(forest, *rows)

        @pytest.mark.min_accuracy(0.6)
        def test_clear(evaluation): pass

        @pytest.mark.min_accuracy(0.6)
        def test_close(evaluation, request):
            request.applymarker(pytest.mark.min_accuracy({SCORES.mean() + 0.001}))
    """
    outcome = run(*QUICK, source=source).assert_outcomes(passed=1, failed=1)
    assert [each["split"][:7] for each in outcome.evaluations] == ["2 of 5 ", "5 folds"]


@mark.parametrize("flag", ["--modelgate-update", "--modelgate-accept", "--modelgate-prune"])
def test_it_is_refused_with_the_flags_that_write_the_record(run, flag):
    outcome = run(*QUICK, flag, source="def test_nothing(): pass")
    assert outcome.says("cannot be used with").result.ret == pytest.ExitCode.USAGE_ERROR
