"""Fitting models on folds, doing nothing that has been done already."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import batched

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.fitting import outputs
from pytest_modelgate.fitting.cache import FitCache
from pytest_modelgate.fitting.fold_data import FitContext, FoldData, Inputs
from pytest_modelgate.fitting.job import FitResult, Job, add_outputs, parts_for
from pytest_modelgate.fitting.parallel import Workers
from pytest_modelgate.fitting.pipeline_steps import PipelineSteps, surroundings
from pytest_modelgate.fitting.pretrained_check import untrained
from pytest_modelgate.models import cacheability
from pytest_modelgate.models.estimator_factory import EstimatorFactory, with_seeded_encoders
from pytest_modelgate.models.fingerprint import fingerprint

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
    cache: FitCache | None = None
    workers: Workers = field(default_factory=Workers)
    progress: Progress = lambda _: nullcontext(lambda done: None)

    def fit(
        self,
        factories: dict[str, EstimatorFactory],
        inputs: Inputs,
        folds: list[Fold],
        order: Order,
    ) -> dict[str, list[FitResult]]:
        """Each recipe's fit on each fold."""
        run = _Run(self, factories, inputs, folds, order)
        with ExitStack() as stack:
            for name, factory in factories.items():
                stack.enter_context(untrained(name, factory, inputs))
            run.fit_all(stack.enter_context(self.progress(len(factories) * len(folds))))
        return {name: [run.done[name, at] for at in range(len(folds))] for name in factories}

    def add_output(
        self,
        name: str,
        factory: EstimatorFactory,
        inputs: Inputs,
        folds: list[Fold],
        fits: list[FitResult],
        want: tuple[str, tuple[str, ...]],
    ) -> None:
        """For a question that no gate announced: ask the kept models, or else fit again."""
        if any(fit.model is None for fit in fits):
            again = self.fit({name: factory}, inputs, folds, Order([want]))[name]
            for fit, other in zip(fits, again, strict=True):
                fit.outputs, fit.raised = other.outputs | fit.outputs, other.raised | fit.raised
                fit.reused &= other.reused
            return
        run = _Run(self, {name: factory}, inputs, folds, Order([want]))
        pipeline = run.pipeline(factory)
        for at, (fit, fold) in enumerate(zip(fits, folds, strict=True)):
            fit_context = replace(run.fit_context(name, at), is_library=all(pipeline.fingerprints))
            fold_data = inputs.fold_data(fold, [want[0]], pipeline.pairwise)
            add_outputs(fit, fit.model, fold_data, [want], inputs, fit_context)
            # Stored for the next run, but only if nothing has changed since the fit.
            if self.cache and fit.key and fit.key == run.key(pipeline, at, None):
                self.cache.put(fit.key, fit)

    def key(self, fingerprints: object, rows: str | None, fold: Fold | None) -> str | None:
        if self.cache is None or rows is None:
            return None
        split = None if fold is None else [fold.test, fold.listed_train]
        return fingerprint([fingerprints, rows, split, surroundings(self.seed)])


def _described(rows: Inputs | FoldData, inputs: Inputs) -> list[object]:
    return [rows.X, rows.y, rows.weight, rows.groups, inputs.target.task, inputs.target.classes]


class _Run:
    def __init__(
        self,
        fitter: Fitter,
        factories: dict[str, EstimatorFactory],
        inputs: Inputs,
        folds: list[Fold],
        order: Order,
    ) -> None:
        self.fitter, self.factories, self.inputs = fitter, factories, inputs
        self.folds, self.order = folds, order
        self.unpatched = cacheability.is_unpatched()
        self.remote = fitter.workers.backend_is_set
        examples = [
            PipelineSteps.of(factory.example, self.unpatched) for factory in factories.values()
        ]
        from_raw_rows = any(all(pipeline.fingerprints) for pipeline in examples)
        self.rows = fingerprint(_described(inputs, inputs)) if from_raw_rows else None
        # Rows that hold the user's own objects put user code into every fit.
        self.unpatched &= self.rows is not None or not from_raw_rows
        holds_fold_datas = len(examples) > 1 or examples[0].head > 0
        self.at_once = fitter.workers.cores if holds_fold_datas else _FOLDS_AT_ONCE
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

    def pipeline(self, factory: EstimatorFactory) -> PipelineSteps:
        model = with_seeded_encoders(factory.fresh(), factory.seed, self.inputs.target.task)
        return PipelineSteps.of(model, self.unpatched)

    def _jobs(self, at: int) -> Iterator[tuple[Job, tuple[str, int, str | None]]]:
        """The jobs that one fold still needs, with the first steps that they share done."""
        pipelines = {name: self.pipeline(factory) for name, factory in self.factories.items()}
        prefixes = {name: pipeline.prefixes() for name, pipeline in pipelines.items()}
        fold_datas: dict[object, FoldData] = {}

        def fold_data_after(name: str, count: int) -> FoldData:
            pipeline, fold = pipelines[name], self.folds[at]
            if count == 0:
                return self.inputs.fold_data(
                    fold, parts_for(self.order.wants, self.inputs), pipeline.pairwise
                )
            if (prefix := prefixes[name][count - 1]) not in fold_datas:
                step_name, step, is_library = pipeline.steps_from(count - 1)[0]
                before = fold_data_after(name, count - 1)
                fit_context = replace(self.fit_context(name, at), is_library=is_library)
                fold_datas[prefix] = (before.copy() if count > 1 else before).through(
                    step_name, step, fit_context
                )
            return fold_datas[prefix]

        missing = {}
        for name, pipeline in pipelines.items():
            head = 0 if self.remote else pipeline.head
            key = self.key(pipeline, at, fold_data_after(name, head) if head else None)
            fit = self.fitter.cache.get(key) if key and self.fitter.cache else None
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
                pipelines[name].steps_from(start),
                fold_data_after(name, start) if start else None,
                pipelines[name].pairwise,
                self.fit_context(name, at),
                self.order.wants,
                self._spare(head, key),
                self._keep(at),
            )
            yield job, (name, at, key)

    def key(self, pipeline: PipelineSteps, at: int, fold_data: FoldData | None) -> str | None:
        if fold_data is None:
            return (
                self.fitter.key(pipeline.fingerprints, self.rows, self.folds[at])
                if all(pipeline.fingerprints)
                else None
            )
        rows = fingerprint(
            [
                _described(fold_data, self.inputs),
                fold_data.parts,
                [list(r) for r in fold_data.raised],
            ]
        )
        return self.fitter.key(pipeline.fingerprints[pipeline.head :], rows, None)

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

    def fit_context(self, name: str, at: int) -> FitContext:
        return FitContext(place(name, at, len(self.folds)), self.fitter.seed, is_library=False)


def place(name: str, at: int, folds: int) -> str:
    return f"{name}, fold {at + 1} of {folds}" if folds > 1 else name
