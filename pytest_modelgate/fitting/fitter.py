"""Fitting models on folds, doing nothing that has been done already."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import batched

from pytest_modelgate.fitting import library, outputs
from pytest_modelgate.fitting.cut import Cut, Inputs, Manner
from pytest_modelgate.fitting.fingerprint import fingerprint
from pytest_modelgate.fitting.job import Fit, Job, add_outputs, parts_for
from pytest_modelgate.fitting.plan import Plan, surroundings
from pytest_modelgate.fitting.recipe import Recipe, with_seeded_encoders
from pytest_modelgate.fitting.store import Store
from pytest_modelgate.fitting.untrained import untrained
from pytest_modelgate.fitting.workers import Workers
from pytest_modelgate.inputs.folds import Fold

# Fitted models stay with an evaluation that the user holds only while they are this small in all.
KEPT_BYTES = 32 * 2**20
_FOLDS_AT_ONCE = 64

# Given the number of fits, a context in which to report how many are done.
type Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class Order:
    """What is wanted from each fit, by the name of the part."""

    wants: list[tuple[str, tuple[str, ...]]]
    wanted_elsewhere: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    every_output: bool = False
    keep_small_models: bool = False
    keep_last_model: bool = False


@dataclass(frozen=True)
class Fitter:
    seed: int = 0
    store: Store | None = None
    workers: Workers = field(default_factory=Workers)
    progress: Progress = lambda _: nullcontext(lambda done: None)

    def fit(
        self, recipes: dict[str, Recipe], inputs: Inputs, folds: list[Fold], order: Order
    ) -> dict[str, list[Fit]]:
        """Each recipe's fit on each fold."""
        run = _Run(self, recipes, inputs, folds, order)
        with ExitStack() as stack:
            for name, recipe in recipes.items():
                stack.enter_context(untrained(name, recipe, inputs))
            run.fit_all(stack.enter_context(self.progress(len(recipes) * len(folds))))
        return {name: [run.done[name, at] for at in range(len(folds))] for name in recipes}

    def add_output(
        self,
        name: str,
        recipe: Recipe,
        inputs: Inputs,
        folds: list[Fold],
        fits: list[Fit],
        want: tuple[str, tuple[str, ...]],
    ) -> None:
        """For a question that no gate announced: ask the kept models, or else fit again."""
        if any(fit.model is None for fit in fits):
            again = self.fit({name: recipe}, inputs, folds, Order([want]))[name]
            for fit, other in zip(fits, again, strict=True):
                fit.outputs, fit.raised = other.outputs | fit.outputs, other.raised | fit.raised
                fit.reused &= other.reused
            return
        run = _Run(self, {name: recipe}, inputs, folds, Order([want]))
        plan = run.plan(recipe)
        for at, (fit, fold) in enumerate(zip(fits, folds, strict=True)):
            manner = replace(run.manner(name, at), is_library=all(plan.marks))
            cut = inputs.cut(fold, [want[0]], plan.pairwise)
            add_outputs(fit, fit.model, cut, [want], inputs, manner)
            # Stored for the next run, but only if nothing has changed since the fit.
            if self.store and fit.key and fit.key == run.key(plan, at, None):
                self.store.put(fit.key, fit)

    def key(self, marks: object, rows: str | None, fold: Fold | None) -> str | None:
        if self.store is None or rows is None:
            return None
        split = None if fold is None else [fold.test, fold.listed_train]
        return fingerprint([marks, rows, split, surroundings(self.seed)])


def _described(rows: Inputs | Cut, inputs: Inputs) -> list[object]:
    return [rows.X, rows.y, rows.weight, rows.groups, inputs.target.task, inputs.target.classes]


class _Run:
    def __init__(
        self,
        fitter: Fitter,
        recipes: dict[str, Recipe],
        inputs: Inputs,
        folds: list[Fold],
        order: Order,
    ) -> None:
        self.fitter, self.recipes, self.inputs = fitter, recipes, inputs
        self.folds, self.order = folds, order
        self.unpatched = library.is_unpatched()
        self.remote = fitter.workers.backend_is_set
        examples = [Plan.of(recipe.example, self.unpatched) for recipe in recipes.values()]
        from_raw_rows = any(all(plan.marks) for plan in examples)
        self.rows = fingerprint(_described(inputs, inputs)) if from_raw_rows else None
        # Rows that hold the user's own objects put user code into every fit.
        self.unpatched &= self.rows is not None or not from_raw_rows
        holds_cuts = len(examples) > 1 or examples[0].head > 0
        self.at_once = fitter.workers.cores if holds_cuts else _FOLDS_AT_ONCE
        self.done: dict[tuple[str, int], Fit] = {}

    def fit_all(self, show: Callable[[int], None]) -> None:
        at_once = len(self.folds) if self.remote else self.at_once
        for batch in batched(range(len(self.folds)), at_once, strict=False):
            jobs = {job: slot for at in batch for job, slot in self._jobs(at)}
            # Closed at once on Ctrl-C, so that what the workers changed is put back.
            with closing(self.fitter.workers.run(list(jobs), self.inputs)) as results:
                for job, fit in results:
                    name, at, fit.key = jobs.pop(job)
                    self.done[name, at] = fit
                    if fit.key and self.fitter.store:
                        self.fitter.store.put(fit.key, fit)
                    show(len(self.done))

    def plan(self, recipe: Recipe) -> Plan:
        model = with_seeded_encoders(recipe.fresh(), recipe.seed, self.inputs.target.task)
        return Plan.of(model, self.unpatched)

    def _jobs(self, at: int) -> Iterator[tuple[Job, tuple[str, int, str | None]]]:
        """The jobs that one fold still needs, with the first steps that they share done."""
        plans = {name: self.plan(recipe) for name, recipe in self.recipes.items()}
        prefixes = {name: plan.prefixes() for name, plan in plans.items()}
        cuts: dict[object, Cut] = {}

        def cut_after(name: str, count: int) -> Cut:
            plan, fold = plans[name], self.folds[at]
            if count == 0:
                return self.inputs.cut(
                    fold, parts_for(self.order.wants, self.inputs), plan.pairwise
                )
            if (prefix := prefixes[name][count - 1]) not in cuts:
                step_name, step, is_library = plan.steps_from(count - 1)[0]
                before = cut_after(name, count - 1)
                manner = replace(self.manner(name, at), is_library=is_library)
                cuts[prefix] = (before.copy() if count > 1 else before).through(
                    step_name, step, manner
                )
            return cuts[prefix]

        missing = {}
        for name, plan in plans.items():
            head = 0 if self.remote else plan.head
            key = self.key(plan, at, cut_after(name, head) if head else None)
            fit = self.fitter.store.get(key) if key and self.fitter.store else None
            if fit and not fit.lacks(self._required(head)) and self._keep(at) != float("inf"):
                self.done[name, at] = fit
            else:
                missing[name] = (head, key)
        sharers = Counter(prefix for name in missing for prefix in prefixes[name])
        for name, (head, key) in missing.items():
            shared = 0 if self.remote else sum(sharers[prefix] > 1 for prefix in prefixes[name])
            start = max(head, shared)
            job = Job(
                self.folds[at],
                plans[name].steps_from(start),
                cut_after(name, start) if start else None,
                plans[name].pairwise,
                self.manner(name, at),
                self.order.wants,
                self._spare(head, key),
                self._keep(at),
            )
            yield job, (name, at, key)

    def key(self, plan: Plan, at: int, cut: Cut | None) -> str | None:
        if cut is None:
            return (
                self.fitter.key(plan.marks, self.rows, self.folds[at]) if all(plan.marks) else None
            )
        rows = fingerprint([_described(cut, self.inputs), cut.parts, [list(r) for r in cut.raised]])
        return self.fitter.key(plan.marks[plan.head :], rows, None)

    def _gives_everything(self, head: int) -> bool:
        # A reused fit has no model to ask later, and a refit would run the user's steps again.
        return self.order.every_output or (head > 0 and self.order.keep_small_models)

    def _required(self, head: int) -> list[tuple[str, tuple[str, ...]]]:
        return self.order.wants + (outputs.EVERY if self._gives_everything(head) else [])

    def _spare(self, head: int, key: str | None) -> list[tuple[str, tuple[str, ...]]]:
        if self._gives_everything(head):
            return outputs.EVERY
        return self.order.wanted_elsewhere if key else []

    def _keep(self, at: int) -> float:
        if self.order.keep_last_model and at == len(self.folds) - 1:
            return float("inf")
        return KEPT_BYTES / len(self.folds) if self.order.keep_small_models else 0

    def manner(self, name: str, at: int) -> Manner:
        return Manner(place(name, at, len(self.folds)), self.fitter.seed, is_library=False)


def place(name: str, at: int, folds: int) -> str:
    return f"{name}, fold {at + 1} of {folds}" if folds > 1 else name
