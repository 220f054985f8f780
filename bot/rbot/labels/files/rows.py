"""Edits to one row of a file, in that row's own spellings and with its other fields untouched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rbot_analyzers.labels.repairs import LabelEdit
from rbot_retrieval.formats.fields import as_id
from rbot_retrieval.formats.records import (
    LABEL,
    QUERY,
    ROW,
    id_for,
    is_label,
    items_of,
    label_record,
    parse_label,
    parse_row,
    query_record,
    verdict_key,
)
from rbot_retrieval.model.suite import Label, Query

Row = dict[str, Any]
_LISTS = ("labels", "relevant", "chunks")
_VERDICT = "is_relevant"
"""While a row is edited, this stands for a `relevant` that is a grade and not a list."""
_JUDGMENT_SPELLINGS = {"quote": "chunk_text", "text_hash": "text_sha", "grade": "relevance"}


class Changes:
    """What is to be done to one file. Each addition is handed out once."""

    def __init__(self, edits: Iterable[LabelEdit], *, holds_queries: bool) -> None:
        self.holds_queries = holds_queries
        self._queries: dict[str, Query] = {}
        self._ids: dict[str, str] = {}
        self._replaced: dict[str, dict[str, LabelEdit]] = defaultdict(dict)
        self._added: dict[str, list[Label]] = {}
        for edit in edits:
            query = self._queries[edit.query.id] = edit.query
            # A label file may name a query by its text, or hold its id in a column for text.
            self._ids.update(dict.fromkeys((id_for(query.text), id_for(query.id)), query.id))
            if edit.old is not None:
                self._replaced[query.id][edit.old.key] = edit
            else:
                self._added.setdefault(query.id, []).extend([edit.new] if edit.new else [])

    def concerns(self, row_id: str) -> str | None:
        """The id of the query that a row's id stands for, if there are changes to it."""
        if row_id in self._queries:
            return row_id
        return None if self.holds_queries else self._ids.get(row_id)

    def edit_of(self, query: str, label: Label) -> LabelEdit | None:
        return self._replaced[query].get(label.key)

    def take_additions(self, query: str) -> list[Label]:
        return self._added.pop(query, [])

    def take_the_rest(self) -> Iterator[Query]:
        """Each query that the file has no row for, with the labels to add."""
        for query in list(self._added):
            yield replace(self._queries[query], labels=tuple(self._added.pop(query)))


def is_flat(row: Mapping[str, Any]) -> bool:
    """Whether the row is itself a label, as in qrels and judgments."""
    return is_label(QUERY.split(row)[1])


def edited_rows(row: Row, changes: Changes, *, only_text: bool = False) -> list[Row]:
    """What takes a row's place. With `only_text`, no other row has its query's text."""
    query = changes.concerns(parse_row(row).id)
    if query is None:
        return [row]
    if is_flat(row) and (verdict := verdict_key(row)):
        rows = edited_rows(_renamed(row, verdict, _VERDICT), changes, only_text=only_text)
        return [_renamed(each, _VERDICT, verdict) for each in rows]
    new, moved = dict(row), []
    for field, key in QUERY.keys(row).items():
        if field in _LISTS:
            new[key], leaving = edited_list(row[key], query, changes, chunks=field == "chunks")
            moved += leaving
    if not is_flat(row):
        return [_with_labels(new, [*moved, *changes.take_additions(query)])]
    added = [flat_row(row, label) for label in changes.take_additions(query)]
    new, rest = _with_labels(new, moved), QUERY.split(row)[1]
    edit = changes.edit_of(query, parse_label(rest))
    if edit is None or edit.old is None:
        return [new, *added]
    if edit.new is not None:
        return [_updated(new, edit.old, edit.new, flat=True), *added]
    stays = only_text or not QUERY.keys(new).keys().isdisjoint(_LISTS)
    return [{k: v for k, v in new.items() if not LABEL.field_of(k)}] * stays + added


def _renamed(row: Mapping[str, Any], old: str, new: str) -> Row:
    return {new if key == old else key: value for key, value in row.items()}


def edited_list(
    value: object, query: str, changes: Changes, *, chunks: bool = False
) -> tuple[Any, list[Label]]:
    """A list or mapping of labels after the edits, and the labels that no longer fit in it."""
    items = items_of(value)
    if isinstance(items, Mapping) and any(
        isinstance(v, str) and LABEL.field_of(k) for k, v in items.items()
    ):
        items = [items]
    field = "chunk_id" if chunks else "doc"
    graded = items if isinstance(items, Mapping) else None
    kept: list[tuple[Any, Any]] = []
    leaving, touched = [], False
    for item in items:
        whole = isinstance(item, Mapping)
        label = parse_label(item if whole else {field: as_id(item, "an id")})
        edit = changes.edit_of(query, label)
        grade = None if graded is None else graded[item]
        touched = touched or edit is not None
        if edit is None or edit.old is None:
            kept.append((item, grade))
        elif edit.new is None:
            continue
        elif whole:
            kept.append((_updated(item, edit.old, edit.new, flat=False), grade))
        elif label_record(replace(edit.new, grade=1)).keys() == {field}:
            kept.append((getattr(edit.new, field), grade))
        else:
            leaving.append(edit.new)
    if not touched:
        return value, []
    return ([item for item, _ in kept] if graded is None else dict(kept)), leaving


def _with_labels(row: Row, labels: list[Label]) -> Row:
    if not labels:
        return row
    keys = {QUERY.field_of(key): key for key in row}
    key = keys.get("labels", "labels")
    plain = all(label_record(label).keys() == {"doc"} for label in labels)
    if plain and "relevant" in keys and "labels" not in keys:
        key = keys["relevant"]
    present = items_of(row.get(key) or ())
    if isinstance(present, Mapping):
        present = [label_record(own) for own in parse_row({"id": 0, "labels": present}).labels]
    return {
        **row,
        key: [
            *present,
            *(o.doc if key == keys.get("relevant") else label_record(o) for o in labels),
        ],
    }


def _updated(record: Mapping[str, Any], old: Label, new: Label, *, flat: bool) -> Row:
    row, keys = dict(record), _keys(record)
    if not flat:
        keys = {f: key for f, key in (("quote", "text"), ("doc", "id")) if key in record} | keys
    for field in LABEL.spellings:
        if (value := getattr(new, field)) != getattr(old, field):
            key = keys.get(field) or _spelling(field, record)
            row[key] = value
            if value is None:
                del row[key]
    return row


def _keys(record: Mapping[str, Any]) -> dict[str, str]:
    """The key of each field, an empty one too."""
    empty = {field: key for key in record if (field := ROW.field_of(key))}
    return empty | ROW.keys(record)


def _spelling(field: str, like: Mapping[str, Any]) -> str:
    return _JUDGMENT_SPELLINGS.get(field, field) if "doc_uri" in like else field


def flat_row(like: Mapping[str, Any], label: Label, query: Query | None = None) -> Row:
    """A label as a row like another: of the same query, unless one is given."""
    keys = _keys(like)
    row = {
        key: like[key]
        for field, key in keys.items()
        if field in ("id", "text", "stratum", "filters")
    }
    if query is not None:
        own = query_record(replace(query, labels=(), extra={}))
        named = {f: v for f, v in own.items() if f in keys or f in ("id", "filters")}
        row = {keys.get(field, field): value for field, value in named.items()}
    written = label_record(label)
    if "grade" in keys:
        written["grade"] = label.grade
    return row | {keys.get(field) or _spelling(field, like): v for field, v in written.items()}


def new_rows(query: Query, like: Mapping[str, Any], changes: Changes) -> list[Row]:
    """The rows for a query that a file does not have yet, in the shape of one that it has."""
    if is_flat(like) and (verdict := verdict_key(like)):
        rows = new_rows(query, _renamed(like, verdict, _VERDICT), changes)
        return [_renamed(each, _VERDICT, verdict) for each in rows]
    if is_flat(like) and query.labels:
        shape = {"text": "", **like} if changes.holds_queries else like
        return [flat_row(shape, label, query) for label in query.labels]
    keys = _keys(like)
    row = query_record(replace(query, labels=()))
    if not changes.holds_queries:
        row = {"id": query.id}
    row = {keys.get(field, field): value for field, value in row.items()}
    return [_with_labels(row, list(query.labels))]


def only_texts(rows: list[Row], changes: Changes) -> list[bool]:
    """For each row, whether its query would lose its text without it."""
    if not changes.holds_queries:
        return [False] * len(rows)
    parsed = [parse_row(row) for row in rows]

    def stays(row: Query) -> bool:
        edits = [changes.edit_of(row.id, label) for label in row.labels]
        return not edits or any(edit is None or edit.new is not None for edit in edits)

    safe = {row.id for row in parsed if row.text and (not changes.concerns(row.id) or stays(row))}
    flags = []
    for row in parsed:
        flags.append(bool(row.text) and row.id not in safe)
        safe.update([row.id] if row.text else [])
    return flags
