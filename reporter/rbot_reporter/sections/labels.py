"""The review's section on labels."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_reporter.blocks import Section
from rbot_reporter.links import Links


def labels_section(report: Report, links: Links) -> Section | None:
    return None
