"""What user code returns, as data that JSON can hold."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from datetime import date
from enum import Enum
from os import PathLike
from types import SimpleNamespace
from typing import Any
from uuid import UUID

_ATTRIBUTES = {
    "id": ("id", "chunk_id", "node_id"),
    "doc": ("doc", "doc_id", "document_id"),
    "text": ("text", "page_content", "content"),
    "start": ("start", "start_index", "start_char_idx"),
    "end": ("end", "end_index", "end_char_idx"),
    "score": ("score",),
    "metadata": ("metadata", "meta"),
}
# Where frameworks keep, in a chunk's metadata, what they have no attribute for.
_IN_METADATA = {
    "id": ("id", "chunk_id", "_id"),
    "doc": ("doc", "doc_id", "document_id", "file_path", "source"),
    "start": ("start_index",),
    "score": ("relevance_score", "score"),
}
# Where frameworks and apps keep the ranking in a larger result. Not `sources`: those are often
# the names of documents, and would be credited with all that the documents hold.
_RANKINGS = (
    "source_nodes",
    "source_documents",
    "documents",
    "retrieved_chunks",
    "chunks",
    "results",
    "matches",
    "context",
)
_ANSWERS = ("answer", "response", "result")
_CHROMA_COLUMNS = {"id": "ids", "text": "documents", "score": "distances", "metadata": "metadatas"}


def plain_result(result: Any, job: str) -> Any:
    """The result with each hit as an id, a pair or a dictionary. rbot checks its shape."""
    if job == "embedder":
        return list(result) if _is_listing(result) else result
    if job in ("transform", "router"):
        return getattr(result, "content", result)
    result = _unwrapped(result)
    if not isinstance(result, Mapping):
        return _hits(result)
    plain = _with_plain_hits(result)
    if _is_listing(plain.get("stages")):
        plain["stages"] = [_with_plain_hits(stage) for stage in plain["stages"]]
    return plain


def as_json(value: Any) -> str:
    """JSON for any value. What it has no form for becomes a string."""
    try:
        return json.dumps(value, default=_simpler)
    except TypeError:
        return json.dumps(_with_string_keys(value), default=_simpler)


def _unwrapped(result: Any) -> Any:
    """A result that holds its ranking among other things, as a mapping with `hits`."""

    def field(name: str) -> Any:
        return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)

    if field("hits") is not None:
        return {name: field(name) for name in ("hits", "stages", "tokens", "cost", "answer")}
    if isinstance(field("ids"), list) and [type(each) for each in field("ids")] == [list]:
        # Chroma answers in columns, each with one list for each query.
        columns = {key: field(name)[0] for key, name in _CHROMA_COLUMNS.items() if field(name)}
        return [SimpleNamespace(**dict(zip(columns, row))) for row in zip(*columns.values())]
    hits = _first(each for each in map(field, _RANKINGS) if isinstance(each, (list, tuple)))
    if hits is None:
        return result
    answer = _first(each for each in map(field, _ANSWERS) if isinstance(each, str))
    return {"hits": hits, "answer": answer}


def _with_plain_hits(record: Any) -> Any:
    if not isinstance(record, Mapping):
        return record
    return {key: _hits(value) if key == "hits" else value for key, value in record.items()}


def _is_listing(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


def _hits(value: Any) -> Any:
    if isinstance(value, (set, frozenset)):
        raise TypeError("a set has no order; return the hits as a list, best first")
    if hasattr(value, "iterrows"):
        value = value.to_dict("records")
    return [_hit(item) for item in value] if _is_listing(value) else value


def _hit(item: Any) -> Any:
    if hasattr(item, "tolist"):
        item = item.tolist()
    if item is None or isinstance(item, (str, int, float, UUID, PathLike)):
        return item
    if hasattr(item, "keys"):
        return dict(item)
    node = getattr(item, "node", item)
    fields = {
        field: _first(getattr(node, name, None) for name in names)
        for field, names in _ATTRIBUTES.items()
    }
    if all(fields[field] is None for field in ("id", "doc", "text")):
        if _is_listing(item) and hasattr(item, "__getitem__"):
            return [_hit(part) for part in item]
        raise TypeError(
            f"a hit needs an `id`, a `doc` or a `text`; a {type(item).__name__} has none"
        )
    if node is not item:
        fields["score"] = getattr(item, "score", None)
    metadata = fields["metadata"] if isinstance(fields["metadata"], Mapping) else {}
    for field, names in _IN_METADATA.items():
        fields[field] = _first((fields[field], *map(metadata.get, names)))
    fields["doc"] = _first((fields["doc"], getattr(node, "ref_doc_id", None)))
    return {**fields, "metadata": metadata}


def _first(values: Iterable[Any]) -> Any:
    return next((value for value in values if value is not None and not callable(value)), None)


def _simpler(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, Enum):
        return value.value
    return value.isoformat() if isinstance(value, date) else str(value)


def _with_string_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _with_string_keys(item) for key, item in value.items()}
    return list(map(_with_string_keys, value)) if isinstance(value, (list, tuple)) else value
