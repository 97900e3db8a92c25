"""Fitting one model on one fold, here or on a worker."""

import copy
import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
from sklearn.pipeline import Pipeline

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import ModelError
from pytest_modelgate.fitting import clustering, outputs
from pytest_modelgate.fitting.fit_warnings import RecordedWarning
from pytest_modelgate.fitting.fold_data import FitContext, FoldData, Inputs, under_change
from pytest_modelgate.fitting.pipeline_steps import Step
from pytest_modelgate.fitting.required_outputs import Output, RequiredOutputs, methods_for
from pytest_modelgate.fitting.single_output_models import RawOutput, outputs_of
from pytest_modelgate.models.fit_params import fit_keywords
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.tasks.class_scores import likeliest
from pytest_modelgate.utils.typing import Array


@dataclass(eq=False)
class FitResult:
    """A fit's outputs and warnings by "rows:method", and perhaps the model."""

    offers: tuple[str, ...]
    outputs: dict[str, Array] = field(default_factory=dict)
    raised: dict[str, list[RecordedWarning]] = field(default_factory=dict)
    model: Any = None
    key: str | None = None
    reused: bool = False
    # The model's, in bytes, if other tests may share it.
    size: int | None = None

    def missing(self, wanted: Iterable[Output], target: Target) -> list[tuple[str, str]]:
        picks = dict.fromkeys(
            (str(rows), outputs.first_offered(methods, self.offers))
            for rows, methods in methods_for(wanted, target)
        )
        return [(rows, m) for rows, m in picks if m and f"{rows}:{m}" not in self.outputs]


@dataclass(frozen=True, eq=False)
class Job:
    fold: Fold
    # The steps that are still to be fitted.
    steps: list[Step]
    # The output of the earlier steps, if any have been fitted.
    fold_data: FoldData | None
    pairwise: bool
    context: FitContext
    required: RequiredOutputs
    # A fitted model of up to this many bytes is kept. A larger one computes every output instead.
    keep_bytes: float
    # One of up to this many is kept for other tests.
    share_bytes: float = 0
    cores: int = 1
    # Further keywords for `fit`.
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def is_thread_safe(self) -> bool:
        return all(step.capabilities.is_thread_safe for step in self.steps)


def row_sets_for(required: RequiredOutputs, inputs: Inputs) -> list[str]:
    if not inputs.target.is_supervised:
        return []
    return list(dict.fromkeys(["test", *(str(rows) for rows, _ in required.outputs)]))


def run_job(job: Job, inputs: Inputs) -> FitResult:
    had_torch = "torch" in sys.modules
    fit = _run(job, inputs)
    # If the fit itself imported torch, it ran before torch could be seeded.
    return fit if had_torch or "torch" not in sys.modules else _run(job, inputs)


def _run(job: Job, inputs: Inputs) -> FitResult:
    if job.fold_data is None:
        data = inputs.fold_data(job.fold, row_sets_for(job.required, inputs), job.pairwise)
    else:
        data = job.fold_data.copy()
    # A fit on a thread may have to be repeated alone, so the job's own steps stay unfitted.
    *transformers, step = copy.deepcopy(job.steps) if job.is_thread_safe else job.steps
    for transformer in transformers:
        data = data.transformed(transformer, job.context)
    fit = FitResult((), raised={"fit": list(data.raised)})
    if not inputs.target.is_supervised:
        with job.context.running(step, "fit", fit.raised["fit"]):
            keywords = fit_keywords(step.model, data.weight, data.groups)
            fit.outputs = clustering.cluster(step.model, data.X, keywords)
        fit.offers = clustering.OFFERS
        return fit
    threads = job.cores if step.capabilities.is_forest else 1
    with (
        job.context.running(step, "fit", fit.raised["fit"]),
        joblib.parallel_config("threading", n_jobs=threads) if threads > 1 else nullcontext(),
    ):
        model = adapter_for(step.model).fit(data.X, data.y, data.weight, data.groups, **job.params)
    step, data = replace(step, model=model), replace(data, X=None)
    fit.offers = outputs.offered(model, inputs.target)
    if adapter_for(model).has_one_output:  # Only that output tells what it offers.
        with job.context.running(step, "predict", fit.raised["fit"]):
            raw = RawOutput(model, data.row_sets["test"], job.context.where)
        found = raw.read(inputs.target, inputs.target_shape)
        fit.offers, fit.outputs = tuple(found), {f"test:{m}": each for m, each in found.items()}
    whole = Pipeline([*data.fitted_steps, (step.name, model)]) if data.fitted_steps else model
    add_outputs(fit, step, data, job.required.outputs, inputs, job.context)
    size = _size(whole, job)
    is_kept = bool(job.keep_bytes) and (size is None or size <= job.keep_bytes)
    fit.size = size if size and size <= job.share_bytes else None
    fit.model = whole if is_kept or fit.size else None
    for output in (
        *(outputs.EVERY if job.keep_bytes and not is_kept else ()),
        *job.required.optional,
    ):
        with suppress(ModelError):
            add_outputs(fit, step, data, [output], inputs, job.context)
    return fit


def add_outputs(
    fit: FitResult,
    step: Step,
    data: FoldData,
    wanted: Iterable[Output],
    inputs: Inputs,
    context: FitContext,
) -> None:
    target = inputs.target
    # One pass through the trees gives both outputs.
    by_proba = step.capabilities.predicts_likeliest and inputs.y.ndim == 1
    missing = fit.missing(wanted, target)
    if by_proba and "predict_proba" in fit.offers:
        missing += [(rows, "predict_proba") for rows, method in missing if method == "predict"]
    for rows, method in sorted(missing, key=lambda pick: by_proba and pick[1] == "predict"):
        name, proba = f"{rows}:{method}", f"{rows}:predict_proba"
        if name in fit.outputs:
            continue
        if by_proba and method == "predict" and proba in fit.outputs:
            fit.outputs[name] = likeliest(fit.outputs[proba], target)
            fit.raised[name] = fit.raised[proba]
            continue
        where = context.where + under_change(rows).rstrip(",")
        fit.raised[name] = []
        with context.running(step, method, fit.raised[name]):
            found = outputs_of(
                step.model, method, data.row_sets[rows], target, inputs.target_shape, where, data.y
            )
        fit.outputs |= {f"{rows}:{each}": output for each, output in found.items()}


def _size(model: Any, job: Job) -> int | None:
    """Counted only as far as it decides whether the model is kept."""
    limits = [each for each in (job.keep_bytes, job.share_bytes) if 0 < each < float("inf")]
    try:
        return adapter_for(model).size(max(limits)) if limits else None
    except Exception:  # A model that cannot be measured is kept, though not for other tests.
        return None
