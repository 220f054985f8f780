"""Hits from whatever an application's stage returned, without raising or consuming anything."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from rbot_retrieval.model.runs import Hit

MAX_HITS = 1000
_DOCUMENT_KEYS = ("doc", "doc_id", "source", "file_name")


def hits_of(results: object) -> tuple[Hit, ...] | None:
    """The hits in a list, a tuple or an array. None for anything else, such as a generator."""
    if not isinstance(results, list | tuple):
        to_list = getattr(results, "tolist", None)
        results = to_list() if callable(to_list) else None
        if not isinstance(results, list):
            return None
    return tuple([hit_of(result) for result in results[:MAX_HITS]])


def hit_of(result: Any) -> Hit:
    """An id, a pair with a score, a mapping, an object, or a LangChain or LlamaIndex result."""
    if type(result) is dict:
        return _from_fields(result.get)
    if isinstance(result, str | Integral):
        return Hit(id=str(result))
    if isinstance(result, list | tuple) and len(result) == 2 and not hasattr(result, "_fields"):
        first, score = result
        if isinstance(first, str):
            return Hit(None, None, None, finite(score), first)
        return hit_of(first)._replace(score=finite(score))
    if isinstance(result, Mapping):
        return _from_fields(result.get)
    if (node := getattr(result, "node", None)) is not None:
        return _from_node(node, finite(getattr(result, "score", None)))
    if type(result).__name__ == "UUID":
        return Hit(id=str(result))
    return _from_fields(partial(_attribute, result))


def finite(value: Any) -> float | None:
    """The value as a float, if it is a finite number."""
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _attribute(result: object, name: str) -> Any:
    return getattr(result, name, None)


def _from_fields(get: Callable[[str], Any]) -> Hit:
    doc, start, end, score = get("doc"), get("start"), get("end"), get("score")
    text = get("text") or get("page_content")
    if not isinstance(text, str):
        text = None
    if (metadata := get("metadata")) and isinstance(metadata, Mapping):
        if doc is None:
            doc = next((metadata[key] for key in _DOCUMENT_KEYS if key in metadata), None)
        if score is None:
            score = metadata.get("relevance_score", metadata.get("score"))
        if start is None and text and isinstance(metadata.get("start_index"), int):
            start = metadata["start_index"]
            end = start + len(text)
    return _hit(doc, start, end, finite(score), get("id"), text)


def _from_node(node: Any, score: float | None) -> Hit:
    get = partial(_attribute, node)
    metadata = get("metadata") or {}
    doc = next((metadata[key] for key in _DOCUMENT_KEYS if key in metadata), get("ref_doc_id"))
    text = get("text")
    span = get("start_char_idx"), get("end_char_idx")
    return _hit(doc, *span, score, get("node_id"), text if isinstance(text, str) else None)


def _hit(doc: Any, start: Any, end: Any, score: float | None, id: Any, text: str | None) -> Hit:
    located = (
        start is not None
        and doc is not None
        and isinstance(start, Integral)
        and isinstance(end, Integral)
        and 0 <= int(start) <= int(end)
    )
    return Hit(
        None if doc is None else str(doc),
        int(start) if located else None,
        int(end) if located else None,
        score,
        None if id is None else str(id),
        text,
    )
