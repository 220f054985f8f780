"""Forge's findings and a model's judgements, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.report.base import Interval
from rbot_analyzers.report.forge import (
    Example,
    ForgeReport,
    ForgeScan,
    ShapeResult,
    ShapeSet,
    Skipped,
    Spend,
)
from rbot_analyzers.report.judgements import Judged, JudgeReport
from rbot_analyzers.wording import clip, count, figure, p_value, signed, some
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Extra,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    Table,
    View,
    joined,
    prose,
)
from rbot_reporter.views.links import NO_LINKS, Links
from rbot_reporter.views.terms import explained

_MAX_TEXT = 200
_SHOWN = 3
_YOURS = (
    "Yours is the score of the same questions as you wrote them or, for kinds made from the "
    "documents, of all your questions. A kind is weak if it scores below that by more than "
    "chance. Weak kinds come first, and then the order is by the difference."
)


def forge_view(report: ForgeReport, links: Links = NO_LINKS) -> View:
    """The figures have a row for each of the report's shapes, in order."""
    shapes = {f"shape-{number}": shape for number, shape in enumerate(report.shapes, 1)}
    header = ("kind", "questions", report.metric, "yours", "difference (95% range)", "finding")
    rows = [_row(shape, links.page and f"{links.page}#{name}") for name, shape in shapes.items()]
    notes = [explained(report.metric), _YOURS if report.real_queries else ""]
    sections = [_failures(shape, anchor) for anchor, shape in shapes.items() if shape.examples]
    closing: list[Block] = [Extra("", [Paragraph(prose(each))]) for each in report.warnings]
    if report.spend is not None:
        closing.append(Paragraph(spend_line(report.spend)))
    if any(shape.failing for shape in report.shapes):
        closing.append(
            Paragraph(prose("To have every check ask one of these: `rbot forge promote ID`."))
        )
    return View(
        _headline(report),
        opening=[Paragraph(_overview(report))] if shapes else [],
        figures=Table(header, rows) if shapes else None,
        remarks=[Paragraph(joined(notes))] if shapes and any(notes) else [],
        sections=[*sections, *_skipped(report.skipped)],
        closing=closing,
    )


def _failures(shape: ShapeResult, anchor: str) -> Section:
    body: list[Block] = [Paragraph(_description(shape)), _examples(shape.examples[:_SHOWN])]
    if others := shape.examples[_SHOWN:]:
        body.append(Extra(count(len(others), "more example"), [_examples(others)]))
    if unlisted := max(0, len(shape.failing) - len(shape.examples)):
        body.append(Extra("", [Paragraph(f"The report gives only the ids of {unlisted:,} more.")]))
    urgent = shape.weak or bool(shape.newly_failing)
    fault = "did worse than the original" if shape.source == "queries" else "went wrong"
    summary = f"{_finding(shape)}; {len(shape.failing):,} of {shape.queries:,} {fault}"
    return Section(shape.title, summary, body, urgent, anchor)


def _finding(shape: ShapeResult) -> str:
    if shape.weak:
        return "weak"
    if shape.delta is None:
        return "not compared"
    if round(shape.delta, 2) >= 0:
        return "holds"
    return "lower, too few to tell" if shape.p is None else "lower, may be chance"


def _headline(report: ForgeReport) -> str:
    """It names the first row of the table."""
    if not report.shapes:
        return "Forge could build no questions"
    first, *others = report.shapes
    name = first.title[:1].lower() + first.title[1:]
    if first.weak:
        more = sum(shape.weak for shape in others)
        also = f", and {count(more, 'more is', 'more are')} weak" if more else ""
        return f"The weakest kind of question is “{name}”{also}"
    if first.delta is None:
        return f"The kind of question that scores lowest is “{name}”"
    if _finding(first) == "holds":
        return "No kind of question does worse than yours"
    return f"No kind of question is clearly weak; “{name}” falls furthest"


def scan_blocks(scan: ForgeScan) -> Iterator[Block]:
    total = sum(shape.queries for shape in scan.shapes)
    yield Heading(f"{count(total, 'synthetic query')} in {count(len(scan.shapes), 'shape')}")
    if scan.shapes:
        yield Table(
            ("shape", "from", "queries", "dropped", "giveaway"),
            [
                (
                    s.shape,
                    s.source,
                    f"{s.queries:,}",
                    f"{sum(s.dropped.values()):,}",
                    "–" if s.giveaway is None else f"{s.giveaway:.0%}",
                )
                for s in scan.shapes
            ],
            align="llrrr",
        )
        yield Paragraph("Giveaway is the mean share of an answer's words that its query holds.")
    for shape in scan.shapes:
        texts = [clip(example.text or example.id, _MAX_TEXT) for example in shape.examples]
        about = Paragraph(joined([shape.description, _dropped(shape)]))
        yield Section(shape.title, count(shape.queries, "query"), [about, Bullets(texts[:_SHOWN])])
    yield from _skipped(scan.skipped)


def judge_blocks(report: JudgeReport, suggestions: str) -> Iterator[Block]:
    judged, agreement = report.relevant, report.agreement
    yield Heading(
        f"Judged {judged.n if judged else 0:,} of {count(report.unjudged, 'unlabelled hit')}"
    )
    rows = {
        "unlabelled hits that it calls relevant": judged,
        "agreement on hits labelled relevant": agreement.on_relevant,
        "agreement on hits labelled irrelevant": agreement.on_irrelevant,
    }
    yield Table(
        ("", "n", "share (95%)", "deviation"), [(name, *_judged(v)) for name, v in rows.items()]
    )
    if agreement.kappa is not None:
        yield Paragraph(f"Cohen's κ against your labels is {figure(agreement.kappa, 2)}.")
    elif agreement.on_irrelevant is None:
        yield Paragraph("No checked hit is labelled irrelevant, so a lenient judge would not show.")
    yield Paragraph(spend_line(report.spend))
    if judged:
        yield Paragraph(["Next: ", Code(f"rbot labels review --suggestions {suggestions}")])


def spend_line(spend: Spend) -> Line:
    tokens = f"{spend.input_tokens + spend.output_tokens:,} of {count(spend.max_tokens, 'token')}"
    parts = [
        count(spend.requests, "request"),
        f"{spend.unusable:,} unusable" if spend.unusable else "",
        f"{count(spend.cached, 'reply')} from the cache",
        tokens,
        "" if spend.cost is None else f"cost {spend.cost:,.4f}",
    ]
    ending = ". The budget ran out." if spend.capped else "."
    return ["Model ", Code(spend.model), ": ", joined(parts, ", "), ending]


def _judged(value: Judged | None) -> tuple[str, str, str]:
    if value is None:
        return "0", "–", "–"
    return f"{value.n:,}", _ranged(value.mean, value.ci), figure(value.deviation, 2)


def _ranged(value: float | None, ci: Interval | None) -> str:
    return figure(value, 2) + (f" ({figure(ci[0], 2)}, {figure(ci[1], 2)})" if ci else "")


def _overview(report: ForgeReport) -> str:
    parts = [
        f"{report.metric} is {_ranged(report.score, report.ci)} on "
        + count(report.queries, "generated question")
    ]
    if report.real_queries:
        parts.append(f", and {figure(report.real_score, 2)} on your own {report.real_queries:,}")
    parts.append(".")
    if report.compared:
        new = sum(len(shape.newly_failing) for shape in report.shapes)
        fixed = sum(len(shape.fixed) for shape in report.shapes)
        parts.append(f" Since the previous report: {new:,} newly failing, {fixed:,} fixed.")
    return "".join(parts)


def _row(shape: ShapeResult, url: str | None) -> Sequence[Line]:
    ends = ", ".join(signed(end, 2) for end in shape.delta_ci or ())
    return (
        Link(shape.title, url if shape.examples else None),
        f"{shape.queries:,}",
        _ranged(shape.score, shape.ci) if shape.baseline is None else figure(shape.score, 2),
        figure(shape.baseline, 2),
        f"{signed(shape.delta, 2)} ({ends})" if ends else signed(shape.delta, 2),
        Strong("weak") if shape.weak else _finding(shape),
    )


def _description(shape: ShapeResult) -> Line:
    weak = shape.weak and shape.p is not None
    return joined(
        [
            shape.description,
            f"The drop is more than chance ({p_value(shape.p or 0.0)})." if weak else "",
            f"The wrong passage came first in {shape.confused:,}." if shape.confused else "",
            f"The pipeline failed on {shape.errors:,}." if shape.errors else "",
            prose(f"Newly failing: {some(shape.newly_failing)}.") if shape.newly_failing else "",
        ]
    )


def _examples(examples: Sequence[Example]) -> Bullets:
    items = []
    for example in examples:
        before = "" if example.original_score is None else f"{figure(example.original_score, 2)} → "
        wanted = Code(str(example.location or example.doc or "a passage"))
        notes: list[Line] = [
            f"Original: {clip(example.original, _MAX_TEXT)}" if example.original else "",
            ["Wanted ", wanted, f": {clip(example.quote, _MAX_TEXT)}" if example.quote else ""],
            ["First hit: ", Code(example.found_instead)] if example.found_instead else "",
            "A passage that is known to be wrong came before it." if example.confused else "",
            [Code(example.id), f" scored {before}{figure(example.score, 2)}"],
        ]
        text = clip(example.text or "(text hidden)", _MAX_TEXT)
        line = joined([Strong("New:") if example.new else "", text])
        items.append(Item(line, [note for note in notes if note]))
    return Bullets(items)


def _dropped(shape: ShapeSet) -> str:
    reasons = "; ".join(f"{reason} ({number:,})" for reason, number in shape.dropped.items())
    return f"Dropped: {reasons}." if reasons else ""


def _skipped(skipped: Sequence[Skipped]) -> Iterator[Section]:
    by_reason: dict[str, list[str]] = {}
    for each in skipped:
        by_reason.setdefault(each.reason, []).append(each.shape)
    if skipped:
        lines = [[Strong(", ".join(names)), ": ", prose(why)] for why, names in by_reason.items()]
        yield Section("Skipped", count(len(skipped), "shape"), [Bullets(lines)], urgent=True)
