"""The review's section on exposure."""

from __future__ import annotations

from functools import partial

from rbot_analyzers.report import Report
from rbot_reporter.blocks import Block, Code, Paragraph, Section
from rbot_reporter.exposure import ExposureView, exposure_summary
from rbot_reporter.links import Links

_ROWS = 5
_MEASURES = ("coverage", "gini", "hubs", "lost-gold", "overlap")


def exposure_section(report: Report, links: Links) -> Section | None:
    """What the change did comes first. Hubs are listed when a gate speaks or one is new."""
    section = report.exposure
    if section is None:
        return None
    view = ExposureView(section, _ROWS, partial(links.to, report))
    gated = any(
        gate.rule.partition(":")[0] in _MEASURES and (gate.verdict != "pass" or gate.accepted_by)
        for gate in report.gates
    )
    blast = section.blast_radius
    blocks: list[Block] = [*view.self_query(), *view.changed_text(), *view.figures()]
    if gated or blast is None or any(hub.new for hub in section.hubs[:_ROWS]):
        blocks += view.hubs()
    blocks += [*view.blast_radius(), *view.gold(only_new=blast is not None)]
    if blast is None:
        blocks += view.duplicates()
    commit = report.base and report.base.commit
    if blast is not None and commit and max(blast.went_dark, blast.rescued) > _ROWS:
        words = ["rbot exposure", report.project.option, f"--base {commit[:7]} --format csv"]
        blocks.append(Paragraph(["The whole lists: ", Code(" ".join(filter(None, words)))]))
    return Section(
        "Exposure", exposure_summary(section), blocks, urgent=gated or section.has_advice
    )
