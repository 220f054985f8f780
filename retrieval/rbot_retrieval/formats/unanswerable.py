"""Rows which say that no document answers their question."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from rbot_retrieval.formats.cells import node_of
from rbot_retrieval.formats.column_names import words_of
from rbot_retrieval.formats.fields import folded, listing
from rbot_retrieval.formats.readers import FileRows
from rbot_retrieval.model.suite import Query

Certainty = Literal["surely", "perhaps"]

_NO, _YES = ("false", "no", "n", "0"), ("true", "yes", "y", "1")
_NONE = ("unanswerable", "notanswerable", "noanswer", "notincorpus", "outofcorpus")
_REFUSED = ("outofscope", "refuse", "refusal", "abstain")
_EXPECTING = words_of("should expect can")


def says_unanswerable(column: str, value: object) -> Certainty | None:
    """A question that is to be refused may still have a document which says so."""
    said, words = folded(str(value)[:40]), words_of(column)
    if said in _YES:
        name = folded(column)
        if "impossible" in words or name.endswith(_NONE):
            return "surely"
        return "perhaps" if any(word in name for word in _REFUSED) else None
    if said in _NO:
        is_flag = "answerable" in words and "not" not in words
        if is_flag or words == words_of("has answer"):
            return "surely"
        return "perhaps" if "answer" in words and words & _EXPECTING else None
    if said in _NONE:
        return "surely"
    return "perhaps" if said in _REFUSED or said.startswith("unanswerable") else None


def unlabel_unanswerable(file: FileRows, by_id: dict[str, Query]) -> Iterator[str]:
    """Take the answers from such queries, and give the warnings. rbot's own `labels` stand."""
    layout, records = file.layout, file.contents.records
    for column in (*layout.free, *map(layout.columns.__getitem__, layout.having("stratum"))):
        name = column.name
        if not any(says_unanswerable(name, value) for value in set(map(str, column.values))):
            continue
        said: dict[str, set[Certainty | None]] = {}
        for record, row in zip(records, file.rows[-len(records) :], strict=True):
            values = () if record.fields.get("labels") else node_of(record.fields).values(name)
            marks = filter(None, (says_unanswerable(name, value) for value in values))
            said.setdefault(row.id, set()).add(max(marks, default=None))
        marked = [q for q, own in said.items() if any(own) and _has_answers(by_id[q])]
        sure = [query for query in marked if said[query] == {"surely"}]
        for query in map(by_id.__getitem__, sure):
            by_id[query.id] = replace(query, labels=tuple(x for x in query.labels if x.grade <= 0))
        ignore = f'put `ignore = "{name}"` under `[fields]` in the config.'
        if sure:
            yield (
                f"{file.name}: `{name}` says that nothing answers {_texts(sure, by_id)}, so what "
                f"those rows name is no label. To count it all the same, {ignore}"
            )
        if kept := [query for query in marked if said[query] != {"surely"}]:
            yield (
                f"{file.name}: `{name}` suggests that nothing answers {_texts(kept, by_id)}, "
                f"whose labels still count. If they are wrong, remove them; otherwise {ignore}"
            )


def _has_answers(query: Query) -> bool:
    return any(label.grade > 0 for label in query.labels)


def _texts(ids: list[str], by_id: dict[str, Query]) -> str:
    return listing([repr(by_id[query].text[:60]) for query in ids], 2)
