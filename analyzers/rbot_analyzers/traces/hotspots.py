"""Where suspected failures gather: in which segments, and at which stages."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.report.traces import Hotspot, Segment, Signal, StageSummary, TrafficLatency
from rbot_analyzers.traces.signals import Marks
from rbot_analyzers.traces.significance import ALPHA, excess_p
from rbot_analyzers.traces.tally import OTHER, TrafficTally

_FEWEST = 5
_LEAST_LIFT = 1.5
_MOST_SHOWN = 20


def latency_of(seconds: NDArray[np.float64]) -> TrafficLatency | None:
    known = seconds[~np.isnan(seconds)]
    if not len(known):
        return None
    p50, p95, p99 = np.percentile(known, [50, 95, 99]).round(6).tolist()
    return TrafficLatency(p50=p50, p95=p95, p99=p99)


def segments_of(tally: TrafficTally, suspected: NDArray[np.bool_]) -> tuple[Segment, ...]:
    """The largest values of each segment. A rare one could be a person, so it is not named."""
    segments = []
    for name, column in sorted(tally.segments.items()):
        rows = column.rows(tally.count)
        traces = _counts(rows, len(column.codes))
        failures = _counts(rows[suspected], len(column.codes))
        largest = sorted(column.codes.items(), key=lambda item: (-traces[item[1]], item[0]))
        segments += [
            Segment(name=name, value=value, traces=traces[code], suspected=failures[code])
            for value, code in largest[:_MOST_SHOWN]
            if traces[code] >= _FEWEST
        ]
    return tuple(segments)


def hotspots_of(tally: TrafficTally, marks: Mapping[Signal, Marks]) -> tuple[Hotspot, ...]:
    """The hotspots, first those with the most failures beyond the rate elsewhere."""
    signals = {signal: mark for signal, mark in marks.items() if mark.raised.any()}
    comparisons = len(signals) * sum(len(column.codes) for column in tally.segments.values())
    found = []
    for name, column in tally.segments.items():
        rows = column.rows(tally.count)
        for signal, mark in signals.items():
            sizes = _counts(rows[mark.measured], len(column.codes))
            counts = _counts(rows[mark.raised], len(column.codes))
            measured, raised = int(mark.measured.sum()), int(mark.raised.sum())
            for value, code in column.codes.items():
                count, size = counts[code], sizes[code]
                if count < _FEWEST or size == measured or value == OTHER:
                    continue
                rate, elsewhere = count / size, (raised - count) / (measured - size)
                if rate < _LEAST_LIFT * elsewhere:
                    continue
                p = comparisons * excess_p(count, size, raised - count, measured - size)
                if p <= ALPHA:
                    place = {"segment": name, "value": value, "signal": signal}
                    figures = {"count": count, "rate": rate, "elsewhere": elsewhere, "p": p}
                    found.append(Hotspot.model_validate(place | figures))
    found.sort(key=lambda h: (h.count * (h.elsewhere / h.rate - 1), h.segment, h.value, h.signal))
    return tuple(found[:_MOST_SHOWN])


def stages_of(tally: TrafficTally) -> tuple[StageSummary, ...]:
    return tuple(
        StageSummary(
            name=name,
            role=stage.role,
            calls=stage.calls,
            latency=latency_of(np.asarray(stage.seconds)),
            errors=stage.errors,
            emptied=stage.emptied,
            churned=stage.churned,
            slowest=stage.slowest,
        )
        for name, stage in tally.stages.items()
    )


def _counts(rows: NDArray[np.int32], values: int) -> list[int]:
    counts: list[int] = np.bincount(rows[rows >= 0], minlength=values).tolist()
    return counts
