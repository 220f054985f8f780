"""A hit as a retriever or a saved run writes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rbot_retrieval.formats.fields import (
    Fields,
    as_id,
    as_mapping,
    as_number,
    as_offset,
    as_text,
    listing,
    wrong,
)
from rbot_retrieval.formats.text import unix_lines, well_formed
from rbot_retrieval.model.runs import Hit

HIT = Fields(
    id="id chunk_id node_id",
    doc="doc doc_id document_id doc_uri docno corpus_id pid",
    text="text page_content content chunk_text",
    start="start start_index start_char_idx",
    end="end end_index end_char_idx",
    score="score",
    metadata="metadata",
)


def parse_hit(value: object) -> Hit:
    """A hit from an id, an `(id, score)` pair or a mapping. Anything else is a `ValueError`.

    An empty text stays empty, since a hit without a text stands for all that its id names.
    """
    if isinstance(value, str | int):
        return Hit(id=as_id(value, "a hit's id"))
    if isinstance(value, dict | Mapping):
        return _from_mapping(value)
    if isinstance(value, list | tuple) and len(value) == 2:
        item, score = value
        hit = (
            _from_mapping(item) if isinstance(item, Mapping) else Hit(id=as_id(item, "a hit's id"))
        )
        return hit if score is None else hit._replace(score=as_number(score, "a hit's score"))
    raise wrong("a hit", "an id, an (id, score) pair or a mapping", value)


def parse_chunk(record: Mapping[str, Any]) -> Hit:
    """A chunk is written as a hit is, but an empty text counts as none."""
    hit = _from_mapping(record)
    return hit if hit.text else hit._replace(text=None)


def empty_text_key(record: Mapping[str, Any]) -> str | None:
    """The key under which the record gives "" as its text."""
    empty = (key for key, value in record.items() if isinstance(value, str) and not value)
    return next((key for key in empty if HIT.field_of(key) == "text"), None)


def _from_mapping(record: Mapping[str, Any]) -> Hit:
    known, _ = HIT.split(record)
    if "text" not in known and empty_text_key(record):
        known["text"] = ""
    if known.keys().isdisjoint(("id", "doc", "text")):
        found = listing([str(key) for key in record], 8)
        raise ValueError(f"a hit needs an `id`, a `doc` or a `text`; its fields are {found}")
    text = None
    if "text" in known:
        text = unix_lines(as_text(known["text"], "a hit's text"))
        text = text if text.isascii() else well_formed(text)
    return Hit(
        doc=as_id(known["doc"], "a hit's doc") if "doc" in known else None,
        start=as_offset(known["start"], "a hit's start") if "start" in known else None,
        end=as_offset(known["end"], "a hit's end") if "end" in known else None,
        score=as_number(known["score"], "a hit's score") if "score" in known else None,
        id=as_id(known["id"], "a hit's id") if "id" in known else None,
        text=text,
        metadata=as_mapping(known.get("metadata", {}), "a hit's metadata") or None,
    )
