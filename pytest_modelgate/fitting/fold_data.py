"""One fold's share of the data, on its way through the steps of a pipeline."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from pytest_modelgate.data.containers import private_copy, take, take_pairs
from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.fitting.fit_warnings import RecordedWarning, recorded
from pytest_modelgate.models.reachable_objects import reachable
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors

thread_pools = cache(ThreadpoolController)
# The modules that search for neighbours or run k-means.
_DEPENDS_ON_THREADS = re.compile(
    r"sklearn\.(neighbors|cluster|mixture|manifold|semi_supervised|preprocessing\._discretization)"
    r"|imblearn\.(over_sampling|under_sampling|combine)"
)


@dataclass(frozen=True, eq=False)
class Inputs:
    """All the rows, which every fold of an evaluation shares."""

    X: Any
    y: Any
    target: Target
    weight: Array | None
    groups: Array | None
    # Changed copies of X, by name.
    variants: dict[str, Any] = field(default_factory=dict)

    def fold_data(self, fold: Fold, parts: Iterable[str], pairwise: bool) -> FoldData:
        train = fold.train
        # A wrapper may work out the kernel itself, from plain rows.
        pairwise = pairwise and np.shape(take(self.X, train[:1]))[1:] == (fold.rows,)

        def rows_of(X: Any, rows: Array) -> Any:
            # Of a precomputed kernel, only the columns of training rows may be used.
            return take_pairs(X, rows, train) if pairwise else take(X, rows)

        y, weight, groups = (
            None if each is None else take(each, train)
            for each in (self.y, self.weight, self.groups)
        )
        picked = {
            part: rows_of(self.variants.get(part, self.X), train if part == "train" else fold.test)
            for part in parts
        }
        return FoldData(rows_of(self.X, train), y, weight, groups, picked)


@dataclass(frozen=True)
class FitContext:
    """How one piece of a model is run."""

    where: str
    # None in threads, which share the global generators.
    seed: int | None
    is_library: bool
    remote: bool = False

    @contextmanager
    def running(self, model: Any, what: str, raised: list[RecordedWarning]) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(wrap_user_errors(f"{self.where}: {what}"))
            stack.enter_context(seeded(self.seed))
            if self.is_library or self.remote:
                stack.enter_context(recorded(raised))
            if self.is_library and self.seed is not None:
                stack.enter_context(one_blas_thread())
            stack.enter_context(same_on_any_cores(model))
            yield


def same_on_any_cores(model: Any) -> Any:
    """One OpenMP thread for a model that breaks ties, or adds up, in the order of its threads."""
    for part in reachable(model):
        for kind in (part if isinstance(part, type) else type(part)).__mro__:
            if _DEPENDS_ON_THREADS.match(str(kind.__module__)):
                return thread_pools().limit(limits=1, user_api="openmp")
    return nullcontext()


def one_blas_thread() -> Any:
    """Sums differ in their last digits with the number of threads, so it is always the same."""
    return thread_pools().limit(limits=1, user_api="blas")


@dataclass(frozen=True, eq=False)
class FoldData:
    X: Any
    y: Any
    weight: Array | None
    groups: Array | None
    # The rows to predict, by name.
    parts: dict[str, Any]
    fitted_steps: tuple[tuple[str, Any], ...] = ()
    raised: tuple[RecordedWarning, ...] = ()

    def copy(self) -> Self:
        """For one of several users, since a step may work in place."""
        parts = {name: private_copy(X) for name, X in self.parts.items()}
        return replace(self, X=private_copy(self.X), y=private_copy(self.y), parts=parts)

    def through(self, name: str, step: Any, fit_context: FitContext) -> Self:
        """Fit a transformer on the training rows, and pass everything through it."""
        raised = list(self.raised)
        with fit_context.running(step, f"fitting the step {name!r}", raised):
            if hasattr(step, "fit_transform"):
                X = step.fit_transform(self.X, self.y)
            else:
                X = step.fit(self.X, self.y).transform(self.X)
        parts = {}
        for part, rows in self.parts.items():
            with fit_context.running(step, f"the step {name!r}{on_part(part)}", raised):
                parts[part] = step.transform(rows)
        fitted = (*self.fitted_steps, (name, step))
        return replace(self, X=X, parts=parts, fitted_steps=fitted, raised=tuple(raised))


def on_part(part: str) -> str:
    return "" if part in ("test", "train") else f", under {part.partition('#')[0]},"
