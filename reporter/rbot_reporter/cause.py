"""The line that says what in the change is behind its effect."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_reporter.blocks import Line, Strong
from rbot_reporter.links import Links
from rbot_reporter.sections.inputs import changes_line


def cause_line(report: Report, links: Links) -> Line | None:
    changed = changes_line(report, links)
    return changed and [Strong("Changed:"), " ", changed]
