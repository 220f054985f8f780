"""Labels as retrieval-eval's judgments, which name a chunk by a hash of its content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.wording import code
from rbot_retrieval.formats.records import label_record, query_record
from rbot_retrieval.formats.snapshot import content_id, content_id_of, text_hash
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.errors import RbotError

_SPELLINGS = {
    "id": "query_id",
    "text": "query",
    "doc": "doc_uri",
    "quote": "chunk_text",
    "text_hash": "text_sha",
}


def judgments(
    queries: Sequence[Query], anchors: Anchors | None, chunker: str
) -> tuple[list[dict[str, Any]], Counter[str]]:
    """The rows, and how many labels lose what. Fields that it does not know are carried along."""
    rows: list[dict[str, Any]] = []
    lost = Counter[str]()
    for query in queries:
        asked = {k: v for k, v in query_record(query).items() if k != "labels" and v != ""}
        own: dict[str, dict[str, Any]] = {}
        for label in query.labels:
            record = asked | label_record(label) | _target(label, anchors, chunker, lost)
            record["relevance"] = _relevance(query, record.pop("grade", 1), lost)
            if record.get("doc") is None:
                raise RbotError(
                    f"A label of query {code(query.id)} names no document, as a judgment must.",
                    fix="Run `rbot labels fix`, or give it a `doc`.",
                )
            row = {_SPELLINGS.get(key, key): value for key, value in record.items()}
            key = record.get("chunk_id") or label.key
            if (first := own.setdefault(key, row)) is not row:
                first["relevance"] = max(first["relevance"], row["relevance"])
                lost["{} that fell together with another in the same chunk"] += 1
        rows += own.values()
    return rows, lost


def _relevance(query: Query, grade: float, lost: Counter[str]) -> int:
    if grade != int(grade):
        raise RbotError(
            f"Query {code(query.id)} has the grade {grade:g}, and a judgment's is a whole number.",
            fix="Change it, or use another format.",
        )
    if grade < 0:
        lost["the negative grade of {}, which becomes 0"] += 1
    return max(int(grade), 0)


def _target(
    label: Label, anchors: Anchors | None, chunker: str, lost: Counter[str]
) -> dict[str, Any]:
    """The fields that tie a label to a chunk, where they are not in this format already."""
    if (label.chunk_id or "").startswith("c1:"):
        return {}
    anchor = None if anchors is None else anchors.of(label)
    doc = label.doc if anchor is None else anchor.doc
    text = label.quote if anchor is None else anchor.text
    live = None if anchors is None or text is None else anchors.live
    if text is None:
        if label.chunk_id is not None:
            lost["a valid `c1:` id for {} whose text is not known"] += 1
        return {"doc": doc}
    chunk = label.kind == "chunk" or (anchor is not None and anchor.chunk)
    index = None
    if live is not None and anchor is not None and doc is not None and anchor.spans:
        holder = live.holder(doc, anchor.spans)
        most = max(live.overlapping(doc, anchor.spans[0]), key=lambda p: p[1], default=(None, 0))
        index = holder.chunk if holder else None if chunk else most[0]
    if index is None and not chunk:
        lost["the chunk of {}: retrieval-eval will score the quote's whole document"] += 1
        return {"doc": doc}
    lost["the chunk id of {}" if chunk else "the narrowness of {}: a quote becomes its chunk"] += 1
    digest = text_hash(text)
    if live is None or index is None:
        chunk_id = content_id(doc or "", digest, 0, text, "")
    else:
        chunk_id = content_id_of(live.chunks, index, chunker)
    return {"doc": doc, "chunk_id": chunk_id, "text_hash": digest, "quote": text}
