"""A baseline of the user's own, scored on the same rows as the model."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pytest_modelgate.data.containers import column_names, is_reordered, private_copy, with_columns
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.tensors import as_array
from pytest_modelgate.evaluation.evaluate_holdout import holdout
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.first_folds import on_all_folds
from pytest_modelgate.evaluation.holdout_predictions import required_training_rows
from pytest_modelgate.evaluation.prediction_source import PredictionSource, needs_a_model
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.models.model_snapshot import ModelSnapshot
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.tasks.registry import TASKS
from pytest_modelgate.utils.user_code import seeded, wrap_user_errors

_snapshots: WeakKeyDictionary[PredictionSource, dict[int, ModelSnapshot]] = WeakKeyDictionary()


def keep_baseline(baseline: Any, evaluation: EvaluatedModel) -> None:
    """Snapshot a fitted baseline now, since the test may go on to change it."""
    if evaluation.source.kind == "holdout" and adapter_for(baseline).offers("predict"):
        _snapshots.setdefault(evaluation.source, {})[id(baseline)] = ModelSnapshot(baseline)


def as_evaluation(
    baseline: Any, fitted: bool, evaluation: EvaluatedModel, required: RequiredOutputs
) -> EvaluatedModel:
    if isinstance(baseline, EvaluatedModel):
        whole = on_all_folds(baseline)
        _require_same_rows(whole, evaluation)
        return whole
    if evaluation.source.kind == "predictions":
        raise GateUsageError(
            f"{needs_a_model()} Or let the baseline be a fixture that returns predictions() too."
        )
    if evaluation.source.is_of(baseline):
        raise GateUsageError(
            "The baseline is the very model that is judged, so they cannot differ. "
            "To go on training from it, start from copy.deepcopy(baseline)."
        )
    name, data, seed = "the baseline", evaluation.data, evaluation.fitter.seed
    if evaluation.source.kind != "holdout":
        if fitted:
            raise GateUsageError(
                "The baseline is fitted already, and may have seen the rows that cross-validation "
                "tests. Pass an unfitted one, or compare the two with modelgate.holdout."
            )
        return evaluation.refitted(EstimatorFactory(baseline, seed), name, required)
    if kept := _snapshots.get(evaluation.source, {}).get(id(baseline)):
        baseline = next(kept.versions(), None)
        if baseline is None:
            raise GateUsageError(
                "The baseline has been fitted again since the evaluation was made. "
                "To go on training from it, start from copy.deepcopy(baseline)."
            )
    # An unknown object that can predict may be fitted without showing it, so it is left alone.
    if not fitted and (
        hasattr(baseline, "get_params")
        or isinstance(baseline, type)
        or not hasattr(baseline, "predict")
    ):
        train = required_training_rows(data)
        baseline = EstimatorFactory(baseline, seed).fresh()
        with seeded(seed), wrap_user_errors(f"{name}: fit"):
            baseline = adapter_for(baseline).fit(
                private_copy(train.X), private_copy(train.y), None, train.queries
            )
    task = data.target.task.removeprefix("label-free ")
    settings = Settings(
        groups=data.groups,
        sample_weight=data.weight,
        pos_label=None
        if data.target.positive is None
        else data.target.classes[data.target.positive],
        slices=data.slices
        if data.slices is None or data.index is None
        else data.slices.set_axis(data.index),
        time=False,
        name=name,
        task=task if task in TASKS else "classification",
    )
    X = data.X
    if data.train is not None and hasattr(data.train.X, "columns"):
        trained = column_names(data.train.X)
        X = with_columns(X, trained) if is_reordered(trained, column_names(X)) else X
    return holdout(baseline, X, data.y, None, settings, evaluation.fitter, required, is_copy=True)


def paired_score(baseline: EvaluatedModel, evaluation: EvaluatedModel, spec: MetricSpec) -> Score:
    target = evaluation.data.target
    if target.positive is not None and baseline.data.target != target:
        baseline = baseline.reframed(pos_label=target.classes[target.positive])
    return baseline.measure(spec, blocks=evaluation.blocks, scaled_as=evaluation)


def _require_same_rows(baseline: EvaluatedModel, evaluation: EvaluatedModel) -> None:
    theirs, ours = baseline.data, evaluation.data
    indexed = theirs.index is not None and ours.index is not None
    same = {
        "targets": np.array_equal(as_array(theirs.y), as_array(ours.y))
        and len(theirs) == len(ours),
        "index labels": not indexed or theirs.index.equals(ours.index),  # type: ignore[union-attr]
        "queries": np.array_equal(theirs.queries, ours.queries),  # type: ignore[arg-type]
        "weights": np.array_equal(theirs.weight, ours.weight),  # type: ignore[arg-type]
        # In any order, but each as often: counts are averaged over the repeats.
        "tested rows": np.array_equal(
            np.sort(baseline.split.tested), np.sort(evaluation.split.tested)
        ),
    }
    if differing := [what for what, holds in same.items() if not holds]:
        raise GateUsageError(
            f"The baseline was evaluated on other rows: its {differing[0]} differ. "
            "Evaluate both on the same rows, in the same order."
        )
