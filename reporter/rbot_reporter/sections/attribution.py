"""The review's section on each part of the change."""

from __future__ import annotations

from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.attribution import AttributionView
from rbot_reporter.blocks import Section
from rbot_reporter.links import Links

_ROWS = 8


def attribution_section(report: Report, links: Links) -> Section | None:
    section = report.attribution
    if section is None or not section.axes:
        return None
    replayed = sum(share.delta is not None for share in section.axes)
    parts = count(len(section.axes), "part")
    summary = f"{parts} replayed"
    if replayed < len(section.axes):
        summary = f"{replayed:,} of {summary}"
    view = AttributionView(section, partial(links.file, report))
    return Section("Parts of the change", summary, list(view.blocks(_ROWS)))
