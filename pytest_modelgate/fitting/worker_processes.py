"""Running jobs in other processes, on this machine or on a cluster."""

import pickle
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

import cloudpickle
import joblib
import numpy as np
import sklearn
from joblib.parallel import get_active_backend

from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting.fold_data import Inputs
from pytest_modelgate.fitting.job import FitResult, Job, run_job
from pytest_modelgate.fitting.thread_limits import at_most_cores

_ATTEMPTS = 3
# A worker's threads share the global generators and warning filters, so its fits take turns.
_one_fit_at_a_time = threading.Lock()


def packed(jobs: list[Job], local_modules: list[ModuleType]) -> dict[Job, bytes]:
    """The jobs that can be pickled. Code from test modules is included: workers lack it."""
    payloads = {}
    with ExitStack() as stack:
        for module in local_modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        for job in (job for job in jobs if job.keep_bytes != float("inf")):
            # A fitted model does not come back, so it gives all its outputs on the worker.
            context, keep = replace(job.context, remote=True), min(job.keep_bytes, 1)
            away = replace(job, context=context, keep_bytes=keep, share_bytes=0)
            with suppress(Exception):
                payloads[job] = cloudpickle.dumps(away)
    return payloads


def run(
    payloads: dict[Job, bytes], inputs: Inputs, backend: dict[str, Any]
) -> Generator[tuple[Job, FitResult]]:
    waiting, losses = dict(payloads), 0
    errors: list[GateUsageError] = []
    while waiting and not errors:
        try:
            results = _results(list(waiting.values()), inputs, backend)
            for job, fit in zip(list(waiting), results, strict=True):
                del waiting[job]
                if isinstance(fit, GateUsageError):
                    errors.append(fit)
                else:
                    yield job, fit
        except Exception as error:  # A lost worker; its jobs are given out again.
            losses += 1
            if losses == _ATTEMPTS:
                raise ModelError(
                    f"{next(iter(waiting)).context.where}: the worker process was lost "
                    f"{_ATTEMPTS} times ({type(error).__name__}). The model may crash it or "
                    f"run out of memory; fit it in this process to see.\n{error}"
                ) from error
    if errors:
        raise errors[0]


def _results(
    payloads: list[bytes], inputs: Inputs, backend: dict[str, Any]
) -> Iterator[FitResult | GateUsageError]:
    # Not sklearn.utils.parallel: it would send the test's warning filters, which may not pickle.
    context = (sklearn.get_config(), np.geterr())
    active = get_active_backend()[0]
    if client := getattr(active, "client", None):
        # joblib waits forever for a Dask task whose worker or data is lost; the client does not.
        (shared,) = client.scatter([inputs], hash=False)
        tasks = [client.submit(_on_worker, each, shared, *context, pure=False) for each in payloads]
        yield from (task.result() for task in tasks)
    else:
        streams = "backend" in backend or active.supports_return_generator
        return_as = "generator" if streams else "list"
        parallel = joblib.Parallel(return_as=return_as, batch_size=1, max_nbytes=None, **backend)
        yield from parallel(joblib.delayed(_on_worker)(each, inputs, *context) for each in payloads)


def _on_worker(
    payload: bytes, inputs: Inputs, config: dict[str, Any], errors: Any
) -> FitResult | GateUsageError:
    with (
        _one_fit_at_a_time,
        sklearn.config_context(**config),
        np.errstate(**errors),
        joblib.parallel_config("threading", n_jobs=1),
        at_most_cores(1),
    ):
        try:
            return replace(run_job(pickle.loads(payload), inputs), model=None)
        except GateUsageError as error:
            return error
