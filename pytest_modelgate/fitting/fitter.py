"""Fitting models on folds, reusing cached fits and shared pipeline steps."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import batched

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.cache import FitCache
from pytest_modelgate.fitting.fold_data import FitContext, FoldData, Inputs
from pytest_modelgate.fitting.job import FitResult, Job, add_outputs, row_sets_for
from pytest_modelgate.fitting.parallel import Workers
from pytest_modelgate.fitting.pipeline_steps import (
    Step,
    cache_keys,
    environment,
    prefixes,
    steps_of,
    uncached_count,
)
from pytest_modelgate.fitting.pretrained_check import refusing_trained
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.models import cacheability, fold_params
from pytest_modelgate.models.adapter import Capabilities
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.introspection import is_pairwise
from pytest_modelgate.models.scikit_learn import with_seeded_encoders

# An evaluation that the user holds keeps its fitted models, up to this size in total.
KEPT_BYTES = 32 * 2**20
_FOLDS_AT_ONCE = 64

# Given the number of fits, a context in which to report how many are done.
type Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class Fitter:
    seed: int = 0
    cache: FitCache | None = None
    workers: Workers = field(default_factory=Workers)
    progress: Progress = lambda _: nullcontext(lambda done: None)

    def fit(
        self,
        factories: dict[str, EstimatorFactory],
        inputs: Inputs,
        folds: list[Fold],
        required: RequiredOutputs,
    ) -> dict[str, list[FitResult]]:
        """Each model's fit on each fold."""
        run = _Run(self, factories, inputs, folds, required)
        with ExitStack() as stack:
            for name, factory in factories.items():
                fold_params.refuse_validation_on_tested_rows(factory.params, inputs.X)
                stack.enter_context(refusing_trained(name, factory, inputs))
            run.fit_all(stack.enter_context(self.progress(len(factories) * len(folds))))
        return {name: [run.done[name, at] for at in range(len(folds))] for name in factories}

    def add_output(
        self,
        name: str,
        factory: EstimatorFactory,
        inputs: Inputs,
        folds: list[Fold],
        fits: list[FitResult],
        required: RequiredOutputs,
    ) -> None:
        """For an output that no gate announced: ask the kept models, or else fit again."""
        if any(fit.model is None for fit in fits):
            again = self.fit({name: factory}, inputs, folds, required)[name]
            for fit, other in zip(fits, again, strict=True):
                fit.outputs, fit.raised = other.outputs | fit.outputs, other.raised | fit.raised
                fit.reused &= other.reused
            return
        run = _Run(self, {name: factory}, inputs, folds, required)
        steps, whole = run.steps(name), Step.of(name, factory.example, run.is_unpatched)
        row_sets = [str(rows) for rows, _ in required.outputs]
        for at, (fit, fold) in enumerate(zip(fits, folds, strict=True)):
            data = inputs.fold_data(fold, row_sets, run.pairwise[name])
            step = replace(whole, model=fit.model)
            add_outputs(fit, step, data, required.outputs, inputs, run.context(name, at))
            # Stored for the next run, but only if nothing has changed since the fit.
            if self.cache and fit.key and fit.key == run.key(name, steps, at, None):
                self.cache.put(fit.key, fit)


def _fit_arguments(rows: Inputs | FoldData, inputs: Inputs) -> list[object]:
    return [rows.X, rows.y, rows.weight, rows.groups, inputs.target.task, inputs.target.classes]


@dataclass
class _Run:
    fitter: Fitter
    factories: dict[str, EstimatorFactory]
    inputs: Inputs
    folds: list[Fold]
    required: RequiredOutputs

    def __post_init__(self) -> None:
        self.is_unpatched = cacheability.is_unpatched()
        self.pairwise = {name: is_pairwise(each.example) for name, each in self.factories.items()}
        examples = [steps_of(each.example, self.is_unpatched) for each in self.factories.values()]
        hashes_rows = any(all(cache_keys(steps)) for steps in examples)
        self.rows = fingerprint(_fit_arguments(self.inputs, self.inputs)) if hashes_rows else None
        # Rows that hold the user's own objects put user code into every fit.
        self.is_unpatched &= self.rows is not None or not hashes_rows
        holds_rows = len(examples) > 1 or uncached_count(examples[0]) > 0
        self.at_once = self.fitter.workers.cores if holds_rows else _FOLDS_AT_ONCE
        self.remote = self.fitter.workers.backend_is_set
        self.done: dict[tuple[str, int], FitResult] = {}

    def fit_all(self, show: Callable[[int], None]) -> None:
        at_once = len(self.folds) if self.remote else self.at_once
        for batch in batched(range(len(self.folds)), at_once, strict=False):
            jobs = {job: slot for at in batch for job, slot in self._jobs(at)}
            # Closed at once on Ctrl-C, so that what the workers changed is put back.
            with closing(self.fitter.workers.run(list(jobs), self.inputs)) as results:
                for job, fit in results:
                    name, at, fit.key = jobs.pop(job)
                    self.done[name, at] = fit
                    if fit.key and self.fitter.cache:
                        self.fitter.cache.put(fit.key, fit)
                    show(len(self.done))

    def steps(self, name: str) -> list[Step]:
        factory = self.factories[name]
        model = with_seeded_encoders(
            factory.fresh(), factory.seed, self.inputs.target.one_class_per_row
        )
        # The parameters may be meant for any step, and may hold the user's callbacks.
        return (
            [Step("model", model, Capabilities())]
            if factory.params
            else steps_of(model, self.is_unpatched)
        )

    def _jobs(self, at: int) -> Iterator[tuple[Job, tuple[str, int, str | None]]]:
        """The jobs that one fold still needs. The first steps that they share are fitted here."""
        steps = {name: self.steps(name) for name in self.factories}
        shared_keys = {name: prefixes(steps[name], self.pairwise[name]) for name in steps}
        transformed: dict[object, FoldData] = {}
        fold, cache, keep = self.folds[at], self.fitter.cache, self._keep_bytes(at)

        def data_after(name: str, count: int) -> FoldData:
            if count == 0:
                row_sets = row_sets_for(self.required, self.inputs)
                return self.inputs.fold_data(fold, row_sets, self.pairwise[name])
            if (key := shared_keys[name][count - 1]) not in transformed:
                data = data_after(name, count - 1)
                data = data.copy() if count > 1 else data
                transformed[key] = data.transformed(steps[name][count - 1], self.context(name, at))
            return transformed[key]

        missing = {}
        for name in steps:
            count = 0 if self.remote else uncached_count(steps[name])
            key = self.key(
                name, steps[name][count:], at, data_after(name, count) if count else None
            )
            wanted, optional = self.required.outputs, self.required.optional if key else ()
            # A reused fit has no model to ask later, and a refit would run the user's steps again.
            if self.required.every_output or (count and self.required.open_ended):
                wanted, optional = (*wanted, *outputs.EVERY), tuple(outputs.EVERY)
            fit = cache.get(key) if key and cache else None
            if fit and not fit.missing(wanted, self.inputs.target) and keep != float("inf"):
                self.done[name, at] = fit
            else:
                missing[name] = (count, key, replace(self.required, optional=optional))
        users = Counter(prefix for name in missing for prefix in shared_keys[name])
        for name, (count, key, required) in missing.items():
            shared = 0 if self.remote else sum(users[prefix] > 1 for prefix in shared_keys[name])
            start, context = max(count, shared), self.context(name, at)
            data = data_after(name, start) if start else None
            job = Job(fold, steps[name][start:], data, self.pairwise[name], context, required, keep)
            if params := self.factories[name].params:
                job = replace(job, params=fold_params.for_rows(params, self.inputs.X, fold.train))
            yield job, (name, at, key)

    def key(self, name: str, steps: list[Step], at: int, data: FoldData | None) -> str | None:
        """The cache key for these steps, fitted on `data` or else on the fold's raw rows."""
        if self.fitter.cache is None or not all(cache_keys(steps)):
            return None
        rows, split = self.rows, [self.folds[at].test, self.folds[at].listed_train]
        if data is not None:
            described = [_fit_arguments(data, self.inputs), data.row_sets, data.raised]
            rows, split = fingerprint(described), []
        seed = self.factories[name].seed
        return rows and fingerprint([cache_keys(steps), rows, split, environment(seed)])

    def _keep_bytes(self, at: int) -> float:
        if self.required.every_model or (self.required.model and at == len(self.folds) - 1):
            return float("inf")
        return KEPT_BYTES / len(self.folds) if self.required.open_ended else 0

    def context(self, name: str, at: int) -> FitContext:
        return FitContext(fold_name(name, at, self.folds), self.factories[name].seed)


def fold_name(name: str, at: int, folds: list[Fold]) -> str:
    if folds[at].name:
        return f"{name}, {folds[at].name}"
    return f"{name}, fold {at + 1} of {len(folds)}" if len(folds) > 1 else name
