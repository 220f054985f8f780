"""The Advisor's series, with the steps and slow declines that it found marked on them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rbot_analyzers.advisor.findings import Advice, Trend
from rbot_analyzers.advisor.trends import amount
from rbot_site.charts.plot import Chart
from rbot_site.charts.trends import Sample, trend

_SPANS = {"score": 0.05, "characters": 10, "seconds": 1e-3}
_LEGEND = {"down": ("spot down", "got worse here"), "up": ("spot open up", "got better here")}


def shift_charts(advice: Advice, *, shifted: bool) -> Iterator[Chart]:
    """The series in which a shift was found, or those in which none was."""
    keys = {shift.trend for shift in advice.shifts}
    for series in advice.trends:
        if (series.key in keys) == shifted and len(samples := _samples(advice, series)) > 1:
            yield _chart(series, samples)


def _chart(series: Trend, samples: list[Sample]) -> Chart:
    chart = trend(
        series.title.replace("`", ""),
        samples,
        text=None if series.unit == "score" else lambda value: amount(value, series.unit),
        span=_SPANS[series.unit],
    )
    kinds = {sample.kind for sample in samples}
    return replace(chart, legend=tuple(key for kind, key in _LEGEND.items() if kind in kinds))


def _samples(advice: Advice, series: Trend) -> list[Sample]:
    kinds = {
        index: "down" if shift.worse else "up"
        for shift in advice.shifts
        if shift.trend == series.key
        for index in (shift.end, *(shift.suspects if shift.kind == "erosion" else ()))
    }
    return [
        Sample(
            run.time,
            value,
            title=f"{run.commit[:7]} {run.title}",
            url=run.url if (run.url or "").startswith(("https://", "http://")) else None,
            kind=kinds.get(index, "head"),
        )
        for index, value in zip(series.runs, series.values, strict=False)
        if 0 <= index < len(advice.runs) and (run := advice.runs[index]).time is not None
    ]
