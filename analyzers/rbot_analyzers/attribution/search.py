"""Finding the few parts of a change that matter, when each trial costs a replay."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice
from typing import TypeVar

from rbot_analyzers.attribution.game import NOTHING, BrokenMixError, Game, alike
from rbot_retrieval.system.errors import OutOfTimeError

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


def idle_axes(game: Game, unhurried: Callable[[], bool]) -> tuple[str, ...]:
    """The axes that move no query, whether added to the base or taken from the head.

    Both ends are tried, since an axis that harms only with another shows at just one. Whole
    groups are cleared at once, and one that has an effect is halved.
    """
    start, end = game.value(NOTHING), game.value(game.axes)

    def is_idle(group: Sequence[str]) -> bool:
        try:
            return alike(game.value(group), start) and alike(
                game.value(game.everything.difference(group)), end
            )
        except BrokenMixError:
            return False

    def among(group: Sequence[str]) -> tuple[str, ...]:
        if not unhurried():
            return ()
        # With no change overall, the whole may still be parts that cancel.
        if len(group) < len(game.axes) and is_idle(group):
            return tuple(group)
        middle = len(group) // 2
        return (*among(group[:middle]), *among(group[middle:])) if middle else ()

    idle = among(game.axes)
    # Groups that are each idle may still have an effect all together.
    return idle if is_idle(idle) else ()
