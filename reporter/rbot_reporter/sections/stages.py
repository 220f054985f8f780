"""What the head's stages add, and where its misses come from."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.blocks import Block, Paragraph, Section
from rbot_reporter.links import Links
from rbot_reporter.stages import causes_table, contribution_blocks, contribution_summary


def stages_section(report: Report, links: Links) -> Section | None:
    pipeline = report.pipeline
    if pipeline is None:
        return None
    if not pipeline.metric and all(each.cause == "not_returned" for each in pipeline.causes or ()):
        return None
    blocks: list[Block] = []
    if pipeline.metric:
        blocks.append(Paragraph(f"What each stage adds to {pipeline.metric}, after this change."))
        blocks += contribution_blocks(pipeline)
    missed = count(sum(cause.labels for cause in pipeline.causes or ()), "missed label")
    if pipeline.causes:
        blocks.append(Paragraph(f"The causes of all {missed}, old and new."))
        blocks.append(causes_table(pipeline.causes))
    summary = contribution_summary(pipeline) if pipeline.metric else f"the causes of {missed}"
    return Section("Stages", summary, blocks)
