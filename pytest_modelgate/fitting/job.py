"""Fitting one model on one fold, here or on a worker."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.pipeline import Pipeline

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.exceptions import ModelError
from pytest_modelgate.fitting import clustering, outputs
from pytest_modelgate.fitting.fit_params import fit_keywords, fit_model
from pytest_modelgate.fitting.fit_warnings import RecordedWarning
from pytest_modelgate.fitting.fold_data import FitContext, FoldData, Inputs, on_part
from pytest_modelgate.models import introspection
from pytest_modelgate.utils.typing import Array

# These grow the same trees on any number of threads, so they can take up idle cores.
_FORESTS = (
    RandomForestClassifier,
    RandomForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
)


@dataclass(eq=False)
class FitResult:
    """What is left of a fit: its outputs and warnings by "part:method", and perhaps the model."""

    offers: tuple[str, ...]
    outputs: dict[str, Array] = field(default_factory=dict)
    raised: dict[str, list[RecordedWarning]] = field(default_factory=dict)
    model: Any = None
    key: str | None = None
    reused: bool = False

    def lacks(self, wants: list[tuple[str, tuple[str, ...]]]) -> list[tuple[str, str]]:
        picks = dict.fromkeys((p, outputs.first_offered(ms, self.offers)) for p, ms in wants)
        return [(p, m) for p, m in picks if m and f"{p}:{m}" not in self.outputs]


@dataclass(frozen=True, eq=False)
class Job:
    fold: Fold
    # The steps that are still to be fitted, each with whether it is the library's.
    steps: list[tuple[str, Any, bool]]
    # Where earlier steps have been fitted already, what they gave.
    fold_data: FoldData | None
    pairwise: bool
    fit_context: FitContext
    wants: list[tuple[str, tuple[str, ...]]]
    # Outputs that nothing asks for yet, and whose failure is therefore no failure.
    spare: list[tuple[str, tuple[str, ...]]]
    # A model up to this many bytes is kept; a larger one first gives every output that it has.
    keep: float
    cores: int = 1

    @property
    def is_library(self) -> bool:
        return all(is_library for _, _, is_library in self.steps)


def parts_for(wants: list[tuple[str, tuple[str, ...]]], inputs: Inputs) -> list[str]:
    if inputs.target.task == "clustering":
        return []
    return list(dict.fromkeys(["test", *(part for part, _ in wants)]))


def run_job(job: Job, inputs: Inputs) -> FitResult:
    if job.fold_data is None:
        fold_data = inputs.fold_data(job.fold, parts_for(job.wants, inputs), job.pairwise)
    else:
        fold_data = job.fold_data.copy()
    # The job outlives the fit, and must neither hold the fitted model nor be spoilt for a retry.
    *leading, (name, model, is_library) = copy.deepcopy(job.steps) if job.is_library else job.steps
    for step_name, step, step_is_library in leading:
        fold_data = fold_data.through(
            step_name, step, replace(job.fit_context, is_library=step_is_library)
        )
    fit_context = replace(job.fit_context, is_library=is_library)
    fit = FitResult((), raised={"fit": list(fold_data.raised)})
    if inputs.target.task == "clustering":
        with fit_context.running(model, "fit", fit.raised["fit"]):
            fit.outputs = clustering.cluster(model, fold_data.X, fit_keywords(model, fold_data))
        fit.offers = clustering.OFFERS
        return fit
    threads = job.cores if type(model) in _FORESTS and is_library else None
    with fit_context.running(model, "fit", fit.raised["fit"]):
        if threads and threads > 1:
            with joblib.parallel_config("threading", n_jobs=threads):
                fit_model(model, fold_data)
        else:
            fit_model(model, fold_data)
    fold_data = replace(fold_data, X=None)
    fit.offers = outputs.offered(model, inputs.target)
    whole = Pipeline([*fold_data.fitted_steps, (name, model)]) if fold_data.fitted_steps else model
    add_outputs(fit, model, fold_data, job.wants, inputs, fit_context)
    spare = job.spare
    if job.keep and _is_within(whole, job.keep):
        fit.model = whole
    elif job.keep:
        spare = outputs.EVERY
    for want in spare:
        with suppress(ModelError):
            add_outputs(fit, model, fold_data, [want], inputs, fit_context)
    return fit


def add_outputs(
    fit: FitResult,
    model: Any,
    fold_data: FoldData,
    wants: list[tuple[str, tuple[str, ...]]],
    inputs: Inputs,
    fit_context: FitContext,
) -> None:
    # A forest predicts its likeliest class, so one walk through the trees can serve for both.
    votes = fit_context.is_library and type(model) in _FORESTS and inputs.y.ndim == 1
    for part, method in sorted(fit.lacks(wants), key=lambda pick: votes and pick[1] == "predict"):
        if votes and method == "predict" and (chances := f"{part}:predict_proba") in fit.outputs:
            fit.outputs[f"{part}:predict"] = outputs.likeliest(fit.outputs[chances], inputs.target)
            fit.raised[f"{part}:predict"] = fit.raised[chances]
            continue
        raised: list[RecordedWarning] = []
        with fit_context.running(model, method, raised):
            fit.outputs[f"{part}:{method}"] = outputs.output_of(
                model,
                method,
                fold_data.parts[part],
                inputs.target,
                inputs.y.shape[1:],
                fit_context.where + on_part(part).rstrip(","),
                fold_data.y,
            )
        fit.raised[f"{part}:{method}"] = raised


def _is_within(model: Any, size: float) -> bool:
    if size == float("inf"):
        return True
    try:
        return introspection.pickled_size(model, size) <= size
    except Exception:  # What cannot be measured cannot be called large.
        return True
