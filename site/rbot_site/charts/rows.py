"""Charts that are a column of a table, so that each mark stands beside its numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from rbot_analyzers.report.attribution import TEXT_KEPT, AttributionSection
from rbot_analyzers.report.base import Interval
from rbot_analyzers.report.metrics import MetricChange
from rbot_site.charts.axes import ChartAxis

_CELL = Markup('<svg class="cell" aria-hidden="true">{}</svg>')
_UPRIGHT = Markup('<line class="{0}" x1="{1:g}%" x2="{1:g}%" y2="100%"/>')


@dataclass(frozen=True, slots=True)
class Whisker:
    value: float | None
    ci: Interval | None = None
    tolerance: float | None = None
    doubtful: bool = False
    """Whether the value is not significant after correction, whatever its interval."""


@dataclass(frozen=True, slots=True)
class ChartColumn:
    axis: ChartAxis
    cells: Sequence[Markup]

    @property
    def scale(self) -> Markup:
        """The axis, for the table's foot."""
        ticks = (
            Markup('<text x="{:g}%" y="13" text-anchor="middle">{}</text>').format(
                self.axis.at(value), text
            )
            for value, text in self.axis.ticks
        )
        label = Markup('<text x="50%" y="30" text-anchor="middle">{}</text>')
        return Markup('<svg class="scale" aria-hidden="true">{}{}</svg>').format(
            Markup().join(ticks), label.format(self.axis.label)
        )


def intervals(label: str, estimates: Sequence[Whisker], *, changes: bool = True) -> ChartColumn:
    """A dot and its interval in each row, with the drop that is allowed where there is one."""
    values = (
        value
        for each in estimates
        for value in (each.value, *(each.ci or ()), each.tolerance and -1.2 * each.tolerance)
    )
    axis = ChartAxis.around(label, values, span=0.04, changes=changes)
    return ChartColumn(axis, [_cell(axis, _interval(axis, each, changes)) for each in estimates])


def metric_intervals(metrics: Mapping[str, MetricChange]) -> ChartColumn:
    """Each metric's change or, without a base, its value."""
    rows = metrics.values()
    if all(each.base is None for each in rows):
        values = [Whisker(each.head, each.suite_ci) for each in rows]
        return intervals("value, with its 95% interval", values, changes=False)
    changes = [Whisker(each.delta, each.ci, each.tolerance) for each in rows]
    return intervals("change, with its 95% interval", changes)


def waterfall(attribution: AttributionSection) -> ChartColumn:
    """A bar for each axis, then for what is unexplained, then for the total."""
    steps: list[Interval | None] = []
    level = 0.0
    for delta in (*(each.delta for each in attribution.axes), attribution.unexplained):
        steps.append(None if delta is None else (level, level + delta))
        level += delta or 0
    ends = (end for step in steps for end in step or ())
    label = f"change in {attribution.metric.replace(TEXT_KEPT, 'the text kept')}"
    axis = ChartAxis.around(label, [*ends, attribution.total], changes=True)
    bars = [step and _bar(axis, *step, "good" if step[1] > step[0] else "bad") for step in steps]
    bars.append(_bar(axis, 0, attribution.total, "total"))
    return ChartColumn(axis, [_cell(axis, [bar] if bar else []) for bar in bars])


def bars(label: str, values: Sequence[float]) -> ChartColumn:
    axis = ChartAxis.around(label, [0, *values])
    return ChartColumn(axis, [_cell(axis, [_bar(axis, 0, value, "head")]) for value in values])


def _interval(axis: ChartAxis, estimate: Whisker, changes: bool) -> Iterable[Markup]:
    if estimate.tolerance is not None:
        limit = axis.at(-estimate.tolerance)
        yield Markup('<rect class="beyond" width="{:g}%" height="100%"/>').format(limit)
        yield _UPRIGHT.format("limit", limit)
    if estimate.value is None:
        return
    low, high = estimate.ci or (estimate.value, estimate.value)
    clear = estimate.ci is not None and not low <= 0 <= high and not estimate.doubtful
    kind = "head" if not changes else "base" if not clear else "bad" if high < 0 else "good"
    yield Markup(
        '<line class="whisker {0}" x1="{1:g}%" x2="{2:g}%" y1="50%" y2="50%"/>'
        '<circle class="dot {0}" cx="{3:g}%" cy="50%" r="4.5"/>'
    ).format(kind, axis.at(low), axis.at(high), axis.at(estimate.value))


def _bar(axis: ChartAxis, start: float, end: float, kind: str) -> Markup:
    left, right = sorted((axis.at(start), axis.at(end)))
    return Markup('<rect class="bar {}" x="{:g}%" y="22%" width="{:.1f}%" height="56%"/>').format(
        kind if right > left else "base", left, max(right - left, 0.4)
    )


def _cell(axis: ChartAxis, marks: Iterable[Markup]) -> Markup:
    grid = (_UPRIGHT.format("grid" if value else "rule", axis.at(value)) for value, _ in axis.ticks)
    return _CELL.format(Markup().join([*grid, *marks]))
