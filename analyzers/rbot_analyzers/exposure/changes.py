"""The text that a change adds or edits, and whether any query tests it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rbot_analyzers.exposure.counterparts import match_documents
from rbot_analyzers.exposure.listing import excerpt
from rbot_analyzers.exposure.self_query import Target
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.exposure import ChangedSection, ChangedText
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.chunking.sized import section_starts
from rbot_retrieval.lock import CorpusPrint
from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.text.quotes import squeeze

_PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)|\A\s*(\S.*)\n {0,3}(?:=+|--+)\s*$", re.MULTILINE)

Stretch = tuple[int, int]


class TextEdit(NamedTuple):
    """One section of a document, and its paragraphs that the base does not have."""

    document: Document
    section: Stretch
    paragraphs: tuple[Stretch, ...]


def find_edits(base: Side, corpus: Corpus) -> list[TextEdit]:
    """Lines that are only wrapped anew, and documents that are only renamed, are no edit."""
    return [edit for new, old in _changed(base, corpus) for edit in _edits(new, old)]


def _changed(base: Side, corpus: Corpus) -> Iterator[tuple[Document, str]]:
    """Each new or edited document, with its earlier text where that is known."""
    if base.corpus is None:
        before, after = base.corpus_print, CorpusPrint.of(corpus)
        if before is not None and not (before.bucketed or after.bucketed):
            yield from ((new, "") for new in corpus if not before.agrees_on(new.id, after))
    elif base.corpus is not corpus:
        onto = match_documents(base.corpus, corpus).onto.tolist()
        earlier = {at: old.text for at, old in zip(onto, base.corpus, strict=True)}
        for at, new in enumerate(corpus):
            if earlier.get(at) != new.text:
                yield new, earlier.get(at, "")


def _edits(document: Document, old: str) -> Iterator[TextEdit]:
    text = document.text
    known = {squeeze(found[0]) for section in _sections(old) for found in _paragraphs(old, section)}
    for section in _sections(text):
        fresh = [
            each.span() for each in _paragraphs(text, section) if squeeze(each[0]) not in known
        ]
        if fresh:
            yield TextEdit(document, section, tuple(fresh))


def _sections(text: str) -> Iterator[Stretch]:
    return pairwise([0, *section_starts(text), len(text)])


def _paragraphs(text: str, section: Stretch) -> Iterator[re.Match[str]]:
    return _PARAGRAPH.finditer(text, *section)


def edited_passages(edits: list[TextEdit], chunks: Chunks) -> list[Target]:
    """The chunks that hold the edits or, in a document that is one chunk, its edited sections."""
    targets: list[Target] = []
    for document, section, paragraphs in edits:
        own = chunks.of_document(document.id)
        if len(own) == 1:
            targets.append(Target(own[0], section))
            continue
        starts, ends = chunks.starts[own.start : own.stop], chunks.ends[own.start : own.stop]
        touched = starts == UNLOCATED
        for start, end in paragraphs:
            touched |= (starts < end) & (start < ends)
        targets += [Target(own[at]) for at in touched.nonzero()[0].tolist()]
    return list(dict.fromkeys(targets))


def changed_text(
    edits: list[TextEdit], comparison: Comparison, most: int | None
) -> ChangedText | None:
    """A section is covered by a positive label in it or, in a suite without labels, by a hit."""
    if not edits:
        return None
    sizes = {edit.document.id: len(edit.document.text) for edit in edits}
    labelled: dict[str | None, list[Stretch]] = defaultdict(list)
    retrieved: dict[str | None, list[tuple[str, Stretch]]] = defaultdict(list)
    for query, result, _, anchors, evidence in comparison.head.assessments.values():
        for anchor, label in zip(anchors, evidence, strict=True):
            if anchor.doc in sizes and label.grade >= comparison.min_grade and not label.orphaned:
                labelled[anchor.doc] += anchor.spans or [(0, sizes[anchor.doc])]
        for hit in result.hits:
            if hit.doc in sizes:
                retrieved[hit.doc].append((query.id, (hit.start or 0, hit.end or sizes[hit.doc])))
    uncovered = []
    for edit in edits:
        doc = edit.document.id
        queries = {query for query, span in retrieved[doc] if _meet(span, edit.section)}
        has_label = any(_meet(span, edit.section) for span in labelled[doc])
        if not (has_label if comparison.head.scorer.scored else queries):
            uncovered.append((edit, len(queries)))
    return ChangedText(
        sections=len(edits),
        uncovered=len(uncovered),
        uncovered_list=tuple(_section(*each) for each in uncovered[:most]),
    )


def _meet(one: Stretch, other: Stretch) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _section(edit: TextEdit, retrieved_by: int) -> ChangedSection:
    document, (start, end), paragraphs = edit
    heading = _HEADING.search(document.text[start:end])
    title = (heading[1] or heading[2]).rstrip("# ") if heading else document.title
    return ChangedSection(
        doc=document.id,
        heading=excerpt(title) or None,
        location=Location.of(document.place_of(paragraphs[0][0])),
        retrieved_by=retrieved_by,
    )
