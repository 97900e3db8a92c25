"""Rows without labels. Only gates that do not compare with true values can judge them."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.tasks.classification import Binary, Multiclass
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.tasks.regression import Regression
from pytest_modelgate.utils.typing import Array

NEEDS_LABELS = (
    "This needs the true labels, and the evaluation has none. Pass y, or use a gate that needs "
    "none, such as min_invariance or max_latency."
)


class Unlabelled(Target):
    """`Data.y` is None, and `Data.y_true` holds zeros. Subclasses can read a model's output."""

    task = "label-free"
    default_metric = "accuracy"
    usual_metrics: ClassVar[tuple[str, ...]] = ()
    wrong_metric_advice = NEEDS_LABELS
    plots: ClassVar[tuple[str, ...]] = ()
    is_supervised = False

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        return cls()

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        raise GateUsageError(NEEDS_LABELS)

    def converted(self, task: str) -> Target:
        return UnlabelledBinary((0, 1), positive=1)


class UnlabelledBinary(Unlabelled, Binary):  # type: ignore[misc]
    task = "label-free binary"


class UnlabelledMulticlass(Unlabelled, Multiclass):  # type: ignore[misc]
    task = "label-free multiclass"


class UnlabelledRegression(Unlabelled, Regression):
    task = "label-free regression"


def without_labels(target: Target) -> Target:
    """What reads the same outputs as this target does."""
    if target.is_numeric:
        return UnlabelledRegression()
    if not target.one_class_per_row:
        return Unlabelled(target.classes)
    kind = UnlabelledBinary if target.is_binary else UnlabelledMulticlass
    return kind(target.classes, target.positive)
