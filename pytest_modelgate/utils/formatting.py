"""Numbers and names as they are shown to people."""

import math
import re
from collections.abc import Iterable
lazy import difflib


def number(value: float, apart_from: float | None = None) -> str:
    """Three decimals for a share, and more until it differs visibly from `apart_from`."""
    if not math.isfinite(value):
        return str(value)
    size = abs(value)
    style, digits = ("g", 3) if 0 < size < 1e-3 or size >= 1e9 else ("f", _decimals(size))
    if apart_from is not None and apart_from != value:
        while digits < 17 and f"{value:.{digits}{style}}" == f"{apart_from:.{digits}{style}}":
            digits += 1
    return f"{value:z.{digits}{style}}"


def _decimals(size: float) -> int:
    return 3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0


def with_error(value: float, error: float | None, apart_from: float | None = None) -> str:
    shown = number(value, apart_from)
    if error is None:
        return shown
    decimals = _decimals(abs(value))
    fits = "e" not in shown and (error >= 0.5 * 10**-decimals or error == 0)
    return f"{shown} +/- {error:.{decimals}f}" if fits else f"{shown} +/- {error:.1g}"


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
