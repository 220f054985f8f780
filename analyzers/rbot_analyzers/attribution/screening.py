"""Setting aside the axes that have no effect, in far fewer replays than there are axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rbot_analyzers.attribution.game import NOTHING, BrokenMixError, Game, alike


def idle_axes(game: Game, unhurried: Callable[[], bool]) -> tuple[str, ...]:
    """Those that move no query, neither when added to the base nor when taken from the head.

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
