"""How a metric, or its change, is spread over the queries."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from rbot_analyzers.report import Report
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import count, figure, signed
from rbot_reporter.render.blocks import Table
from rbot_site.charts.axes import ChartAxis
from rbot_site.charts.plot import Chart, Plot

_BINS = 10


def spread(report: Report) -> Chart | None:
    """A histogram of the queries' changes, else of their values, else of the text that stayed."""
    metric, queries = report.metric or "", report.queries
    deltas = [delta for query in queries if (delta := query.delta(metric)) is not None]
    if moved := [delta for delta in deltas if abs(delta) > NEGLIGIBLE]:
        title = f"{metric} changed for {len(moved):,} of {count(len(deltas), 'question')}"
        return _changes(title, f"change in {metric}", moved)
    if values := [query.head[metric] for query in queries if metric in query.head]:
        return _values(f"{metric} of each question", metric, values)
    kept = [query.movement.text_kept for query in queries if query.movement]
    if min(kept, default=1) < 1:
        return _values("How much of each question's text stayed", "share of the text", kept)
    return None


def _changes(title: str, label: str, deltas: Sequence[float]) -> Chart:
    bins = Counter(_bin(delta) if delta > 0 else -1 - _bin(-delta) for delta in deltas)
    axis = ChartAxis(label, -1, 1, tuple((n / 2, signed(n / 2, 1)) for n in range(-2, 3)))
    kinds = {number: "bad" if number < 0 else "good" for number in bins}
    return _histogram(title, axis, bins, kinds)


def _values(title: str, label: str, values: Sequence[float]) -> Chart:
    bins = Counter(map(_bin, values))
    return _histogram(title, ChartAxis.around(label, (0, 1)), bins, dict.fromkeys(bins, "head"))


def _bin(size: float) -> int:
    """A value on the edge of two bins belongs to the one nearer to zero."""
    return max(math.ceil(min(max(size, 0), 1) * _BINS - 1e-6) - 1, 0)


def _histogram(
    title: str, axis: ChartAxis, bins: Mapping[int, int], kinds: Mapping[int, str]
) -> Chart:
    plot = Plot(axis, ChartAxis.around("questions", (0, max(bins.values())), span=4))
    rows = []
    for number, size in sorted(bins.items()):
        low, high = number / _BINS, (number + 1) / _BINS
        rows.append((f"{figure(low, 1)} to {figure(high, 1)}", f"{size:,}"))
        plot.bar(low + 0.006, high - 0.006, size, kinds[number], ": ".join(rows[-1]))
    return Chart(title, plot.svg(), Table((axis.label, "questions"), rows))
