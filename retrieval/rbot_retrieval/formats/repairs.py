"""The file beside a suite that holds the changes to labels which its own files cannot take."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from rbot_retrieval.formats.fields import as_mapping, error_at, listing, located
from rbot_retrieval.formats.jsonlines import json_line, read_json
from rbot_retrieval.formats.records import (
    items_of,
    label_record,
    parse_label,
    parse_row,
    query_record,
)
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Query, Suite

_MARK, _VERSION = "rbot_repairs", 1


def repairs_name(queries: str) -> str:
    """`eval/golden.yaml` has `eval/golden.repairs.jsonl`."""
    return f"{posixpath.splitext(queries.removesuffix('.gz'))[0]}.repairs.jsonl"


def apply_repairs(by_id: dict[str, Query], path: Path, name: str) -> list[str]:
    """Take out and add the labels that the file lists, and return the warnings."""
    stale = []
    for line, value in read_json(path, name):
        with located(place := Place(name, line)):
            record = dict(as_mapping(value, "a repair"))
            if _MARK in record:
                if record[_MARK] != _VERSION:
                    raise error_at(place, "was written by a newer rbot.", "Upgrade rbot.")
                continue
            gone = {parse_label(each, place).key for each in items_of(record.pop("remove", ()))}
        row = parse_row(record, place)
        query = by_id.get(row.id, replace(row, labels=()))
        if not query.text or not gone <= {label.key for label in query.labels}:
            stale.append(str(line))
        if query.text:
            kept = (label for label in query.labels if label.key not in gone)
            by_id[row.id] = replace(query, labels=(*kept, *row.labels))
    told = (
        f"{name}: the query or label that a repair was for has changed, at line {listing(stale)}. "
        "Delete the line if it is no longer needed."
    )
    return [told] * bool(stale)


def write_repairs(written: Suite, meant: Iterable[Query]) -> str:
    """The file that turns the suite as it is written into the one that is meant."""
    lines: list[Mapping[str, object]] = [{_MARK: _VERSION}]
    for query in sorted(meant, key=lambda query: query.id):
        if (old := written.get(query.id)) is None:
            lines.append(query_record(query))
            continue
        changes = {
            "remove": [label_record(label) for label in old.labels if label not in query.labels],
            "labels": [label_record(label) for label in query.labels if label not in old.labels],
        }
        if any(changes.values()):
            lines.append({"id": query.id} | {key: own for key, own in changes.items() if own})
    return "".join(map(json_line, lines))
