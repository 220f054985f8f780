"""Finding quoted text, whatever its white space, typography and markup."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from rbot_retrieval.system.digests import utf8
from rbot_retrieval.text.forms import FOLDED, VERBATIM, Form
from rbot_retrieval.text.reduced import Reduced

# The fewest characters that the end of one text must share with the start of another before
# that counts as the same passage running on, and not as a common phrase.
_MIN_SHARED_EDGE = 20
# A folded quote must keep this many characters, or this share: `**5**` is not every 5.
_MIN_FOLDED = 12
_KEPT_SHARE = 0.75
_MAX_UNMAPPED = 30_000
_DROPPED_BYTES = bytes(code for code in range(128) if not VERBATIM.characters[code])


def normalize(text: str) -> str:
    """The text in composed form, with each run of white space as one space.

    Locks hold hashes and lengths of this form, so it must never change.
    """
    text = unicodedata.normalize("NFC", text)
    # The space is the only white space that is printable.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def squeeze(text: str) -> str:
    """The text in composed form with no white space: `VERBATIM`, several times as fast."""
    data = utf8(unicodedata.normalize("NFC", text))
    text = data.translate(None, _DROPPED_BYTES).decode("utf-8", "surrogatepass")
    return text if text.isascii() else "".join(text.split())


def fold(text: str) -> str:
    """The text without white space, typography, markup or hyphens: equal for the same text."""
    return FOLDED(text)


_fold_quote = lru_cache(1 << 16)(fold)


class Searchable:
    """A text prepared for finding many quotes in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._reduced: dict[Form, Reduced] = {}

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self.text)

    def reduced(self, form: Form) -> Reduced:
        if form not in self._reduced:
            self._reduced[form] = Reduced(self.text, form)
        return self._reduced[form]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the text of a non-empty stretch of `squeezed`."""
        return self.reduced(VERBATIM).span(start, end)

    def find(
        self, quote: str, prefix: str | None = None, suffix: str | None = None
    ) -> list[tuple[int, int]]:
        """The start and end of each occurrence that has the given text before and after it."""
        exact = self.find_verbatim(quote, prefix, suffix)
        before, needle, after = (_fold_quote(part or "") for part in (prefix, quote, suffix))
        written = sum(len(squeeze(part)) for part in (prefix, quote, suffix) if part)
        if len(before + needle + after) < min(written * _KEPT_SHARE, _MIN_FOLDED):
            return exact
        if len(self.text) <= _MAX_UNMAPPED and (
            len(exact) == self.reduced(FOLDED).text.count(needle) == 1
        ):
            return exact
        others = self._find(FOLDED, before, needle, after)
        return sorted([*exact, *(span for span in others if not _overlaps(span, exact))])

    def find_verbatim(
        self, quote: str, prefix: str | None = None, suffix: str | None = None
    ) -> list[tuple[int, int]]:
        """The occurrences that differ only in white space and Unicode composition."""
        needle = squeeze(quote)
        if needle and not (prefix or suffix) and (span := self._as_written(quote.strip(), needle)):
            return [span]
        return self._find(VERBATIM, squeeze(prefix or ""), needle, squeeze(suffix or ""))

    def _find(self, form: Form, before: str, needle: str, after: str) -> list[tuple[int, int]]:
        reduced = self.reduced(form)
        spans, free = [], 0
        for at in reduced.occurrences(before + needle + after) if needle else ():
            if at >= free:
                free = at + len(needle)
                spans.append(reduced.span(at + len(before), free + len(before)))
        return spans

    def _as_written(self, quote: str, needle: str) -> tuple[int, int] | None:
        """The usual case, which needs no map of offsets: one verbatim occurrence, a short text."""
        text = self.text
        if len(text) > _MAX_UNMAPPED or (at := text.find(quote)) < 0:
            return None
        only = self.squeezed.count(needle) == 1 and unicodedata.is_normalized("NFC", text)
        return (at, at + len(quote)) if only else None


def _overlaps(span: tuple[int, int], rising: list[tuple[int, int]]) -> bool:
    before = bisect_left(rising, (span[1],))
    return before > 0 and rising[before - 1][1] > span[0]


class Shared(NamedTuple):
    """The part of a quote that a text holds, in one reduced form of both."""

    start: int
    end: int
    at: int
    """Where that part begins in the text."""


def shared_part(quote: str, text: str) -> Shared | None:
    """What a passage of unknown position holds of a quote. Both must be in one form.

    The passage may hold the quote, lie inside it, or run into either end of it. A passage with
    a heading put in front of it still counts from where it joins the quote.
    """
    if (at := text.find(quote)) >= 0:
        return Shared(0, len(quote), at)
    if min(len(quote), len(text)) < _MIN_SHARED_EDGE:
        return None
    edges = partial(occurrences, step=_MIN_SHARED_EDGE)
    found = [_around(quote, text, edge, 0) for edge in edges(quote, text[:_MIN_SHARED_EDGE])]
    tail = len(text) - _MIN_SHARED_EDGE
    found += [_around(quote, text, edge, tail) for edge in edges(quote, text[tail:])]
    tail = len(quote) - _MIN_SHARED_EDGE
    found += [_around(quote, text, tail, edge) for edge in edges(text, quote[tail:])]
    # A part that stops while both go on is other text that merely begins alike. The same holds
    # for its start, unless so little comes before it that this may be a heading.
    running_on = [
        part
        for part in found
        if (part.end == len(quote) or part.at + part.end - part.start == len(text))
        and (part.start == 0 or part.at == 0 or part.at <= min(part.end - part.start, 200))
    ]
    return max(running_on, key=lambda part: part.end - part.start, default=None)


def occurrences(text: str, needle: str, step: int = 1) -> Iterator[int]:
    """Each offset of `needle` in the text that is at least `step` after the previous offset."""
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + step)


def _around(quote: str, text: str, in_quote: int, in_text: int) -> Shared:
    """The longest common stretch through one position in each."""
    back = ahead = 0
    while back < min(in_quote, in_text) and quote[in_quote - back - 1] == text[in_text - back - 1]:
        back += 1
    room = min(len(quote) - in_quote, len(text) - in_text)
    while ahead < room and quote[in_quote + ahead] == text[in_text + ahead]:
        ahead += 1
    return Shared(in_quote - back, in_quote + ahead, in_text - back)
