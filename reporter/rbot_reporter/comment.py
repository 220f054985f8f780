"""The review as a reader gets it: verdict, cause and next step first, and the rest folded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import clip, count
from rbot_reporter.blocks import (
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
from rbot_reporter.cause import cause_line
from rbot_reporter.headline import deciding_gates, facts, headline, was_not_run
from rbot_reporter.links import NO_LINKS, THIS_PAGE, Links
from rbot_reporter.markdown import ICONS, to_markdown
from rbot_reporter.metrics import metrics_table
from rbot_reporter.sections import SECTIONS, SectionBuilder
from rbot_reporter.sections.gates import MAX_REASON

_MAX_PROBLEMS = 5
_MAX_METRICS = 12
_MAX_ERROR = 2100


def render_comment(report: Report, links: Links = NO_LINKS, limit: int | None = None) -> str:
    """Markdown of at most `limit` bytes. Whole sections go, the least important first."""
    view = review_view(report, links)
    sections = view.sections
    if _is_quiet(report) and not any(section.urgent for section in sections):
        return to_markdown([Paragraph([f"{ICONS['pass']} ", view.headline, ". ", _still(report)])])
    for kept in range(len(sections), -1, -1):
        closing = [*_left_out(sections[kept:], links), *view.closing]
        text = to_markdown(replace(view, sections=sections[:kept], closing=closing))
        if limit is None or len(text.encode("utf-8", "replace")) <= limit:
            return text
    return to_markdown(View(view.headline, view.tone, closing=_left_out(sections, links)))


def review_blocks(report: Report, links: Links = NO_LINKS, *, verbose: bool = False) -> list[Block]:
    """The review for a terminal."""
    view = review_view(report, links)
    if _is_quiet(report) and not verbose:
        view = View(
            [view.headline, ". ", _still(report)],
            "pass",
            sections=[section for section in view.sections if section.urgent],
            closing=footer(report, links, brief=True),
        )
    return list(view)


def quiet_line(report: Report) -> str | None:
    """All that a terminal needs, where nothing changed and there is nothing to note or do."""
    blocks = review_blocks(report) if _is_quiet(report) and not report.project.option else []
    return f"{headline(report)}. {_still(report)}" if len(blocks) == 1 else None


def _is_quiet(report: Report) -> bool:
    return report.verdict == "pass" and not report.changed


def _still(report: Report) -> str:
    if was_not_run(report):
        return "Nothing that it reads changed."
    return f"The same results for {count(report.suite.queries, 'query')}."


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
                    " in ",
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
    if error := next(filter(None, errors), None):
        yield Paragraph("A replay failed:")
        yield Verbatim(error[-_MAX_ERROR:])


def _problems(report: Report) -> Iterator[Block]:
    """The gates that the table does not explain, each with what to do."""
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


def gate_marks(report: Report) -> dict[str, Verdict]:
    found: dict[str, list[Verdict]] = {}
    for gate in report.gates:
        if not gate.accepted_by:
            found.setdefault(gate.rule.partition(":")[0], []).append(gate.verdict)
    return {measure: worst(verdicts) for measure, verdicts in found.items()}


def _left_out(sections: Sequence[Section], links: Links) -> list[Block]:
    if not sections:
        return []
    names = ", ".join(section.title for section in sections)
    rest = Link("the full report", links.page or links.summary)
    return [Paragraph([f"Left out for length: {names}. See ", rest, "."])]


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
        parts.append(["Intended? ", Code(f'rbot accept{option} --reason "…"')])
    lock = report.lock
    if lock and lock.state != "current" and not (gates or links.repository):
        parts.append(["Update the lock: ", Code(f"rbot snapshot{option}")])
    return [Paragraph(joined(parts, " · "))] if parts else []
