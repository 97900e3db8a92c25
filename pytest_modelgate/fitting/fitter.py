"""Fitting models on folds, reusing cached fits and shared pipeline steps."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import batched

from sklearn.pipeline import Pipeline

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.cache import FitCache
from pytest_modelgate.fitting.cache_keys import Entry, FoldKeys
from pytest_modelgate.fitting.fold_data import FitContext, FoldData, Inputs
from pytest_modelgate.fitting.job import FitResult, Job, add_outputs, row_sets_for
from pytest_modelgate.fitting.kept_models import KeptModels
from pytest_modelgate.fitting.parallel import Pace, Workers
from pytest_modelgate.fitting.pipeline_steps import Step, prefixes, steps_of, uncached_count
from pytest_modelgate.fitting.pretrained_check import refusing_trained
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.models import fold_params
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.introspection import is_pairwise, last_step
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
    # Set if some test needs more of a model than its outputs for the test rows.
    kept: KeptModels | None = None

    def fit(
        self,
        factories: dict[str, EstimatorFactory],
        inputs: Inputs,
        folds: list[Fold],
        required: RequiredOutputs,
        which: Sequence[int] | None = None,
    ) -> dict[str, list[FitResult]]:
        """Each model's fit on each fold, or on the folds that `which` numbers."""
        which = range(len(folds)) if which is None else which
        run = _Run(self, factories, inputs, folds, required)
        with self.cache.taking_turns(run.keys.of_models()) if self.cache else nullcontext():
            with ExitStack() as stack:
                for name, factory in factories.items():
                    fold_params.refuse_validation_on_tested_rows(factory.params, inputs.X)
                    factory.passed_memory_check |= run.was_checked(name)
                    stack.enter_context(refusing_trained(name, factory, inputs))
                run.fit_all(which, stack.enter_context(self.progress(len(factories) * len(which))))
            run.mark_as_checked()
        return {name: [run.done[name, at] for at in which] for name in factories}

    def folds_in_one_go(self, factory: EstimatorFactory) -> int:
        """How many take no longer than one."""
        last = Step.of("model", last_step(factory.example), factory, is_unpatched=True)
        return self.workers.cores if last.capabilities.is_thread_safe else 1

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
            again = self.fit({name: factory}, inputs, folds, required, range(len(fits)))[name]
            for fit, other in zip(fits, again, strict=True):
                fit.outputs, fit.raised = other.outputs | fit.outputs, other.raised | fit.raised
                fit.reused &= other.reused
            return
        run = _Run(self, {name: factory}, inputs, folds, required)
        steps, whole = run.steps(name), run.whole(name)
        row_sets = [str(rows) for rows, _ in required.outputs]
        for at, fit in enumerate(fits):
            data = inputs.fold_data(folds[at], row_sets, run.pairwise[name])
            step = replace(whole, model=fit.model)
            add_outputs(fit, step, data, required.outputs, inputs, run.context(name, at))
            # Stored for the next run, but only if nothing has changed since the fit.
            entry = run.keys.of_fold(name, steps, folds[at], None) if fit.key else None
            if entry and entry.key == fit.key:
                run.store(entry, fit)


@dataclass(frozen=True)
class _Place:
    """Where the result of a job belongs."""

    name: str
    at: int
    entry: Entry | None
    # The first steps, which the entry does not cover.
    own_steps: int


@dataclass
class _Run:
    fitter: Fitter
    factories: dict[str, EstimatorFactory]
    inputs: Inputs
    folds: list[Fold]
    required: RequiredOutputs

    def __post_init__(self) -> None:
        self.keys = FoldKeys(self.factories, self.inputs, self.fitter.cache is not None)
        self.pairwise = {name: is_pairwise(each.example) for name, each in self.factories.items()}
        examples = list(self.keys.examples.values())
        holds_rows = len(examples) > 1 or uncached_count(examples[0]) > 0
        self.at_once = self.fitter.workers.cores if holds_rows else _FOLDS_AT_ONCE
        self.remote = self.fitter.workers.backend_is_set
        self.done: dict[tuple[str, int], FitResult] = {}

    def was_checked(self, name: str) -> bool:
        """Whether a model with a `cache_key` has passed the checks that follow its fits."""
        key, cache = self.keys.of_checks(name), self.fitter.cache
        return bool(key and cache and cache.get(key))

    def mark_as_checked(self) -> None:
        for name in self.factories:
            if self.fitter.cache and (key := self.keys.of_checks(name)):
                self.fitter.cache.put(key, FitResult(()))

    def fit_all(self, which: Sequence[int], show: Callable[[int], None]) -> None:
        # Those checks look at what a fit leaves behind, so until they pass, one fold is fitted.
        unchecked = (n for n in self.factories if self.keys.of_checks(n))
        self._afresh = {(name, which[-1]) for name in unchecked if not self.was_checked(name)}
        pace = Pace.of(self.inputs)
        batches = list(batched(which, len(which) if self.remote else self.at_once, strict=False))
        if len(batches) > 1 and len(batches[-1]) < self.at_once:  # It would leave cores idle.
            batches[-2:] = [batches[-2] + batches[-1]]
        for batch in batches:
            jobs = {job: place for at in batch for job, place in self._jobs(at)}
            # Closed at once on Ctrl-C, so that what the workers changed is put back.
            with closing(self.fitter.workers.run(list(jobs), self.inputs, pace)) as results:
                for job, fit in results:
                    self._finish(jobs.pop(job), fit)
                    show(len(self.done))

    def _finish(self, place: _Place, fit: FitResult) -> None:
        self.done[place.name, place.at] = fit
        if place.entry is None:
            return
        fit.key = place.entry.key
        self.store(place.entry, fit)
        if self.fitter.kept and fit.model is not None and fit.size:
            tail = fit.model[place.own_steps :] if place.own_steps else fit.model
            self.fitter.kept.put(fit.key, tail, fit.size)
            if fit.size > self._keep_bytes(place.at):
                fit.model = None

    def store(self, entry: Entry, fit: FitResult) -> None:
        assert self.fitter.cache is not None
        self.fitter.cache.put(entry.key, entry.to_store(fit))

    def steps(self, name: str) -> list[Step]:
        factory = self.factories[name]
        model = with_seeded_encoders(
            factory.fresh(), factory.seed, self.inputs.target.one_class_per_row
        )
        return steps_of(model, factory, self.keys.is_unpatched(name))

    def whole(self, name: str) -> Step:
        factory = self.factories[name]
        return Step.of(name, factory.example, factory, self.keys.is_unpatched(name))

    def _jobs(self, at: int) -> Iterator[tuple[Job, _Place]]:
        """The jobs that one fold still needs. The first steps that they share are fitted here."""
        steps = {name: self.steps(name) for name in self.factories}
        shared_keys = {name: prefixes(steps[name], self.pairwise[name]) for name in steps}
        transformed: dict[object, FoldData] = {}
        fold, keep = self.folds[at], self._keep_bytes(at)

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
        for name, factory in self.factories.items():
            count = 0 if self.remote else uncached_count(steps[name])
            own = 0 if factory.declared_key else count
            data = data_after(name, own) if own else None
            place = _Place(name, at, self.keys.of_fold(name, steps[name][own:], fold, data), own)
            required = self._required(place)
            if fit := self._reused(place, required, lambda p: data_after(p.name, p.own_steps)):
                self.done[name, at] = fit
            else:
                missing[name] = (count, place, required)
        users = Counter(prefix for name in missing for prefix in shared_keys[name])
        for name, (count, place, required) in missing.items():
            shared = 0 if self.remote else sum(users[prefix] > 1 for prefix in shared_keys[name])
            start, context = max(count, shared), self.context(name, at)
            data = data_after(name, start) if start else None
            job = Job(fold, steps[name][start:], data, self.pairwise[name], context, required, keep)
            if place.entry and self.fitter.kept:
                job = replace(job, share_bytes=self.fitter.kept.max_bytes / len(self.folds))
            if params := self.factories[name].params:
                job = replace(job, params=fold_params.for_rows(params, self.inputs.X, fold.train))
            yield job, place

    def _required(self, place: _Place) -> RequiredOutputs:
        required = self.required
        # A reused fit has no model to ask later, and a refit would run the user's code again.
        runs_user_code = place.own_steps or self.factories[place.name].declared_key
        if required.every_output or (runs_user_code and required.open_ended):
            others = required.optional if place.entry else ()
            return replace(required, optional=(*outputs.EVERY, *others), every_output=True)
        return required if place.entry else replace(required, optional=())

    def _reused(
        self, place: _Place, required: RequiredOutputs, rows: Callable[[_Place], FoldData]
    ) -> FitResult | None:
        """From the cache, and for any outputs that it lacks, from a model that was kept."""
        name, at, entry = place.name, place.at, place.entry
        cache, kept = self.fitter.cache, self.fitter.kept
        if not (entry and cache and (stored := cache.get(entry.key))) or (name, at) in self._afresh:
            return None
        fit = entry.from_store(stored)
        wanted = (*required.outputs, *(outputs.EVERY if required.every_output else ()))
        needs_model = self._keep_bytes(at) == float("inf")
        if not (needs_model or fit.missing(wanted, self.inputs.target)):
            return fit
        if kept is None or (model := kept.get(entry.key)) is None:
            return None
        data, step = rows(place), replace(self.whole(name), model=model)
        if place.own_steps:
            step = replace(self.keys.examples[name][-1], model=model)
        add_outputs(fit, step, data, required.outputs, self.inputs, self.context(name, at))
        self.store(entry, fit)
        if needs_model:
            fit.model = Pipeline([*data.fitted_steps, *model.steps]) if place.own_steps else model
        return fit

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
