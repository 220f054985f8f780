"""What makes a set of labels unsound, whatever any retriever returns."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.report.base import Location, Model
from rbot_analyzers.wording import code, count, some
from rbot_retrieval.formats.records import id_for
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.text.quotes import normalize, squeeze

Severity = Literal["error", "warning", "note"]
MIN_STRATUM = 5
_SHORT_QUOTE = 60
_MANY_TIMES = 3


class Flaw(Model):
    code: str
    severity: Severity
    message: str
    """One or two sentences, in which backticks mark code."""
    queries: tuple[str, ...] = ()
    locations: tuple[Location, ...] = ()


class Validation(Model):
    ok: bool
    """Whether there is no error."""
    queries: int
    labels: int
    flaws: tuple[Flaw, ...]

    def strictly(self) -> Validation:
        """This validation, with each warning counted as an error."""
        return self.model_copy(update={"ok": all(flaw.severity == "note" for flaw in self.flaws)})


def validate(
    rows: Iterable[Query], *, min_grade: float = 1, anchors: Anchors | None = None
) -> Validation:
    """Examine rows as they are written, before repeated ones are merged."""
    groups = _grouped(list(rows))
    labels = {query: [o for row in own for o in row.labels] for query, own in groups.items()}
    flaws = [
        *_texts(groups),
        *(flaw for query, own in labels.items() for flaw in _repeats(query, own)),
        *_positives(groups, labels, min_grade),
        *_strata(groups),
        *_provenance(groups),
        *(() if anchors is None else _ambiguous(labels, anchors)),
    ]
    flaws.sort(key=lambda flaw: ("error", "warning", "note").index(flaw.severity))
    return Validation(
        ok=not any(flaw.severity == "error" for flaw in flaws),
        queries=len(groups),
        labels=sum(map(len, labels.values())),
        flaws=tuple(flaws),
    )


def _grouped(rows: Sequence[Query]) -> dict[str, list[Query]]:
    """A row without an id of its own belongs to the query with its text, or with that as id."""
    named = [row for row in rows if not row.text or row.id != id_for(row.text)]
    by_text = {id_for(row.text): row.id for row in named if row.text}
    ids = {row.id for row in named}
    groups = defaultdict(list)
    for row in rows:
        if row.id not in ids and row.text in ids:
            groups[row.text].append(Query(row.text, "", row.labels, source=row.source))
        else:
            groups[by_text.get(row.id, row.id)].append(row)
    return dict(sorted(groups.items()))


def _flaw(
    name: str,
    severity: Severity,
    message: str,
    queries: Sequence[str] = (),
    places: Iterable[Place | None] = (),
) -> Flaw:
    locations = tuple(filter(None, map(Location.of, dict.fromkeys(places))))
    return Flaw(
        code=name, severity=severity, message=message, queries=tuple(queries), locations=locations
    )


def _texts(groups: dict[str, list[Query]]) -> Iterator[Flaw]:
    askers: dict[str, list[str]] = defaultdict(list)
    for query, rows in groups.items():
        texts = {normalize(row.text): row for row in reversed(rows) if row.text}
        if len(texts) > 1:
            message = f"Query {code(query)} has {len(texts)} different texts. Give each its own id."
            places = [row.source for row in reversed(texts.values())]
            yield _flaw("conflicting-query-text", "error", message, [query], places)
        for text, row in texts.items():
            askers[id_for(text.casefold(), row.filters)].append(query)
    for queries in askers.values():
        if len(set(queries)) > 1:
            message = f"Queries {some(queries)} ask the same, which weighs it more than once."
            places = [groups[query][0].source for query in queries]
            yield _flaw("duplicate-query", "warning", message, queries, places)
    textless = [query for query, rows in groups.items() if not any(row.text for row in rows)]
    if 0 < len(textless) < len(groups):
        message = f"No text is given for {some(textless)}, so those labels are never used."
        places = [groups[query][0].source for query in textless]
        yield _flaw("missing-query-text", "error", message, textless, places)


def _repeats(query: str, labels: Sequence[Label]) -> Iterator[Flaw]:
    by_key = defaultdict(list)
    for label in labels if len(labels) > 1 else ():
        by_key[label.key].append(label)
    for same in (same for same in by_key.values() if len(same) > 1):
        grades = sorted({label.grade for label in same})
        target = code(same[0].chunk_id or same[0].doc or "one passage")
        wording = f"Query {code(query)} has {len(same)} labels for the same part of {target}"
        places = [label.source for label in same]
        if len(grades) > 1:
            listed = " and ".join(f"{grade:g}" for grade in grades)
            message = f"{wording}, graded {listed}. The highest counts; keep the right one."
            yield _flaw("conflicting-grades", "error", message, [query], places)
        else:
            yield _flaw("duplicate-label", "error", f"{wording}. Keep one.", [query], places)


def _positives(
    groups: dict[str, list[Query]], labels: dict[str, list[Label]], min_grade: float
) -> Iterator[Flaw]:
    lacking = [q for q, own in labels.items() if not any(o.grade >= min_grade for o in own)]
    if len(lacking) == len(labels):
        message = f"No label has a grade of {min_grade:g} or more, so nothing can be scored."
        yield _flaw("no-positives", "error", message)
    elif lacking:
        message = f"No positive label, and so no score, for {count(len(lacking), 'query')}: "
        places = [groups[query][0].source for query in lacking]
        yield _flaw(
            "query-without-positives", "warning", f"{message}{some(lacking)}.", lacking, places
        )


def _strata(groups: dict[str, list[Query]]) -> Iterator[Flaw]:
    members = defaultdict(list)
    for query, rows in groups.items():
        if stratum := next((row.stratum for row in rows if row.stratum), None):
            members[stratum].append(query)
    for stratum, queries in sorted(members.items()):
        if len(queries) < MIN_STRATUM:
            message = (
                f"Stratum {code(stratum)} has {count(len(queries), 'query')}. "
                f"With fewer than {MIN_STRATUM}, no drop in it can be significant."
            )
            yield _flaw("thin-stratum", "warning", message, queries)


def _provenance(groups: dict[str, list[Query]]) -> Iterator[Flaw]:
    labels = [(row, label) for rows in groups.values() for row in rows for label in row.labels]
    authors = {str(o.labeled_by or row.origin.get("kind") or "").lower() for row, o in labels}
    if labels and not any(author.startswith(("human", "person")) for author in authors):
        if "" in authors:
            message = (
                'No label says that a person judged it. Mark those with `"labeled_by": "human"`.'
            )
            yield _flaw("no-human-labels", "note", message)
        else:
            message = "No label is by a person. Check a sample of them against the documents."
            yield _flaw("no-human-labels", "warning", message)
    prints = Counter(
        str(value) for _, label in labels if (value := label.extra.get("corpus_fingerprint"))
    )
    if len(prints) > 1:
        message = (
            f"The labels were made against {len(prints)} versions of the corpus "
            f"({some(sorted(prints))}). `rbot labels check` tells which still hold."
        )
        yield _flaw("mixed-fingerprints", "warning", message)


def _ambiguous(labels: dict[str, list[Label]], anchors: Anchors) -> Iterator[Flaw]:
    for query, own in labels.items():
        for label in own:
            if label.kind != "quote" or len(squeeze(label.quote or "")) >= _SHORT_QUOTE:
                continue
            anchor = anchors.of(label)
            if len(anchor.spans) >= _MANY_TIMES:
                message = (
                    f"A short quote of query {code(query)} occurs {len(anchor.spans)} times in "
                    f"{code(anchor.doc)}, and any of them counts. "
                    "Quote more, or add a `prefix` or `suffix`."
                )
                yield _flaw("ambiguous-quote", "warning", message, [query], [label.source])
