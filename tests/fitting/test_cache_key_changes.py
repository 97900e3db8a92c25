"""Changes that the key does not name, and that are noticed all the same."""

import sys

import numpy as np
from jinja2 import Template
from pytest import mark
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

X, y = load_breast_cancer(return_X_y=True)
GATE = mark.min_accuracy(0.85)
QUICK = ["--modelgate-quick", "-o", "modelgate_jobs=1"]


@mark.parametrize(
    "wrap", [lambda m: GridSearchCV(m, {}), CalibratedClassifierCV], ids=["search", "calibrated"]
)
def test_retrained_weights_are_noticed_in_a_model_that_holds_a_lambda(judge, wrap):
    def trained_on(labels):
        model = wrap(make_pipeline(FunctionTransformer(lambda a: a), GaussianNB())).fit(X, labels)
        return lambda m: m.holdout(model, X, y, cache_key="v1")

    judge(trained_on(y), GATE).assert_passed()
    judge(trained_on(1 - y), GATE).assert_missed()


@mark.parametrize(
    ("top", "inner", "pick"),
    [
        ("import proj.features", "pass", "proj.features.pick"),
        ("", "from proj.features import pick", "pick"),
    ],
    ids=["dotted", "inside_the_function"],
)
def test_edited_features_are_noticed_however_imported(run, pytester, monkeypatch, top, inner, pick):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    features = pytester.mkpydir("proj") / "features.py"
    features.write_text("def pick(X): return X[:, 2:]")
    source = f"""
        import pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB
        {top}
        def train(X, y):
            {inner}
            model = GaussianNB().fit({pick}(X), y)
            return lambda rows: model.predict({pick}(rows))
        @pytest.mark.min_accuracy(0.9)
        def test_model(modelgate):
            modelgate.cross_validate(train, *load_iris(return_X_y=True), cache_key="v1")
    """
    run(source=source).assert_passed()
    features.write_text("def pick(X): return X[:, 1:2]")
    run().assert_missed()


@mark.parametrize("kind", ["format", "jinja"])
def test_another_prompt_is_noticed(judge, kind):
    rows = ["a", "b"] * 30

    def prompted(word):
        fill, template = (word + " {}").format, Template(word + " {{ x }}")
        model = {
            "format": lambda rows: [fill(row) for row in rows],
            "jinja": lambda rows: [template.render(x=row) for row in rows],
        }[kind]
        return lambda m: m.holdout(model, rows, [f"Q {r}" for r in rows], task="text", cache_key=1)

    gate = mark.min_score("exact_match", 0.9)
    judge(prompted("Q"), gate).assert_passed()
    judge(prompted("Z"), gate).assert_missed()


def one_column(X, y):
    model = GaussianNB().fit(X, y)
    return lambda rows: model.predict_proba(rows)[:, 1]


def test_another_pos_label_is_noticed(judge):
    def positive(label):
        text = np.array(["a", "b"])[y]
        return lambda m: m.cross_validate(one_column, X, text, pos_label=label, cache_key="v1")

    judge(positive("b"), GATE).assert_passed()
    judge(positive("a"), GATE, args=["--modelgate-no-cache"]).assert_missed()
    judge(positive("a"), GATE).assert_missed()


@mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_data_worker_does_not_keep_the_lock_between_xdist_workers(run):
    source = """
        import multiprocessing, pytest
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB
        def train(X, y):
            model = GaussianNB().fit(X, y)
            # As a DataLoader with persistent_workers=True and the fork start method.
            model.pool = multiprocessing.get_context("fork").Pool(1)
            return model
        def test_model(modelgate):
            rows = load_iris(return_X_y=True)
            evaluation = modelgate.cross_validate(train, *rows, cv=2, cache_key="v1")
            evaluation.learning_curve("accuracy", [1.0])
    """
    give_up = ["-o", "faulthandler_timeout=15", "-o", "faulthandler_exit_on_timeout=true"]
    run(source=source, subprocess=True).assert_outcomes(passed=1)
    xdist = ["-p", "xdist", "-n2", "--max-worker-restart=0", "--cache-clear"]
    run(*xdist, *give_up, subprocess=True).assert_outcomes(passed=1)


@mark.parametrize("args", [QUICK, ["--modelgate-update"]], ids=["more folds", "more seeds"])
def test_a_closure_that_has_changed_is_not_fitted_later(judge, args):
    def body(modelgate):
        for column in (0, 1):
            pick = FunctionTransformer(lambda rows: rows[:, [column]])  # noqa: B023
            model = make_pipeline(pick, RandomForestClassifier(5))
            made.append(modelgate.cross_validate(model, X, y, name=str(column), cache_key="v1"))
        made[0].score("accuracy")

    made, gate = [], mark.min_accuracy(0.05) if args == QUICK else mark.no_regression
    judge(body, gate, args=args).assert_refused("variable 'column', which has changed")
