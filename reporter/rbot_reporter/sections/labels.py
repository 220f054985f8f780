"""The review's section on labels."""

from __future__ import annotations

from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.wording import signed
from rbot_reporter.blocks import Block, Paragraph, Section
from rbot_reporter.labels import finding_blocks, labels_summary
from rbot_reporter.links import Links

_ROWS = 10


def labels_section(report: Report, links: Links) -> Section | None:
    section = report.labels
    if section is None or not section.findings:
        return None
    blocks = [*_effect(report), *finding_blocks(section, partial(links.to, report), _ROWS)]
    urgent = any(label.blocks or label.fleeting for label in section.findings)
    summary = labels_summary(section)
    return Section("Labels", summary[0].lower() + summary[1:], blocks, urgent)


def _effect(report: Report) -> list[Block]:
    """The change in the labels, told apart from the change in retrieval."""
    change = report.metrics.get(report.metric or "")
    if change is None or change.delta is None or not change.from_labels:
        return []
    sentence = (
        f"Of the change of {signed(change.delta)} in {report.metric}, "
        f"{signed(change.from_labels)} comes from answers that are gone and "
        f"{signed(change.delta - change.from_labels)} from retrieval."
    )
    return [Paragraph(sentence)]
