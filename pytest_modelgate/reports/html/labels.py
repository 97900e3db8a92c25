"""Labels for a place with little room: numbers in one format, and names that stay distinct."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from pytest_modelgate.utils.formatting import printable

_SUFFIXES = {3: "k", 6: "M", 9: "G"}
_MOST_DECIMALS = 12


def tick_labels(values: Sequence[float]) -> list[str]:
    """The numbers of one axis, all with the same unit and the same decimals."""
    largest = max(map(abs, values), default=0)
    step = (max(values) - min(values)) / (len(values) - 1) if len(values) > 1 else largest
    power = math.floor(math.log10(largest)) if largest else 0
    unit = 0
    if not -6 < power < 12:
        unit = power
    elif power >= 5 and step >= 10 ** (power - 3):
        unit = power - power % 3
    scaled = [value / 10.0**unit for value in values]
    decimals = next(
        (
            decimals
            for decimals in range(_MOST_DECIMALS)
            if all(abs(round(each, decimals) - each) <= step / 10.0**unit / 1000 for each in scaled)
        ),
        _MOST_DECIMALS,
    )
    suffix = _SUFFIXES.get(unit, f"e{unit}") if unit else ""
    texts = [f"{each:z,.{decimals}f}" for each in scaled]
    return [text + suffix if text.strip("0.") else "0" for text in texts]


def log_tick_labels(values: Sequence[float]) -> list[str]:
    """Numbers of many sizes: all written out, or else all with an exponent."""
    rounded = [float(f"{value:.3g}") for value in values]
    if all(1e-4 <= value < 1e6 for value in rounded):
        return [f"{value:,g}" for value in rounded]
    parts = (f"{value:e}".split("e") for value in rounded)
    return [f"{float(digits):g}e{int(power)}" for digits, power in parts]


def rounded_count(count: float) -> str:
    """A thousand or more, in four characters: 2.0k, 35k, 120k, 1.2M."""
    for unit, suffix in _SUFFIXES.items():
        if (scaled := count / 10**unit) < 999.5:
            return f"{scaled:.{int(scaled < 9.95)}f}{suffix}"
    return f"{count:.0e}".replace("+", "")


def short(name: object, most: int) -> str:
    """The middle goes, since names tend to differ at one of their ends."""
    text = printable(str(name))
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def distinct_labels(names: Iterable[object], most: int) -> list[str]:
    """Each name in about `most` characters. Names that differ get labels that differ."""
    texts = [printable(str(name)) for name in names]
    alike: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        alike.setdefault(short(text, most), []).append(text)
    labels = {}
    for label, group in alike.items():
        # Show them from just before the place where they part.
        same = [len(set(chars)) == 1 for chars in zip(*group, strict=False)]
        start = max([*same, False].index(False) - most // 3, 0)
        for text in group:
            is_kept = len(group) == 1 or len(text) <= most
            labels[text] = label if is_kept else _window(text, start, most)
    counts = Counter(labels.values())
    for at, (text, label) in enumerate(labels.items(), 1):
        if counts[label] > 1 and label != text:
            labels[text] = f"{label} ({at})"
    return [labels[text] for text in texts]


def _window(text: str, start: int, most: int) -> str:
    rest = "…" * (start > 0) + text[start:]
    return rest if len(rest) <= most else rest[: most - 1] + "…"


def width_in_em(text: str) -> float:
    """A generous estimate, since the font is the reader's."""
    return sum(map(_width_of, text))


def _width_of(char: str) -> float:
    if char in "…%@MWmw" or unicodedata.east_asian_width(char) in "WF":
        return 1
    return 0.4 if char in " ,.:-fijlt" else 0.75 if char.isupper() or char in "<=>+" else 0.64
