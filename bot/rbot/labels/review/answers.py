"""Labels proposed from the expected answers of queries that have none."""

from __future__ import annotations

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from rbot.labels.files import SuiteFiles
from rbot.labels.review.decayed import Step
from rbot.labels.review.dialog import PERSON, Dialog
from rbot_analyzers.anchors.edits import sentences
from rbot_analyzers.anchors.texts import Texts
from rbot_analyzers.labels.repairs import LabelEdit
from rbot_analyzers.wording import clip, count
from rbot_reporter.render.blocks import Paragraph, Table
from rbot_retrieval.formats.unanswerable import says_unanswerable
from rbot_retrieval.model.documents import Corpus, Span
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.text.terms import Analyzer

Bulk = Literal["verbatim", "best"]
PROPOSED = "synthetic:expected-answer"
_CANDIDATES = 3
_MOST_PLACES = 200
_SHOWN = 600


class Proposal(NamedTuple):
    label: Label
    is_verbatim: bool
    """Whether the answer's own text stands in it."""


class Proposals:
    """Finds the sentences that hold an expected answer or, failing that, most of its words."""

    def __init__(self, corpus: Corpus) -> None:
        from Stemmer import Stemmer

        self._texts = Texts(corpus)
        self._terms = Analyzer((), Stemmer("english").stemWord).terms
        self._spans = {document.id: sentences(document.text) for document in corpus}
        self._holders: dict[str, list[Span]] = defaultdict(list)
        for doc, spans in self._spans.items():
            for span in (Span(doc, *each) for each in spans):
                for term in set(self._terms(self._text(span))):
                    self._holders[term].append(span)
        self._size = sum(map(len, self._spans.values()))

    def of(self, query: Query) -> list[Proposal]:
        """The likeliest first."""
        weights = Counter(set(self._terms(query.text)))
        weights.update(dict.fromkeys(self._terms(" ".join(query.answers)), 2))
        scores: dict[Span, float] = defaultdict(float)
        for term, weight in sorted(weights.items()):
            holders = self._holders.get(term, ())
            for span in holders:
                scores[span] += weight * math.log(1 + self._size / len(holders))
        verbatim = {span for answer in query.answers for span in self._places(answer)}

        def likelihood(span: Span) -> tuple[float, Span]:
            own = set(self._terms(self._text(span)))
            return -scores.get(span, sum(weights[term] for term in own)), span

        best = heapq.nsmallest(_CANDIDATES, verbatim or scores, key=likelihood)
        return [Proposal(self._label(span), bool(verbatim)) for span in best]

    def _places(self, answer: str) -> Iterator[Span]:
        """The whole sentences around each place where an answer stands as whole words."""
        text = answer.strip().rstrip(".。")
        for wording in dict.fromkeys((text, text[:1].lower() + text[1:])):
            for doc in self._texts.holding(wording)[:_MOST_PLACES] if wording else ():
                whole = self._texts.corpus[doc].text
                for start, end in self._texts.find(doc, wording)[:_MOST_PLACES]:
                    edges = whole[max(start - 1, 0) : start] + "|" + whole[end : end + 1]
                    around = [s for s in self._spans[doc] if s[0] < end and start < s[1]]
                    if around and not re.search("[A-Za-z0-9]", edges):
                        yield Span(doc, around[0][0], around[-1][1])

    def _text(self, span: Span) -> str:
        return self._texts.corpus[span.doc].text[span.start : span.end]

    def _label(self, span: Span) -> Label:
        return Label(span.doc, self._text(span).strip())


def proposals(suite: Suite, corpus: Corpus | None) -> list[tuple[Query, list[Proposal]]]:
    """Where a file labels most of its queries, the rest are meant to have no answer."""
    given = sum(any(label.labeled_by is None for label in query.labels) for query in suite)
    open_ = [q for q in suite if q.answers and not q.labels and not _is_unanswerable(q)]
    if corpus is None or not open_ or given * 2 > len(suite):
        return []
    finder = Proposals(corpus)
    return [(query, found) for query in open_ if (found := finder.of(query))]


def _is_unanswerable(query: Query) -> bool:
    fields = {**query.extra, "stratum": query.stratum}.items()
    return any(says_unanswerable(k, v) or str(v).lower() == "negative" for k, v in fields)


def take_proposals(files: SuiteFiles, corpus: Corpus | None, bulk: Bulk, grade: float) -> str:
    """Add proposals that nobody has confirmed, marked as such, and say what came of it."""
    found = proposals(files.read(), corpus)
    edits = [
        LabelEdit(query, None, replace(own[0].label, grade=grade, labeled_by=PROPOSED))
        for query, own in found
        if bulk == "best" or (len(own) == 1 and own[0].is_verbatim)
    ]
    files.write(drafts := files.drafts(edits))
    told = "There is no proposal to take."
    if drafts:
        told = f"Added {count(len(edits), 'label')} to {drafts[-1].name}, marked `{PROPOSED}`."
    if left := len(found) - len(edits):
        told += f" `rbot labels review` has candidates for {count(left, 'query')}."
    return told


def proposal_steps(dialog: Dialog, suite: Suite, corpus: Corpus, grade: float) -> list[Step]:
    return [partial(_ask, dialog, query, own, grade) for query, own in proposals(suite, corpus)]


def _ask(
    dialog: Dialog, query: Query, own: Sequence[Proposal], grade: float, position: tuple[int, int]
) -> None:
    topic = "stands in the corpus" if own[0].is_verbatim else "has these closest passages"
    dialog.introduce(position, [f"The expected answer {topic}"], query)
    rows = [
        (str(number), each.label.doc or "", clip(each.label.quote or "", _SHOWN))
        for number, each in enumerate(own, 1)
    ]
    dialog.show(
        Paragraph(f"Expected: {clip('; '.join(query.answers), _SHOWN)}"),
        Table(("", "document", "passage"), rows, "rll"),
    )
    digit = f"[1-{len(own)}]"
    options = {"1": "it answers"} if len(own) == 1 else {"1 or 1,2": "the passages that answer"}
    if answer := dialog.choose(options, rf"{digit}(\s*,\s*{digit})*"):
        picked = (own[int(number) - 1].label for number in sorted(set(re.findall(digit, answer))))
        new = (replace(label, grade=grade, labeled_by=PERSON) for label in picked)
        dialog.save([LabelEdit(query, None, label) for label in new])
