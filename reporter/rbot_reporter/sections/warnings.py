"""What reading and running had to say, and what could not be measured."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_analyzers.wording import clip, count
from rbot_reporter.blocks import Bullets, Code, Line, Section, prose
from rbot_reporter.links import Links

_MAX_NOTES = 12


def warnings_section(report: Report, links: Links) -> Section | None:
    notes: list[Line] = [prose(clip(warning, 500)) for warning in report.warnings[:_MAX_NOTES]]
    by_reason: dict[str, list[str]] = {}
    for key, reason in report.not_measured.items():
        by_reason.setdefault(reason, []).append(key)
    notes += [
        ["Not measured: ", Code(clip(", ".join(keys), 200)), ". ", prose(clip(reason, 300))]
        for reason, keys in list(by_reason.items())[:_MAX_NOTES]
    ]
    if tied := sum(query.tied for query in report.queries):
        notes.append(f"A tie in scores decided the last hit of {count(tied, 'query')}.")
    if not notes:
        return None
    summary = count(len(report.warnings), "warning") if report.warnings else ""
    return Section("Notes", summary, [Bullets(notes)], urgent=bool(report.warnings))
