"""One query through the history: its results over time, and the changes that moved it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from pydantic import AwareDatetime

from rbot_analyzers.history.runs import Entry, ProjectHistory
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.misses import Cause

# The subjects that GitHub gives to a merge commit and to a squashed one.
_MERGED = re.compile(r"^Merge pull request #([1-9]\d{0,8})\b|\(#([1-9]\d{0,8})\)$")
# Stored values have four digits.
_ROUNDING = 2e-4


class Point(Model):
    """The query's value in one run of the default branch."""

    commit: str
    time: AwareDatetime
    value: float
    edited: bool = False
    """Whether its text or labels differ from the point before, so that the two do not compare."""


class Move(Model):
    """A commit of the default branch or a pull request that changed the query's value."""

    commit: str
    time: AwareDatetime
    title: str = ""
    number: int | None = None
    """The pull request's number, where it is known."""
    url: str | None = None
    landed: bool
    """Whether the default branch has the commit. Otherwise this is a pull request's latest run."""
    before: float
    after: float
    cause: Cause | None = None
    """Why the query missed in the pull request's run, if it did."""


class Lineage(Model):
    metric: str
    points: tuple[Point, ...] = ()
    moves: tuple[Move, ...] = ()
    """Both hold the oldest first."""


class Lineages:
    """The lineage of any query of a project. Each stored file is read once, however many ask."""

    def __init__(self, history: ProjectHistory, metric: str) -> None:
        self._history, self._metric = history, metric

    def of(self, query_id: str) -> Lineage:
        seen = [(entry, *values[query_id]) for entry, values in self._runs if query_id in values]
        points = [
            Point(
                commit=entry.commit,
                time=entry.time,
                value=value,
                edited=at > 0 and seen[at - 1][1] != fingerprint,
            )
            for at, (entry, fingerprint, value) in enumerate(seen)
        ]
        proposed = {move.number: move for move in self._proposed.get(query_id, ())}
        landed = []
        for (old, new), (entry, *_) in zip(pairwise(points), seen[1:], strict=True):
            if not new.edited and abs(new.value - old.value) > _ROUNDING:
                number = _pull_number(entry)
                pull = proposed.pop(number, None)
                cause = pull.cause if pull else None
                landed.append(_move(entry, old.value, new.value, cause, landed=True))
        moves = sorted([*landed, *proposed.values()], key=lambda move: move.time)
        return Lineage(metric=self._metric, points=tuple(points), moves=tuple(moves))

    @cached_property
    def _runs(self) -> list[tuple[Entry, Mapping[str, tuple[str, float]]]]:
        """A scheduled run counts too, since a store can move while no commit does."""
        entries = sorted(
            [*self._history.runs, *self._history.scheduled], key=lambda e: (e.run, e.time)
        )
        return [
            (
                entry,
                {id_: (mark, value) for (id_, mark), value in stored.values(self._metric).items()},
            )
            for entry in entries
            if (stored := entry.summary.queries) is not None
        ]

    @cached_property
    def _proposed(self) -> Mapping[str, list[Move]]:
        moves = defaultdict(list)
        for entry in self._history.pulls:
            for query_id, move in self._moved_by(entry):
                moves[query_id].append(move)
        return moves

    def _moved_by(self, pull: Entry) -> Iterator[tuple[str, Move]]:
        """Only a full report has the pull request's own base, so a thinned one tells nothing."""
        report = pull.report() if pull.summary.changed else None
        for query in report.queries if report else ():
            if abs(delta := query.delta(self._metric) or 0) > _ROUNDING:
                after = query.head[self._metric]
                before = round(after - delta, 6)
                yield query.id, _move(pull, before, after, query.cause, landed=False)


def _pull_number(entry: Entry) -> int | None:
    named = _MERGED.search(entry.title)
    return entry.number or (int(named[1] or named[2]) if named else None)


def _move(entry: Entry, before: float, after: float, cause: Cause | None, *, landed: bool) -> Move:
    number = _pull_number(entry)
    return Move(
        commit=entry.commit,
        time=entry.time,
        title=entry.title,
        number=number,
        url=entry.model_copy(update={"number": number}).pull_url or entry.commit_url,
        landed=landed,
        before=before,
        after=after,
        cause=cause,
    )
