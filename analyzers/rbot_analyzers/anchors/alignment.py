"""Which passage of a new version of the documents took the place of one in the old."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product

from rbot_analyzers.anchors.edits import remaining, sentences, terms
from rbot_analyzers.anchors.locked import LockedAnchors
from rbot_analyzers.anchors.meaning import drops_the_answer, figures, is_negated
from rbot_analyzers.anchors.passages import Lookalikes, Passage
from rbot_analyzers.anchors.renames import phrases_of
from rbot_analyzers.anchors.texts import Texts
from rbot_retrieval.model.documents import Document, Span
from rbot_retrieval.text.quotes import squeeze
from rbot_retrieval.text.terms import FUNCTION_WORDS

REMAINS = 0.55
"""How much of a passage must be left for it to be followed between its old neighbours."""
_REMAINS_ELSEWHERE = 0.7
_REMAINS_UNSEEN = 0.85
"""The same where the old version is not at hand."""
_REMAINS_REARRANGED = 0.85
"""The same where it was reordered or had text put into it, and so no longer looks like itself."""
_INSERTED = 600
"""The characters that may be put into a short passage. A longer one may treble."""
_MARGIN = 0.02
"""By how much a passage must be liker than any rival."""
_MARGIN_UNSEEN = 0.15
_MIN_SIZE = 16
"""The characters that a text needs to be recognised away from its old neighbours."""
_ALIKE_IN_ITS_PLACE = 0.4
_CONTEXT = 40
_SENTENCE_REACH = 300
_OTHER_DOCUMENTS = 3
_OPENING = 200
_HEADING = re.compile(r"^#+ .*|^.+(?=\n[-=~^]{3,}$)", re.MULTILINE)
_NUMERAL = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*")


class Alignment:
    """Two versions of a corpus, or of the documents that one change touched."""

    def __init__(self, old: Texts, new: Texts) -> None:
        self._old, self._new = old, new
        self._in_old, self._in_new = Lookalikes(old.corpus), Lookalikes(new.corpus)

    def successor(self, span: Span, home: str | None) -> Passage | None:
        """The passage that an old one was edited into, if that is beyond doubt.

        `home` is the id that the old passage's document has now.
        """
        text, gap = self._text(span), self._gap(span, home)
        for docs in ([home], self._gainers(text, home)):
            found = self._written(span, docs)
            in_place = [p for p in found if gap and p.doc == home and p.overlaps(*gap[1:3])]
            if gap and docs == [home]:
                in_place = self._rearranged(span, gap, in_place[:1]) or in_place
            for passage in in_place[:1] or _unrivalled(found, _MARGIN):
                if self._continues(span, passage, in_place=bool(in_place)):
                    return passage
        return None

    def recast(self, span: Span, now: Span) -> Passage | None:
        """The longer passage that a quote stands in, if an edit beside it changes what it says.

        "30 days" is still there in "130 days", and "refundable" in "not refundable".
        """
        old, new = self._old.corpus[span.doc].text, self._new.corpus[now.doc].text
        for widened, differ in (
            (_whole_sentences, is_negated),
            (_whole_numerals, lambda before, after: figures(before) != figures(after)),
        ):
            before, after = widened(old, *span[1:]), widened(new, *now[1:])
            if after != now[1:] and differ(old[slice(*before)], new[slice(*after)]):
                return self._in_new.at(now.doc, *after, self._text(span))
        return None

    def closest(self, span: Span, home: str | None) -> Passage | None:
        """The likeliest rewording of an old passage, for a person to judge."""
        found = self._written(span, [home, *self._gainers(self._text(span), home)])
        gap = self._gap(span, home)
        if gap is not None and gap.likeness >= _ALIKE_IN_ITS_PLACE:
            return gap
        return found[0] if found else None

    def _text(self, span: Span) -> str:
        return self._old.corpus[span.doc].text[span.start : span.end]

    def _continues(self, span: Span, passage: Passage, *, in_place: bool) -> bool:
        text = self._text(span)
        if remaining(text, passage.text) < (REMAINS if in_place else _REMAINS_ELSEWHERE):
            return False
        if not in_place and (len(squeeze(text)) < _MIN_SIZE or self._has_other_past(span, passage)):
            return False
        old, new = self._old.corpus[span.doc], self._new.corpus[passage.doc]
        if new.id != old.id and _is_about_another_thing(span, old, new):
            return False
        before, after = _with_next(old.text, *span[1:]), _with_next(new.text, *passage[1:3])
        return not drops_the_answer(before[0], after[0], (before[1], after[1]))

    def _rearranged(self, span: Span, gap: Passage, likest: list[Passage]) -> list[Passage]:
        """The sentences in a passage's place, if they hold it and its lookalike holds a part."""
        text = self._text(span)
        kept = remaining(text, gap.text)
        if kept < _REMAINS_REARRANGED or any(remaining(text, p.text) > 0.9 * kept for p in likest):
            return []
        parts = sentences(gap.text)
        for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while (others := parts[rest]) and (
                remaining(text, gap.text[others[0][0] : others[-1][1]]) > 0.95 * kept
            ):
                del parts[end]
        passage = self._in_new.at(gap.doc, gap.start + parts[0][0], gap.start + parts[-1][1], text)
        return [] if self._stood_apart(passage, span) else [passage]

    def _written(self, span: Span, docs: list[str | None]) -> list[Passage]:
        """The lookalikes of an old passage that the change wrote, the likest first."""
        text = self._text(span)
        found = (passage for doc in docs for passage in self._in_new.of(text, doc))
        fresh = (passage for passage in found if not self._stood_apart(passage, span))
        return sorted(fresh, key=lambda passage: -passage.likeness)

    def _stood_apart(self, passage: Passage, span: Span) -> bool:
        """Whether the old version had this very passage, beside the one that is looked for."""
        if passage.doc != span.doc and set(self._old.holding(passage.text)) - {span.doc}:
            return True
        places = self._old.find(span.doc, passage.text)
        shared = (min(end, span.end) - max(start, span.start) for start, end in places)
        return bool(places) and max(shared) * 2 < len(passage.text)

    def _has_other_past(self, span: Span, passage: Passage) -> bool:
        """Whether a new passage could as well be an edit of another old one."""
        own = squeeze(self._text(span))
        return any(
            rival.likeness + _MARGIN > passage.likeness
            and not (doc == span.doc and rival.overlaps(span.start, span.end))
            and not (doc == span.doc and squeeze(rival.text) == own)
            for doc in {span.doc, passage.doc}
            for rival in self._in_old.of(passage.text, doc)
        )

    def _gap(self, span: Span, home: str | None) -> Passage | None:
        """What now stands between an old passage's neighbours."""
        if home is None or home not in self._new.corpus:
            return None
        old, (_, start, end) = self._old.corpus[span.doc].text, span
        lead, tail = old[max(start - _CONTEXT, 0) : start], old[end : end + _CONTEXT]
        find, whole = self._new.find, len(self._new.corpus[home].text)
        starts = [place[1] for place in find(home, lead)] if squeeze(lead) else [0]
        ends = [place[0] for place in find(home, tail)] if squeeze(tail) else [whole]
        most = max(3 * (end - start), end - start + _INSERTED)
        gaps = [(a, b) for a, b in product(starts[:9], ends[:9]) if 0 < b - a <= most]
        if len(gaps) > 1:
            gaps = [(a, b) for a, b in gaps if b - a <= 3 * (end - start)]
        return self._in_new.at(home, *gaps[0], old[start:end]) if len(gaps) == 1 else None

    def _gainers(self, text: str, home: str | None) -> list[str | None]:
        """The other documents that gained the most of a text's phrases."""
        holders = (self._gained.get(phrase, ()) for phrase in phrases_of(text))
        votes = Counter(doc for docs in holders for doc in docs if doc != home)
        ranked = sorted(votes, key=lambda doc: (-votes[doc], doc))
        return [*ranked[:_OTHER_DOCUMENTS]]

    @cached_property
    def _gained(self) -> dict[int, list[str]]:
        gained = defaultdict(list)
        for document in self._new.corpus:
            old = self._old.corpus.get(document.id)
            if old is None or old.text != document.text:
                for phrase in phrases_of(document.text) - phrases_of(old.text if old else ""):
                    gained[phrase].append(document.id)
        return gained


def near_copy(text: str, lookalikes: list[Passage], proof: LockedAnchors | None) -> Passage | None:
    """The lookalike that a text was edited into, for when the old version is not at hand.

    A lock can prove which it is. Without one, it must be all but the text, and have no rival.
    """
    if proof is not None:
        found = [passage for passage in lookalikes if proof.had(text, Span(*passage[:3]))]
    else:
        found = _unrivalled(lookalikes, _MARGIN_UNSEEN) if len(squeeze(text)) >= _MIN_SIZE else []
    needed = _REMAINS_UNSEEN if proof is None else REMAINS
    kept = (passage for passage in found if remaining(text, passage.text) >= needed)
    return next((passage for passage in kept if not drops_the_answer(text, passage.text)), None)


def _unrivalled(ranked: list[Passage], margin: float) -> list[Passage]:
    """The first passage, or nothing if another comes close to it."""
    rivals = (p for p in ranked[1:] if (p.doc, p.text) != (ranked[0].doc, ranked[0].text))
    return [] if any(p.likeness + margin > ranked[0].likeness for p in rivals) else ranked[:1]


def _is_about_another_thing(span: Span, old: Document, new: Document) -> bool:
    """Whether a word of the passage that names its page or section is nowhere in the new document.

    Pages made from one template differ in little else.
    """
    headings = _HEADING.findall(old.text, 0, span.start)
    names = [old.id, old.title, *(headings[:1] + headings[-1:] or [old.text[:_OPENING]])]
    subject = set(terms(" ".join(names))) & set(terms(old.text[span.start : span.end]))
    used, present = Counter(terms(f"{old.title} {old.text}")), set(terms(f"{new.title} {new.text}"))
    return any(len(word) > 3 and used[word] > 1 for word in subject - present - FUNCTION_WORDS)


def _whole_numerals(text: str, start: int, end: int) -> tuple[int, int]:
    """A stretch of a text, widened to the ends of the numerals that it cuts."""
    near = _NUMERAL.finditer(text, max(start - _CONTEXT, 0), end + _CONTEXT)
    return _widened(start, end, (numeral.span() for numeral in near))


def _whole_sentences(text: str, start: int, end: int) -> tuple[int, int]:
    """A stretch of a text, widened to the ends of the sentences that it cuts."""
    low = max(start - _SENTENCE_REACH, 0)
    spans = ((low + a, low + b) for a, b in sentences(text[low : end + _SENTENCE_REACH]))
    return _widened(start, end, spans)


def _with_next(text: str, start: int, end: int) -> tuple[str, str]:
    """The sentences that a stretch of a text cuts, and the one after them."""
    start, end = _whole_sentences(text, start, end)
    rest = text[end : end + _SENTENCE_REACH]
    return text[start:end], "".join(rest[a:b] for a, b in sentences(rest)[:1])


def _widened(start: int, end: int, spans: Iterable[tuple[int, int]]) -> tuple[int, int]:
    cut = [(start, end), *((a, b) for a, b in spans if a < end and start < b)]
    return min(a for a, _ in cut), max(b for _, b in cut)
