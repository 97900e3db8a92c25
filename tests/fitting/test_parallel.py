"""Scores are the same wherever the fits run."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import psutil
import pytest
from pytest import mark
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

from pytest_modelgate.fitting import parallel
from pytest_modelgate.fitting.thread_limits import same_on_any_cores

X, y = make_classification(600, random_state=0)
MARKS = mark.min_accuracy(0.1), mark.max_log_loss(99), mark.max_overfit("roc_auc", 0.9)
FRESH = "--modelgate-no-cache"


def jobs(count):
    return [FRESH, "-o", f"modelgate_jobs={count}"]


@pytest.fixture
def threads(monkeypatch):
    """The thread of each fit, on a machine of three cores where all data counts as large."""
    seen, run_job = [], parallel.run_job
    monkeypatch.setattr(
        parallel, "run_job", lambda *a: seen.append(threading.current_thread()) or run_job(*a)
    )
    monkeypatch.setattr(parallel, "_LARGE_DATA", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 3)
    return seen


def in_main(threads):
    return [thread is threading.main_thread() for thread in threads]


@mark.parametrize(
    "model",
    [
        RandomForestClassifier(10),
        HistGradientBoostingClassifier(max_iter=5),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(
            FunctionTransformer(lambda rows: rows + np.random.normal(size=rows.shape)), GaussianNB()
        ),
    ],
    ids=["forest", "boosting", "linear", "own step"],
)
def test_threads_give_the_scores_of_one_core(judge, threads, model):
    state, filters = (np.random.get_state()[1].tolist(), random.getstate()), list(warnings.filters)
    serial, parallel = (
        judge(lambda m: m.cross_validate(model, X, y, cv=4), *MARKS, args=[*args, "-W", "error"])
        for args in (jobs(1), [FRESH])
    )
    assert parallel.assert_passed().verdicts == serial.verdicts
    assert in_main(threads)[:7] == [True] * 4 + [False] * 3
    assert (np.random.get_state()[1].tolist(), random.getstate()) == state
    assert warnings.filters == filters


def test_a_library_fit_that_draws_on_the_global_generator_is_redone_alone(
    judge, threads, monkeypatch
):
    monkeypatch.setattr(
        "pytest_modelgate.models.cacheability._FUNCTIONS", [mutual_info_classif.__module__]
    )
    model = make_pipeline(SelectKBest(mutual_info_classif, k=8), GaussianNB())
    serial, parallel = (
        judge(lambda m: m.cross_validate(model, X.round(), y, cv=3), *MARKS, args=args)
        for args in (jobs(1), [FRESH])
    )
    assert parallel.verdicts == serial.verdicts
    assert in_main(threads) == [True] * 3 + [False] * 3 + [True] * 3


def test_a_target_encoder_is_seeded_and_fitted_once(judge, threads):
    model, codes = make_pipeline(TargetEncoder(), LogisticRegression()), X.round()
    serial, parallel = (
        judge(lambda m: m.cross_validate(model, codes, y, cv=3), *MARKS, args=args)
        for args in (jobs(1), [FRESH])
    )
    assert parallel.assert_passed().verdicts == serial.verdicts
    assert in_main(threads) == [True] * 3 + [False] * 3


class OwnNeighbours:
    def fit(self, X, y):
        self.inner = KNeighborsClassifier(algorithm="brute").fit(X, y)

    def predict(self, X):
        return self.inner.predict(X)


@mark.parametrize("model", [KNeighborsClassifier(algorithm="brute"), OwnNeighbours()])
def test_ties_among_neighbours_fall_alike_on_any_number_of_threads(evaluate, monkeypatch, model):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")  # Or scikit-learn stops at the number of cores.
    monkeypatch.setattr(parallel, "_SLOW_FIT_SECONDS", 60)
    rng, folds = np.random.default_rng(0), KFold(3)
    rows, labels = rng.integers(0, 2, (1500, 6)).astype(float), rng.integers(0, 2, 1500)
    with threadpool_limits(1, "openmp"):
        expected = cross_val_score(KNeighborsClassifier(algorithm="brute"), rows, labels, cv=folds)
    with threadpool_limits(4, "openmp"):
        score = evaluate.cross_validate(model, rows, labels, cv=folds).score("accuracy")
    assert score == pytest.approx(expected.mean(), abs=1e-12)


def test_boosting_keeps_its_threads():
    with threadpool_limits(4, "openmp"), same_on_any_cores(HistGradientBoostingClassifier()):
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "openmp"} == {4}


def test_the_multiprocessing_backend_gives_the_same_scores(run):
    source = """
        import joblib
        from sklearn.datasets import load_iris
        from sklearn.naive_bayes import GaussianNB

        def test_model(modelgate):
            work = GaussianNB(), *load_iris(return_X_y=True)
            with joblib.parallel_config("multiprocessing", n_jobs=2):
                score = modelgate.cross_validate(*work).score("log_loss")
            assert score == modelgate.cross_validate(*work).score("log_loss")
    """
    run(FRESH, source=source, subprocess=True).assert_outcomes(passed=1)


def test_no_warning_is_lost_or_made_up_in_threads(judge, threads):
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1))

    def body(modelgate):
        with warnings.catch_warnings(record=True, action="always") as caught:
            modelgate.cross_validate(model, X, y, cv=30)
            modelgate.cross_validate(RandomForestClassifier(20), X, y, cv=6)
        assert [each.category.__name__ for each in caught] == ["ConvergenceWarning"] * 30

    judge(body, MARKS[0]).assert_passed()
    assert in_main(threads) == [False] * 36


def test_a_warning_that_may_have_slipped_past_a_filter_is_checked_alone(judge, threads):
    rows = np.c_[X, np.ones(len(X))]  # The F test divides by this column's variance.
    model = make_pipeline(SelectKBest(k=3), GaussianNB())
    outcome = judge(lambda m: m.cross_validate(model, rows, y, cv=3), *MARKS)
    outcome.assert_passed("RuntimeWarning")
    assert in_main(threads) == [False] * 3 + [True] * 3


def test_forests_on_threads_leave_the_filters_and_the_settings_in_force(judge, threads):
    def body(modelgate):
        filters, show = list(warnings.filters), warnings.showwarning
        modelgate.cross_validate(RandomForestClassifier(30), X, y, cv=12)
        assert (warnings.filters, warnings.showwarning) == (filters, show)
        # Only under this setting does the second step get the column names that it picks by.
        model = make_pipeline(StandardScaler(), make_column_transformer(("passthrough", ["x0"])))
        with config_context(transform_output="pandas"):
            modelgate.cross_validate(make_pipeline(model, GaussianNB()), X, y, cv=3)

    judge(body, MARKS[0], args=["-W", "error"]).assert_passed()
    assert in_main(threads) == [False] * 15


def test_a_failure_in_a_thread_names_its_fold(judge, threads):
    rows = X.copy()
    rows[599] = np.nan
    folds = [(range(100), range(100, 200)), (range(500, 600), range(100))]
    outcome = judge(lambda m: m.cross_validate(GaussianNB(), rows, y, cv=folds), *MARKS)
    outcome.assert_model_error("fold 2 of 2: fit raised ValueError", "naive_bayes.py")


class Own(GaussianNB):
    pass


@mark.parametrize(
    "model", [Own(), RandomForestClassifier(4, n_jobs=2), CalibratedClassifierCV(LinearSVC(), cv=2)]
)
def test_user_code_and_models_that_cannot_share_a_process_take_turns(judge, threads, model):
    judge(lambda m: m.cross_validate(model, X, y), *MARKS).assert_passed()
    assert in_main(threads) == [True] * 5


def test_small_quick_fits_start_no_threads(judge, threads, monkeypatch):
    monkeypatch.setattr(parallel, "_LARGE_DATA", X.size + 1)
    monkeypatch.setattr(parallel, "_SLOW_FIT_SECONDS", 60)
    judge(lambda m: m.cross_validate(GaussianNB(), X, y), *MARKS, args=[FRESH])
    monkeypatch.setattr(parallel, "_SLOW_FIT_SECONDS", 0)
    judge(lambda m: m.cross_validate(GaussianNB(), X, y), *MARKS, args=[FRESH])
    assert in_main(threads) == [True] * 6 + [False] * 4


def test_cores_are_shared_out_among_xdist_workers_and_a_container_limit_counts(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 8)
    assert [parallel.Workers(None, count).cores for count in (1, 3, 16)] == [8, 2, 1]
    assert parallel.Workers(jobs=3).cores == 3


def test_threads_do_not_multiply_with_blas_and_openmp(judge, threads, monkeypatch):
    pools, run_job = [], parallel.run_job
    monkeypatch.setattr(
        parallel, "run_job", lambda *a: pools.extend(threadpool_info()) or run_job(*a)
    )
    before = threadpool_info()
    judge(lambda m: m.cross_validate(GaussianNB(), X, y, cv=3), *MARKS)
    assert {pool["num_threads"] for pool in pools} == {1}
    assert threadpool_info() == before


OWN_MODEL = """
    import os
    from pathlib import Path

    import numpy as np
    import pytest
    from sklearn.datasets import load_iris
    from sklearn.naive_bayes import GaussianNB

    FOLDER = Path(__file__).parent

    class Own(GaussianNB):
        def fit(self, X, y):
            (FOLDER / f"pid-{os.getpid()}").touch()
            BEHAVIOUR
            return super().fit(X + np.random.normal(size=X.shape), y)

    @pytest.mark.min_accuracy(0.5)
    @pytest.mark.max_log_loss(5)
    def test_model(modelgate):
        (FOLDER / "pytest-pid").write_text(str(os.getpid()))
        modelgate.cross_validate(Own(), *load_iris(return_X_y=True))
"""


def fitting_processes(pytester):
    return {int(path.name[4:]) for path in pytester.path.glob("pid-*")}


def assert_ended(pids):
    processes = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    _, alive = psutil.wait_procs(processes, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_user_code_goes_to_processes_when_asked_with_the_same_scores(run, pytester):
    serial = run(source=OWN_MODEL.replace("BEHAVIOUR", "pass"))
    assert fitting_processes(pytester) == {os.getpid()}
    parallel = run(*jobs(2), "--import-mode=importlib", subprocess=True)
    assert parallel.assert_passed().verdicts == serial.verdicts
    workers = fitting_processes(pytester) - {os.getpid()}
    assert workers
    assert int((pytester.path / "pytest-pid").read_text()) not in workers
    assert_ended(workers)


def test_a_model_that_kills_its_worker_fails_clearly_and_leaves_no_process(run, pytester):
    outcome = run(*jobs(2), source=OWN_MODEL.replace("BEHAVIOUR", "os._exit(9)"), subprocess=True)
    outcome.assert_model_error("the worker process was lost")
    assert outcome.result.ret == pytest.ExitCode.TESTS_FAILED
    assert_ended(fitting_processes(pytester))


def test_a_model_that_raises_in_a_worker_shows_its_own_traceback(run):
    source = OWN_MODEL.replace("BEHAVIOUR", "raise KeyError('no such column')")
    outcome = run(*jobs(2), source=source, subprocess=True)
    outcome.assert_model_error("fold 1 of 5: fit raised KeyError", "in fit", "no such column")


ENDLESS_ON_THREADS = """
    import os
    from pathlib import Path

    import numpy as np
    import pytest
    from sklearn.linear_model import SGDClassifier
    from pytest_modelgate.fitting import parallel

    @pytest.mark.min_accuracy(0.5)
    def test_model(modelgate, monkeypatch):
        def run_job(*arguments, run_job=parallel.run_job):
            Path(f"pid-{os.getpid()}").touch()
            return run_job(*arguments)

        monkeypatch.setattr(parallel, "run_job", run_job)
        X = np.random.default_rng(0).random((3000, 100))
        modelgate.cross_validate(SGDClassifier(max_iter=10**7, tol=None), X, X[:, 0] > 0.5)
"""


@mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@mark.parametrize(
    "source",
    [ENDLESS_ON_THREADS, OWN_MODEL.replace("BEHAVIOUR", "__import__('time').sleep(300)")],
    ids=["threads", "processes"],
)
def test_ctrl_c_ends_the_run_and_its_workers(pytester, source):
    pytester.makepyfile(test_model=source)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--disable-plugin-autoload",
        "-p",
        "modelgate",
        *jobs(2),
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            deadline = time.monotonic() + 120
            while not fitting_processes(pytester) and process.poll() is None:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == pytest.ExitCode.INTERRUPTED, output
    assert fitting_processes(pytester), "No fit started where it was expected."
    assert "KeyboardInterrupt" in output
    assert "Traceback" not in output
    assert_ended(fitting_processes(pytester))


def test_a_limit_on_openmp_threads_is_never_raised(run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    source = """
        import numpy as np
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_info

        from pytest_modelgate.fitting import parallel

        def test_model(modelgate, monkeypatch):
            seen, run_job = [], parallel.run_job

            def watched(*given):
                pools = (each for each in threadpool_info() if each["user_api"] == "openmp")
                seen.extend(each["num_threads"] for each in pools)
                return run_job(*given)

            monkeypatch.setattr(parallel, "run_job", watched)
            X = np.random.default_rng(0).normal(size=(20_000, 10))
            modelgate.cross_validate(HistGradientBoostingRegressor(max_iter=1), X, X[:, 0], cv=3)
            assert set(seen) == {1}
    """
    run("-o", "modelgate_jobs=2", source=source, subprocess=True).assert_outcomes(passed=1)
