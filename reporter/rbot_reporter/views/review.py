"""A review as one view: what happened to the questions, why, and the next step; then the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import (
    Block,
    Code,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Verbatim,
    View,
    joined,
    prose,
)
from rbot_reporter.views.attribution import attribution_section
from rbot_reporter.views.cause import cause_line
from rbot_reporter.views.diagnosis import stages_section
from rbot_reporter.views.examples import examples
from rbot_reporter.views.exposure import exposure_section
from rbot_reporter.views.facts import facts, new_text_news
from rbot_reporter.views.gates import (
    deciding_gates,
    gate_marks,
    gates_section,
    leading_gate,
    nothing_ran,
)
from rbot_reporter.views.headline import headline
from rbot_reporter.views.inputs import inputs_section, warnings_section
from rbot_reporter.views.labels import labels_section
from rbot_reporter.views.links import NO_LINKS, THIS_PAGE, Links
from rbot_reporter.views.metrics import metrics_table, strata_section
from rbot_reporter.views.problems import MAX_ERROR, next_step, problems
from rbot_reporter.views.queries import queries_section
from rbot_reporter.views.stability import latency_section, noise_section, store_section

SectionBuilder = Callable[[Report, Links], Section | None]

# The most important first. A comment that is too long loses them from the end.
SECTIONS: tuple[SectionBuilder, ...] = (
    queries_section,
    labels_section,
    warnings_section,
    noise_section,
    store_section,
    exposure_section,
    latency_section,
    attribution_section,
    stages_section,
    strata_section,
    inputs_section,
    gates_section,
)
_WITHOUT_RESULTS = (labels_section, warnings_section, inputs_section, gates_section)
"""The sections that still say something when no query ran."""

_MAX_ACCEPTANCES = 5
_MAX_METRICS = 12


def review_view(
    report: Report, links: Links = NO_LINKS, sections: Iterable[SectionBuilder] = SECTIONS
) -> View:
    """The whole review. A caller that shows some sections in its own way names the others."""
    ran = not nothing_ran(report)
    metrics = dict(list(report.metrics.items())[:_MAX_METRICS])
    if report.context is not None and report.context.delta:
        metrics["context"] = report.context
    remarks = " ".join(facts(report)) if ran else ""
    shown = (build for build in sections if ran or build in _WITHOUT_RESULTS)
    return View(
        title(report),
        report.verdict,
        opening=list(_opening(report, links)),
        figures=metrics_table(metrics, gate_marks(report), explained=True) if ran else None,
        remarks=[Paragraph(remarks)] if remarks else [],
        sections=[section for build in shown if (section := build(report, links))],
        closing=[Paragraph(line)] if (line := footer(report, links)) else [],
    )


def title(report: Report) -> Line:
    """The headline, after the project's name if the repository may have several."""
    project = report.project
    return [[Code(clip(project.name, 80)), ": "] if project.option else "", prose(headline(report))]


def _opening(report: Report, links: Links) -> Iterator[Block]:
    if cause := cause_line(report, links):
        yield Paragraph(cause)
    yield from _failed_replay(report)
    named = list(examples(leading_gate(report), report, links))
    yield from named
    yield from problems(report, links, told=bool(named))
    for each in report.acceptances[:_MAX_ACCEPTANCES]:
        by = f" by {clip(each.author, 40)}" if each.author else ""
        file = links.to(report, Location(path=clip(each.file, 200)))
        yield Paragraph([Strong("Accepted"), f"{by}: “{clip(each.reason, 300)}” (", file, ")"])
    if report.verdict == "pass" and (news := joined(list(new_text_news(report, links)))):
        yield Paragraph(news)
    if step := next_step(report, links):
        yield Paragraph(step)
    elif report.verdict == "pass" and named:
        allowed = "" if report.acceptances else "On balance, that is within the limits. "
        yield Paragraph(f"{allowed}Nothing more is needed to merge.")


def _failed_replay(report: Report) -> Iterator[Block]:
    """The error that kept the base from being rerun, or a cause from being found."""
    section = report.attribution
    errors = [report.base and report.base.error]
    if section is not None and section.revert is None and report.verdict != "pass":
        errors += [share.detail for share in section.axes]
    is_quoted = any(gate.detail for gate in deciding_gates(report))
    if not is_quoted and (error := next(filter(None, errors), None)):
        yield Paragraph("A replay failed:")
        yield Verbatim(error[-MAX_ERROR:])


def footer(report: Report, links: Links, *, brief: bool = False) -> Line:
    option = clip(report.project.option, 200)
    option = option and f" {option}"
    parts: list[Line] = []
    if (url := links.page or links.summary) and url != THIS_PAGE:
        parts.append(Link("Full report", url))
    if report.base is not None and report.base.commit and not brief:
        parts.append(["Reproduce: ", Code(f"rbot check{option} --base {report.base.commit[:7]}")])
    labels = report.labels.findings if report.labels and report.text == "show" else ()
    if links.commands and any(label.certain and label.new for label in labels):
        parts.append(["Optional: reply ", Code("/rbot fix"), " to update the expected answers"])
    if _lock_is_due(report) and not (deciding_gates(report) or links.repository):
        parts.append(["Update the lock: ", Code(f"rbot snapshot{option}")])
    return joined(parts, " · ")


def _lock_is_due(report: Report) -> bool:
    """A lock that only edits of documents have left behind is no chore for their author."""
    if (lock := report.lock) is None or lock.state == "current":
        return False
    return lock.in_change or lock.needed or lock.state != "stale"
