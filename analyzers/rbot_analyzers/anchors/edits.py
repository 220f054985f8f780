"""What became of a text that is gone: the closest passage, and how its words differ."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from rbot_analyzers.anchors.labels import Anchor, Anchors
from rbot_analyzers.report.labels import WordChange
from rbot_retrieval.model.suite import Label
from rbot_retrieval.text.quotes import normalize

_ALIKE = 0.62
"""Unrelated sentences of one language score about 0.4, and seldom above 0.55."""
_ALIKE_IN_ITS_PLACE = 0.4
_CONTEXT = 40
_WINDOWS = 3
_SENTENCE_BONUS = 0.08
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_SENTENCE = re.compile(
    r"\S.*?(?:[.!?]+[\"'”’)\]*_]*(?=\s+[^\sa-z]|\s*\Z)|[。！？]"
    r"|(?=\s*\n\s*(?:\n|[-*+|#] |\d+\. )|\s*\Z))",
    re.DOTALL,
)


class ClosestPassage(NamedTuple):
    doc: str
    start: int
    end: int
    text: str
    likeness: float


class Rewordings:
    """Looks for edited versions of orphaned labels' texts."""

    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._corpus = anchors.texts.corpus
        self._places: dict[str, dict[str, list[int]]] = {}

    def closest(self, label: Label) -> ClosestPassage | None:
        """The passage that an orphan's text was edited into. None if it was deleted."""
        anchors = self._anchors
        anchor, before = anchors.of(label), anchors.before(label)
        if anchor.text is None:
            return None
        old = anchor.doc if before is None else before.doc
        doc = old if (rename := anchors.renamed(old)) is None else rename.doc
        if doc is None or doc not in self._corpus:
            return None
        text = normalize(anchor.text)
        found = [p for p in self._lookalikes(doc, text) if not self._stood_apart(p, before)]
        gap = None if before is None else self._in_its_place(doc, before, text)
        if gap is not None and gap.likeness >= _ALIKE_IN_ITS_PLACE:
            found.append(gap)
        return max(found, key=lambda p: p.likeness + (p is gap) * _SENTENCE_BONUS, default=None)

    def _passage(self, doc: str, start: int, end: int, text: str) -> ClosestPassage:
        written = self._corpus[doc].text[start:end]
        start += len(written) - len(written.lstrip())
        written = written.strip()
        likeness = fuzz.ratio(text, normalize(written)) / 100
        return ClosestPassage(doc, start, start + len(written), written, likeness)

    def _in_its_place(self, doc: str, before: Anchor, text: str) -> ClosestPassage | None:
        """What now stands between the text's old neighbours."""
        earlier = self._anchors.earlier
        if earlier is None or before.doc is None or not before.spans:
            return None
        old, (start, end) = earlier.texts.corpus[before.doc].text, before.spans[0]
        lead, tail = old[max(start - _CONTEXT, 0) : start], old[end : end + _CONTEXT]
        find, whole = self._anchors.texts.find, len(self._corpus[doc].text)
        starts = [span[1] for span in find(doc, lead)] if lead.strip() else [0]
        ends = [span[0] for span in find(doc, tail)] if tail.strip() else [whole]
        gaps = [(a, b) for a, b in product(starts[:9], ends[:9]) if 0 < b - a <= 3 * (end - start)]
        return self._passage(doc, *gaps[0], text) if len(gaps) == 1 else None

    def _stood_apart(self, passage: ClosestPassage, before: Anchor | None) -> bool:
        """Whether the base had this passage beside the label's text, as a sentence like it."""
        earlier = self._anchors.earlier
        if before is None or earlier is None:
            return False
        places = earlier.texts.find(before.doc, passage.text)
        shared = (min(b, d) - max(a, c) for (a, b), (c, d) in product(places, before.spans))
        return bool(places) and max(shared, default=0) * 2 < len(passage.text)

    def _lookalikes(self, doc: str, text: str) -> Iterator[ClosestPassage]:
        whole, size = self._corpus[doc].text, len(text)
        for near in self._likely_starts(doc, text):
            low = max(near - size, 0)
            window = whole[low : near + 2 * size + 20]
            fit = fuzz.partial_ratio_alignment(text, window.replace("\n", " "))
            rough = (0, len(window)) if fit is None else (fit.dest_start, fit.dest_end)
            if best := self._tidied(doc, text, low, window, rough):
                yield best

    def _tidied(
        self, doc: str, text: str, offset: int, window: str, rough: tuple[int, ...]
    ) -> ClosestPassage | None:
        """The best passage that starts and ends at a word or a sentence near a rough match."""
        words = [match.span() for match in _WORD.finditer(window)]
        whole = [*sentences(window), *(line.span() for line in re.finditer(r"\S.*", window))]

        def edges(side: int, is_sentence: bool) -> dict[int, float]:
            def nearest(spans: list[tuple[int, int]], most: int) -> list[int]:
                return sorted((s[side] for s in spans), key=lambda at: abs(at - rough[side]))[:most]

            bonus = _SENTENCE_BONUS if is_sentence else 0.0
            return dict.fromkeys(nearest(words, 5), 0.0) | dict.fromkeys(nearest(whole, 4), bonus)

        starts = edges(0, not text[0].islower())
        ends = edges(1, text.rstrip("\"'”’)")[-1:] in tuple(".!?。！？"))
        scored = [
            (passage.likeness + starts[start] + ends[end], passage)
            for start, end in product(starts, ends)
            if start < end
            and (passage := self._passage(doc, offset + start, offset + end, text)).likeness
            >= _ALIKE
        ]
        return max(scored)[1] if scored else None

    def _likely_starts(self, doc: str, text: str) -> list[int]:
        """Where the text would start, by the votes of its words. A rare word's counts more."""
        if doc not in self._places:
            self._places[doc] = defaultdict(list)
            for word in _WORD.finditer(self._corpus[doc].text):
                self._places[doc][word[0].lower()].append(word.start())
        step, votes = max(len(text) // 2, 20), Counter[int]()
        for word in _WORD.finditer(text):
            places = self._places[doc].get(word[0].lower(), ())
            for at in places if len(places) <= 200 else ():
                votes[max(at - word.start(), 0) // step] += 1000 // len(places)
        return [bucket * step for bucket, _ in votes.most_common(_WINDOWS)]


def sentences(text: str) -> list[tuple[int, int]]:
    """The spans of a text's sentences, list items and table rows."""
    return [match.span() for match in _SENTENCE.finditer(text)]


def word_diff(old: str, new: str) -> tuple[WordChange, ...]:
    """Both texts as runs of words that were kept, removed and added."""
    token = re.compile(rf"(?:{_WORD.pattern})\s*")
    before, after = (token.findall(f"{normalize(text)} ") for text in (old, new))
    changes: list[WordChange] = []
    removed = added = ""
    for step in [*Indel.opcodes(before, after), None]:
        if step is not None and step.tag != "equal":
            removed += "".join(before[step.src_start : step.src_end])
            added += "".join(after[step.dest_start : step.dest_end])
            continue
        kept = "" if step is None else "".join(after[step.dest_start : step.dest_end])
        changes += (
            WordChange(kind="removed", text=removed.strip()),
            WordChange(kind="added", text=added.strip()),
            WordChange(kind="kept", text=kept.strip()),
        )
        removed = added = ""
    return tuple(change for change in changes if change.text)
