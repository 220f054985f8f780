"""The leading metric for each stratum."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.wording import clip, count, signed
from rbot_reporter.blocks import Block, Paragraph, Section
from rbot_reporter.links import Links
from rbot_reporter.metrics import metrics_table

_MAX_STRATA = 20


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
    blocks: list[Block] = [Paragraph(f"{report.metric} by stratum, with its number of queries.")]
    blocks += [table] if table else []
    if len(found) > _MAX_STRATA:
        blocks.append(Paragraph(f"The report has {len(found) - _MAX_STRATA:,} more."))
    name, worst = found[0]
    summary = count(len(found), "stratum", "strata")
    if worst.delta is not None and worst.delta < 0:
        summary = f"{clip(name, 60)} fell most ({signed(worst.delta)})"
    return Section("Strata", summary, blocks)
