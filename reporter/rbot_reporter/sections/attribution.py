"""The review's section on each part of the change."""

from __future__ import annotations

from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.attribution import AttributionView
from rbot_reporter.blocks import Line, Section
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


def query_cause(query_id: str, report: Report, links: Links) -> Line | None:
    """What reproduces one query's loss, where that says more than the cause of the whole."""
    section = report.attribution
    if section is None or section.method is None:
        return None
    cause = next((each for each in section.queries if each.id == query_id), None)
    if cause is None or (len(section.axes) == 1 and not cause.documents):
        return None
    return ["Cause: ", AttributionView(section, partial(links.file, report)).query(cause)]
