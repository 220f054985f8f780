"""The fields of a document's record, and the records of a JSON file however it wraps them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.column_names import id_column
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
    key = None if "id" in RECORD.keys(records[0]) else id_column(records)
    if not any(RECORD.field_of(own) == "text" for record in records for own in record):
        names = dict.fromkeys(n for r in records for n, value in r.items() if _is_words(value))
        if names := dict.fromkeys(n for n in names if n != key and RECORD.field_of(n) != "id"):
            for record in records:
                record["text"] = "\n".join(f"{n}: {record[n]}" for n in names if record.get(n))
    return ((line, {**record, "id": record[key]} if key else record) for line, record in every)


def _is_whole(record: dict[str, Any]) -> bool:
    return is_snapshot(record) or RECORD.keys(record).keys() >= {"id", "text"}


def _is_words(value: object) -> bool:
    return isinstance(value, str) and " " in value


def _unwrapped(top: dict[str, Any]) -> list[Any]:
    """The one list of objects in an object, or its values with their keys as ids."""
    if "text" in RECORD.keys(top):
        return [top]
    lists = [v for v in top.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if top and "id" not in RECORD.keys(top):
        if all(isinstance(value, dict) for value in top.values()):
            return [{"id": key, **value} for key, value in top.items()]
        if all(map(_is_words, top.values())):
            return [{"id": key, "text": text} for key, text in top.items()]
    return [top]
