"""Where jobs run: here, on threads, or on a joblib backend. The scores are the same."""

import pickle
import random
import time
from collections.abc import Callable, Generator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.fit_warnings import recorded_by_thread
from pytest_modelgate.fitting.fold_data import Inputs
from pytest_modelgate.fitting.job import FitResult, Job, run_job
from pytest_modelgate.fitting.thread_limits import (
    at_most_cores,
    at_most_threads,
    one_blas_thread,
    thread_pools,
)
from pytest_modelgate.utils.user_code import seeded
lazy from pytest_modelgate.fitting import worker_processes

# Threads are used from the first fold on data with this many cells, or else after a slow fit.
_LARGE_DATA = 200_000
_SLOW_FIT_SECONDS = 0.25

# A warning that scikit-learn silences can slip out when another thread resets the filters.
# No thread-safe fit silences these common ones, so they need no second fit.
_TRUSTED_WARNINGS = {"ConvergenceWarning", "FutureWarning", "UserWarning"}

type Done = Generator[tuple[Job, FitResult]]


@dataclass
class Pace:
    """Whether the fits of an evaluation are slow enough to be worth threads."""

    is_slow: bool

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        return cls(bool(np.prod(getattr(inputs.X, "shape", 0)) >= _LARGE_DATA))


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

    def run(self, jobs: list[Job], inputs: Inputs, pace: Pace) -> Done:
        if self.backend_is_set:
            yield from self._elsewhere(jobs, inputs, n_jobs=get_active_backend()[1] or -1)
            return
        # User code may count on this process's state, so it goes to others only if the user asks.
        alone = [job for job in jobs if not job.is_thread_safe]
        own = [job for job in alone if any(s.capabilities.uses_processes for s in job.steps)]
        yield from self._thread_safe([job for job in jobs if job.is_thread_safe], inputs, pace)
        yield from self._here([job for job in alone if job not in own], inputs)
        if self.jobs is not None and self.cores > 1 and len(own) > 1:
            yield from self._elsewhere(own, inputs, n_jobs=self.cores, backend="loky")
        else:
            yield from self._here(own, inputs)

    def _here(self, jobs: list[Job], inputs: Inputs) -> Done:
        limited = self.neighbours > 1 or self.jobs is not None
        for job in jobs:
            with at_most_cores(self.cores) if limited else nullcontext():
                fit = run_job(job, inputs)
            job.steps.clear()  # They may be fitted now, and large.
            yield job, fit

    def _thread_safe(self, waiting: list[Job], inputs: Inputs, pace: Pace) -> Done:
        while waiting and not (pace.is_slow and self.cores > 1):
            start = time.perf_counter()
            yield from self._here([waiting.pop(0)], inputs)
            pace.is_slow = time.perf_counter() - start > _SLOW_FIT_SECONDS
        for batch, threads in self._rounds(waiting):
            needs_refit = yield from self._on_threads(batch, threads, inputs)
            yield from self._here(needs_refit, inputs)

    def _rounds(self, jobs: list[Job]) -> list[tuple[list[Job], int]]:
        """Jobs with their number of threads. Those left over join the last full round.

        So five folds on two cores take the time of two and a half, and not of three.
        """
        left_over = len(jobs) % self.cores
        first = max(0, len(jobs) - self.cores - left_over) if left_over else len(jobs)
        rounds = (jobs[:first], self.cores), (jobs[first:], len(jobs) - first)
        return [each for each in rounds if each[0]]

    def _on_threads(
        self, jobs: list[Job], threads: int, inputs: Inputs
    ) -> Generator[tuple[Job, FitResult], None, list[Job]]:
        """Returns the jobs to repeat alone, such as any that used a global random generator."""
        cores, np_errors = max(1, self.cores // threads), np.geterr()
        calls = (delayed(_in_thread)(replace(job, cores=cores), inputs, np_errors) for job in jobs)
        needs_refit = []
        with seeded(0), one_blas_thread(), recorded_by_thread():
            untouched = _generators()
            parallel = Parallel(threads, "threading", return_as="generator", batch_size=1)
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


def _generators() -> bytes:
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def _in_thread(job: Job, inputs: Inputs, np_errors: Any) -> FitResult | None:
    """None if another thread may have caused its error or warning. It is then repeated alone."""
    openmp = thread_pools().select(user_api="openmp")
    with np.errstate(**np_errors), at_most_threads(openmp, job.cores):
        try:
            fit = run_job(replace(job, context=replace(job.context, seed=None)), inputs)
        except GateUsageError:
            return None
    categories = {warning[1] for raised in fit.raised.values() for warning in raised}
    return fit if categories <= _TRUSTED_WARNINGS else None
