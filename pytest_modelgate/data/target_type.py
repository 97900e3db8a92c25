"""The base class of all tasks. Its subclasses are in `tasks/`, one module for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array

# Takes y, its plain values, and the labels of the model, its predictions or its training rows.
type TargetReader = Callable[[Any, Array, Iterable[Array]], Target]


@dataclass(frozen=True)
class Target(ABC):
    """What is predicted. Unless a task overrides it, a label is held as its place in `classes`."""

    # The sorted labels. For multilabel data, the names of the columns.
    classes: tuple[Any, ...] = ()
    positive: int | None = None

    # The name in reports, in messages and in the table of metrics.
    task: ClassVar[str]
    default_metric: ClassVar[str]
    default_options: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    # The scores that are shown to help a user choose limits.
    usual_metrics: ClassVar[tuple[str, ...]]
    wrong_metric_advice: ClassVar[str]
    # The keys of `analysis.plot_data.PLOTS` that the HTML report shows.
    plots: ClassVar[tuple[str, ...]] = ("worst_rows",)

    # The model is fitted on y, and each of its predictions is right or wrong.
    is_supervised: ClassVar[bool] = True
    # Predictions are numbers whose distance from y matters.
    is_numeric: ClassVar[bool] = False
    # Each class can be scored against the rest, so `label=` and `predict_proba` apply.
    has_classes: ClassVar[bool] = False
    # Each row is of exactly one class, so folds are stratified.
    one_class_per_row: ClassVar[bool] = False
    is_binary: ClassVar[bool] = False
    # y has a column of 0 and 1 for each class.
    is_multilabel: ClassVar[bool] = False
    # y has several columns, each with one class per row.
    is_multioutput: ClassVar[bool] = False
    # Scores are means over queries. A query is a group of rows, or else one row.
    is_ranking: ClassVar[bool] = False
    groups_are_queries: ClassVar[bool] = False

    @abstractmethod
    def dummies(self, scorer: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
        """The name of each dummy, and a function that scores it with this `DummyScorer`."""

    @property
    def shown_class(self) -> int:
        """The class to use for a metric that gives both of two classes the same score."""
        return 1 if self.positive is None else self.positive

    def position(self, label: object, option: str) -> int:
        if label in self.classes:
            return self.classes.index(label)
        raise GateUsageError(
            f"{option}={label!r} is not one of the labels: {listed(map(repr, self.classes))}."
        )

    def required_positive(self, what: str) -> int:
        if self.positive is None:
            raise GateUsageError(
                f"{what} depends on which class is the positive one, and the labels are "
                f"{listed(map(repr, self.classes))}. Name it with pos_label, in the call or as "
                f"@pytest.mark.modelgate(pos_label={self.classes[-1]!r})."
            )
        return self.positive

    def encode(self, name: str, values: Array) -> Array:
        """Targets or predictions in the form that metrics read."""
        position = {label: code for code, label in enumerate(self.classes)}
        seen, labels = pd.factorize(values.ravel())
        if unknown := [label for label in labels.tolist() if label not in position]:
            raise GateUsageError(
                f"{name} holds {listed(map(repr, unknown), 3)}, not among the labels "
                f"{listed(map(repr, self.classes))}. It must use the same labels as y."
            )
        codes = [position[label] for label in labels.tolist()]
        dtype = np.int8 if len(self.classes) < 128 else np.int32
        return np.array(codes, dtype)[seen].reshape(values.shape)

    def decode(self, codes: Array) -> Array:
        """The reverse of `encode`."""
        return np.asarray(np.array(self.classes)[codes])

    def format(self, value: Any) -> str:
        """One row's encoded target or prediction, for a report."""
        return listed(self.classes[at] for at in np.atleast_1d(value))

    def read_predictions(self, name: str, values: Array, shape: tuple[int, ...]) -> Array:
        """Check and encode the output of `predict`. `shape` is that of y."""
        if values.shape != shape:
            is_pair = self.is_numeric and not self.is_ranking and values.shape[1:] == (2,)
            advice = " For a lower and an upper bound, pass task='interval'." * is_pair
            raise GateUsageError(
                f"The shape of {name} is {values.shape}, and y's is {shape}.{advice}"
            )
        return self.encode(name, values)

    def check_predictions(self, y_pred: Array, row_names: Callable[[Array], list[str]]) -> None:
        """Refuse predictions for a fault that only the names of their rows can point to."""
        return

    def read_y_score(self, y_score: Any, values: Array, classes: Any) -> dict[str, Array]:
        """The output of each method of a model that gave this `y_score`."""
        raise GateUsageError(f"y_score does not apply to a {self.task} task. Pass y_pred.")

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        """How wrong each row is. A value above 0 means that the row is wrong."""
        return np.asarray((y_pred != y_true).reshape(len(y_true), -1).mean(1))

    def converted(self, task: str) -> Target:
        """The target of a simpler task, for a metric that scores this one as that task."""
        raise NotImplementedError
