"""A value over time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from rbot_analyzers.report.base import Interval
from rbot_analyzers.wording import clip, figure
from rbot_reporter.blocks import Table
from rbot_site.charts.axes import Axis
from rbot_site.charts.plot import Chart, Plot
from rbot_site.rendering import day

_MOST_DOTS = 30


@dataclass(frozen=True, slots=True)
class Sample:
    time: datetime
    value: float
    ci: Interval | None = None
    title: str = ""
    url: str | None = None
    kind: str = "head"
    """The class of its dot. One of another class than the line's is always drawn."""


def trend(
    label: str,
    samples: Sequence[Sample],
    *,
    text: Callable[[float], str] | None = None,
    span: float = 0.05,
    from_zero: bool = False,
    numbers: bool = True,
) -> Chart:
    """Without `numbers`, the page must give them. Of many samples, the largest steps get dots."""
    samples = sorted(samples, key=lambda sample: sample.time)
    values = [value for each in samples for value in (each.value, *(each.ci or ()))]
    plot = Plot(
        Axis.dates([each.time for each in samples]),
        Axis.around(label, values + [0] * from_zero, span=span, text=text),
    )
    ranged = [(each.time.timestamp(), each.ci) for each in samples if each.ci]
    lows, highs = ([(at, ci[end]) for at, ci in ranged] for end in (0, 1))
    if len({at for at, _ in ranged}) > 1:
        plot.band(lows, highs)
    elif ranged:
        plot.line([lows[-1], highs[-1]], "range")
    plot.line([(each.time.timestamp(), each.value) for each in samples], "head")
    shown = text or figure
    for each in _notable(samples):
        title = f"{day(each.time)}: {shown(each.value)} {clip(each.title, 80)}".strip()
        plot.dot((each.time.timestamp(), each.value), each.kind, title, each.url)
    rows = [(day(each.time), shown(each.value)) for each in samples]
    return Chart("", plot.svg(), Table(("date", label), rows) if numbers else None)


def _notable(samples: Sequence[Sample]) -> Sequence[Sample]:
    if len(samples) <= _MOST_DOTS:
        return samples
    steps = {at: abs(samples[at].value - samples[at - 1].value) for at in range(1, len(samples))}
    largest = sorted(steps, key=lambda at: -steps[at])[:_MOST_DOTS]
    places = {len(samples) - 1, *(at for at in largest if steps[at])}
    return [each for at, each in enumerate(samples) if at in places or each.kind != "head"]
