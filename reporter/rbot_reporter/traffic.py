"""Production traffic and the difficulty model, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.difficulty.model import DifficultyReport, Prediction, Skill, Training
from rbot_analyzers.traffic.findings import (
    SIGNAL_NAMES,
    Gap,
    Shift,
    SuiteFit,
    TrafficDrift,
    TrafficReport,
)
from rbot_analyzers.wording import clip, count, figure, p_value
from rbot_reporter.blocks import (
    Block,
    Bullets,
    Code,
    Heading,
    Line,
    Paragraph,
    Section,
    Table,
    joined,
    prose,
)

MEASURE_NAMES: dict[str, str] = {
    "query_length": "median query length",
    "latency": "median latency",
    "difficulty": "predicted hard",
    "documents": "documents served",
    **{str(signal): name for signal, name in SIGNAL_NAMES.items()},
}
_MOST_ROWS = 10


def traffic_blocks(report: TrafficReport) -> Iterator[Block]:
    if not report.traces:
        yield Heading("No traces yet")
        yield Paragraph(
            prose("Record some with `rbot.recorder`, or run `rbot traces import FILE`.")
        )
        return
    suspected = share(report.suspected / report.traces)
    yield Heading(f"{count(report.traces, 'trace')}, {suspected} with a suspected failure")
    yield Paragraph(_overview(report))
    yield Table(
        ["Suspected failure", "traces", "of", "rate"],
        [
            [SIGNAL_NAMES[rate.signal], f"{rate.count:,}", f"{rate.measured:,}", share(rate.rate)]
            for rate in report.signals
        ],
    )
    if report.hotspots:
        yield _hotspots(report)
    if report.stages:
        yield _stages(report)
    if report.drift:
        yield _drift(report.drift)
    if report.suite:
        yield _suite(report.suite, report.shows_text)
    if report.suspects:
        rows = [
            [clip(one.query, 80), str(one.traces), ", ".join(SIGNAL_NAMES[s] for s in one.signals)]
            for one in report.suspects[:_MOST_ROWS]
        ]
        table = Table(["Query", "traces", "signals"], rows, "lrl")
        yield Section("Suspect queries", "the most frequent in a sample", [table])
    if report.notes:
        yield Bullets([prose(note) for note in report.notes])


def share(value: float | None) -> str:
    if value is None:
        return "–"
    return "<0.1%" if 0 < value < 0.001 else f"{value:.1%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{seconds:,.2f} s" if seconds >= 0.9995 else f"{round(seconds * 1000, 3):.3g} ms"


def shift_value(shift: Shift, value: float | None) -> str:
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
            MEASURE_NAMES[shift.measure],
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
    summary = ", ".join(MEASURE_NAMES[shift.measure] for shift in drift.drifted)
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


def training_blocks(training: Training) -> Iterator[Block]:
    if training.model is None:
        yield Heading("No difficulty model was trained")
        yield Paragraph(training.declined or "")
    else:
        model = training.model
        yield Heading(f"Trained a difficulty model on {count(model.runs, 'run')}")
        yield Paragraph(f"A query is hard if its mean {model.metric} is below {model.hard_below}.")
    if training.skill is not None:
        yield from _skill(training.skill)


def difficulty_blocks(report: DifficultyReport) -> Iterator[Block]:
    yield Heading(f"Predicted difficulty, by {report.metric}")
    yield Table(
        ["Level", "suite queries", report.metric, "traffic"],
        [
            [level.level, f"{level.queries:,}", figure(level.score), share(level.traffic)]
            for level in report.levels
        ],
    )
    yield Paragraph("The model was trained on this suite, so judge it by cross-validation.")
    yield from _skill(report.skill)
    yield Section("Hardest", "in the suite", list(prediction_blocks(report.hardest)))


def prediction_blocks(predictions: Sequence[Prediction]) -> Iterator[Block]:
    rows = [[clip(one.text, 100), one.level, figure(one.risk, 2)] for one in predictions]
    yield Table(["Query", "level", "risk"], rows, "llr")


def _skill(skill: Skill) -> Iterator[Block]:
    yield Table(
        ["Cross-validated", "model", "majority class"],
        [
            ["accuracy", figure(skill.accuracy), figure(skill.majority_accuracy)],
            ["balanced accuracy", figure(skill.balanced_accuracy), figure(0.5)],
            ["AUC", figure(skill.auc), figure(0.5)],
        ],
    )
    yield Paragraph(f"{count(skill.queries, 'query')}, {skill.hard:,} hard; {p_value(skill.p)}.")
