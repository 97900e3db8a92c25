"""Where jobs run: here, on threads, or on a joblib backend. The scores are the same."""

import pickle
import random
import re
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import joblib
import numpy as np
import sklearn
from joblib.parallel import get_active_backend

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fit_warnings import filters_per_thread
from pytest_modelgate.fitting.fold_data import Inputs, one_blas_thread, thread_pools
from pytest_modelgate.fitting.job import FitResult, Job, run_job
from pytest_modelgate.models.introspection import parts_of
from pytest_modelgate.utils.user_code import seeded
lazy from pytest_modelgate.fitting import worker_processes

# Threads pay from the first fold on data with this many cells; below, once a fit proves slow.
_LARGE_DATA = 200_000
_SLOW_FIT_SECONDS = 0.25

type Done = Generator[tuple[Job, FitResult]]


@dataclass(frozen=True)
class Workers:
    # `modelgate_jobs`, if the project set it, and how many pytest processes share the machine.
    jobs: int | None = None
    neighbours: int = 1
    # Test modules, which other processes may be unable to import.
    local_modules: Callable[[], list[ModuleType]] = list

    @property
    def cores(self) -> int:
        if self.jobs is not None and self.jobs > 0:
            return self.jobs
        return max(1, int(joblib.cpu_count()) // self.neighbours)

    @property
    def backend_is_set(self) -> bool:
        """Whether the user has pointed joblib at other processes or machines."""
        return not getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False)

    def run(self, jobs: list[Job], inputs: Inputs) -> Done:
        if self.backend_is_set:
            yield from self._elsewhere(jobs, inputs, n_jobs=get_active_backend()[1] or -1)
            return
        yield from self._library([job for job in jobs if job.is_library], inputs)
        # User code may count on this process's state, or not be thread-safe: it stays unless asked.
        own = [job for job in jobs if not job.is_library]
        if self.jobs is not None and self.cores > 1 and len(own) > 1:
            yield from self._elsewhere(own, inputs, n_jobs=self.cores, backend="loky")
        else:
            yield from self._here(own, inputs)

    def _here(self, jobs: list[Job], inputs: Inputs) -> Done:
        limited = self.neighbours > 1 or self.jobs is not None
        for job in jobs:
            with thread_pools().limit(limits=self.cores if limited else None):
                fit = run_job(job, inputs)
            if not job.is_library:
                job.steps.clear()  # They are fitted now, and may be large.
            yield job, fit

    def _library(self, jobs: list[Job], inputs: Inputs) -> Done:
        alone: list[Job] = []
        waiting: list[Job] = []
        for job in jobs:
            (alone if _must_run_alone(job) else waiting).append(job)
        yield from self._here(alone, inputs)
        slow = np.prod(getattr(inputs.X, "shape", 0)) >= _LARGE_DATA
        while waiting and not (slow and self.cores > 1):
            start = time.perf_counter()
            yield from self._here([waiting.pop(0)], inputs)
            slow = time.perf_counter() - start > _SLOW_FIT_SECONDS
        if waiting:
            needs_refit = yield from self._on_threads(waiting, inputs)
            yield from self._here(needs_refit, inputs)

    def _on_threads(
        self, jobs: list[Job], inputs: Inputs
    ) -> Generator[tuple[Job, FitResult], None, list[Job]]:
        """Returns the jobs that failed, or ran after something drew on a global generator."""
        last_round = len(jobs) % self.cores
        cores = [1] * (len(jobs) - last_round) + [self.cores // max(1, last_round)] * last_round
        context = (sklearn.get_config(), np.geterr())
        calls = (
            joblib.delayed(_in_thread)(replace(job, cores=share), inputs, *context)
            for job, share in zip(jobs, cores, strict=True)
        )
        needs_refit = []
        with seeded(0), one_blas_thread(), filters_per_thread():
            untouched = _generators()
            parallel = joblib.Parallel(
                min(self.cores, len(jobs)), "threading", return_as="generator", batch_size=1
            )
            for job, fit in zip(jobs, parallel(calls), strict=True):
                if fit is None or _generators() != untouched:
                    needs_refit.append(job)
                else:
                    yield job, fit
        return needs_refit

    def _elsewhere(self, jobs: list[Job], inputs: Inputs, **backend: Any) -> Done:
        packed = worker_processes.packed(jobs, self.local_modules())
        yield from self._here([job for job in jobs if job not in packed], inputs)
        yield from worker_processes.run(packed, inputs, backend)


def _must_run_alone(job: Job) -> bool:
    """It has workers of its own, or uses liblinear's or libsvm's one generator per process."""
    for part in parts_of([step for _, step, _ in job.steps]):
        settings = [
            vars(part).get(name) for name in ("solver", "param_grid", "param_distributions")
        ]
        if (
            getattr(part, "n_jobs", None) not in (None, 1)
            or type(part).__name__ in ("LinearSVC", "LinearSVR")
            or getattr(part, "probability", None) is True
            or re.search("liblinear|probability|n_jobs", repr(settings))
        ):
            return True
    return False


def _generators() -> bytes:
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def _in_thread(job: Job, inputs: Inputs, config: dict[str, Any], errors: Any) -> FitResult | None:
    """None for a failure, which is then repeated outside the threads to tell its true cause."""
    unseeded = replace(job, fit_context=replace(job.fit_context, seed=None))
    with (
        sklearn.config_context(**config),
        np.errstate(**errors),
        thread_pools().limit(limits=job.cores, user_api="openmp"),
    ):
        try:
            return run_job(unseeded, inputs)
        except GateUsageError:
            return None
