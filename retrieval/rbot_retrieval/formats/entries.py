"""The entries of a test collection's file, which are queries or documents: TREC's and SMART's."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

_SMART_START = re.compile(r"\s*\.I[ \t]+\S+[ \t]*\n")
_SMART_ENTRY = re.compile(r"^\.I[ \t]+(\S+)[ \t]*$", re.MULTILINE)
_SMART_FIELD = re.compile(r"^\.([A-Z])[ \t]*$", re.MULTILINE)
_DOC = re.compile(r"<doc>\s*<docno>([^<]*)</docno>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


class Entry(NamedTuple):
    id: str
    text: str
    line: int
    title: str = ""


def blocks(start: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], str, int]]:
    """Each match, with the text up to the next one, and its line."""
    starts, line, counted = list(start.finditer(text)), 1, 0
    for own, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, own.start()), own.start()
        yield own, text[own.end() : end], line


def smart_entries(text: str) -> Iterator[Entry]:
    """`.I` with `.T` and `.W`, if the text starts so."""
    for start, body, line in blocks(_SMART_ENTRY, text) if _SMART_START.match(text) else ():
        _, *parts = _SMART_FIELD.split(body)
        fields = dict(zip(parts[::2], parts[1::2], strict=True))
        yield Entry(start[1], fields.get("W", "").strip(), line, fields.get("T", "").strip())


def trec_entries(text: str) -> Iterator[Entry]:
    """`<DOC>` with `<DOCNO>`, and all its other text, if the text starts with a tag."""
    for start, body, line in blocks(_DOC, text) if text.lstrip().startswith("<") else ():
        yield Entry(start[1].strip(), html.unescape(_TAG.sub("", body)).strip(), line)


def unpadded(number: str) -> str:
    """Qrels write topic 051 as 51."""
    return (number.lstrip("0") or "0") if number.isdecimal() else number
