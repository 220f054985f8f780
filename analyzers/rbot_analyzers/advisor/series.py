"""The history as series: one for each metric, stratum, Forge shape and health figure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report.advisor import Group, RunRef, Unit
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.statistics import Values
from rbot_analyzers.wording import code

Scores = Mapping[tuple[str, str], float]
"""By query id and fingerprint."""


class Observation(NamedTuple):
    """What one run measured."""

    ref: RunRef
    summary: Summary
    forge: ForgeReport | None = None


def reference(entry: Entry, *, scheduled: bool = False) -> RunRef:
    return RunRef(
        commit=entry.commit,
        time=entry.time,
        title=entry.title,
        url=entry.run_url if scheduled else entry.pull_url or entry.commit_url,
        scheduled=scheduled,
    )


class SeriesSubject(NamedTuple):
    """What a series measures."""

    key: str
    title: str
    group: Group
    unit: Unit = "score"
    higher_is_better: bool = True


@dataclass(frozen=True, eq=False)
class Series:
    subject: SeriesSubject
    runs: tuple[int, ...]
    levels: Values
    ids: tuple[str, ...] = ()
    moves: Values | None = None
    """For each query that ever moved, and each step between runs, its part of the change."""
    breaks: tuple[int, ...] = ()
    """The positions that do not compare with the one before."""


class Gauge(NamedTuple):
    """A figure that a run has only for its whole suite."""

    subject: SeriesSubject
    read: Callable[[Summary], float | None]
    of_suite: bool = False
    """Whether other queries would give another value."""


def _decayed(summary: Summary) -> float | None:
    return summary.labels.decayed if summary.labels and summary.labels.total else None


GAUGES = (
    Gauge(
        SeriesSubject(
            "context", "The text returned for a question", "context", "characters", False
        ),
        lambda s: s.context,
        True,
    ),
    Gauge(
        SeriesSubject("coverage", "The share of text that questions reach", "exposure"),
        lambda s: s.exposure.get("coverage"),
        True,
    ),
    Gauge(
        SeriesSubject(
            "gini", "The concentration of results (Gini)", "exposure", higher_is_better=False
        ),
        lambda s: s.exposure.get("gini"),
        True,
    ),
    Gauge(
        SeriesSubject("labels", "The share of labels whose text changed", "labels", "score", False),
        _decayed,
    ),
    Gauge(
        SeriesSubject("latency-p50", "Median latency", "latency", "seconds", False),
        lambda s: s.latency.get("p50") or None,
    ),
    Gauge(
        SeriesSubject("latency-p95", "Latency of the slowest 5%", "latency", "seconds", False),
        lambda s: s.latency.get("p95") or None,
    ),
)


@dataclass(frozen=True)
class Timeline:
    """The series that the latest runs still measure. Strata are followed in `metric`."""

    observations: Sequence[Observation]
    metric: str | None

    @cached_property
    def series(self) -> list[Series]:
        found = [*self._of_suite(), *self._of_forge(), *map(self._of_gauge, GAUGES)]
        return [series for series in found if series is not None]

    def _of_suite(self) -> Iterator[Series | None]:
        stored = {at: q for at, o in enumerate(self.observations) if (q := o.summary.queries)}
        if not stored:
            return
        latest = stored[max(stored)]
        for metric in sorted(latest.metrics, key=lambda name: name != self.metric):
            scores = {at: each.values(metric) for at, each in stored.items()}
            yield _chained(SeriesSubject(metric, metric, "metric"), scores)
        for stratum in sorted(filter(None, set(latest.strata))) if self.metric else ():
            subject = SeriesSubject(
                f"stratum:{stratum}", f"{self.metric} in {code(stratum)}", "stratum"
            )
            scores = {at: each.values(self.metric or "", stratum) for at, each in stored.items()}
            yield _chained(subject, scores)

    def _of_forge(self) -> Iterator[Series | None]:
        reports = {at: o.forge for at, o in enumerate(self.observations) if o.forge}
        if not reports:
            return
        latest = reports[max(reports)]
        for shape in sorted(latest.shapes, key=lambda shape: shape.shape):
            scores = {
                at: {(query, ""): value for query, value in each.scores.items()}
                for at, report in reports.items()
                for each in report.shapes
                if each.shape == shape.shape and report.metric == latest.metric and not each.errors
            }
            title = f"{latest.metric} on Forge's {code(shape.shape)}"
            yield _chained(SeriesSubject(f"forge:{shape.shape}", title, "forge"), scores)

    def _of_gauge(self, gauge: Gauge) -> Series | None:
        read = ((at, gauge.read(each.summary)) for at, each in enumerate(self.observations))
        values = {at: value for at, value in read if value is not None}
        if not values:
            return None
        suites = (_suite(self.observations[at].summary) for at in values)
        changed = (at for at, (old, new) in enumerate(pairwise(suites), 1) if old != new)
        breaks = tuple(changed) if gauge.of_suite else ()
        return Series(gauge.subject, tuple(values), np.array(list(values.values())), breaks=breaks)


def _suite(summary: Summary) -> object:
    return summary.size, summary.queries and summary.queries.fingerprints


def _chained(subject: SeriesSubject, by_run: Mapping[int, Scores]) -> Series | None:
    """Each run against the one before, on the queries that both ask with the same labels."""
    by_run = {at: scores for at, scores in by_run.items() if scores}
    if not by_run:
        return None
    runs = list(by_run.values())
    rows: dict[str, Values] = {}
    for step, (old, new) in enumerate(pairwise(runs)):
        shared = old.keys() & new.keys()
        for key in (key for key in shared if old[key] != new[key]):
            if key[0] not in rows:
                rows[key[0]] = np.zeros(len(runs) - 1)
            rows[key[0]][step] = (new[key] - old[key]) / len(shared)
    ids = tuple(sorted(rows))
    moves = np.array([rows[query] for query in ids]).reshape(len(ids), len(runs) - 1)
    walked = np.concatenate([[0], moves.sum(axis=0).cumsum()])
    last = sum(runs[-1].values()) / len(runs[-1])
    return Series(subject, tuple(by_run), walked - walked[-1] + last, ids, moves)
