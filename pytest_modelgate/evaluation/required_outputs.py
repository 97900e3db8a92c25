"""What the gates will ask of a model, known before it is fitted so that it is fitted once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.spec import MetricSpec

# The rows to predict: "test", "train", or the test rows after "noise", "missing" or a function.
type Part = str | Callable[[Any], Any]
# A part, and the methods that would do, in order of preference.
type Want = tuple[Part, tuple[str, ...]]


@dataclass(frozen=True)
class Needs:
    # No metric stands for plain predictions.
    reads: tuple[tuple[Part, MetricSpec | None], ...] = ()
    model: bool = False

    @classmethod
    def of(cls, spec: MetricSpec | None, *parts: Part) -> Self:
        return cls(tuple((part, spec) for part in ("test", *parts)))

    @classmethod
    def union(cls, several: Iterable[Needs]) -> Self:
        each = list(several)
        reads = tuple(read for needs in each for read in needs.reads)
        return cls(reads, any(needs.model for needs in each))

    def wants(self, target: Target) -> list[Want]:
        wants = [(part, spec.methods(target) if spec else LABELS) for part, spec in self.reads]
        return list(dict.fromkeys(wants))


@dataclass(frozen=True)
class Request:
    needs: Needs
    # What other tests ask for, which a fit that they may share computes as well.
    elsewhere: Needs = Needs()
    # The user gets the evaluation, and may ask it for any score.
    open_ended: bool = False
    # A report will draw whatever the model can output.
    pictured: bool = False
