"""What moved for reasons other than the change."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.blocks import Block, Paragraph, Section
from rbot_reporter.links import Links
from rbot_reporter.metrics import metrics_table


def store_section(report: Report, links: Links) -> Section | None:
    drift = report.store_drift
    if drift is None or not drift.diff.changed:
        return None
    told = "The base's own code no longer gives what its lock says. This change is not the cause."
    blocks: list[Block] = [Paragraph(told)]
    if table := metrics_table(drift.metrics, sides=("lock", "base now")):
        blocks.append(table)
    summary = f"{drift.diff.changed:,} of {count(drift.diff.queries, 'query')} moved on their own"
    return Section("Store drift", summary, blocks, urgent=True)
