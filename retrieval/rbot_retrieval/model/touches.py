"""Where a list of hits meets a label. All scoring starts from this, and the lock records it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple


class Touch(NamedTuple):
    """The part of a label that one hit holds."""

    rank: int
    start: int
    end: int
    """Offsets in the label's normalised text. A label without text has the one position 0."""
    at: int
    """Where the label's part begins in the hit."""
    inside: bool
    """Whether the whole hit lies inside the label."""


class Found(NamedTuple):
    rank: int
    offset: int
    """How many characters of the hit at `rank` must be read to find the label."""


@lru_cache(maxsize=1024)
def _first_found(touch: Touch) -> Found:
    return Found(touch.rank, touch.at + 1)


class Evidence(NamedTuple):
    """What one query's hits hold of one label."""

    grade: float
    size: int = 1
    touches: tuple[Touch, ...] = ()
    split: bool = False
    """A chunk label that no one chunk holds: nobody knows which part had the answer."""
    orphaned: bool = False

    @property
    def found(self) -> Found | None:
        """Where the hits so far first cover half of the label, or any of a split one."""
        if not self.touches:
            return None
        if self.split or self.size == 1:
            return _first_found(self.touches[0])
        covered, missing = bytearray(self.size), (self.size + 1) // 2
        for rank, start, end, at, _ in self.touches:
            fresh = covered.count(0, start, end)
            if fresh >= missing:
                position = start + missing
                while (short := missing - covered.count(0, start, position)) > 0:
                    position += short
                return Found(rank, at + position - start)
            covered[start:end] = b"\1" * (end - start)
            missing -= fresh
        return None

    @property
    def rank(self) -> int | None:
        """The rank at which the label is found."""
        found = self.found
        return None if found is None else found.rank

    def found_at(self, position: int) -> Found | None:
        """Where the label's character at `position` is first returned."""
        for rank, start, end, at, _ in self.touches:
            if start <= position < end:
                return Found(rank, at + position - start + 1)
        return None
