"""Metrics as a table."""

from __future__ import annotations

from collections.abc import Mapping

from rbot_analyzers.report.base import Interval, Verdict
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.wording import figure, signed
from rbot_reporter.blocks import Line, Table
from rbot_reporter.markdown import ICONS


def metrics_table(
    metrics: Mapping[str, MetricChange],
    verdicts: Mapping[str, Verdict] | None = None,
    sides: tuple[str, str] = ("base", "this change"),
) -> Table | None:
    """Each measured metric, with its gate's mark. Without a base, its value and interval."""
    measured = {name: change for name, change in metrics.items() if change.head is not None}
    if not measured:
        return None
    if all(change.base is None for change in measured.values()):
        header = ["", "value", "95% interval"]
        rows: list[list[Line]] = [
            [name, value(change, "head"), _span(change.suite_ci)]
            for name, change in measured.items()
        ]
    else:
        header = ["", *sides, "change (95%)"]
        rows = [
            [name, value(change, "base"), value(change, "head"), change_text(change)]
            for name, change in measured.items()
        ]
    marks = [(verdicts or {}).get(name) for name in measured]
    if not any(marks):
        return Table(header, rows)
    marked = [[*row, ICONS[mark] if mark else ""] for row, mark in zip(rows, marks, strict=True)]
    return Table([*header, ""], marked)


def value(change: MetricChange, side: str) -> str:
    """One side's value, or its two bounds where split labels leave it open."""
    bounds = getattr(change.bounds, side, None)
    if bounds is not None and figure(bounds[0]) != figure(bounds[1]):
        return _span(bounds)
    return figure(getattr(change, side))


def change_text(change: MetricChange) -> str:
    if change.delta is None:
        return "–"
    if change.ci is None or (change.delta, *change.ci) == (0, 0, 0):
        return signed(change.delta) if change.delta else "0"
    digits = 0 if abs(change.head or 0) > 1 else 3
    low, high = (signed(end, digits) for end in change.ci)
    return f"{signed(change.delta, digits)} ({low}, {high})"


def _span(interval: Interval | None) -> str:
    return "" if interval is None else f"{figure(interval[0])} to {figure(interval[1])}"
