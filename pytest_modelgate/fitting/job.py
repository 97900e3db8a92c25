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

from pytest_modelgate.errors import ModelError
from pytest_modelgate.fitting import clusters, models, outputs
from pytest_modelgate.fitting.cut import Cut, Inputs, Manner, on_part
from pytest_modelgate.fitting.keywords import fit_keywords, fit_model
from pytest_modelgate.fitting.raised import Raised
from pytest_modelgate.inputs.folds import Fold
from pytest_modelgate.metrics.sample import Array

# These grow the same trees on any number of threads, so they can take up idle cores.
_FORESTS = (
    RandomForestClassifier,
    RandomForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
)


@dataclass(eq=False)
class Fit:
    """What is left of a fit: its outputs and warnings by "part:method", and perhaps the model."""

    offers: tuple[str, ...]
    outputs: dict[str, Array] = field(default_factory=dict)
    raised: dict[str, list[Raised]] = field(default_factory=dict)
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
    cut: Cut | None
    pairwise: bool
    manner: Manner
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


def run_job(job: Job, inputs: Inputs) -> Fit:
    if job.cut is None:
        cut = inputs.cut(job.fold, parts_for(job.wants, inputs), job.pairwise)
    else:
        cut = job.cut.copy()
    # The job outlives the fit, and must neither hold the fitted model nor be spoilt for a retry.
    *leading, (name, model, is_library) = copy.deepcopy(job.steps) if job.is_library else job.steps
    for step_name, step, step_is_library in leading:
        cut = cut.through(step_name, step, replace(job.manner, is_library=step_is_library))
    manner = replace(job.manner, is_library=is_library)
    fit = Fit((), raised={"fit": list(cut.raised)})
    if inputs.target.task == "clustering":
        with manner.running(model, "fit", fit.raised["fit"]):
            fit.outputs = clusters.cluster(model, cut.X, fit_keywords(model, cut))
        fit.offers = clusters.OFFERS
        return fit
    threads = job.cores if type(model) in _FORESTS and is_library else None
    with manner.running(model, "fit", fit.raised["fit"]):
        if threads and threads > 1:
            with joblib.parallel_config("threading", n_jobs=threads):
                fit_model(model, cut)
        else:
            fit_model(model, cut)
    cut = replace(cut, X=None)
    fit.offers = outputs.offered(model, inputs.target)
    whole = Pipeline([*cut.fitted_steps, (name, model)]) if cut.fitted_steps else model
    add_outputs(fit, model, cut, job.wants, inputs, manner)
    spare = job.spare
    if job.keep and _is_within(whole, job.keep):
        fit.model = whole
    elif job.keep:
        spare = outputs.EVERY
    for want in spare:
        with suppress(ModelError):
            add_outputs(fit, model, cut, [want], inputs, manner)
    return fit


def add_outputs(
    fit: Fit,
    model: Any,
    cut: Cut,
    wants: list[tuple[str, tuple[str, ...]]],
    inputs: Inputs,
    manner: Manner,
) -> None:
    # A forest predicts its likeliest class, so one walk through the trees can serve for both.
    votes = manner.is_library and type(model) in _FORESTS and inputs.y.ndim == 1
    for part, method in sorted(fit.lacks(wants), key=lambda pick: votes and pick[1] == "predict"):
        if votes and method == "predict" and (chances := f"{part}:predict_proba") in fit.outputs:
            fit.outputs[f"{part}:predict"] = outputs.likeliest(fit.outputs[chances], inputs.target)
            fit.raised[f"{part}:predict"] = fit.raised[chances]
            continue
        raised: list[Raised] = []
        with manner.running(model, method, raised):
            fit.outputs[f"{part}:{method}"] = outputs.output_of(
                model,
                method,
                cut.parts[part],
                inputs.target,
                inputs.y.shape[1:],
                manner.where + on_part(part).rstrip(","),
                cut.y,
            )
        fit.raised[f"{part}:{method}"] = raised


def _is_within(model: Any, size: float) -> bool:
    if size == float("inf"):
        return True
    try:
        return models.pickled_size(model, size) <= size
    except Exception:  # What cannot be measured cannot be called large.
        return True
