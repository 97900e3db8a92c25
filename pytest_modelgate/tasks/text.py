"""Generated text, against one or several reference answers for each prompt."""

from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pytest_modelgate.data import containers, targets
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.target_type import Target
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.text import SEPARATOR, normalised, token_f1, tokens
from pytest_modelgate.tasks.dummy_scorer import Dummy, DummyScorer
from pytest_modelgate.tasks.unlabelled import Unlabelled
from pytest_modelgate.utils.typing import Array


def with_references(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call, with each y among them read as references."""
    names = arguments.keys() & {"y", "y_test", "y_true", "y_train"}
    read = {name: _as_references(arguments[name]) for name in names}
    if isinstance(train := arguments.get("train"), tuple | list) and len(train) == 2:
        read["train"] = train[0], _as_references(train[1])
    return arguments | read


def _as_references(y: Any) -> Any:
    """One text for each row, which holds all its references, so that it is read like any y."""
    if y is None:
        return None
    containers.row_count("y", y)
    rows = y.tolist() if hasattr(y, "tolist") else np.asarray(y) if hasattr(y, "shape") else y
    joined = [_joined(at, each) for at, each in enumerate(rows)]
    return pd.Series(joined, y.index, object) if isinstance(y, containers.PANDAS) else joined


def _joined(row: int, references: Any) -> str:
    several = isinstance(references, list | tuple | set | np.ndarray)
    # A table of references has gaps where a row has fewer than the others.
    given = [
        each for each in (references if several else [references]) if pd.isna(each) is not True
    ]
    if not given or not all(isinstance(each, str | Integral) for each in given):
        raise GateUsageError(
            f"Each row needs a reference text, or a list of them, and the row at position {row} "
            f"has {f'a {type(given[0]).__name__}' if given else 'none'}. Drop it or convert it."
        )
    texts = [str(each).replace(SEPARATOR, " ") for each in given]
    return SEPARATOR.join(sorted(texts) if isinstance(references, set) else texts)


class Text(Target):
    """`classes` holds the distinct references. Predictions stay text."""

    task = "text"
    default_metric = "exact_match"
    usual_metrics: ClassVar[tuple[str, ...]] = ("exact_match", "token_f1")
    wrong_metric_advice = "Use exact_match, token_f1 or a function of your own."
    # Answers and references can quote a row, so no report shows them.
    plots: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def read(cls, y: Any, values: Array, other_labels: Iterable[Array]) -> Target:
        return cls(tuple(sorted(set().union(*map(targets.distinct, [values, *other_labels])))))

    def decode(self, codes: Array) -> Array:
        """A text for each row; or a list for each, if any row has several references."""
        if codes.dtype == object:
            return codes
        texts = pd.Series(self.classes, dtype=object)
        several = any(SEPARATOR in each for each in self.classes)
        return (texts.str.split(SEPARATOR) if several else texts).to_numpy()[codes]

    def format(self, value: Any) -> str:
        return value if isinstance(value, str) else self.classes[value].replace(SEPARATOR, " or ")

    def read_predictions(self, name: str, values: Array, shape: tuple[int, ...]) -> Array:
        if values.shape != shape or values.dtype.kind in "fb":
            raise GateUsageError(f"{name} must be one text for each row.")
        return np.array(list(map(str, values.tolist())), object)

    def row_errors(self, y_true: Array, y_pred: Array, method: str) -> Array:
        return 1 - token_f1(self, y_true, y_pred)

    def dummies(self, scorer: DummyScorer) -> Iterator[Dummy]:
        yield "the commonest answer", partial(scorer.constant, scorer.fitted(_commonest).ravel())
        if scorer.score.metric.name != "exact_match":
            yield "the commonest words", partial(scorer.constant, scorer.fitted(_words).ravel())


class UnlabelledText(Unlabelled, Text):
    task = "label-free text"


def _references(data: Data, rows: Array) -> pd.Series:
    return pd.Series(data.target.decode(data.y_true[rows])).explode()


def _commonest(data: Data, rows: Array) -> Array:
    """In its commonest spelling."""
    references = _references(data, rows)
    alike = references.map(normalised)
    return np.array([references[alike == alike.mode()[0]].mode()[0]], object)


def _words(data: Data, rows: Array) -> Array:
    """As many of the commonest words as give the best overlap with an average reference."""
    references = _references(data, rows).map(tokens)
    counts = references.map(lambda each: sorted(set(each))).explode().value_counts()
    shares = counts / len(references)
    overlaps = shares.cumsum() / (np.arange(1, len(shares) + 1) + references.map(len).mean())
    return np.array(
        [" ".join(shares.index[: overlaps.argmax() + 1] if len(shares) else "")], object
    )
