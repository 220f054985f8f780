"""From the axes of a change and a way to replay them, to each one's share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from rbot_analyzers.attribution.game import (
    MAX_EXACT,
    BrokenMixError,
    Game,
    Replay,
    Shares,
    alike,
    shapley,
)
from rbot_analyzers.attribution.interactions import alone, interactions, query_causes
from rbot_analyzers.attribution.search import idle_axes, shrink
from rbot_analyzers.report.attribution import AttributionSection, AxisShare
from rbot_analyzers.statistics import NEGLIGIBLE, Values
from rbot_analyzers.wording import count, some
from rbot_retrieval.system.errors import OutOfTimeError

OUT_OF_TIME = "The time for replays ran out. Raise `attribution.budget`."


@dataclass(frozen=True, eq=False)
class ChangeEffect:
    """What the whole change did to a metric, query by query."""

    metric: str
    ids: tuple[str, ...]
    deltas: Values


def share_out(
    effect: ChangeEffect,
    axes: Sequence[AxisShare],
    replay: Replay,
    unhurried: Callable[[], bool] = lambda: True,
) -> AttributionSection:
    """Give each axis its share. A `not_replayable` axis stays at the head's value.

    Work that only refines the result stops once `unhurried` is false.
    """
    found = {axis.axis: axis for axis in axes}
    fixed = [axis.axis for axis in axes if axis.tier == "not_replayable"]
    game = Game(tuple(found), frozenset(), replay).with_fixed(fixed)
    shares, idle = None, tuple[str, ...]()
    try:
        while game.axes and shares is None:
            try:
                idle = idle_axes(game, unhurried) if len(game.axes) > MAX_EXACT else ()
                shares = shapley(game.with_fixed(idle), unhurried)
            except BrokenMixError as error:
                needed = _needed_by(game, error)
                found |= {axis: _broken(found[axis], needed, error) for axis in needed}
                game, idle = game.with_fixed(needed), ()
    except OutOfTimeError:
        found |= {axis: without_number(found[axis], OUT_OF_TIME) for axis in game.axes}
        idle = ()
    game = game.with_fixed(idle)
    if shares is not None:
        _look_closer(game, shares)
        found |= {axis: _measured(found[axis], game, shares) for axis in game.axes}
        nothing = {"delta": 0.0, "ci": (0.0, 0.0), "alone": 0.0, "no_effect": True}
        found |= {axis: found[axis].model_copy(update=nothing) for axis in idle}
    total = float(effect.deltas.mean())
    rest = total - sum(axis.delta or 0.0 for axis in found.values())
    return AttributionSection(
        metric=effect.metric,
        total=total,
        unexplained=rest if abs(rest) > NEGLIGIBLE else 0.0,
        axes=tuple(sorted(found.values(), key=lambda each: (each.delta is None, each.delta or 0))),
        method=None if shares is None else "exact" if shares.exact else "sampled",
        orders=0 if shares is None else shares.orders,
        interactions=() if shares is None else interactions(game, shares),
        queries=query_causes(game, shares, effect.ids, effect.deltas),
        notes=tuple(_notes(idle, shares)),
    )


def without_number(axis: AxisShare, reason: str, detail: str | None = None) -> AxisShare:
    return axis.model_copy(update={"tier": "not_replayable", "reason": reason, "detail": detail})


def _needed_by(game: Game, error: BrokenMixError) -> Sequence[str]:
    """Axes that a broken mix runs with. All of them, if the head's own mix is the broken one."""
    lacking = [axis for axis in game.axes if axis not in error.mix]
    return shrink(lacking, lambda added: game.runs(error.mix.union(added))) or game.axes


def _broken(axis: AxisShare, needed: Sequence[str], error: BrokenMixError) -> AxisShare:
    others = [each for each in needed if each != axis.axis]
    without = f"it and {some(others)}" if others else "it"
    reason = f"The rest of the change does not run without {without}."
    return without_number(axis, reason, error.detail)


def _look_closer(game: Game, shares: Shares) -> None:
    """Sampling may have passed by the mixes that tell one axis's own effect, and one pair's."""
    ranked = sorted(game.axes, key=lambda axis: -abs(shares.delta(axis)))
    with suppress(OutOfTimeError):
        for mix in (*combinations(ranked, 1), *combinations(ranked[:MAX_EXACT], 2)):
            game.runs(mix)


def _measured(axis: AxisShare, game: Game, shares: Shares) -> AxisShare:
    name = axis.axis
    pairs = ((values, game.known(mix | {name})) for mix, values in game.played() if name not in mix)
    delta = shares.delta(name)
    return axis.model_copy(
        update={
            "delta": delta if abs(delta) > NEGLIGIBLE else 0.0,
            "ci": shares.ci(name),
            "alone": alone(game, name),
            "no_effect": all(after is None or alike(before, after) for before, after in pairs),
        }
    )


def _notes(idle: Sequence[str], shares: Shares | None) -> Iterator[str]:
    if idle:
        yield f"Set aside first, as moving no query: {count(len(idle), 'part')} of the change."
    if shares is not None and not shares.exact:
        yield (
            f"The shares are estimates, from {count(shares.orders, 'sampled order')} of applying "
            f"{count(len(shares.values), 'part')}."
        )
