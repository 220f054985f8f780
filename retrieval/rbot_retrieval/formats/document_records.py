"""The fields of a document's record, and the records of a JSON file however it wraps them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.column_names import id_column, words_of
from rbot_retrieval.formats.fields import Fields
from rbot_retrieval.formats.jsonlines import read_json
from rbot_retrieval.formats.snapshot import is_snapshot
from rbot_retrieval.formats.text import suffix_of

RECORD = Fields(
    id="id doc_id document_id doc_uri docno doc pid",
    text="text content contents page_content body passage",
    title="title",
    timestamp="timestamp updated_at last_updated updated date",
    metadata="metadata meta",
)
NAMING = words_of("id key code sku name file filename path url link permalink slug source title")
"""The words of fields by which a label may name a document."""


def document_records(path: Path, name: str) -> Iterator[tuple[int, Any]]:
    """Each with its line. Records in rbot's own form are streamed."""
    values = read_json(path, name)
    first = list(islice(values, 1))
    if not first or not isinstance(top := first[0][1], dict) or _is_whole(top):
        return chain(first, values)
    every = [*first, *values]
    if len(every) == 1 and suffix_of(name) == ".json":
        every = [(first[0][0], record) for record in _unwrapped(top)]
    records = [record for _, record in every if isinstance(record, dict)]
    if len(records) < len(every):
        return iter(every)
    flat = [_with_metadata(record) for record in records]
    key = _id_key(records, flat)
    if not any(RECORD.field_of(own) == "text" for record in records for own in record):
        names = dict.fromkeys(n for r in records for n, value in r.items() if _is_words(value))
        if names := dict.fromkeys(n for n in names if n != key and RECORD.field_of(n) != "id"):
            for record in records:
                record["text"] = "\n".join(f"{n}: {record[n]}" for n in names if record.get(n))
    pairs = zip(every, flat, strict=True)
    return ((line, {**record, "id": own[key]} if key else record) for (line, record), own in pairs)


def _with_metadata(record: dict[str, Any]) -> dict[str, Any]:
    inner = record.get(RECORD.keys(record).get("metadata", ""))
    return record | inner | record if isinstance(inner, dict) else record


def _id_key(records: list[dict[str, Any]], flat: list[dict[str, Any]]) -> str | None:
    """The field that stands in where the records have no `id`, or share their document's."""
    if own := RECORD.keys(records[0]).get("id"):
        repeats = len({str(record.get(own)) for record in records}) < len(records)
        return id_column(records) if repeats and _is_chunk(records[0]) else None
    if (key := id_column(flat)) or len(flat) < 2 or any("id" in RECORD.keys(r) for r in records):
        return key
    names = (key for key in flat[0] if words_of(key) & NAMING)
    values = ((key, {r[key] for r in flat if isinstance(r.get(key), str)} - {""}) for key in names)
    return next((key for key, distinct in values if len(distinct) == len(flat)), None)


def _is_chunk(record: dict[str, Any]) -> bool:
    return "id" not in record and any(words_of(key) == {"chunk", "id"} for key in record)


def _is_whole(record: dict[str, Any]) -> bool:
    has_both = RECORD.keys(record).keys() >= {"id", "text"}
    return is_snapshot(record) or (has_both and not _is_chunk(record))


def _is_words(value: object) -> bool:
    return isinstance(value, str) and " " in value


def _unwrapped(top: dict[str, Any]) -> list[Any]:
    """The lists of records in an object, or its values with their keys as ids."""
    if "text" in RECORD.keys(top):
        return [top]
    lists = [v for v in top.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1 or (lists and all("text" in RECORD.keys(own[0]) for own in lists)):
        return [record for own in lists for record in own]
    if top and "id" not in RECORD.keys(top):
        if all(isinstance(value, dict) for value in top.values()):
            return [{"id": key, **value} for key, value in top.items()]
        if all(map(_is_words, top.values())):
            return [{"id": key, "text": text} for key, text in top.items()]
    return [top]
