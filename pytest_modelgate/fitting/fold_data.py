"""One fold's share of the data, on its way through the steps of a pipeline."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pytest_modelgate.data.containers import private_copy, take, take_pairs
from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.fitting.fit_warnings import RecordedWarning, recorded
from pytest_modelgate.fitting.pipeline_steps import Step
from pytest_modelgate.fitting.thread_limits import one_blas_thread, same_on_any_cores
from pytest_modelgate.models.boosters import one_thread_each
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors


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

    @property
    def target_shape(self) -> tuple[int, ...]:
        """That of one row's target. A tensor of one column is handed on as it came."""
        shape = tuple(self.y.shape[1:])
        return () if shape == (1,) else shape

    def fold_data(self, fold: Fold, row_sets: Iterable[str], pairwise: bool) -> FoldData:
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
            name: rows_of(self.variants.get(name, self.X), train if name == "train" else fold.test)
            for name in row_sets
        }
        return FoldData(rows_of(self.X, train), y, weight, groups, picked)


@dataclass(frozen=True)
class FitContext:
    """Where a fit runs, and how its errors name it."""

    where: str
    # None on threads, which share the global random generators.
    seed: int | None
    remote: bool = False

    @contextmanager
    def running(self, step: Step, what: str, raised: list[RecordedWarning]) -> Iterator[None]:
        can, on_thread = step.capabilities, self.seed is None
        with ExitStack() as stack:
            stack.enter_context(wrap_user_errors(f"{self.where}: {what}"))
            stack.enter_context(seeded(self.seed))
            if can.records_warnings or self.remote:
                stack.enter_context(recorded(raised, on_thread=on_thread))
            if (can.cache_key or can.is_thread_safe) and not on_thread:
                stack.enter_context(one_blas_thread())
            if can.cache_key:
                stack.enter_context(one_thread_each(step.model))
            stack.enter_context(same_on_any_cores(step.model))
            yield


@dataclass(frozen=True, eq=False)
class FoldData:
    X: Any
    y: Any
    weight: Array | None
    groups: Array | None
    # The rows to predict, by name.
    row_sets: dict[str, Any]
    fitted_steps: tuple[tuple[str, Any], ...] = ()
    raised: tuple[RecordedWarning, ...] = ()

    def copy(self) -> Self:
        """A step may change its input in place, so each model that shares the rows copies them."""
        row_sets = {name: private_copy(X) for name, X in self.row_sets.items()}
        return replace(self, X=private_copy(self.X), y=private_copy(self.y), row_sets=row_sets)

    def transformed(self, step: Step, context: FitContext) -> Self:
        """Fit a transformer on the training rows, and pass all the rows through it."""
        raised, model = list(self.raised), step.model
        with context.running(step, f"fitting the step {step.name!r}", raised):
            if hasattr(model, "fit_transform"):
                X = model.fit_transform(self.X, self.y)
            else:
                X = model.fit(self.X, self.y).transform(self.X)
        row_sets = {}
        for name, rows in self.row_sets.items():
            with context.running(step, f"the step {step.name!r}{under_change(name)}", raised):
                row_sets[name] = model.transform(rows)
        fitted = (*self.fitted_steps, (step.name, model))
        return replace(self, X=X, row_sets=row_sets, fitted_steps=fitted, raised=tuple(raised))


def under_change(rows: str) -> str:
    return "" if rows in ("test", "train") else f", under {rows.partition('#')[0]},"
