"""`cache_key=` lets the user's own code be skipped, until anything that it stands for changes."""

import argparse
import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
from pytest import mark
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)
GATE = mark.min_accuracy(0.9)
REUSED = "outputs reused by cache_key"


def train(X, y, columns=(2, 3)):
    model = GaussianNB().fit(X[:, columns], y)
    return lambda rows: model.predict_proba(rows[:, columns])


def on(model=train, X=X, cache_key="v1", **settings):
    return lambda m: m.cross_validate(model, X, y, cache_key=cache_key, **settings)


def test_a_train_function_runs_again_only_without_a_key(judge, fits):
    first = judge(on(), GATE, mark.max_overfit("log_loss", 1))
    assert REUSED not in first.words
    second = judge(on(), GATE, mark.max_overfit("log_loss", 1))
    assert second.assert_passed("5 of 5 fits reused", REUSED).verdicts == first.verdicts
    assert len(fits) == 5
    judge(on(cache_key=None), GATE).assert_passed()
    assert len(fits) == 10


@mark.parametrize(
    "body",
    [
        on(cache_key="v2"),
        on(cache_key=["v1"]),
        on(X=X + 1e-9),
        on(cv=4),
        on(params={"columns": (0, 1)}),
        on(functools.partial(train, columns=(0, 1))),
        on(lambda X, y: train(X, y)),
    ],
    ids=itertools.count(),
)
def test_another_key_model_or_data_means_a_fresh_fit(judge, body):
    judge(on(), GATE)
    assert judge(body, mark.min_accuracy(0.1)).assert_passed().report["reused"] == 0


def test_one_key_does_not_mix_up_models_that_differ_in_a_closure_or_a_parameter(judge):
    def using(column):
        return lambda X, y: train(X, y, [column])

    def configured(column):
        settings = argparse.Namespace(column=column)
        return lambda X, y: train(X, y, [settings.column])

    class Own(DecisionTreeClassifier):
        pass

    for good, bad in [
        (using(3), using(1)),
        (configured(3), configured(1)),
        (Own(max_depth=3), Own(max_depth=1)),
    ]:
        judge(on(good), GATE).assert_passed()
        judge(on(good), GATE).assert_passed(REUSED)
        judge(on(bad), GATE).assert_missed()


@mark.parametrize("named", [Path, str, lambda file: {"folder": file.parent}])
def test_a_path_stands_for_its_contents(judge, tmp_path, named):
    file = tmp_path / "settings" / "column"
    file.parent.mkdir()
    body = on(lambda X, y: train(X, y, [int(file.read_text())]), cache_key=named(file))
    file.write_text("3")
    judge(body, GATE).assert_passed()
    file.write_text("3")
    judge(body, GATE).assert_passed(REUSED)
    file.write_text("1")
    judge(body, GATE).assert_missed()


def test_another_version_of_any_package_means_a_fresh_fit(judge, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (installed := tmp_path / "features-1.0.dist-info").mkdir()
    judge(on(), GATE)
    installed.rename(tmp_path / "features-1.1.dist-info")
    assert judge(on(), GATE).report["reused"] == 0


@mark.parametrize(
    ("body", "message"),
    [
        (on(cache_key=True), "not a switch"),
        (on(cache_key=[train]), "not a function"),
        (on(cache_key=Path("absent.pt")), "absent.pt, which cannot be read"),
        (lambda m: m.holdout(lambda rows: y, [Path()] * 150, y, cache_key=1), "plain values"),
    ],
)
def test_a_key_that_cannot_do_its_job_is_refused(judge, body, message):
    judge(body, GATE).assert_refused(message)


def test_the_folds_that_finished_before_an_interruption_are_kept(judge, fits):
    calls = itertools.count(1)

    def interrupted(X, y):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return train(X, y)

    with pytest.raises(KeyboardInterrupt):
        judge(on(interrupted), GATE)
    judge(on(interrupted), GATE).assert_passed("3 of 5 fits reused")


def test_a_model_that_was_refused_after_its_fits_is_refused_again(run):
    source = """
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        shared = GaussianNB()

        def train(X, y):
            return shared.partial_fit(X, y, classes=[0, 1, 2])

        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate):
            modelgate.cross_validate(train, *load_iris(return_X_y=True), cache_key=1)
    """
    for args in ([], [], ["--modelgate-quick"]):
        run(*args, source=source).assert_refused("shared by the folds")


def test_generated_text_is_reused(judge):
    calls, prompts = itertools.count(), [f"née {at}\n" for at in range(30)]

    def generate(prompts):
        next(calls)
        return [prompt.upper() for prompt in prompts]

    def body(prompts):
        references = [prompt.upper() for prompt in prompts]
        return lambda m: m.holdout(generate, prompts, references, task="text", cache_key="v1")

    gate = mark.min_score("exact_match", 0.99)
    judge(body(prompts), gate).assert_passed()
    judge(body(prompts), gate).assert_passed(REUSED)
    assert REUSED not in judge(body(prompts[1:]), gate).assert_passed().words
    assert next(calls) == 2


def test_a_fitted_model_that_has_learnt_something_else_is_asked_again(judge):
    def body(labels):
        model = GaussianNB().fit(X[::2], labels[::2])
        return lambda m: m.holdout(model, X[1::2], y[1::2], cache_key="v1")

    judge(body(y), GATE).assert_passed()
    judge(body(y), GATE).assert_passed(REUSED)
    judge(body(y[::-1]), GATE).assert_missed()


def test_the_marker_clusters_and_data_take_a_key_too(judge):
    class Own(KMeans):
        pass

    model = GaussianNB().fit(X, y)
    for body, gate in [
        (lambda m: m.cluster(Own(3), X), mark.min_silhouette(0.3)),
        (lambda m: m.data(X[::2], reference=X[1::2], model=model), mark.max_prediction_drift(0.2)),
    ]:
        assert REUSED not in judge(body, gate, mark.modelgate(cache_key=1)).words
        judge(body, gate, mark.modelgate(cache_key=1)).assert_passed(REUSED)


def test_the_seeds_behind_a_record_entry_are_reused_and_stay_apart(judge, fits, pytester):
    def noisy(X, y):
        return train(X + np.random.normal(size=X.shape), y)

    gate, record = mark.no_regression("log_loss"), pytester.path / "modelgate-scores.json"
    judge(on(noisy, cache_key=None), gate, args=["--modelgate-update"])
    expected = record.read_text()
    for _ in range(2):
        record.unlink()
        judge(on(noisy), gate, args=["--modelgate-update"])
        assert record.read_text() == expected
    assert len(fits) == 50
