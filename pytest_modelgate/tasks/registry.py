"""The tasks that `task=` can name, and how y picks among the kinds of classification."""

from collections.abc import Iterable
from typing import Any

from pytest_modelgate.data import targets
from pytest_modelgate.data.containers import column_names
from pytest_modelgate.data.target_type import Target, TargetReader
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.tasks.classification import Binary, Multiclass
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.tasks.interval import Interval
lazy from pytest_modelgate.tasks.multilabel import Multilabel
lazy from pytest_modelgate.tasks.multioutput import Multioutput
lazy from pytest_modelgate.tasks.ranking import Ranking
lazy from pytest_modelgate.tasks.regression import Regression
lazy from pytest_modelgate.tasks.text import Text


def _read_classification(y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
    classes = targets.find_classes(values, other_labels)
    if values.ndim == 1:
        return Multiclass(classes) if len(classes) > 2 else Binary.of(classes, values)
    if set(classes) == {-1, 1}:
        raise GateUsageError("Multilabel data must be 0 and 1, not -1 and 1. Pass y > 0.")
    if set(classes) <= {0, 1}:
        return Multilabel(tuple(column_names(y) or range(values.shape[1])))
    return Multioutput(classes)


# Clustering is not listed, because only `modelgate.cluster` can ask for it.
# The lambdas put off importing a task until it is used.
TASKS: dict[str, TargetReader] = {
    "classification": _read_classification,
    "regression": lambda *given: Regression.read(*given),
    "text": lambda *given: Text.read(*given),
    "ranking": lambda *given: Ranking.read(*given),
    "interval": lambda *given: Interval.read(*given),
}


def target_reader(task: str) -> TargetReader:
    if task not in TASKS:
        raise GateUsageError(f"task must be {' or '.join(map(repr, TASKS))}, not {task!r}.")
    return TASKS[task]
