"""One query or label as a record, read in any common spelling and written in rbot's own."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from rbot_retrieval.formats.fields import (
    Fields,
    as_flag,
    as_id,
    as_mapping,
    as_number,
    as_offset,
    as_text,
    folded,
    located,
    wrong,
)
from rbot_retrieval.formats.jsonlines import json_line
from rbot_retrieval.formats.text import unix_lines
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.digests import digest, digest_of
from rbot_retrieval.text.quotes import normalize

_LABEL_SPELLINGS = {
    "doc": "doc doc_id document_id doc_uri corpus_id docno document pid passage_id "
    "relevant_doc_id relevant_doc expected_doc",
    "quote": "quote chunk_text excerpt evidence",
    "grade": "grade relevance rel score label judgment judgement rating is_relevant "
    "relevance_score relevance_grade relevance_label relevance_level relevancy",
    "pin": "pin pinned",
    "start": "start start_index",
    "prefix": "prefix",
    "suffix": "suffix",
    "chunk_id": "chunk_id",
    "text_hash": "text_hash text_sha",
    "merged_into": "merged_into",
    "labeled_by": "labeled_by labelled_by",
    "followed_from": "followed_from",
    "retired_because": "retired_because",
}
_QUERY_SPELLINGS = {
    "id": "query_id qid question_id id topic_id",
    "text": "query question query_text question_text text user_input input search_query",
    "stratum": "stratum category",
    "filters": "filters",
    "origin": "origin",
    "labels": "labels",
    "relevant": "relevant_doc_ids relevant_docs relevant_ids relevant_documents relevant doc_ids "
    "expected_doc_ids expected_docs expected_ids gold_ids gold_doc_ids reference_context_ids qrels",
    "chunks": "relevant_chunk_ids chunk_ids",
}
LABEL = Fields(**_LABEL_SPELLINGS)
"""A label in a query's `labels`."""
QUERY = Fields(**_QUERY_SPELLINGS)
ROW = Fields(**_QUERY_SPELLINGS, **_LABEL_SPELLINGS)
"""A query, a label, or both side by side, as in qrels and retrieval-eval's judgments."""
_VERDICTS = {
    **dict.fromkeys(("yes", "true", "relevant"), 1),
    **dict.fromkeys(("no", "false", "irrelevant", "not relevant", "not_relevant"), 0),
}
_TARGETS = ("doc", "quote", "chunk_id", "text_hash")
_LISTS = ("labels", "relevant", "chunks")
_TEXTS = frozenset(_LABEL_SPELLINGS) - {"doc", "grade", "pin", "start", "chunk_id"}


def parse_query(record: Mapping[str, Any] | str, source: Place | None = None) -> Query:
    """A query with its labels. Without an id, it gets one made from its text and filters."""
    query = parse_row(record, source)
    if not query.text:
        with located(source):
            raise QUERY.missing("text", "the query's text", as_mapping(record, "a query"))
    return query


def parse_row(value: object, source: Place | None = None) -> Query:
    """As `parse_query`, but a row that has an id may leave the text to another row."""
    with located(source):
        record = {"text": value} if isinstance(value, str) else as_mapping(value, "a query")
        known, extra = QUERY.split(record)
        text = unix_lines(as_text(known.get("text", ""), "the query's text"))
        text = text if text.strip() else ""
        has_label = is_label(extra)
        if not text and "id" not in known:
            raise QUERY.missing("id" if has_label else "text", "the query", record)
        if has_label and (key := verdict_key(record)) is not None:
            extra[key] = known.pop("relevant", "")
        labels = [] if known.keys().isdisjoint(_LISTS) else _listed_labels(known, source)
        if has_label:
            labels.append(_label(extra, source))
            extra = {}
        filters = as_mapping(unpacked(known["filters"]), "`filters`") if "filters" in known else {}
        origin = unpacked(known["origin"]) if "origin" in known else {}
        if isinstance(known.get("id"), float) and not known["id"].is_integer():
            known["id"] = str(known["id"])
        return Query(
            id=as_id(known["id"], "the query's id") if "id" in known else id_for(text, filters),
            text=text,
            labels=tuple(labels),
            stratum=as_text(known["stratum"], "`stratum`") if "stratum" in known else None,
            filters=filters,
            origin=origin if isinstance(origin, dict | Mapping) else {"kind": origin},
            extra=extra,
            source=source,
        )


def id_for(text: str, filters: Mapping[str, Any] | None = None) -> str:
    """The id of a query that was given none. It does not depend on the query's position."""
    text = normalize(text)
    return "q-" + (digest_of([text, dict(filters)]) if filters else digest(text))


def is_label(record: Mapping[str, Any]) -> bool:
    """Whether a record points at a document, a quote or a chunk."""
    return not LABEL.keys(record).keys().isdisjoint(_TARGETS)


def parse_label(value: object, source: Place | None = None) -> Label:
    """A label from a record, or from a document's id alone."""
    with located(source):
        return _label(value, source)


def _label(value: object, source: Place | None) -> Label:
    if isinstance(value, Label):
        return value
    if not isinstance(value, dict | Mapping):
        return Label(doc=as_id(value, "a label's document"), source=source)
    known, extra = LABEL.split(value)
    if "quote" not in known and isinstance(extra.get("text"), str):
        known["quote"] = extra.pop("text")
    if "doc" not in known and "id" in extra:
        known["doc"] = extra.pop("id")
    if known.keys().isdisjoint(_TARGETS):
        raise LABEL.missing("doc", "the label's document", value)
    if "grade" not in known and (key := verdict_key(extra)) and extra[key] not in (None, ""):
        known["grade"] = extra.pop(key)
    # A judgement that was left open must not count as relevant.
    if "grade" not in known and (blank := _grade_key(value)) is not None:
        raise ValueError(f"`{blank}` is empty; give a grade, or remove the label")
    texts = {
        field: unix_lines(as_text(known[field], f"`{field}`")) for field in known if field in _TEXTS
    }
    if "quote" in texts and not texts["quote"].strip():
        raise wrong("`quote`", "more than white space", texts["quote"])
    return Label(
        doc=as_id(known["doc"], "the label's document") if "doc" in known else None,
        grade=as_grade(known.get("grade", 1)),
        pin="pin" in known and as_flag(known["pin"], "`pin`"),
        start=as_offset(known["start"], "`start`") if "start" in known else None,
        chunk_id=as_id(known["chunk_id"], "`chunk_id`") if "chunk_id" in known else None,
        extra=extra,
        source=source,
        **texts,
    )


def _grade_key(keys: Iterable[str]) -> str | None:
    return next((k for k in keys if LABEL.field_of(k) == "grade" or folded(k) == "relevant"), None)


def verdict_key(record: Mapping[str, Any]) -> str | None:
    """Beside a document, `relevant` says whether that one is, and lists no others."""
    key = next((key for key in record if folded(key) == "relevant"), None)
    return None if key is None or isinstance(record[key], list | tuple | Mapping) else key


def with_blank_grade(cells: dict[str, str], columns: Iterable[str]) -> dict[str, str]:
    """A table's row without its empty cells, except a label's grade, which must be given."""
    grade = _grade_key(columns)
    return {grade: "", **cells} if grade and grade not in cells and is_label(cells) else cells


def as_grade(value: object) -> float:
    """A grade, kept as it is written: 0.2 stays 0.2, and 2 stays a whole number."""
    number = _VERDICTS.get(value.strip().lower(), value) if isinstance(value, str) else value
    grade = as_number(number, "the grade")
    return int(grade) if grade.is_integer() else grade


def _listed_labels(known: Mapping[str, Any], source: Place | None) -> list[Label]:
    labels = []
    for field in ("labels", "relevant"):
        listed = items_of(known.get(field, ()))
        if not isinstance(listed, Mapping):
            labels += [_label(item, source) for item in listed]
        elif any(isinstance(listed.get(target), str) for target in _TARGETS):
            labels.append(_label(listed, source))
        else:
            labels += [
                Label(as_id(doc, "a label's document"), grade=as_grade(grade), source=source)
                for doc, grade in listed.items()
            ]
    chunks = items_of(known.get("chunks", ()))
    grades = chunks if isinstance(chunks, Mapping) else {as_id(c, "a chunk id"): 1 for c in chunks}
    return labels + [
        Label(chunk_id=as_id(chunk, "a chunk id"), grade=as_grade(grade), source=source)
        for chunk, grade in grades.items()
    ]


def items_of(value: object) -> Iterable[Any]:
    """A list or mapping, which a table holds in one cell."""
    value = unpacked(value)
    if isinstance(value, str):
        parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", value) else ",", value)
        return [part.strip() for part in parts if part.strip()]
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value if isinstance(value, list | tuple | Mapping) else [value]


def unpacked(value: object) -> object:
    """The list or object that a cell spells in JSON, or as a data frame prints it."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    for parse in (json.loads, _python_literal):
        try:
            return parse(value)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    raise wrong("a cell that opens with a bracket", "a JSON list or object", value)


def _python_literal(text: str) -> object:
    # Python only warns of a stray backslash, and would turn others in the same path into escapes.
    with warnings.catch_warnings(action="error"):
        # NumPy prints a list without commas, which Python would read as one joined string.
        return ast.literal_eval(re.sub(r"'\s+'", "', '", text))


def label_record(label: Label) -> dict[str, Any]:
    """A label in rbot's format, without the fields that are at their defaults."""
    record = {field: getattr(label, field) for field in _LABEL_SPELLINGS}
    if label.part is not None:
        record.update(doc=f"{label.doc}#{label.part}", quote=None, text_hash=None)
    record.update(grade=None if label.grade == 1 else label.grade, pin=label.pin or None)
    return _with_extra(record, label.extra, LABEL)


def query_record(query: Query) -> dict[str, Any]:
    """A query in rbot's format."""
    record = {
        "id": query.id,
        "text": query.text,
        "stratum": query.stratum,
        "filters": dict(query.filters) or None,
        "labels": [label_record(label) for label in query.labels] or None,
        "origin": dict(query.origin) or None,
    }
    return _with_extra(record, query.extra, QUERY)


def _with_extra(record: dict[str, Any], extra: Mapping[str, Any], own: Fields) -> dict[str, Any]:
    """An extra field that spells one of rbot's would be read in its place, so it is renamed."""
    kept = {(f"other_{key}" if own.field_of(key) else key): value for key, value in extra.items()}
    return {key: value for key, value in record.items() if value is not None} | kept


def write_queries(queries: Iterable[Query]) -> str:
    """Queries with their labels as JSON lines, in the order given."""
    return "".join(json_line(query_record(query)) for query in queries)
