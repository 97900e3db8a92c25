"""Where an evaluation's predictions come from."""

from typing import Any

from pytest_modelgate.evaluation.required_outputs import Part
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.introspection import pickled_size
from pytest_modelgate.utils.typing import Array


class PredictionSource:
    """Outputs that were given. Subclasses have a model to ask for more."""

    kind = "predictions"
    fits = reused = 0
    # Where scores exist and cannot be used: the cause and the remedy.
    why_no_scores: str | None = None

    def __init__(self, name: str, outputs: dict[str, Array]) -> None:
        self.name = name
        self.offers = tuple(outputs)
        self._outputs: dict[tuple[Part, str], Array] = {
            ("test", method): values for method, values in outputs.items()
        }

    def has(self, method: str) -> bool:
        """Whether this output for the test rows is at hand, with no further work."""
        return ("test", method) in self._outputs

    def output(self, part: Part, method: str) -> Array:
        """One entry for each row of each fold."""
        if (part, method) not in self._outputs:
            self._outputs[part, method] = self._compute(part, method)
        return self._outputs[part, method]

    def _compute(self, part: Part, method: str) -> Array:
        raise needs_a_model()

    def fitted_model(self) -> Any:
        raise needs_a_model()

    def model_size(self) -> int:
        return pickled_size(self.fitted_model())

    def as_learnt(self, X: Any) -> Any:
        """These rows, with their columns in the order that the fitted model needs."""
        return X

    def altered_rows(self, part: Part) -> Array:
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
