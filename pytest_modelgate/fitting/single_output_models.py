"""Reading a model that has no methods to choose from: it gives labels, numbers or class scores."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import expit

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.data.tensors import without_tensors
from pytest_modelgate.exceptions import GateUsageError, ModelError
from pytest_modelgate.fitting import outputs
from pytest_modelgate.models.registry import adapter_for
from pytest_modelgate.tasks import class_scores
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import wrap_user_errors

_NAME = "its output"

# Gives the answer to a question, from the cache or else by calling the function.
type Recall = Callable[[object, Callable[[], dict[str, Array]]], dict[str, Array]]


class RawOutput:
    """What a model's `predict`, or a call of the model, gives for these rows."""

    def __init__(
        self, model: Any, X: Any, where: str, recall: Recall = lambda _, ask: ask()
    ) -> None:
        self._what, self._are_logits = f"{where}: predict", adapter_for(model).gives_logits
        found = recall(X, lambda: self._ask(model, X))
        self.values, self._names = found["values"], found["names"].tolist()

    def _ask(self, model: Any, X: Any) -> dict[str, Array]:
        adapter = adapter_for(model)
        with wrap_user_errors(self._what):
            raw = adapter.predict(adapter.protected(X))
        names = containers.column_names(raw) if hasattr(raw, "columns") else []
        with self.blaming_the_model():
            raw = without_tensors(_NAME, list(raw) if isinstance(raw, Iterator) else raw)
            # By position, since a model may well number its rows anew.
            containers.check_lengths({"X": X, _NAME: raw})
            return {"values": targets.plain(_NAME, raw), "names": np.fromiter(names, object)}

    @contextmanager
    def blaming_the_model(self) -> Iterator[None]:
        try:
            yield
        except GateUsageError as error:
            raise ModelError(
                f"{self._what} gave something that cannot be scored.\n{error}"
            ) from None

    def are_scores(self, is_multilabel: bool = False) -> bool:
        """If the task is classification: whether the values are scores, and not labels."""
        values = self.values
        if targets.is_text(values):
            return False
        if values.ndim == 2 and not is_multilabel:
            return True
        return values.dtype.kind == "f" and (self._are_logits or targets.has_fractions(values))

    def column_classes(self, labels: Iterable[Any]) -> list[Any]:
        """The class of each column of scores, spelt as these labels are."""
        labels, numbers = sorted(labels), list(range(self.values.shape[1]))
        names = self._names if self._names != numbers else []
        if not labels:
            return names or numbers
        is_text = isinstance(labels[0], str)
        for spell in (str, lambda each: str(each).casefold()):
            known = {spell(label): label for label in labels}
            found = [known.get(spell(name), str(name) if is_text else name) for name in names]
            if set(labels) <= set(found) and len({isinstance(f, str) for f in found}) == 1:
                return found
        if set(labels) <= set(numbers):
            return numbers
        if len(labels) == len(numbers) and not names:
            return labels
        theirs = f"are {listed(map(repr, names))}" if names else f"are {len(numbers)} columns"
        raise GateUsageError(
            f"The true labels are {listed(map(repr, labels))}, and the model's classes {theirs}. "
            f"Spell y as the model does, or number its classes from 0 to {numbers[-1]}."
        )

    def read(self, target: Target, shape: tuple[int, ...]) -> dict[str, Array]:
        """What each of an estimator's methods would have given. `shape` is that of one target."""
        values = self.values
        with self.blaming_the_model():
            if not (target.has_classes and self.are_scores(target.is_multilabel)):
                return {"predict": target.read_predictions(_NAME, values, (len(values), *shape))}
            if values.ndim == 2 and not target.is_multilabel:
                classes = self.column_classes(target.classes)
                return class_scores.read_y_score(values, values, classes, target)
            return self._read_yes_or_no(target)

    def _read_yes_or_no(self, target: Target) -> dict[str, Array]:
        """One score for each row, or for each label of multilabel data."""
        values, classes = self.values, None
        if target.is_binary:
            is_numbered = set(target.classes) in ({0, 1}, {-1, 1})
            scored = 1 if is_numbered else target.required_positive("One score for each row")
            classes = [target.classes[1 - scored], target.classes[scored]]
        elif not target.is_multilabel:
            raise GateUsageError(
                f"It is one number for each row, and y has {len(target.classes)} classes. Return "
                "labels or a column for each class, or say task='regression'."
            )
        elif containers.is_reordered(self._names, list(target.classes)):
            values = values[:, [self._names.index(name) for name in target.classes]]
        found = {"predict_proba": values}
        if not class_scores.are_probabilities(values, target):
            # Only a network's scores are known to be logits, which 0 divides into yes and no.
            found = {"predict_proba": expit(values.astype(float))} if self._are_logits else {}
            found["decision_function"] = values
        known = {
            method: class_scores.checked_scores(_NAME, each, method, classes, target, len(values))
            for method, each in found.items()
        }
        if (chances := known.get("predict_proba")) is not None:
            labels = chances.argmax(1) if target.is_binary else chances > 0.5
            known["predict"] = labels.astype(np.int8)
        return known


def outputs_of(
    model: Any,
    method: str,
    X: Any,
    target: Target,
    shape: tuple[int, ...],
    where: str,
    y: Any = None,
) -> dict[str, Array]:
    """This method's output for any model, with whatever else the same call gives."""
    if not adapter_for(model).has_one_output:
        return {method: outputs.output_of(model, method, X, target, shape, where, y)}
    found = RawOutput(model, X, where).read(target, shape)
    if method not in found:
        raise ModelError(f"{where}: its output is of another kind than it was for the test rows.")
    return found
