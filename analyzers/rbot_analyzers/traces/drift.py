"""How the latest window of traffic differs from the one before.

A measure has drifted when the difference is both significant and large: a fixed threshold alone
fires on small samples, and a test alone fires on any large one.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.report.traces import Mover, Signal, TrafficDrift, TrafficShift, Window
from rbot_analyzers.traces import significance
from rbot_analyzers.traces.signals import Marks
from rbot_analyzers.traces.significance import ALPHA, Difference
from rbot_analyzers.traces.tally import DIFFICULTY, TrafficTally
from rbot_retrieval.traces.lines import iso_time

FEWEST = 30
"""Traces in each window."""

_LEAST_DISTANCE = 0.1
_LEAST_LATENCY_CHANGE = 0.1
_LEAST_RATE_CHANGE = 0.005
_LEAST_RATE_RATIO = 1.25
_LEAST_EXPECTED = 5
_NAMED_DOCUMENTS = 500
_BUCKETS = 32
_DAY = 86_400

Mask = NDArray[np.bool_]


class _Measured(NamedTuple):
    measure: Any
    before: float | None
    after: float | None
    difference: Difference
    large: bool


def drift_of(
    tally: TrafficTally,
    marks: Mapping[Signal, Marks],
    window_days: float,
    split: float | None = None,
) -> TrafficDrift | None:
    """None if two windows cannot be filled. With `split`, all before it against all from it on."""
    times = np.asarray(tally.times)
    windows = _windows(times, window_days * _DAY, split)
    if windows is None:
        return None
    served = _Served(tally, *windows)
    found = [*_values(tally, *windows), *_rates(tally, marks, *windows), *served.measured()]
    shifts = []
    for one in found:
        p = min(1.0, one.difference.p * len(found))
        shifts.append(
            TrafficShift(
                measure=one.measure,
                before=one.before,
                after=one.after,
                size=one.difference.size,
                p=p,
                drifted=one.large and p <= ALPHA,
            )
        )
    moved = any(shift.drifted and shift.measure == "documents" for shift in shifts)
    before, after = (
        Window(start=iso_time(within.min()), end=iso_time(within.max()), traces=len(within))
        for within in (times[window] for window in windows)
    )
    movers = served.movers() if moved else ()
    return TrafficDrift(before=before, after=after, shifts=tuple(shifts), movers=movers)


def _windows(
    times: NDArray[np.float64], length: float, split: float | None
) -> tuple[Mask, Mask] | None:
    """The last two windows, or else the older and the newer half."""
    known = times[~np.isnan(times)]
    if not len(known):
        return None
    if split is not None:
        choices = [(times < split, times >= split)]
    else:
        edge, middle = known.max() - length, np.median(known)
        choices = [
            ((times <= edge) & (times > edge - length), times > edge),
            (times < middle, times >= middle),
            (times <= middle, times > middle),
        ]
    return next((pair for pair in choices if min(pair[0].sum(), pair[1].sum()) >= FEWEST), None)


def _values(tally: TrafficTally, before: Mask, after: Mask) -> Iterator[_Measured]:
    for measure, column in (("query_length", tally.words), ("latency", tally.seconds)):
        values = np.asarray(column, dtype=np.float64)
        old, new = (values[window & ~np.isnan(values)] for window in (before, after))
        if min(len(old), len(new)) < FEWEST:
            continue
        difference = significance.of_values(old, new)
        large = difference.size >= _LEAST_DISTANCE
        if measure == "latency":
            # A very steady service can shift its whole distribution by a microsecond.
            was, now = np.percentile(old, [50, 95]), np.percentile(new, [50, 95])
            large = large and bool((np.abs(now - was) > _LEAST_LATENCY_CHANGE * was).any())
        yield _Measured(measure, float(np.median(old)), float(np.median(new)), difference, large)


def _rates(
    tally: TrafficTally, marks: Mapping[Signal, Marks], before: Mask, after: Mask
) -> Iterator[_Measured]:
    measures: list[tuple[str, Marks]] = list(marks.items())
    if column := tally.segments.get(DIFFICULTY):
        rows = column.rows(tally.count)
        hard = rows == column.codes.get("hard", len(column.codes))
        measures.insert(0, ("difficulty", Marks(rows >= 0, hard)))
    for measure, mark in measures:
        old, new = (mark.raised[window & mark.measured] for window in (before, after))
        if min(len(old), len(new)) < FEWEST:
            continue
        difference = significance.of_rates(old, new)
        was, now = float(old.mean()), float(new.mean())
        large = difference.size >= _LEAST_DISTANCE or (
            difference.size >= _LEAST_RATE_CHANGE
            and max(was, now) >= _LEAST_RATE_RATIO * min(was, now)
        )
        yield _Measured(measure, was, now, difference, large)


class _Served:
    """How often each document was served in each window."""

    def __init__(self, tally: TrafficTally, before: Mask, after: Mask) -> None:
        rows = tally.served.rows(tally.count)
        self._names = list(tally.served.codes)
        self._old, self._new = (
            np.bincount(rows[window & (rows >= 0)], minlength=len(self._names))
            for window in (before, after)
        )

    def measured(self) -> Iterator[_Measured]:
        sizes = int(self._old.sum()), int(self._new.sum())
        if min(sizes) < FEWEST:
            return
        cells = self._cells(_LEAST_EXPECTED * sum(sizes) / min(sizes))
        old, new = np.bincount(cells, self._old), np.bincount(cells, self._new)
        filled = old + new > 0
        difference = significance.of_counts(old[filled], new[filled])
        yield _Measured("documents", None, None, difference, difference.size >= _LEAST_DISTANCE)

    def _cells(self, enough: float) -> NDArray[np.intp]:
        """Common documents stand alone. The rest share buckets that are full enough to test."""
        pooled = self._old + self._new
        floor = np.sort(pooled)[-_NAMED_DOCUMENTS:][0] if len(pooled) > _NAMED_DOCUMENTS else 0
        common = (pooled >= enough) & (pooled > floor)
        buckets = int(np.clip(pooled[~common].sum() // (2 * enough), 1, _BUCKETS))
        hashes = np.array([zlib.crc32(name.encode("utf-8", "replace")) for name in self._names])
        return np.where(common, buckets + np.cumsum(common) - 1, hashes % buckets)

    def movers(self) -> tuple[Mover, ...]:
        old, new = self._old / self._old.sum(), self._new / self._new.sum()
        largest = np.argsort(-np.abs(new - old), kind="stable")[:10]
        return tuple(
            Mover(doc=self._names[index], before=float(old[index]), after=float(new[index]))
            for index in largest
            if old[index] != new[index] and not self._names[index].startswith("\0")
        )
