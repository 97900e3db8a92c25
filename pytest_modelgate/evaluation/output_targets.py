"""What a model's output says about the task, where the model itself does not."""

from typing import Any

import numpy as np

from pytest_modelgate.data import targets
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.evaluation import given_predictions
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.single_output_models import RawOutput
from pytest_modelgate.models.introspection import finds_outliers, kind_of
from pytest_modelgate.tasks.classification import Binary, Multiclass
from pytest_modelgate.tasks.registry import target_reader
from pytest_modelgate.tasks.text import UnlabelledText
from pytest_modelgate.tasks.unlabelled import UnlabelledRegression, without_labels
from pytest_modelgate.utils.typing import Array


def kind_for(output: RawOutput, values: Array) -> targets.Kind:
    if targets.is_text(values) or output.values.ndim > values.ndim:
        return "classification"
    if output.are_scores(values.ndim == 2) and not np.isin(values, (-1, 0, 1)).all():
        return "regression"
    return targets.guess_kind(values) or "regression"


def labels_in(output: RawOutput, name: str, known: list[Array]) -> list[Array]:
    """The classes that the model knows. `known` holds the true labels, and those of training."""
    if not output.are_scores(known[0].ndim == 2):
        return [given_predictions.labels(f"The output of {name}", output.values, known)]
    if output.values.ndim == 1 or known[0].ndim == 2:
        return []
    return [np.array(output.column_classes(set().union(*map(targets.distinct, known))))]


def unlabelled_target(model: Any, output: RawOutput, settings: Settings) -> Target:
    values, task = output.values, settings.task or kind_of(model)
    if settings.task not in (None, "classification", "regression", "text"):
        target_reader(settings.task)
        raise GateUsageError(f"task={task!r} needs the true values. Pass y.")
    if task == "text":
        return UnlabelledText()
    is_told = task == "classification" or settings.pos_label is not None
    classes: Any = None
    if finds_outliers(model):
        return without_labels(targets.with_positive(Binary((-1, 1), 0), settings.pos_label))
    if task == "regression" or (values.ndim == 2 and values.dtype.kind != "f"):
        pass
    elif values.ndim == 2:
        classes = output.column_classes(())
    elif hasattr(model, "classes_"):
        classes = targets.plain("classes_", model.classes_).tolist()
    elif output.are_scores():
        classes = (0, 1) if is_told else None
    elif is_told or targets.distinct(values) <= {0, 1}:
        classes = targets.distinct(values)
    if classes is None:
        return UnlabelledText() if targets.is_text(values) else UnlabelledRegression()
    classes = tuple(sorted(classes))
    target = Multiclass(classes) if len(classes) > 2 else Binary.of(classes, values)
    return without_labels(targets.with_positive(target, settings.pos_label))
