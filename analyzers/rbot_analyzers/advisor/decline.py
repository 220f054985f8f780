"""How far the default branch stands below its best, and the merges that took it there."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rbot_analyzers.advisor.series import Scores
from rbot_analyzers.advisor.trends import MIN_CHANGE, WINDOW, find_trends, is_sound
from rbot_analyzers.history.runs import Entry, ProjectHistory, QueryValues
from rbot_analyzers.statistics import drop_p_value

_ROUNDING = 2e-4
_ALPHA = 0.01
"""Stricter than a gate's, since the best run was picked for being the best."""


class Decline(NamedTuple):
    """From the best of the recent runs to the latest, on the queries that they share."""

    metric: str
    best: Entry
    latest: Entry
    is_real: bool
    """Whether the Advisor finds a drop that stands, or the fall would be sure as one change."""
    costly: list[Entry]
    """The runs since `best` in which the metric fell, the oldest first."""
    lost: list[str]
    """The queries that find fewer of their answers than they did."""
    same_queries: bool


def find_decline(history: ProjectHistory, muted: Collection[str] = ()) -> Decline | None:
    """None if the main metric has not been higher in the Advisor's default window."""
    entries = [entry for entry in history.with_origin[-WINDOW:] if is_sound(entry.summary)]
    metric = entries[-1].summary.main_metric if entries else None
    found = find_trends(history, muted=muted)
    trend = next((each for each in found.trends if each.key == metric), None)
    if trend is None:
        return None
    levels = dict(zip(trend.runs, trend.values, strict=True))
    drops = [shift for shift in found.shifts if shift.worse and shift.trend == metric]
    starts = [shift.start for shift in drops if shift.standing]
    lived_with = max((shift.end for shift in drops if shift.id in muted), default=0)
    candidates = [at for at in levels if (at <= min(starts) if starts else at >= lived_with)]
    peak = max(candidates, key=lambda at: (levels[at], at))
    best, latest = entries[peak], entries[trend.runs[-1]]
    old, new = best.summary.queries, latest.summary.queries
    if levels[peak] - trend.values[-1] <= _ROUNDING or old is None or new is None:
        return None
    costly = [
        entries[at]
        for before, at in pairwise(at for at in levels if at >= peak)
        if levels[before] - levels[at] > _ROUNDING
    ]
    # Where every run differs from the last, the best may only have been a lucky one.
    is_steady = any(a == b for a, b in pairwise(trend.values))
    is_real = bool(starts) or (is_steady and _is_sure(old.values(trend.key), new.values(trend.key)))
    same = old.fingerprints == new.fingerprints
    return Decline(trend.key, best, latest, is_real, costly, _lost(old, new), same)


def _is_sure(before: Scores, after: Scores) -> bool:
    deltas = np.array([value - before[key] for key, value in after.items() if key in before])
    return len(deltas) > 0 and deltas.mean() <= -MIN_CHANGE and drop_p_value(deltas) <= _ALPHA


def _lost(old: QueryValues, new: QueryValues) -> list[str]:
    """By the deepest recall, as a review counts them. Empty if no recall is measured."""
    recalls = (name for name in new.metrics if re.fullmatch(r"recall@\d+", name))
    recall = max(recalls, key=lambda name: (len(name), name), default="")
    before, after = old.values(recall), new.values(recall)
    return [key[0] for key, value in after.items() if before.get(key, 0) - value > _ROUNDING]
