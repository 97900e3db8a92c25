"""Limits on the BLAS and OpenMP threads that a fit may use."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from pytest_modelgate.models.reachable_objects import reachable

_JOBLIB_CORES = "LOKY_MAX_CPU_COUNT"
# The modules that search for neighbours or run k-means.
_DEPENDS_ON_THREADS = re.compile(
    r"sklearn\.(neighbors|cluster|mixture|manifold|semi_supervised|preprocessing\._discretization)"
    r"|imblearn\.(over_sampling|under_sampling|combine)"
)


def thread_pools() -> Any:
    return _thread_pools(len(sys.modules))


@lru_cache(1)
def _thread_pools(module_count: int) -> Any:
    """Looked up again after an import, which may have loaded another BLAS or OpenMP library."""
    return ThreadpoolController()


def same_on_any_cores(model: Any) -> Any:
    """One OpenMP thread for a model whose ties or sums depend on the order of its threads."""
    for part in reachable(model):
        for kind in (part if isinstance(part, type) else type(part)).__mro__:
            if _DEPENDS_ON_THREADS.match(str(kind.__module__)):
                return thread_pools().limit(limits=1, user_api="openmp")
    return nullcontext()


@contextmanager
def at_most_cores(cores: int) -> Iterator[None]:
    """LightGBM ignores the limit on OpenMP, and asks joblib how many cores there are."""
    before = os.environ.get(_JOBLIB_CORES)
    os.environ[_JOBLIB_CORES] = str(cores)
    try:
        with at_most_threads(thread_pools(), cores):
            yield
    finally:
        del os.environ[_JOBLIB_CORES]
        os.environ.update({_JOBLIB_CORES: before} if before else {})


def at_most_threads(pools: ThreadpoolController, threads: int) -> Any:
    """Never more than they have now, so that a limit such as OMP_NUM_THREADS=1 still holds."""
    limits = {each["prefix"]: min(each["num_threads"], threads) for each in pools.info()}
    return pools.limit(limits=limits)


def one_blas_thread() -> Any:
    """The last digits of a sum depend on the number of threads, so it is fixed at one."""
    return thread_pools().limit(limits=1, user_api="blas")
