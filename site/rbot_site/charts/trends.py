"""A value over time, and the Advisor's series with their shifts marked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from rbot_analyzers.report.advisor import Advice, Trend
from rbot_analyzers.report.base import Interval
from rbot_analyzers.wording import clip, duration, figure
from rbot_reporter.render.blocks import Table
from rbot_site.charts.axes import ChartAxis, day
from rbot_site.charts.plot import Chart, Plot

_MOST_DOTS = 30

_SPANS = {"score": 0.05, "characters": 10, "seconds": 1e-3}
_LEGEND = {"down": ("spot down", "got worse here"), "up": ("spot open up", "got better here")}


@dataclass(frozen=True, slots=True)
class TrendPoint:
    time: datetime
    value: float
    ci: Interval | None = None
    title: str = ""
    url: str | None = None
    kind: str = "head"
    """The dot's CSS class. A dot whose class is not the line's is always drawn."""


def trend(
    label: str,
    samples: Sequence[TrendPoint],
    *,
    text: Callable[[float], str] | None = None,
    span: float = 0.05,
    from_zero: bool = False,
    numbers: bool = True,
) -> Chart:
    """A line through samples, oldest first. Of many points, the largest steps get dots."""
    values = [value for each in samples for value in (each.value, *(each.ci or ()))]
    plot = Plot(
        ChartAxis.dates([each.time for each in samples]),
        ChartAxis.around(label, values + [0] * from_zero, span=span, text=text),
    )
    ranged = [(at, each.ci) for at, each in enumerate(samples) if each.ci]
    lows, highs = ([(at, ci[end]) for at, ci in ranged] for end in (0, 1))
    if len(ranged) > 1:
        plot.band(lows, highs)
    elif ranged:
        plot.line([lows[-1], highs[-1]], "range")
    plot.line([(at, each.value) for at, each in enumerate(samples)], "head")
    shown = text or figure
    for at, each in _notable(samples):
        title = f"{day(each.time)}: {shown(each.value)} {clip(each.title, 80)}".strip()
        plot.dot((at, each.value), each.kind, title, each.url)
    rows = [(day(each.time), shown(each.value)) for each in samples]
    return Chart("", plot.svg(), Table(("date", label or "value"), rows) if numbers else None)


def _notable(samples: Sequence[TrendPoint]) -> list[tuple[int, TrendPoint]]:
    if len(samples) <= _MOST_DOTS:
        return list(enumerate(samples))
    steps = {at: abs(samples[at].value - samples[at - 1].value) for at in range(1, len(samples))}
    largest = sorted(steps, key=lambda at: -steps[at])[:_MOST_DOTS]
    places = {len(samples) - 1, *(at for at in largest if steps[at])}
    return [(at, each) for at, each in enumerate(samples) if at in places or each.kind != "head"]


def shift_charts(advice: Advice, pages: Mapping[str, str], *, shifted: bool) -> Iterator[Chart]:
    """The series in which a shift was found, or those in which none was."""
    keys = {shift.trend for shift in advice.shifts}
    for series in advice.trends:
        if (series.key in keys) == shifted and len(samples := _samples(advice, series, pages)) > 1:
            yield _chart(series, samples)


def _chart(series: Trend, samples: list[TrendPoint]) -> Chart:
    chart = trend(
        "characters" if series.unit == "characters" else "",
        samples,
        text=duration if series.unit == "seconds" else None,
        span=_SPANS[series.unit],
    )
    kinds = {sample.kind for sample in samples}
    legend = tuple(key for kind, key in _LEGEND.items() if kind in kinds)
    better = "higher" if series.higher_is_better else "lower"
    return replace(
        chart, title=f"{series.title.replace('`', '')}: {better} is better", legend=legend
    )


def _samples(advice: Advice, series: Trend, pages: Mapping[str, str]) -> list[TrendPoint]:
    kinds = {
        index: "down" if shift.worse else "up"
        for shift in advice.shifts
        if shift.trend == series.key
        for index in (shift.end, *(shift.suspects if shift.kind == "erosion" else ()))
    }
    return [
        TrendPoint(
            run.time,
            value,
            title=f"{run.commit[:7]} {run.title}",
            url=pages.get(run.commit),
            kind=kinds.get(index, "head"),
        )
        for index, value in zip(series.runs, series.values, strict=False)
        if 0 <= index < len(advice.runs) and (run := advice.runs[index]).time is not None
    ]
