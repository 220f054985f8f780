"""The passages of a document that look like a given text."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

from rapidfuzz import fuzz

from rbot_analyzers.anchors.edits import WORD, sentences
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.text.quotes import normalize

_ALIKE = 0.62
"""Unrelated sentences of one language score about 0.4, and seldom above 0.55."""
_WINDOWS = 4
_LETTERS = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")
_SENTENCE_BONUS = 0.08


class Passage(NamedTuple):
    doc: str
    start: int
    end: int
    text: str
    likeness: float
    """To the text that was looked for, from 0 to 1."""

    def overlaps(self, start: int, end: int) -> bool:
        """Whether more than half of the shorter of the two lies in the other."""
        shared = min(self.end, end) - max(self.start, start)
        return 2 * shared > min(self.end - self.start, end - start)


class Lookalikes:
    """Searches one version of a corpus. A document is indexed when it is first searched."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._places: dict[str, dict[str, list[int]]] = {}

    def of(self, text: str, doc: str | None) -> list[Passage]:
        """The passages of one document that are like a text, the likest first. None overlap."""
        if doc is None or doc not in self._corpus:
            return []
        whole, size, found = self._corpus[doc].text, len(text), []
        for near in self._likely_starts(doc, text):
            low = max(near - size, 0)
            window = whole[low : near + 2 * size + 20]
            flat = window.replace("\n", " ")
            # Templated sentences stand side by side, so one window may hold two lookalikes.
            for _ in range(2):
                fit = fuzz.partial_ratio_alignment(text.replace("\n", " "), flat)
                start, end = (0, len(window)) if fit is None else (fit.dest_start, fit.dest_end)
                if (best := self._tidied(doc, text, low, window, (start, end))) is None:
                    break
                found.append(best)
                flat = flat[:start] + "\0" * (end - start) + flat[end:]
        apart: list[Passage] = []
        for passage in sorted(found, key=lambda passage: -passage.likeness):
            if not any(passage.overlaps(other.start, other.end) for other in apart):
                apart.append(passage)
        return apart

    def at(self, doc: str, start: int, end: int, text: str) -> Passage:
        """A stretch of a document without the white space around it, held against a text."""
        written = self._corpus[doc].text[start:end]
        start += len(written) - len(written.lstrip())
        written = written.strip()
        likeness = fuzz.ratio(normalize(text), normalize(written)) / 100
        return Passage(doc, start, start + len(written), written, likeness)

    def _tidied(
        self, doc: str, text: str, offset: int, window: str, rough: tuple[int, int]
    ) -> Passage | None:
        """The best passage that starts and ends at a word or a sentence near a rough match."""
        words = [match.span() for match in WORD.finditer(window)]
        whole = [*sentences(window), *(line.span() for line in re.finditer(r"\S.*", window))]

        def edges(side: int, is_sentence: bool) -> dict[int, float]:
            def nearest(spans: list[tuple[int, int]], most: int) -> list[int]:
                return sorted((s[side] for s in spans), key=lambda at: abs(at - rough[side]))[:most]

            bonus = _SENTENCE_BONUS if is_sentence else 0.0
            return dict.fromkeys(nearest(words, 5), 0.0) | dict.fromkeys(nearest(whole, 4), bonus)

        bare = text.strip()
        starts = edges(0, not bare[:1].islower())
        ends = edges(1, bare.rstrip("\"'”’)")[-1:] in tuple(".!?。！？"))
        scored = [
            (passage.likeness + starts[start] + ends[end], passage)
            for start, end in product(starts, ends)
            if start < end
            and (passage := self.at(doc, offset + start, offset + end, text)).likeness >= _ALIKE
        ]
        return max(scored)[1] if scored else None

    def _likely_starts(self, doc: str, text: str) -> list[int]:
        """Where the text would start, by the votes of its words. A rare word's counts more."""
        if doc not in self._places:
            self._places[doc] = defaultdict(list)
            for word in _LETTERS.finditer(self._corpus[doc].text):
                self._places[doc][word[0].lower()].append(word.start())
        step, votes = max(len(text) // 2, 20), Counter[int]()
        for word in _LETTERS.finditer(text):
            places = self._places[doc].get(word[0].lower(), ())
            for at in places if len(places) <= 200 else ():
                votes[max(at - word.start(), 0) // step] += 1000 // len(places)
        return [bucket * step for bucket, _ in votes.most_common(_WINDOWS)]
