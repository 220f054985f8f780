"""Placing a passage that another library extracted from the same PDF or Office file."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice

from rbot_retrieval.text.forms import ALL_LETTERS
from rbot_retrieval.text.quotes import Searchable

_SEED = 12
_MAX_REPEATS = 20
_MAX_CANDIDATES = 4
_GRAM = 5
_MIN_LETTERS = 40
# What only the passage may hold, such as a running header: this many letters, or this share.
_ADDED = 60
_ADDED_SHARE = 0.1
_MIN_SHARE = 0.6
_MAX_MISSING_RUN = 12


def reordered(text: str, source: Searchable) -> list[tuple[int, int]]:
    """The span that holds the passage's letters, though its cells or columns be in another order.

    The span holds no figure and hardly a letter that the passage lacks.
    """
    needle = ALL_LETTERS(text)
    if len(needle) < _MIN_LETTERS:
        return []
    document = source.reduced(ALL_LETTERS)
    seeds = [
        (found, at)
        for at in range(0, len(needle) - _SEED + 1, _SEED)
        for found in islice(document.occurrences(needle[at : at + _SEED]), _MAX_REPEATS)
    ]
    grams = {needle[at : at + _GRAM] for at in range(len(needle) - _GRAM + 1)}
    shifts = Counter(found - at for found, at in seeds)
    anchors = {found - at: found for found, at in seeds}
    spans = (
        _grown(anchors[shift], needle, grams, document.text)
        for shift, _ in shifts.most_common(_MAX_CANDIDATES)
    )
    start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    size = len(needle)
    if end - start < max(size - max(_ADDED, _ADDED_SHARE * size), _MIN_SHARE * size):
        return []
    start, end = document.span(start, end)
    figures = re.findall("[0-9]+", source.text[start:end])
    return [(start, end)] if all(figure in needle for figure in figures) else []


def _grown(anchor: int, needle: str, grams: set[str], whole: str) -> tuple[int, int]:
    """The stretch around a seed that the passage accounts for, using each of its letters once."""
    start, end = anchor, anchor + _SEED
    left = Counter(needle)
    left.subtract(whole[start:end])

    def take(piece: str) -> bool:
        wanted = Counter(piece)
        if any(left[letter] < count for letter, count in wanted.items()):
            return False
        left.subtract(wanted)
        return True

    grew = True
    while grew:
        grew = False
        for size in range(1, _MAX_MISSING_RUN + _GRAM):
            last = end + size
            if last <= len(whole) and whole[last - _GRAM : last] in grams:
                if take(whole[end:last]):
                    end, grew = last, True
                break
        for size in range(1, min(_MAX_MISSING_RUN + _GRAM, start + 1)):
            first = start - size
            if whole[first : first + _GRAM] in grams:
                if take(whole[first:start]):
                    start, grew = first, True
                break
    return start, end
