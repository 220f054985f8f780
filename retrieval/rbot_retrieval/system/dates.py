"""Dates and times, as people and programs write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

DATE_FIX = "Write dates as 2025-01-31 or 2025-01-31T12:00:00Z."


def instant(value: object) -> datetime | None:
    """A date, a time or seconds since 1970 as a moment, or None if it names none for certain."""
    with suppress(ValueError):
        if isinstance(value, str | date):
            return parse_time(str(value))
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(float(value), UTC)
    return None


def parse_time(text: str) -> datetime:
    """A whole date, by default in UTC. `ValueError` says why the text is not one."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _written_out(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=1 << 16)
def _written_out(text: str) -> datetime:
    from dateutil.parser import parse

    # The library fills gaps from a default, and a short year from the clock. Neither may count.
    if len(text) > 80 or not re.search(r"(?<![\d+])\d{4}(?!\d)", text):
        raise ValueError("is not a date with a four-digit year")
    year_leads = re.match(r"\s*\d{4}", text) is not None
    try:
        one = parse(text, default=datetime(2000, 1, 1), tzinfos=_offset)
        other = parse(text, default=datetime(2004, 3, 3), tzinfos=_offset, dayfirst=not year_leads)
        one.utcoffset()
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date, or names a time zone other than UTC") from None
    if one != other:
        swapped = (one.year, one.month, one.day) == (other.year, other.day, other.month)
        raise ValueError("could have the day or the month first" if swapped else "is no whole date")
    return one


def _offset(zone: str | None, seconds: int | None) -> int | None:
    """Refuses a name such as CST, which means different zones on different machines."""
    if zone and seconds is None:
        raise ValueError(zone)
    return seconds


def unread_timestamp(value: object) -> str | None:
    """A timestamp and why it is ignored, or None if it is empty or can be read."""
    try:
        if value not in (None, "") and instant(value) is None:
            parse_time(str(value))
    except ValueError as error:
        return f"{str(value)[:40]!r} {error}"
    return None
