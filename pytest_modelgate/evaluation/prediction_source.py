"""Where an evaluation's predictions come from."""

from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RowSet
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.metrics.ranked_lists import RankedLists


class PredictionSource:
    """Predictions that the user passed. Subclasses have a model to ask for more."""

    kind = "predictions"
    fits = reused = 0
    # If the model's scores cannot be used: the cause and the remedy.
    why_no_scores: str | None = None
    # For rankings that came as lists of ids.
    lists: RankedLists | None = None

    def __init__(self, name: str, outputs: dict[str, Array]) -> None:
        self.name = name
        self.offers = tuple(outputs)
        self._outputs: dict[tuple[RowSet, str], Array] = {
            ("test", method): values for method, values in outputs.items()
        }

    @property
    def reused_by_key(self) -> bool:
        """Whether some outputs came from the cache on the strength of a `cache_key`."""
        return False

    def has(self, method: str) -> bool:
        """Whether this output for the test rows has been computed already."""
        return ("test", method) in self._outputs

    def output(self, row_set: RowSet, method: str) -> Array:
        """One entry for each row of each fold."""
        if (row_set, method) not in self._outputs:
            self._outputs[row_set, method] = self._compute(row_set, method)
        return self._outputs[row_set, method]

    def _compute(self, row_set: RowSet, method: str) -> Array:
        raise needs_a_model()

    def fitted_model(self, fold: int = -1) -> Any:
        raise needs_a_model()

    def described_model(self) -> Any:
        return self.fitted_model()

    def variant(self, row_set: RowSet) -> tuple[Any, Any]:
        """X before and after a change."""
        raise needs_a_model()

    def model_size(self) -> int:
        return adapter_for(self.fitted_model()).size()

    def as_learnt(self, X: Any) -> Any:
        """These rows, with their columns in the order that the fitted model needs."""
        return X

    def altered_rows(self, row_set: RowSet) -> Array:
        """For each row of the data, whether this change alters it."""
        raise needs_a_model()

    def with_other_positive(self) -> PredictionSource:
        """What is left of the outputs when the other class becomes the positive one."""
        return self

    def is_of(self, model: Any) -> bool:
        """Whether the outputs came from this very object."""
        return False


def needs_a_model() -> GateUsageError:
    return GateUsageError(
        "This needs the model and its inputs, and predictions() has neither. "
        "Use modelgate.holdout or modelgate.cross_validate."
    )
