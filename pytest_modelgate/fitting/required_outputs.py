"""What the gates will ask of a model. It is known before fitting, so each fold is fitted once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.spec import MetricSpec

# The rows to predict: "test", "train", or the test rows after "noise", "missing" or a function.
type RowSet = str | Callable[[Any], Any]
# The rows, with a metric or with the model's methods that would do, in order of preference.
type Output = tuple[RowSet, MetricSpec | tuple[str, ...]]


@dataclass(frozen=True)
class RequiredOutputs:
    outputs: tuple[Output, ...] = ()
    # A gate needs the fitted model itself.
    model: bool = False
    # Computed in case another test reuses the fit. A failure in one of these is ignored.
    optional: tuple[Output, ...] = ()
    # The user gets the evaluation, and may ask it for any score.
    open_ended: bool = False
    # A report will plot whatever the model can output.
    every_output: bool = False
    # A scorer needs the fitted model of each fold.
    every_model: bool = False
    # The gates may be content with the first folds.
    quick: bool = False

    @classmethod
    def of(cls, spec: MetricSpec | None, *row_sets: RowSet) -> Self:
        """A metric, or else plain predictions, on the test rows and on these."""
        outputs = tuple((rows, spec or LABELS) for rows in ("test", *row_sets))
        return cls(outputs, every_model=spec is not None and spec.metric.family == "estimator")

    @classmethod
    def union(cls, several: Iterable[RequiredOutputs]) -> Self:
        each = list(several)
        outputs = tuple(output for required in each for output in required.outputs)
        every_model = any(required.every_model for required in each)
        return cls(outputs, any(required.model for required in each), every_model=every_model)


def methods_for(outputs: Iterable[Output], target: Target) -> list[tuple[RowSet, tuple[str, ...]]]:
    """Each metric is replaced by the methods that can give its input."""
    pairs = ((rows, m if isinstance(m, tuple) else m.methods(target)) for rows, m in outputs)
    return list(dict.fromkeys(pairs))
