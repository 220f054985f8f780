"""Saved runs: TREC, JSON, JSON lines and tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.fields import (
    Fields,
    as_id,
    as_mapping,
    as_number,
    error_at,
    located,
    wrong,
)
from rbot_retrieval.formats.hits import HIT, parse_hit
from rbot_retrieval.formats.jsonlines import holds_json, read_json
from rbot_retrieval.formats.tables import find_header, read_table
from rbot_retrieval.formats.text import read_lines, read_text
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.errors import RbotError

_ROW = Fields(
    query="query_id qid question_id topic",
    hits="hits ranking results retrieved retrieved_ids retrieved_doc_ids doc_ids docs documents",
    rank="rank position",
    **{field: " ".join(names) for field, names in HIT.spellings.items()},
)
_TREC_FORM = "A TREC run has one line a hit: `QUERY Q0 DOCUMENT RANK SCORE TAG`."


def read_run(path: Path, name: str) -> dict[str, tuple[Hit, ...]]:
    """Each query's hits, best first.

    A list of hits keeps its order. Hits that come with scores and no order are ranked as
    trec_eval ranks them: by falling score, and equal scores by falling id.
    """
    if holds_json(path, name):
        run = _from_records(read_json(path, name), name)
    else:
        head = [line for _, (_, line) in zip(range(30), read_lines(path, name), strict=False)]
        if find_header("\n".join(head), _ROW, "query") is None or _is_trec(head[-1]):
            run = _from_trec(path, name)
        else:
            run = _from_records(_table_rows(read_text(path, name), name), name)
    if not run:
        raise RbotError("holds no results.", path=name, fix=_TREC_FORM)
    return run


def _by_score(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    return tuple(sorted(hits, key=lambda hit: (hit.score, hit.id or hit.doc or ""), reverse=True))


def _is_trec(line: str) -> bool:
    return line.split()[1:2] == ["Q0"]


def _from_trec(path: Path, name: str) -> dict[str, tuple[Hit, ...]]:
    scored: dict[str, list[tuple[float, str]]] = {}
    for number, line in read_lines(path, name):
        cells = line.split()
        if not cells or (cells[0].startswith("#") and not _is_trec(line)):
            continue
        # Only tabs can delimit an id with a space in it.
        if len(cells) > 6 and line.count("\t") >= 5:
            cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
        try:
            if len(cells) < 5:
                raise ValueError(f"the line has {len(cells)} of a run's 6 columns")
            as_number(cells[3], "the rank")
            scored.setdefault(cells[0], []).append((as_number(cells[4], "the score"), cells[2]))
        except ValueError as error:
            raise RbotError(f"{error}.", path=name, line=number, fix=_TREC_FORM) from error
    return {
        query: tuple(Hit(None, None, None, score, doc) for score, doc in sorted(hits, reverse=True))
        for query, hits in scored.items()
    }


def _table_rows(text: str, name: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    if header := find_header(text, _ROW, "query"):
        # A table leaves empty cells out, and an empty text is not the same as no text.
        empty = {column: "" for column in header.columns if HIT.field_of(column) == "text"}
        yield from ((line, empty | row) for line, row in read_table(text, name, header))


def _from_records(records: Iterable[tuple[int, Any]], name: str) -> dict[str, tuple[Hit, ...]]:
    run: dict[str, tuple[Hit, ...]] = {}
    rows: dict[str, list[tuple[float | None, Hit]]] = {}
    for line, value in records:
        with located(Place(name, line)):
            record = as_mapping(value, "a record of a run")
            known, _ = _ROW.split(record)
            if "query" in known and "hits" not in known:
                rank = as_number(known["rank"], "the rank") if "rank" in known else None
                query = as_id(known["query"], "the query's id")
                rows.setdefault(query, []).append((rank, _row_hit(record)))
                continue
            for query, hits in _lists(record, known):
                if query in run:
                    raise ValueError(f"query {query!r} has a second list of hits")
                run[query] = _ranking(hits)
    for query, ranked in rows.items():
        if query in run:
            raise error_at(Place(name), f"query {query!r} has both a list of hits and single hits.")
        with located(Place(name)):
            run[query] = _in_order(query, ranked)
    return run


def _lists(record: Mapping[str, Any], known: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    query = known.get("query", known.get("id"))
    if "hits" in known and query is not None:
        return [(as_id(query, "the query's id"), known["hits"])]
    if isinstance(known.get("hits"), dict):
        return list(known["hits"].items())
    if all(isinstance(hits, dict | list) for hits in record.values()) and "hits" not in known:
        return record.items()
    raise _ROW.missing("query", "the query's id", record)


def _ranking(hits: object) -> tuple[Hit, ...]:
    if isinstance(hits, dict):
        return _by_score(
            Hit(id=doc, score=as_number(score, f"the score of {doc!r}"))
            for doc, score in hits.items()
        )
    if isinstance(hits, list):
        return tuple(parse_hit(hit) for hit in hits)
    raise wrong("a query's hits", "a list, or an object of scores by id", hits)


def _row_hit(record: Mapping[str, Any]) -> Hit:
    """A row that names only a document is a bare id, as it would be in a TREC run."""
    hit = parse_hit(record)
    bare = hit.id is None and hit.text is None and hit.start is None
    return hit._replace(id=hit.doc, doc=None) if bare else hit


def _in_order(query: str, rows: list[tuple[float | None, Hit]]) -> tuple[Hit, ...]:
    ranks = {rank is not None for rank, _ in rows}
    scores = {hit.score is not None for _, hit in rows}
    if ranks == {True}:
        return tuple(hit for _, hit in sorted(rows, key=lambda row: row[0] or 0))
    if scores == {True}:
        return _by_score(hit for _, hit in rows)
    if True in ranks | scores:
        raise ValueError(f"only some hits of query {query!r} have a rank or a score")
    return tuple(hit for _, hit in rows)
