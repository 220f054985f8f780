"""Which axes reproduce the loss of each worsened query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rbot_analyzers.attribution.game import NOTHING, Game, Mix
from rbot_analyzers.attribution.shapley import Shares
from rbot_analyzers.report.attribution import Certainty, QueryCause
from rbot_analyzers.statistics import NEGLIGIBLE, Values

# Graded metrics move a little with any edit, so a loss is seldom repeated to the last digit.
REPRODUCED = 0.75
"""The part of a query's loss that a mix has to show."""


def query_causes(
    game: Game, shares: Shares | None, ids: Sequence[str], deltas: Values
) -> tuple[QueryCause, ...]:
    """The worst first. It runs no replay."""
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
