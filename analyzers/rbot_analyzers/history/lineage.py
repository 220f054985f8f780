"""One query through the history: its results over time, and the changes that moved it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Self

from pydantic import AwareDatetime

from rbot_analyzers.history.runs import Entry, ProjectHistory, QueryChange, QueryValues
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.misses import Cause
from rbot_analyzers.report.queries import Fate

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
    """A commit of the default branch or a pull request that changed the query's results."""

    commit: str
    time: AwareDatetime
    title: str = ""
    number: int | None = None
    """The pull request's number, where it is known."""
    url: str | None = None
    landed: bool
    """Whether the default branch has the commit. Otherwise this is a pull request's latest run."""
    metric: str | None = None
    """What `before` and `after` measure: the lineage's metric or, if that held, one that moved."""
    before: float | None
    after: float | None
    """Both are null if no metric moved, as when the answer was removed."""
    fate: Fate | None = None
    base_rank: int | None = None
    head_rank: int | None = None
    cause: Cause | None = None
    """Why the query missed in that run or in its pull request's, if it did."""


class Lineage(Model):
    metric: str
    points: tuple[Point, ...] = ()
    moves: tuple[Move, ...] = ()
    """Both hold the oldest first."""


class _Run(NamedTuple):
    entry: Entry
    values: QueryValues
    rows: Mapping[str, int]

    @classmethod
    def of(cls, entry: Entry, values: QueryValues) -> Self:
        return cls(entry, values, {id_: row for row, id_ in enumerate(values.ids)})

    def fingerprint(self, query_id: str) -> str:
        return self.values.fingerprints[self.rows[query_id]]

    def scores(self, query_id: str) -> dict[str, float]:
        row = self.rows.get(query_id)
        columns = () if row is None else self.values.metrics.items()
        return {name: value for name, column in columns if (value := column[row or 0]) is not None}

    def change(self, query_id: str) -> QueryChange | None:
        """A scheduled run has none: against its own commit's lock, it would repeat one."""
        is_review = self.entry.summary.base != self.entry.commit
        return (self.values.changes or {}).get(query_id) if is_review else None


class Lineages:
    """The lineage of any query of a project. Each stored file is read once, however many ask."""

    def __init__(self, history: ProjectHistory, metric: str) -> None:
        self._history, self._metric = history, metric

    def of(self, query_id: str) -> Lineage:
        proposed = {
            run.entry.number: self._move(run, query_id, change, landed=False)
            for run in self._pulls
            if (change := run.change(query_id))
        }
        points: list[Point] = []
        landed, mark = [], None
        last: dict[str, float] = {}
        for run in self._runs:
            scores, change = run.scores(query_id), run.change(query_id)
            edited = bool(scores) and mark not in (None, run.fingerprint(query_id))
            if scores:
                change = change or (None if edited else _between(last, scores))
                last, mark = scores, run.fingerprint(query_id)
            if (value := scores.get(self._metric)) is not None:
                commit, time = run.entry.commit, run.entry.time
                points.append(Point(commit=commit, time=time, value=value, edited=edited))
            if change is not None:
                if (pull := proposed.pop(_pull_number(run.entry), None)) and pull.cause:
                    change = change.model_copy(update={"cause": pull.cause})
                landed.append(self._move(run, query_id, change, landed=True))
        moves = sorted([*landed, *proposed.values()], key=lambda move: move.time)
        return Lineage(metric=self._metric, points=tuple(points), moves=tuple(moves))

    @cached_property
    def _runs(self) -> list[_Run]:
        entries = self._history.with_origin
        return [_Run.of(entry, values) for entry in entries if (values := entry.summary.queries)]

    @cached_property
    def _pulls(self) -> list[_Run]:
        """A pull request that stored no changes has them in its report, unless that is thinned."""
        runs = []
        for pull in self._history.pulls:
            values = pull.summary.queries
            if pull.summary.changed and (values is None or values.changes is None):
                report = pull.report()
                values = QueryValues.of(report) if report else None
            runs += [_Run.of(pull, values)] if values else []
        return runs

    def _move(self, run: _Run, query_id: str, change: QueryChange, *, landed: bool) -> Move:
        entry, scores, number = run.entry, run.scores(query_id), _pull_number(run.entry)
        metric = self._metric if self._metric in change.before else next(iter(change.before), "")
        return Move(
            commit=entry.commit,
            time=entry.time,
            title=entry.title,
            number=number,
            url=entry.model_copy(update={"number": number}).pull_url or entry.commit_url,
            landed=landed,
            metric=metric or None,
            before=change.before.get(metric),
            after=scores.get(metric),
            **change.model_dump(exclude={"before"}),
        )


def _between(old: Mapping[str, float], new: Mapping[str, float]) -> QueryChange | None:
    """A move that no review saw, or whose review did not store it."""
    moved = {n: value for n, value in old.items() if abs(new.get(n, value) - value) > _ROUNDING}
    return QueryChange(before=moved) if moved else None


def _pull_number(entry: Entry) -> int | None:
    named = _MERGED.search(entry.title)
    return entry.number or (int(named[1] or named[2]) if named else None)
