"""Statistics of production traces, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report.traces import (
    SIGNAL_NAMES,
    Gap,
    ObservedAblation,
    SuiteFit,
    TrafficDrift,
    TrafficReport,
    TrafficShift,
)
from rbot_analyzers.wording import clip, count, duration, figure, p_value, signed
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Line,
    Paragraph,
    Section,
    Table,
    View,
    joined,
    prose,
)
from rbot_reporter.views.metrics import share

_MEASURE_NAMES: dict[str, str] = {
    "query_length": "median query length",
    "latency": "median latency",
    "difficulty": "predicted hard",
    "documents": "documents served",
    **{str(signal): name for signal, name in SIGNAL_NAMES.items()},
}
_MOST_ROWS = 10


def traces_view(report: TrafficReport) -> View:
    if not report.traces:
        how = "Record some with `rbot.recorder`, or run `rbot traces import FILE`."
        return View("No traces yet", opening=[Paragraph(prose(how))])
    suspected = share(report.suspected / report.traces)
    rows = [
        [SIGNAL_NAMES[rate.signal], f"{rate.count:,}", f"{rate.measured:,}", share(rate.rate)]
        for rate in report.signals
    ]
    return View(
        f"{count(report.traces, 'trace')}, {suspected} with a suspected failure",
        opening=[Paragraph(_overview(report))],
        figures=Table(["Suspected failure", "traces", "of", "rate"], rows),
        sections=list(_sections(report)),
        closing=[Bullets(list(map(prose, report.notes)))] if report.notes else [],
    )


def _sections(report: TrafficReport) -> Iterator[Section]:
    if report.hotspots:
        yield _hotspots(report)
    if report.stages:
        yield _stages(report)
    if report.drift:
        yield _drift(report.drift)
    if report.suite:
        yield _suite(report.suite, report.shows_text)
    if report.ablation:
        yield _ablation(report.ablation)
    if report.suspects:
        rows = [
            [clip(one.query, 80), str(one.traces), ", ".join(SIGNAL_NAMES[s] for s in one.signals)]
            for one in report.suspects[:_MOST_ROWS]
        ]
        table = Table(["Query", "traces", "signals"], rows, "lrl")
        yield Section("Suspect queries", "the most frequent in a sample", [table])


def shift_value(shift: TrafficShift, value: float | None) -> str:
    """A shift's `before` or `after` with its unit."""
    if shift.measure == "query_length" and value is not None:
        return f"{value:g} words"
    return duration(value) if shift.measure == "latency" else share(value)


def _overview(report: TrafficReport) -> str:
    text = count(report.distinct_queries, "distinct query")
    if report.first and report.last:
        first, last = report.first[:10], report.last[:10]
        text += f" on {first}" if first == last else f" from {first} to {last}"
    if latency := report.latency:
        text += (
            f". Latency: median {duration(latency.p50)}, p95 {duration(latency.p95)}, "
            f"budget {duration(report.latency_budget)}"
        )
    if report.skipped_lines:
        text += f". {count(report.skipped_lines, 'line')} skipped"
    return f"{text}."


def _hotspots(report: TrafficReport) -> Section:
    rows: list[list[Line]] = [
        [
            [f"{spot.segment}: ", Code(clip(spot.value, 60))],
            SIGNAL_NAMES[spot.signal],
            f"{spot.count:,}",
            share(spot.rate),
            share(spot.elsewhere),
        ]
        for spot in report.hotspots[:_MOST_ROWS]
    ]
    table = Table(["Segment", "signal", "traces", "rate", "elsewhere"], rows, "llrrr")
    return Section("Hotspots", count(len(report.hotspots), "hotspot"), [table])


def _stages(report: TrafficReport) -> Section:
    rows: list[list[Line]] = [
        [
            Code(clip(stage.name, 60)),
            f"{stage.calls:,}",
            duration(stage.latency.p95 if stage.latency else None),
            *(f"{n:,}" for n in (stage.errors, stage.emptied, stage.churned, stage.slowest)),
        ]
        for stage in report.stages
    ]
    header = ["Stage", "calls", "p95", "errors", "emptied", "churned", "slowest"]
    return Section("Stages", count(len(rows), "stage"), [Table(header, rows)])


def _drift(drift: TrafficDrift) -> Section:
    before, after = (
        f"{count(window.traces, 'trace')} from {window.start[:16].replace('T', ' ')}"
        for window in (drift.before, drift.after)
    )
    rows = [
        [
            _MEASURE_NAMES[shift.measure],
            shift_value(shift, shift.before),
            shift_value(shift, shift.after),
            figure(shift.size, 2),
            f"drifted ({p_value(shift.p)})" if shift.drifted else "",
        ]
        for shift in drift.shifts
    ]
    blocks: list[Block] = [
        Paragraph(f"Before: {before}. After: {after} (UTC)."),
        Table(["Measure", "before", "after", "distance", ""], rows, "lrrrl"),
    ]
    if drift.movers:
        movers: list[list[Line]] = [
            [Code(clip(mover.doc, 80)), share(mover.before), share(mover.after)]
            for mover in drift.movers[:5]
        ]
        blocks.append(Table(["Share of hits", "before", "after"], movers))
    summary = ", ".join(_MEASURE_NAMES[shift.measure] for shift in drift.drifted)
    return Section("Drift", summary or "none found", blocks)


def _suite(fit: SuiteFit, shows_text: bool) -> Section:
    blocks: list[Block] = []
    if fit.gaps:
        rows: list[list[Line]] = [
            [gap.id, share(gap.share), f"{gap.queries:,}", share(gap.suspected), _about(gap)]
            for gap in fit.gaps[:_MOST_ROWS]
        ]
        about = "about" if shows_text else "served"
        advice = "To label them: `rbot traces gaps --output gaps.jsonl`, then "
        blocks += [
            Table(["Gap", "traffic", "queries", "suspected", about], rows, "lrrrl"),
            Paragraph(prose(f"{advice}`rbot labels review --queries gaps.jsonl`.")),
        ]
    if fit.metrics:
        metrics = [
            [one.metric, figure(one.plain), figure(one.weighted), f"{one.effective_queries:.0f}"]
            for one in fit.metrics
        ]
        blocks.append(Table(["Metric", "suite", "by traffic", "effective queries"], metrics))
    summary = f"resembles {share(fit.represented)} of traffic, {count(len(fit.gaps), 'gap')}"
    return Section("Suite", summary, blocks)


def _about(gap: Gap) -> Line:
    if gap.examples:
        return f"{', '.join(gap.terms[:3])}: “{clip(gap.examples[0], 60)}”"
    return joined([Code(clip(doc, 40)) for doc in gap.documents], ", ")


def _ablation(ablation: ObservedAblation) -> Section:
    blocks: list[Block] = []
    if ablation.stages:
        rows: list[list[Line]] = [
            [
                Code(clip(effect.stage, 40)),
                Code(clip(effect.measured_at, 40)),
                figure(effect.without_it),
                f"{signed(effect.delta)} ({signed(effect.ci[0], 2)}, {signed(effect.ci[1], 2)})",
                figure(effect.q),
                f"{effect.queries:,}{' (few)' if effect.low_power else ''}",
            ]
            for effect in ablation.stages
        ]
        header = ["Stage", "measured at", "without", "adds (95%)", "q", "queries"]
        blocks += [
            Table(header, rows, "llrrrr"),
            Paragraph("Observed ablation: recomputed from recorded candidates, not replayed."),
        ]
    if ablation.unscored:
        blocks.append(
            Paragraph(
                prose(
                    f"Not scored: {count(ablation.unscored, 'labelled query')}, whose hits could "
                    "not be found in the corpus. Record each hit's `doc`, `start` and `end`."
                )
            )
        )
    summary = f"{ablation.metric} {figure(ablation.served)} as served"
    asked = count(ablation.queries, "labelled query")
    return Section("What stages add", f"{summary}, on {asked}", blocks)
