"""Labels, queries, runs and corpora in other tools' formats, and what each format loses."""

from __future__ import annotations

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

from rbot.labels.judgments import judgments
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.wording import code, count
from rbot_retrieval.formats.jsonlines import json_line
from rbot_retrieval.formats.records import label_record, query_record, write_queries
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError

Format = Literal["rbot", "trec", "beir", "retrieval-eval"]
_FIELDS = {"quote": "the text", "pin": "the pin", "labeled_by": "the author", "doc": "the document"}


class Converted(NamedTuple):
    text: str
    losses: tuple[str, ...] = ()
    """What the format cannot hold."""
    warnings: tuple[str, ...] = ()


def convert_labels(
    queries: Sequence[Query], to: Format, anchors: Anchors | None = None, chunker: str = ""
) -> Converted:
    """With `anchors`, retrieval-eval's judgments get the ids of the chunks that hold their text."""
    if to == "rbot":
        records = ({k: v for k, v in query_record(q).items() if v != ""} for q in queries)
        return Converted("".join(map(json_line, records)))
    if to == "retrieval-eval":
        rows, lost = judgments(queries, anchors, chunker)
        losses = [what.format(count(number, "label")) for what, number in lost.items()]
        return Converted("".join(map(json_line, rows)), (*losses, *_unlabelled(queries)))
    grades: dict[tuple[str, str], int] = {}
    dropped, merged = Counter[str](), 0
    for query in queries:
        for label in query.labels:
            target = label.chunk_id or label.doc or (anchors and anchors.of(label).doc)
            if not target:
                raise _unfit(f"A label of query {code(query.id)} names no document or chunk", to)
            if label.grade != int(label.grade):
                raise _unfit(f"Query {code(query.id)} has the grade {label.grade:g}", to)
            fields = label_record(label).keys() - {"grade", "chunk_id" if label.chunk_id else "doc"}
            dropped.update(sorted(fields))
            merged += (query.id, target) in grades
            grade = int(label.grade)
            grades[query.id, target] = max(grade, grades.get((query.id, target), grade))
    losses = [f"{_FIELDS.get(f) or code(f)} of {count(n, 'label')}" for f, n in dropped.items()]
    if merged:
        losses.append(f"{count(merged, 'label')} that fell together with another of its document")
    if any(query.text for query in queries):
        losses.append("all of each query but its id (`--what queries` writes the queries)")
    return Converted(_qrels(grades, to), (*losses, *_unlabelled(queries)))


def _unlabelled(queries: Sequence[Query]) -> list[str]:
    number = sum(not query.labels for query in queries)
    return [f"{count(number, 'query')} without labels"] if number else []


def _unfit(problem: str, to: Format) -> RbotError:
    return RbotError(
        f"{problem}, which the {to} format cannot express.", fix="Change it, or use another format."
    )


def _qrels(grades: Mapping[tuple[str, str], int], to: Format) -> str:
    if to == "trec":
        return "".join(f"{_word(q)} 0 {_word(doc)} {n}\n" for (q, doc), n in grades.items())
    rows = [(query, doc, grade) for (query, doc), grade in grades.items()]
    return _tsv([("query-id", "corpus-id", "score"), *rows])


def _tsv(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def _word(name: str) -> str:
    if name.split() != [name]:
        raise _unfit(f"The id {code(name)} has white space in it", "trec")
    return name


def convert_queries(queries: Sequence[Query], to: Format) -> Converted:
    """The queries without their labels."""
    bare = [replace(query, labels=()) for query in queries]
    if to == "rbot":
        return Converted(write_queries(bare))
    if to == "retrieval-eval":
        raise RbotError("retrieval-eval keeps queries in its judgments.", fix="Omit `--what`.")
    others = sorted({key for query in bare for key in query_record(query)} - {"id", "text"})
    losses = tuple(f"the queries' {code(key)}" for key in others)
    if to == "trec":
        return Converted(_tsv((q.id, " ".join(q.text.split())) for q in bare), losses)
    return Converted("".join(json_line({"_id": q.id, "text": q.text}) for q in bare), losses)


def convert_run(run: Mapping[str, Sequence[Hit]], to: Format) -> Converted:
    """Each query's hits in their order. A hit is written as its id, or else its document."""
    if to == "rbot":
        rows = ({"query_id": q, "hits": [_hit_record(h) for h in hits]} for q, hits in run.items())
        return Converted("".join(map(json_line, rows)))
    named = {query: _named(query, hits, to) for query, hits in run.items()}
    hits = [hit for own in run.values() for hit in own]
    losses = []
    if any(hit.text is not None or hit.start is not None for hit in hits):
        losses.append("the hits' text and offsets")
    if repeats := len(hits) - sum(map(len, named.values())):
        losses.append(count(repeats, "repeated hit"))
    scored = any(hit.score is not None for hit in hits)
    if to == "retrieval-eval":
        lines = (json_line({"query_id": q, "ranking": list(own)}) for q, own in named.items())
        return Converted("".join(lines), (*losses, *["the scores"] * scored))
    scores = {query: _ranking_scores(own) for query, own in named.items()}
    if scored and scores != named:
        losses.append("scores that do not give the hits' order: ranks stand in for them")
    if to == "beir":
        return Converted(json.dumps(scores, ensure_ascii=False, indent=1) + "\n", tuple(losses))
    lines = (
        f"{_word(query)} Q0 {_word(name)} {rank} {score!r} rbot\n"
        for query, own in scores.items()
        for rank, (name, score) in enumerate(own.items(), 1)
    )
    return Converted("".join(lines), tuple(losses))


def _hit_record(hit: Hit) -> dict[str, object]:
    fields = ("id", "doc", "start", "end", "score", "text", "metadata")
    return {field: value for field in fields if (value := getattr(hit, field)) is not None}


def _named(query: str, hits: Sequence[Hit], to: Format) -> dict[str, float | None]:
    named: dict[str, float | None] = {}
    for hit in hits:
        if (name := hit.id or hit.doc) is None:
            raise _unfit(f"A hit of query {code(query)} has only text", to)
        named.setdefault(name, hit.score)
    return named


def _ranking_scores(named: Mapping[str, float | None]) -> Mapping[str, float | None]:
    """Scores from which trec_eval gets the same order."""
    keys = [(score, name) for name, score in named.items() if score is not None]
    if len(keys) == len(named) and all(first > second for first, second in pairwise(keys)):
        return named
    return {name: len(named) - rank for rank, name in enumerate(named)}


def convert_corpus(corpus: Corpus, to: Format) -> Converted:
    """The documents as JSON lines."""
    if to == "trec":
        raise RbotError("There is no trec format for a corpus.", fix="Use `--to beir`.")
    lines = []
    for document in corpus:
        more = {"timestamp": document.timestamp, "metadata": dict(document.metadata)}
        title = {"title": document.title} if document.title or to == "beir" else {}
        record = {"_id" if to == "beir" else "id": document.id, **title, "text": document.text}
        lines.append(json_line(record | {key: value for key, value in more.items() if value}))
    return Converted("".join(lines))
