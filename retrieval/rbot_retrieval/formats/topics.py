"""The queries of test collections: TREC topics, and SMART's, as Cranfield and CISI have them."""

from __future__ import annotations

import html
import re

from rbot_retrieval.formats.cells import Record
from rbot_retrieval.formats.fields import error_at
from rbot_retrieval.formats.queries import Contents, SuiteFile
from rbot_retrieval.model.documents import Place

_TOPIC = re.compile(r"<(?:top|topic)(\s[^>]*)?>", re.IGNORECASE)
_FIELD = re.compile(r"<([\w-]+)[^>]*>([^<]*)")
_NUMBER = re.compile(r"""\b(?:number|num|id)\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)
_CAPTION = re.compile(r"^(?:Number|Topic|Description|Narrative)\s*:\s*", re.IGNORECASE)
_ASKED = ("query", "title", "question", "desc", "description")
_SMART_START = re.compile(r"\s*\.I[ \t]+\S+[ \t]*\n")
_SMART_QUERY = re.compile(r"^\.I[ \t]+(\S+)[ \t]*$", re.MULTILINE)
_SMART_FIELD = re.compile(r"^\.([A-Z])[ \t]*$", re.MULTILINE)


def trec_topics(file: SuiteFile) -> Contents | None:
    """In SGML or XML. A topic asks its `query` or `title`, as runs of TREC's usually do."""
    text = file.text
    starts = list(_TOPIC.finditer(text)) if text.lstrip().startswith("<") else []
    records = []
    for start, end in zip(
        starts, [*(each.start() for each in starts[1:]), len(text)], strict=False
    ):
        place = Place(file.name, text.count("\n", 0, start.start()) + 1)
        body = re.sub(r"<!\[CDATA\[(.*?)]]>", _escaped, text[start.end() : end], flags=re.DOTALL)
        fields = {
            tag.lower(): _CAPTION.sub("", " ".join(html.unescape(inner).split()))
            for tag, inner in _FIELD.findall(body)
        }
        attribute = _NUMBER.search(start[1] or "")
        number = attribute[1] if attribute else fields.pop("num", "")
        asked = next((tag for tag in (file.fields.text, *_ASKED) if tag and fields.get(tag)), None)
        if not number or asked is None:
            raise error_at(place, "the topic lacks its number or its title.", "Add it.")
        text_key = asked if asked == file.fields.text else "query"
        records.append(Record({"id": _unpadded(number), text_key: fields[asked]}, place))
    return Contents(records) if records else None


def _escaped(section: re.Match[str]) -> str:
    return html.escape(section[1])


def smart_queries(file: SuiteFile) -> Contents | None:
    text = file.text
    if not _SMART_START.match(text):
        return None
    starts = list(_SMART_QUERY.finditer(text))
    ids = [_unpadded(start[1]) for start in starts]
    positions = [str(position) for position in range(1, len(ids) + 1)]
    by_position = starts[0][1] == "001" and ids != positions
    records = []
    for at, start in enumerate(starts):
        end = starts[at + 1].start() if at + 1 < len(starts) else len(text)
        _, *parts = _SMART_FIELD.split(text[start.end() : end])
        words = dict(zip(parts[::2], parts[1::2], strict=True)).get("W", "").split()
        fields = {"id": (positions if by_position else ids)[at], "text": " ".join(words)}
        records.append(Record(fields, Place(file.name, text.count("\n", 0, start.start()) + 1)))
    note = "its ids have gaps, so its queries are numbered by position, as Cranfield's labels are."
    return Contents(records, notes=[note] * by_position)


def _unpadded(number: str) -> str:
    """Qrels write topic 051 as 51."""
    return (number.lstrip("0") or "0") if number.isdecimal() else number
