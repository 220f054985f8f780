"""Which parts of a change harm only together, and which reproduce the loss of each query."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb

import numpy as np

from rbot_analyzers.attribution.game import NOTHING, Game, Mix, Shares
from rbot_analyzers.report.attribution import Certainty, Interaction, QueryCause
from rbot_analyzers.statistics import NEGLIGIBLE, Values, interval

_SMALLEST = 0.01
_STRONG = 0.25
"""As a part of the largest share, or of the whole change if that is larger."""


def interactions(game: Game, shares: Shares) -> tuple[Interaction, ...]:
    """The strong interactions, the strongest first, from the mixes that have already run."""
    return tuple(sorted(_strong(game, shares), key=lambda each: -abs(each.delta)))


def _strong(game: Game, shares: Shares) -> Iterator[Interaction]:
    deltas = [shares.delta(axis) for axis in game.axes]
    threshold = max(_SMALLEST, _STRONG * max(map(abs, [sum(deltas), *deltas])))
    for pair in combinations(game.axes, 2):
        values = _index(game, *pair)
        if values is None or abs(delta := float(values.mean())) < threshold:
            continue
        low, high = interval(values)
        # A small suite has wide intervals, so queries that all agree count as well.
        if low > 0 or high < 0 or (values * delta >= -NEGLIGIBLE).all():
            apart = [alone(game, axis) for axis in pair]
            harmless = all(each is not None and each > _STRONG * delta for each in apart)
            together = delta < 0 and harmless and all(shares.delta(axis) < 0 for axis in pair)
            yield Interaction(axes=pair, delta=delta, ci=(low, high), only_together=together)


def alone(game: Game, axis: str) -> float | None:
    """The metric's change with only this axis applied, if that mix has run."""
    start, applied = game.known(NOTHING), game.known([axis])
    return None if start is None or applied is None else float((applied - start).mean())


def _index(game: Game, one: str, other: str) -> Values | None:
    """Shapley's interaction index for each query, over the mixes that have run."""
    terms, weights = [], []
    for mix, neither in game.played():
        if one in mix or other in mix:
            continue
        first, second = game.known(mix | {one}), game.known(mix | {other})
        both = game.known(mix | {one, other})
        if first is not None and second is not None and both is not None:
            terms.append(both - first - second + neither)
            weights.append(1 / comb(len(game.axes) - 2, len(mix)))
    return np.average(terms, axis=0, weights=weights) if terms else None


# Graded metrics move a little with any edit, so a loss is seldom repeated to the last digit.
REPRODUCED = 0.75
"""The part of a query's loss that a mix has to show."""


def query_causes(
    game: Game, shares: Shares | None, ids: Sequence[str], deltas: Values
) -> tuple[QueryCause, ...]:
    """The cause of each query's loss, the worst first, from the mixes that have already run."""
    played = dict(sorted(game.played(), key=lambda each: len(each[0])))
    causes = []
    for at in sorted(range(len(ids)), key=lambda at: (deltas[at], ids[at])):
        if (delta := float(deltas[at])) < -NEGLIGIBLE:
            status, axes = _cause(played, shares, at, delta)
            causes.append(QueryCause(id=ids[at], delta=delta, status=status, axes=axes))
    return tuple(causes)


def _cause(
    played: Mapping[Mix, Values], shares: Shares | None, at: int, delta: float
) -> tuple[Certainty, tuple[str, ...]]:
    if shares is None or NOTHING not in played:
        return "unexplained", ()
    needed = played[NOTHING][at] + REPRODUCED * delta + NEGLIGIBLE
    reproducing = [mix for mix, values in played.items() if values[at] <= needed]
    if not reproducing:
        return "unexplained", ()
    if singles := sorted(axis for mix in reproducing if len(mix) == 1 for axis in mix):
        return "confirmed" if len(singles) == 1 else "ambiguous", tuple(singles)
    # Where mixes were sampled, the smallest that ran may hold axes that do this query no harm.
    harmful = [axis for axis in reproducing[0] if shares.values[axis][at] < -NEGLIGIBLE]
    axes = harmful if len(harmful) > 1 else reproducing[0]
    return "combination", tuple(sorted(axes, key=lambda axis: (shares.values[axis][at], axis)))
