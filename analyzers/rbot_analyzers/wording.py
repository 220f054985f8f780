"""Small pieces of the sentences in findings.

A finding's sentence is plain text in which backticks mark code. Views escape both parts.
"""

from __future__ import annotations

from collections.abc import Sequence

_MAX_CODE = 120


def code(value: object) -> str:
    """A user's id, key or path, marked as code on one line."""
    return f"`{clip(str(value).replace('`', 'ˋ'), _MAX_CODE)}`"


def clip(text: str, limit: int) -> str:
    """The text on one line, cut to `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def count(number: int, singular: str, plural: str | None = None) -> str:
    """`1 label`, `1,200 labels`, `3 queries`."""
    if number == 1:
        return f"1 {singular}"
    ends_in_y = singular.endswith("y") and singular[-2] not in "aeiou"
    return f"{number:,} {plural or (f'{singular[:-1]}ies' if ends_in_y else f'{singular}s')}"


def some(values: Sequence[object], limit: int = 3) -> str:
    """The first few values as code, and how many more there are."""
    shown = ", ".join(code(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def figure(value: float | None, digits: int = 3) -> str:
    """A metric's value, or a size if it is large."""
    if value is None:
        return "–"
    text = f"{abs(value):,.0f}" if abs(value) >= 100 else f"{abs(value):.{digits}f}"
    return f"−{text}" if value < 0 and text.strip("0.") else text


def signed(value: float | None, digits: int = 3) -> str:
    """A change, with its sign unless it rounds to nothing."""
    text = figure(value, digits)
    return f"+{text}" if value is not None and value > 0 and text.strip("0.") else text


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{seconds:,.2f} s" if seconds >= 0.9995 else f"{round(seconds * 1000, 3):.3g} ms"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
