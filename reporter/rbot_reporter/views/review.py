"""A review as one view: verdict, cause and next step first, then its sections."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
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
from rbot_reporter.render.markdown import ICONS
from rbot_reporter.views.attribution import attribution_section
from rbot_reporter.views.cause import cause_line
from rbot_reporter.views.diagnosis import stages_section
from rbot_reporter.views.exposure import exposure_section
from rbot_reporter.views.gates import MAX_REASON, deciding_gates, gate_marks, gates_section
from rbot_reporter.views.headline import facts, headline
from rbot_reporter.views.inputs import inputs_section, warnings_section
from rbot_reporter.views.labels import labels_section
from rbot_reporter.views.links import NO_LINKS, THIS_PAGE, Links
from rbot_reporter.views.metrics import metrics_table, strata_section
from rbot_reporter.views.queries import queries_section
from rbot_reporter.views.stability import latency_section, noise_section, store_section

SectionBuilder = Callable[[Report, Links], Section | None]

# The most important first. A comment that is too long loses them from the end.
SECTIONS: tuple[SectionBuilder, ...] = (
    queries_section,
    attribution_section,
    labels_section,
    exposure_section,
    noise_section,
    store_section,
    latency_section,
    stages_section,
    strata_section,
    inputs_section,
    gates_section,
    warnings_section,
)

_MAX_PROBLEMS = 5
_MAX_METRICS = 12
_MAX_ERROR = 2100


def review_view(
    report: Report, links: Links = NO_LINKS, sections: Iterable[SectionBuilder] = SECTIONS
) -> View:
    """The whole review. A caller that shows some sections in its own way names the others."""
    project = report.project
    metrics = dict(list(report.metrics.items())[:_MAX_METRICS])
    if report.context is not None and report.context.delta:
        metrics["context"] = report.context
    remarks = " ".join(facts(report))
    return View(
        [[Code(clip(project.name, 80)), ": "] if project.option else "", prose(headline(report))],
        report.verdict,
        opening=list(_opening(report, links)),
        figures=metrics_table(metrics, gate_marks(report)),
        remarks=[Paragraph(remarks)] if remarks else [],
        sections=[section for build in sections if (section := build(report, links))],
        closing=footer(report, links),
    )


def _opening(report: Report, links: Links) -> Iterator[Block]:
    if cause := cause_line(report, links):
        yield Paragraph(cause)
    yield from _failed_replay(report)
    yield from _problems(report)
    if report.acceptances:
        yield Bullets(
            [
                [
                    Strong("Accepted"),
                    f" by {clip(each.author, 40)} in " if each.author else " in ",
                    Code(clip(each.file, 120)),
                    f": {clip(each.reason, 300)}",
                ]
                for each in report.acceptances[:_MAX_PROBLEMS]
            ]
        )


def _failed_replay(report: Report) -> Iterator[Block]:
    """The error that kept the base from being rerun, or a cause from being found."""
    section = report.attribution
    errors = [report.base and report.base.error]
    if section is not None and section.revert is None and report.verdict != "pass":
        errors += [share.detail for share in section.axes]
    is_quoted = any(gate.detail for gate in deciding_gates(report))
    if not is_quoted and (error := next(filter(None, errors), None)):
        yield Paragraph("A replay failed:")
        yield Verbatim(error[-_MAX_ERROR:])


def _problems(report: Report) -> Iterator[Block]:
    """The deciding gates that the metrics table does not explain, each with what to do."""
    gates = deciding_gates(report)
    shown = [gate for gate in gates if not _is_in_table(gate, report)]
    if shown:
        yield Bullets([_problem(gate, len(gates) > 1) for gate in shown[:_MAX_PROBLEMS]])
    if detail := next((gate.detail for gate in shown if gate.detail), None):
        yield Verbatim(detail[-_MAX_ERROR:])


def _is_in_table(gate: Gate, report: Report) -> bool:
    """A plain failed tolerance needs no more words than its row and the worst queries."""
    metric, _, rest = gate.rule.partition(":")
    change = report.metrics.get(metric)
    compared = change is not None and change.delta is not None
    plain = compared and rest.startswith("-") and gate.verdict == "fail"
    return plain and not report.acceptances


def _problem(gate: Gate, marked: bool) -> Line:
    mark = f"{ICONS[gate.verdict]} " if marked else ""
    fix = gate.fix and [" ", Strong("Next:"), " ", prose(clip(gate.fix, MAX_REASON))]
    return [mark, prose(clip(gate.reason, MAX_REASON)), fix or ""]


def footer(report: Report, links: Links, *, brief: bool = False) -> list[Block]:
    option = clip(report.project.option, 200)
    option = option and f" {option}"
    parts: list[Line] = []
    if (url := links.page or links.summary) and url != THIS_PAGE:
        parts.append(Link("Full report", url))
    if report.base is not None and report.base.commit and not brief:
        parts.append(["Reproduce: ", Code(f"rbot check{option} --base {report.base.commit[:7]}")])
    if report.verdict == "inconclusive":
        parts.append("Strict, so this blocks" if report.strict else "This does not block")
    gates = deciding_gates(report)
    if report.blocks and all(gate.acceptable for gate in gates):
        local, reply = Code(f'rbot accept{option} --reason "…"'), Code("/rbot accept REASON")
        parts.append(["Intended? Reply ", reply] if links.commands else ["Intended? ", local])
    labels = report.labels.findings if report.labels and report.text == "show" else ()
    if links.commands and any(label.certain and label.new for label in labels):
        parts.append(["To repair the labels here, reply ", Code("/rbot fix")])
    lock = report.lock
    if lock and lock.state != "current" and not (gates or links.repository):
        parts.append(["Update the lock: ", Code(f"rbot snapshot{option}")])
    return [Paragraph(joined(parts, " · "))] if parts else []
