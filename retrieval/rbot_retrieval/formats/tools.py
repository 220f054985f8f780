"""What other evaluation tools save, where that is more than plain rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from rbot_retrieval.formats.cells import Record, is_grade
from rbot_retrieval.formats.column_names import hints_of, names_a_question, words_of
from rbot_retrieval.formats.fields import as_mapping, error_at, folded, listing, located, wrong
from rbot_retrieval.formats.queries import Contents, SuiteFile
from rbot_retrieval.formats.records import as_grade, unpacked
from rbot_retrieval.formats.yaml_values import line_of
from rbot_retrieval.model.documents import Place

_BESIDE_ANSWER = 40
_HOP = re.compile(r"^<\d+-hop>\s*")
# Bars with spaces or dashes beside them belong to a Markdown table.
_BAR = re.compile(r"(?<=[^\s|:-])\|(?=[^\s|:-])")
_MATCHES = ("match", "match_phrase", "multi_match", "query_string", "simple_query_string")
_ANSWERING = re.compile(r"i?contains(-all|-any)?|equals|similar|factuality|context-recall")


def _objects(value: object, what: str) -> list[Mapping[str, Any]]:
    if not isinstance(value, list | None):
        raise wrong(f"`{what}`", "a list", value)
    return [as_mapping(item, f"each of `{what}`") for item in value or ()]


def _first_has(value: object, *keys: str) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and any(key in first for key in keys)


def _labelled(text: object, grades: Mapping[Any, Any], place: Place, **more: object) -> Record:
    labels = [{"doc": doc, "grade": grade} for doc, grade in grades.items()]
    return Record({**more, "query": text, "labels": labels}, place)


def squad(file: SuiteFile) -> Contents | None:
    """The label is the first answer with the text around it. Each paragraph is a document."""
    articles, place = file.top.get("data"), Place(file.name)
    if not _first_has(articles, "paragraphs"):
        return None
    records, documents = [], {}
    with located(place):
        for number, article in enumerate(_objects(articles, "data"), 1):
            title = str(article.get("title") or number)
            for at, paragraph in enumerate(_objects(article.get("paragraphs"), "paragraphs")):
                context = str(paragraph.get("context", ""))
                doc = f"{title}/{at}" if f"{title}/{at}" not in documents else f"{number}/{at}"
                documents[doc] = context
                for asked in _objects(paragraph.get("qas"), "qas"):
                    labels = [_span(context, a) for a in _objects(asked.get("answers"), "answers")]
                    fields = {"id": asked.get("id"), "question": asked.get("question")}
                    records.append(Record(fields | {"labels": labels[:1]}, place))
    return Contents(records, documents=documents)


def _span(context: str, answer: Mapping[str, Any]) -> dict[str, str]:
    text, start = str(answer.get("text", "")), answer.get("answer_start")
    if not isinstance(start, int) or not context.startswith(text, start):
        start = context.find(text)
    if start < 0:
        return {"quote": context}
    end = start + len(text)
    prefix, suffix = context[max(start - _BESIDE_ANSWER, 0) : start], context[end:][:_BESIDE_ANSWER]
    return {"quote": text, "prefix": prefix, "suffix": suffix}


def rank_eval(file: SuiteFile) -> Contents | None:
    """The body of Elasticsearch's `_rank_eval`."""
    requests, place = file.top.get("requests"), Place(file.name)
    if not _first_has(requests, "ratings"):
        return None
    records, unused = [], set[str]()
    with located(place):
        for request in _objects(requests, "requests"):
            ratings = _objects(request.get("ratings"), "ratings")
            matched = dict.fromkeys(_matched(request.get("request"), False))
            values = request.get("params") or {f"query {at}": t for at, t in enumerate(matched)}
            text = _asked(values, file, f"request {request.get('id')!r}", unused)
            grades = {rating.get("_id"): rating.get("rating") for rating in ratings}
            records.append(_labelled(text, grades, place, id=request.get("id")))
    return Contents(records, notes=_unused(unused))


def _matched(value: object, inside: bool) -> Iterator[str]:
    """The texts that a request's full-text clauses search for."""
    for item in value if isinstance(value, list) else ():
        yield from _matched(item, False)
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, str):
            is_only = isinstance(value, dict) and len(value) == 1
            yield from [inner] if inside and (key == "query" or is_only) else []
        elif key not in ("filter", "must_not"):
            yield from _matched(inner, inside or key in _MATCHES)


def _asked(parameters: object, file: SuiteFile, what: str, unused: set[str]) -> object:
    """The one parameter of a template that is the query."""
    values = as_mapping(parameters, f"the parameters of {what}")
    named = [key for key in values if folded(key) == folded(file.fields.text)]
    keys = named or [key for key in values if names_a_question(key)] or list(values)
    if len(keys) != 1:
        raise ValueError(
            f"{what} has no one text to search for, but {listing(list(map(repr, values)))}. "
            "If one of them is a parameter, name it as `text` under `[fields]` in the config"
        )
    unused.update(values.keys() - {keys[0], *file.fields.ignore})
    return values[keys[0]]


def _unused(parameters: set[str]) -> list[str]:
    told = f"these parameters are not passed to the retriever: {listing(sorted(parameters))}."
    return [told] * bool(parameters)


def opensearch(file: SuiteFile) -> Contents | None:
    """A judgment list or a query set of the Search Relevance Workbench."""
    top, place = file.top, Place(file.name)
    with located(place):
        rows = _objects(top.get("judgmentRatings"), "judgmentRatings")
        records = [
            _labelled(
                row.get("query"),
                {r.get("docId"): r.get("rating") for r in _objects(row.get("ratings"), "ratings")},
                place,
            )
            for row in rows
        ]
    return Contents(records) if records else None


def rre(file: SuiteFile) -> Contents | None:
    """The ratings of the Rated Ranking Evaluator, whose topics and groups are optional."""
    top, place = file.top, Place(file.name)
    grouped = _first_has(top.get("topics"), "query_groups") or "query_groups" in top
    if not grouped and not _first_has(top.get("queries"), "placeholders"):
        return None
    records, unused = [], set[str]()
    with located(place):
        for topic in _objects(top.get("topics", [top]), "topics"):
            for group in _objects(topic.get("query_groups", [topic]), "query_groups"):
                for query in _objects(group.get("queries", [group]), "queries"):
                    text = _asked(query.get("placeholders"), file, "a query", unused)
                    rated = query.get("relevant_documents", group.get("relevant_documents"))
                    records.append(_labelled(text, dict(_gains(rated)), place))
    return Contents(records, notes=_unused(unused))


def _gains(rated: object) -> Iterator[tuple[object, object]]:
    if isinstance(rated, list):
        rated = {each.get("document_id"): each for each in _objects(rated, "relevant_documents")}
    for key, value in as_mapping(rated or {}, "`relevant_documents`").items():
        if isinstance(value, list):
            yield from ((doc, key) for doc in value)
        else:
            judged = as_mapping(value, f"the rating of {key!r}")
            yield key, judged.get("gain", judged.get("rating", 1))


def promptfoo(file: SuiteFile) -> Contents | None:
    """A config's `tests`, or a file of them. Each variable is a column."""
    tests = file.top.get("tests", [value for _, value in file.values or ()])
    items = tests if isinstance(tests, list) else [tests]
    links = [item for item in items if isinstance(item, str) and item.startswith("file://")]
    if links and "tests" in file.top:
        fix = "Name that file as `queries`."
        raise error_at(Place(file.name), f"keeps its tests in {links[0][7:]}.", fix)
    if not any(isinstance(item, dict) and "vars" in item for item in items):
        return None
    records = []
    for test in items:
        place = Place(file.name, line_of(test))
        with located(place):
            test = as_mapping(test, "a test")
            checks = _objects(test.get("assert"), "assert")
            answers = [c.get("value") for c in checks if _ANSWERING.fullmatch(str(c.get("type")))]
            fields = {"metadata": test.get("metadata"), "expected_answer": answers}
            records.append(Record({**fields, **as_mapping(test.get("vars"), "`vars`")}, place))
    return Contents(records)


def quepid(file: SuiteFile) -> Contents | None:
    """A book, and a case's detailed CSV. Their other exports are plain rows."""
    if pairs := file.top.get("query_doc_pairs"):
        with located(place := Place(file.name)):
            rated = [
                (pair, [j.get("rating") for j in _objects(pair.get("judgements"), "judgements")])
                for pair in _objects(pairs, "query_doc_pairs")
            ]
        return _means([(p.get("query_text"), p.get("doc_id"), r, place) for p, r in rated])
    if file.values is not None or file.fields.grade or not (records := file.plain.records):
        return None
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    if {"Case ID", "Query Text", "Doc ID", "Rating"} <= set(names):
        return _means(
            [(r.get("Query Text"), r.get("Doc ID"), [r.get("Rating")], p) for r, p in records]
        )
    # A book's CSV has a column for each judge.
    judges = names[2:] if names[:2] == ["query", "docid"] else []
    grades = (record.fields.get(judge, 0) for record in records for judge in judges)
    if not judges or any(hints_of(n).noun or "relevant" in words_of(n) for n in judges):
        return None
    if not all(is_grade(grade) and as_grade(grade) <= 10 for grade in grades):
        return None
    found = _means([(r.get("query"), r.get("docid"), [*map(r.get, judges)], p) for r, p in records])
    return replace(found, notes=[*found.notes, f"a grade is the mean of {listing(judges)}."])


def _means(pairs: list[tuple[object, object, list[Any], Place]]) -> Contents:
    records, unrated = [], 0
    for text, doc, ratings, place in pairs:
        with located(place):
            grades = [as_grade(rating) for rating in ratings if rating not in (None, "")]
        unrated += bool(doc and not grades)
        records.append(_labelled(text, {doc: fmean(grades)} if doc and grades else {}, place))
    note = f"documents that nobody has rated are no labels: {unrated:,} of {len(pairs):,}."
    return Contents(records, notes=[note] * bool(unrated))


def ragas(file: SuiteFile) -> Contents | None:
    """A test set, whose multi-hop contexts each start with a mark such as `<1-hop>`."""
    return _with_passages(file, "user_input", "reference_contexts", lambda t: [_HOP.sub("", t)])


def deepeval(file: SuiteFile) -> Contents | None:
    """Goldens, whose CSV and JSONL join the passages of a context with bars."""
    return _with_passages(file, "input", "context", _BAR.split)


def _with_passages(
    file: SuiteFile, asked: str, column: str, passages: Callable[[str], list[str]]
) -> Contents | None:
    records = file.plain.records
    if not any(asked in record.fields and record.fields.get(column) for record in records):
        return None

    def cleaned(cell: object) -> list[object]:
        with suppress(ValueError):
            cell = unpacked(cell)
        items = cell if isinstance(cell, list) else [cell]
        return [
            part for item in items for part in (passages(item) if isinstance(item, str) else [item])
        ]

    own = [Record({**r, column: cleaned(r.get(column))}, place) for r, place in records]
    return replace(file.plain, records=own, is_editable=False)
