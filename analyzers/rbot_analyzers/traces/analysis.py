"""From a stream of traces to a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.report.traces import (
    Day,
    Gap,
    Signal,
    SignalRate,
    SuiteFit,
    Suspect,
    TrafficReport,
)
from rbot_analyzers.traces import drift, hotspots
from rbot_analyzers.traces.ablation import Grader, Observer
from rbot_analyzers.traces.likeness import Cluster, distinct, gap_id, likeness_of
from rbot_analyzers.traces.signals import Marks, Thresholds
from rbot_analyzers.traces.tally import TrafficTally
from rbot_analyzers.traces.workload import Scores, weighted_metrics
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.traces.lines import iso_time
from rbot_retrieval.traces.model import Trace, query_key

_MOST_SHOWN = 20
_MOST_DAYS = 90
_DAY = 86_400


@dataclass(frozen=True, slots=True)
class TrafficOptions:
    thresholds: Thresholds = field(default_factory=Thresholds)
    window_days: float = 7
    split: float | None = None
    show_text: bool = False
    """Unless this is set, the report holds no word of any production query."""


def analyse(
    traces: Iterable[Trace],
    options: TrafficOptions,
    suite: Suite | None = None,
    scores: Scores | None = None,
    difficulty: Callable[[str], str] | None = None,
    grader: Grader | None = None,
) -> TrafficReport:
    """Read the traces once. `difficulty` calls a query `easy` or `hard`."""
    keys = {query.id: query_key(query.text) for query in suite or ()}
    tally = TrafficTally(options.thresholds, frozenset(keys.values()), difficulty)
    observer = Observer(suite, grader) if suite and grader else None
    for trace in traces:
        key = query_key(trace.query)
        tally.add(trace, key)
        if observer is not None:
            observer.add(trace, key)
    if not tally.count:
        return TrafficReport(traces=0)
    marks = tally.marks()
    suspected = np.logical_or.reduce([mark.raised for mark in marks.values()])
    times = np.asarray(tally.times)
    timed = times[~np.isnan(times)]
    moved = drift.drift_of(tally, marks, options.window_days, options.split)
    notes = []
    if moved is None:
        notes.append(f"Drift needs {drift.FEWEST} traces with a time in each of two windows.")
    elif difficulty is None:
        notes.append("Drift in difficulty needs a model: see `rbot difficulty train`.")
    if not suite:
        notes.append("Gaps and traffic weights need a suite of queries.")
    return TrafficReport(
        traces=tally.count,
        distinct_queries=len(np.unique(tally.query_hashes)),
        first=iso_time(timed.min()) if len(timed) else None,
        last=iso_time(timed.max()) if len(timed) else None,
        shows_text=options.show_text,
        suspected=int(suspected.sum()),
        signals=tuple(_rate(signal, mark) for signal, mark in marks.items()),
        latency=hotspots.latency_of(np.asarray(tally.seconds)),
        latency_budget=options.thresholds.latency_budget,
        days=_days(tally, suspected),
        segments=hotspots.segments_of(tally, suspected),
        hotspots=hotspots.hotspots_of(tally, marks),
        stages=hotspots.stages_of(tally),
        drift=moved,
        suite=_fit(tally, suspected, suite, scores or {}, options.show_text) if suite else None,
        ablation=observer.findings() if observer else None,
        matches={query_id: tally.matches[key] for query_id, key in keys.items()},
        suspects=_suspects(tally, marks, suspected) if options.show_text else (),
        notes=tuple(notes),
    )


def _rate(signal: Signal, mark: Marks) -> SignalRate:
    count, measured = int(mark.raised.sum()), int(mark.measured.sum())
    rate = count / measured if measured else None
    return SignalRate(signal=signal, count=count, measured=measured, rate=rate)


def _days(tally: TrafficTally, suspected: NDArray[np.bool_]) -> tuple[Day, ...]:
    numbers, seconds = np.floor(np.asarray(tally.times) / _DAY), np.asarray(tally.seconds)
    days = []
    for number in np.unique(numbers[~np.isnan(numbers)])[-_MOST_DAYS:]:
        rows = numbers == number
        days.append(
            Day(
                date=iso_time(number * _DAY)[:10],
                traces=int(rows.sum()),
                suspected=int(suspected[rows].sum()),
                latency=hotspots.latency_of(seconds[rows]),
            )
        )
    return tuple(days)


def _fit(
    tally: TrafficTally, suspected: NDArray[np.bool_], suite: Suite, scores: Scores, show_text: bool
) -> SuiteFit:
    likeness = likeness_of(tally.sample.items(), suite)

    def gap(number: int, cluster: Cluster) -> Gap:
        traces = cluster.traces
        served = Counter(trace.first_served for trace in traces if trace.first_served)
        return Gap(
            id=gap_id(number),
            share=len(traces) / likeness.sampled,
            traces=len(traces),
            queries=len(cluster.queries),
            suspected=float(suspected[[trace.position for trace in traces]].mean()),
            documents=tuple(doc for doc, _ in served.most_common(3)),
            terms=cluster.terms if show_text else (),
            examples=tuple(query.text[:300] for query in cluster.queries[:3]) if show_text else (),
        )

    return SuiteFit(
        sampled=likeness.sampled,
        represented=min(1.0, sum(likeness.weights.values())),
        gaps=tuple(gap(*numbered) for numbered in enumerate(likeness.gaps[:_MOST_SHOWN])),
        weights=likeness.weights,
        metrics=weighted_metrics(scores, likeness.weights),
    )


def _suspects(
    tally: TrafficTally, marks: Mapping[Signal, Marks], suspected: NDArray[np.bool_]
) -> tuple[Suspect, ...]:
    failing = [trace for trace in tally.sample.items() if suspected[trace.position]]
    suspects = []
    for query in distinct(failing)[:_MOST_SHOWN]:
        rows = [trace.position for trace in query.traces]
        signals = tuple(signal for signal, mark in marks.items() if mark.raised[rows].any())
        suspects.append(Suspect(query=query.text[:300], traces=len(rows), signals=signals))
    return tuple(suspects)
