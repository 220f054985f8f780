"""The fields of a record: their many spellings, and the values that they may hold.

A value of the wrong kind raises `ValueError`, which `located` turns into an error at a place.
"""

from __future__ import annotations

import math
import re
import reprlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from rbot_retrieval.model.documents import Place
from rbot_retrieval.system.errors import RbotError

_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?!\d{3}$)\d+(?:[eE][-+]?\d+)?)")
_GROUPED = re.compile(r"-?\d{1,3}(?:[,.' ]\d{3})+(?:[,.]\d+)?")
_TRUTH = dict.fromkeys(("true", "yes", "y", "x", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    """A field's name without case or punctuation, so that `Query ID` is `query_id`."""
    return re.sub(r"[\W_]+", "", str(key)).lower()


class Fields:
    """The fields of one kind of record, each with its spellings, the preferred one first."""

    def __init__(self, **spellings: str) -> None:
        self.spellings = {field: names.split() for field, names in spellings.items()}
        self._ranks = {
            folded(name): (rank, field)
            for field, names in self.spellings.items()
            for rank, name in reversed(list(enumerate(names)))
        }

    def field_of(self, key: str) -> str | None:
        """The field that a key spells."""
        return self._ranks.get(folded(key), (0, None))[1]

    def keys(self, record: Mapping[str, Any]) -> dict[str, str]:
        """The key under which the record holds each field. Null and "" count as absent."""
        found: dict[str, str] = {}
        for key, value in record.items():
            known = self._ranks.get(folded(key))
            if known is not None and value is not None and value != "":
                rival = found.get(known[1])
                if rival is None or known < self._ranks[folded(rival)]:
                    found[known[1]] = key
        return found

    def split(self, record: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The record's known fields by their own names, and the rest as written."""
        keys = self.keys(record)
        known = {field: record[key] for field, key in keys.items()}
        if len(known) == len(record):
            return known, {}
        used = keys.values()
        rest = {
            key: value
            for key, value in record.items()
            if key not in used and (value not in (None, "") or self.field_of(key) is None)
        }
        return known, rest

    def missing(self, field: str, what: str, record: Mapping[str, Any]) -> ValueError:
        """The error for a record that lacks a field."""
        names = ", ".join(f"`{name}`" for name in self.spellings[field][:3])
        has = [str(key) for key, value in record.items() if value not in (None, "")]
        return ValueError(f"{what} is missing or empty (one of {names}); found {listing(has, 8)}")


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Report a bad value as an error at a place in a file."""
    try:
        yield
    except ValueError as error:
        raise error_at(place, f"{error}.") from error


def error_at(place: Place | None, problem: str, fix: str | None = None) -> RbotError:
    path, line = place[:2] if place else (None, None)
    return RbotError(problem, path=path, line=line, fix=fix)


def listing(names: Sequence[str], most: int = 5) -> str:
    """Some names for a message, with the number of the rest."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else "none"


def wrong(what: str, expected: str, value: object) -> ValueError:
    return ValueError(f"{what} must be {expected}, not {reprlib.repr(value)}")


def as_id(value: object, what: str) -> str:
    """An opaque id. A whole number equals its digits."""
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    # A data frame writes 7 as 7.0 once its column has a gap.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    raise wrong(what, "a string or a whole number", value)


def as_text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    raise wrong(what, "text", value)


def as_number(value: Any, what: str) -> float:
    """A finite number. A decimal comma is read where it cannot separate thousands."""
    written = value
    if isinstance(value, str):
        written = value.strip().replace("−", "-").replace("_", "?")
        if not written.isascii():
            written = unicodedata.normalize("NFKC", written)
        if "," in written and _DECIMAL_COMMA.fullmatch(written):
            written = written.replace(",", ".")
    try:
        number = float(written)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        grouped = isinstance(written, str) and _GROUPED.fullmatch(written)
        plain = "written without separators between thousands"
        raise wrong(what, plain if grouped else "a finite number, such as 2 or 0.5", value)
    return number


def as_offset(value: object, what: str) -> int | None:
    """An offset in a text. Splitters give −1 for one that they do not know."""
    number = as_number(value, what)
    if isinstance(value, bool) or not number.is_integer():
        raise wrong(what, "a whole number", value)
    return int(number) if number >= 0 else None


def as_flag(value: object, what: str) -> bool:
    truth = _TRUTH.get(str(value).strip().lower())
    if truth is None:
        raise wrong(what, "true or false", value)
    return truth


def as_mapping(value: object, what: str) -> Mapping[str, Any]:
    if not isinstance(value, dict | Mapping):
        raise wrong(what, "an object", value)
    return value
