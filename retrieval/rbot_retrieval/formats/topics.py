"""The queries of test collections: TREC topics, and SMART's, as Cranfield and CISI have them."""

from __future__ import annotations

import html
import re

from rbot_retrieval.formats.cells import Record
from rbot_retrieval.formats.entries import blocks, smart_entries, trec_entries, unpadded
from rbot_retrieval.formats.fields import error_at
from rbot_retrieval.formats.queries import Contents, SuiteFile
from rbot_retrieval.model.documents import Place

_TOPIC = re.compile(r"<(?:top|topic)(\s[^>]*)?>", re.IGNORECASE)
_FIELD = re.compile(r"<([\w-]+)[^>]*>([^<]*)")
_NUMBER = re.compile(r"""\b(?:number|num|id)\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)
_CAPTION = re.compile(r"^(?:Number|Topic|Description|Narrative)\s*:\s*", re.IGNORECASE)
_ASKED = ("query", "title", "question", "desc", "description")


def trec_topics(file: SuiteFile) -> Contents | None:
    """In SGML or XML. A topic asks its `query` or `title`, as runs of TREC's usually do."""
    text, records = file.text, []
    for start, block, line in blocks(_TOPIC, text) if text.lstrip().startswith("<") else ():
        place = Place(file.name, line)
        body = re.sub(r"<!\[CDATA\[(.*?)]]>", _escaped, block, flags=re.DOTALL)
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
        records.append(Record({"id": unpadded(number), text_key: fields[asked]}, place))
    # CACM's queries are written as documents are.
    records = records or [
        Record({"id": unpadded(e.id), "text": " ".join(e.text.split())}, Place(file.name, e.line))
        for e in trec_entries(text)
    ]
    return Contents(records) if records else None


def _escaped(section: re.Match[str]) -> str:
    return html.escape(section[1])


def smart_queries(file: SuiteFile) -> Contents | None:
    if not (entries := list(smart_entries(file.text))):
        return None
    ids = [unpadded(entry.id) for entry in entries]
    positions = [str(position) for position in range(1, len(ids) + 1)]
    by_position = entries[0].id == "001" and ids != positions
    records = [
        Record({"id": own, "text": " ".join(entry.text.split())}, Place(file.name, entry.line))
        for own, entry in zip(positions if by_position else ids, entries, strict=True)
    ]
    note = "its ids have gaps, so its queries are numbered by position, as Cranfield's labels are."
    return Contents(records, notes=[note] * by_position)
