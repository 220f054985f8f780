"""Finding few parts that suffice, when each trial costs a replay."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice
from typing import TypeVar

from rbot_retrieval.errors import OutOfTimeError

T = TypeVar("T", bound=Hashable)

_MAX_COMBINATIONS = 15
"""Every subset of four."""


def shrink(parts: Sequence[T], suffices: Callable[[Sequence[T]], bool]) -> Sequence[T]:
    """Drop what is not needed from parts that suffice together, the last ones first.

    If time runs out, the result is what was last seen to suffice.
    """
    kept = parts

    def drop(block: Sequence[T]) -> None:
        nonlocal kept
        dropped = set(block)
        rest = [part for part in kept if part not in dropped]
        if rest and suffices(rest):
            kept = rest
        elif middle := len(block) // 2:
            drop(block[middle:])
            drop(block[:middle])

    with suppress(OutOfTimeError):
        drop(parts)
    return kept


def smallest(
    suspects: Sequence[T], others: Sequence[T], suffices: Callable[[Sequence[T]], bool]
) -> Sequence[T] | None:
    """The fewest parts that suffice, or None if even all do not. The likeliest come first.

    Among up to four suspects that is the minimum. Beyond that, none of the result can be spared.
    """
    sizes = range(1, len(suspects) + 1)
    subsets = chain.from_iterable(combinations(suspects, size) for size in sizes)
    for subset in islice(subsets, _MAX_COMBINATIONS):
        if suffices(subset):
            return subset
    everything = [*suspects, *others]
    return shrink(everything, suffices) if everything and suffices(everything) else None
