"""Numbers and names as they are shown to people."""

import math
import re
from collections.abc import Iterable
lazy import difflib
lazy from decimal import Decimal


def number(value: float, apart_from: float | None = None) -> str:
    """Three decimals for a share, and three digits for what is smaller than 0.01.

    There are more where it would otherwise look the same as `apart_from`.
    """
    return re.sub(r"(\.\d{3}\d*?)0+$", r"\1", _padded(value, apart_from))


def _padded(value: float, apart_from: float | None) -> str:
    if not math.isfinite(value):
        return str(value)
    size = abs(value)
    style, digits = ("g", 3) if 0 < size < 1e-6 or size >= 1e9 else ("f", _decimals(size))
    if apart_from is not None and apart_from != value:
        while digits < 17 and f"{value:.{digits}{style}}" == f"{apart_from:.{digits}{style}}":
            digits += 1
    return f"{value:z.{digits}{style}}"


def _decimals(size: float) -> int:
    if 0 < size < 0.01:
        return 2 - math.floor(math.log10(size))
    return 3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0


def difference(after: float, before: float) -> str:
    """With its sign, and the decimals of the two numbers as they are shown beside it."""
    shown, size = _padded(after, before), after - before
    decimals = len(shown.partition(".")[2])
    if "e" in shown or not round(size, decimals):
        return "+" * (size > 0) + number(size)
    return f"{size:+.{decimals}f}"


def as_typed(value: float) -> str:
    """A user's own number, such as a limit: in full, and written out wherever `number` is."""
    shown = f"{value:.12g}"
    return f"{Decimal(shown):f}" if 1e-6 <= abs(value) < 1e-4 else shown


def with_error(value: float, error: float | None, apart_from: float | None = None) -> str:
    shown = _padded(value, apart_from)
    if error is None:
        return shown
    decimals = _decimals(abs(value))
    if "e" in shown or not (error == 0 or 1e-9 <= error < math.inf):
        return f"{shown} +/- {error:.1g}"
    if 0 < error < 0.5 * 10**-decimals:
        decimals = -math.floor(math.log10(float(f"{error:.1g}")))
        if 0 < abs(value) < 0.1 and len(shown.partition(".")[2]) < 4:
            shown = f"{value:.4f}"
    return f"{shown} +/- {error:.{decimals}f}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A sentence with a leading space, or nothing."""
    matches = difflib.get_close_matches(str(word).lower(), list(choices), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


def printable(text: str) -> str:
    """One line with control characters spelt out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def for_log(text: str) -> str:
    """Printable lines that no CI service takes for a command, as it does `::error` or `##vso[`."""
    lines = "\n".join(map(printable, text.split("\n")))
    return re.sub(r"(?m)^ *(?=::)|#(?=#\w*\[)", r"\g<0>\\", lines)
