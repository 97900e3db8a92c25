"""Comparing generated text with its references. Each row counts with its closest one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np

from pytest_modelgate.data.target_type import Target
from pytest_modelgate.utils.typing import Array

# Stands between the references of one row.
SEPARATOR = "\x1f"
# A number with its sign, one character of a script that has no spaces, or a word.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_TOKEN = re.compile(rf"(?<!\w)-?\d+(?:[.,]\d+)*(?!\w)|[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def exact_match(target: Target, y_true: Array, y_pred: Array) -> Array:
    return _best(lambda one, other: normalised(one) == normalised(other), target, y_true, y_pred)


def token_f1(target: Target, y_true: Array, y_pred: Array) -> Array:
    return _best(_overlap, target, y_true, y_pred)


def _best(
    compare: Callable[[str, str], float], target: Target, y_true: Array, y_pred: Array
) -> Array:
    rows = zip(y_true.tolist(), y_pred.tolist(), strict=True)
    return np.array(
        [
            max(compare(each, answer) for each in target.classes[code].split(SEPARATOR))
            for code, answer in rows
        ],
        float,
    )


def normalised(text: str) -> str:
    """Other punctuation stays, since -5 is not 5 and C++ is not C."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split()).removesuffix(".")


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(normalised(text))


def _overlap(reference: str, answer: str) -> float:
    wanted, said = (Counter(tokens(each)) for each in (reference, answer))
    if not (wanted and said):
        return normalised(reference) == normalised(answer)
    return 2 * (wanted & said).total() / (wanted.total() + said.total())
