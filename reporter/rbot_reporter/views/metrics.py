"""Metrics as tables: for a change, for each stratum, and for one scored run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Interval, Verdict
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.wording import clip, count, figure, signed
from rbot_reporter.render.blocks import Block, Code, Heading, Line, Paragraph, Section, Table, prose
from rbot_reporter.render.markdown import ICONS
from rbot_reporter.views.links import Links
from rbot_reporter.views.terms import meaning

if TYPE_CHECKING:
    from rbot_analyzers.summaries.queries import Scored

_MAX_STRATA = 20


def metrics_table(
    metrics: Mapping[str, MetricChange],
    verdicts: Mapping[str, Verdict] | None = None,
    sides: tuple[str, str] = ("before", "after"),
    *,
    explained: bool = False,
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
        header = ["", *sides, "change (95% range)"]
        rows = [
            [name, value(change, "base"), value(change, "head"), change_text(change)]
            for name, change in measured.items()
        ]
    marks = [(verdicts or {}).get(name) for name in measured]
    if any(marks):
        header.append("")
        rows = [[*row, ICONS[mark] if mark else ""] for row, mark in zip(rows, marks, strict=True)]
    align = "l" + "r" * (len(header) - 1)
    if explained and any(map(meaning, measured)):
        header.append("meaning (higher is better)")
        rows = [[*row, _meaning(name)] for row, name in zip(rows, measured, strict=True)]
    return Table(header, rows, f"{align}l")


def _meaning(name: str) -> str:
    return meaning(name) + " (lower is cheaper)" * (name == "context")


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


def share(value: float | None) -> str:
    if value is None:
        return "–"
    return "<0.1%" if 0 < value < 0.001 else f"{value:.1%}"


def worst_strata(report: Report) -> list[tuple[str, MetricChange]]:
    """The leading metric in each stratum, the worst first. Empty if there is only one."""
    metric = report.metric or ""
    found = [(name, s.metrics[metric]) for name, s in report.strata.items() if metric in s.metrics]
    found.sort(key=lambda item: (item[1].delta or 0, item[1].head or 0))
    return found if len(found) > 1 else []


def strata_section(report: Report, links: Links) -> Section | None:
    if not (found := worst_strata(report)):
        return None
    table = metrics_table({f"{clip(n, 60)} ({c.queries:,})": c for n, c in found[:_MAX_STRATA]})
    lead = f"{report.metric} for each group of questions (its `stratum`), with the group's size."
    blocks: list[Block] = [Paragraph(prose(lead))]
    blocks += [table] if table else []
    if len(found) > _MAX_STRATA:
        blocks.append(Paragraph(f"The report has {len(found) - _MAX_STRATA:,} more."))
    name, worst = found[0]
    summary = ""
    if worst.delta is not None and worst.delta < 0:
        summary = f"{clip(name, 60)} fell most ({signed(worst.delta)})"
    return Section("Groups of questions", summary, blocks)


def scored_blocks(scores: Scored, *, per_query: bool) -> Iterator[Block]:
    yield Heading(f"{count(len(scores.queries), 'query')} scored")
    if table := metrics_table(scores.metrics):
        yield table
    if scores.unlabelled:
        yield Paragraph(f"{count(scores.unlabelled, 'query')} had no positive label.")
    for metric, reason in scores.not_measured.items():
        yield Paragraph(f"{metric} was not measured. {reason}")
    names = [name for name, change in scores.metrics.items() if change.head is not None]
    if scores.strata:
        rows: list[list[Line]] = [
            [name, f"{stratum.queries:,}", *(figure(stratum.metrics[m].head) for m in names)]
            for name, stratum in scores.strata.items()
        ]
        yield Table(["stratum", "queries", *names], rows)
    if per_query:
        rows = [[Code(q), *(figure(v[m], 4) for m in names)] for q, v in scores.queries.items()]
        yield Table(["query", *names], rows)
