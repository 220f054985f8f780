"""What each stage adds, and why labels were missed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rbot_analyzers.report import Report
from rbot_analyzers.report.misses import CAUSES, CauseCount
from rbot_analyzers.report.pipeline import Effect, PipelineSection, StageView
from rbot_analyzers.wording import clip, count, duration, figure, signed
from rbot_reporter.render.blocks import (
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
from rbot_reporter.views.links import Links
from rbot_reporter.views.terms import TIERS

if TYPE_CHECKING:
    from rbot_analyzers.report.diagnosis import Ablation

_MAX_ROWS = 20
_MAX_NAME = 60
_EXAMPLES = 3


def ablation_blocks(ablation: Ablation) -> Iterator[Block]:
    queries = count(ablation.queries, "query")
    yield Heading(
        f"What each stage adds to {ablation.metric} {figure(ablation.value)}, on {queries}"
    )
    if len(ablation.stages) == 1:
        text = "The pipeline has one stage, so none can be taken out. `rbot bench` tries others."
        yield Paragraph(prose(text))
    else:
        yield from contribution_blocks(ablation)
    if rows := list(_strata_rows(ablation.stages)):
        header = ["stage", "stratum", "queries", "adds (95% range)", ""]
        yield Section("By stratum", "", [Table(header, rows, "llrrl")])
    if ablation.causes:
        yield Section("Why labels were missed", "", [causes_table(ablation.causes)])


def contribution_blocks(section: PipelineSection) -> Iterator[Block]:
    stages = section.stages[-_MAX_ROWS:]
    header = ["stage", "role", "without it", "adds (95% range)", "", "typical time", "measured"]
    yield Table(header, [_row(stage) for stage in stages], "llrrlrl")
    if notes := [note for stage in stages if (note := _note(stage))]:
        yield Bullets(notes)


def contribution_summary(section: PipelineSection) -> str:
    """A phrase on the stage that costs most or, if none costs anything, adds most."""
    clear = [
        (effect.delta, f"the {stage.role} “{clip(stage.name, _MAX_NAME)}”")
        for stage in section.stages
        if stage.contribution and (effect := stage.contribution.overall) and effect.is_clear
    ]
    if not clear:
        return "none has a clear effect"
    delta, name = min(clear) if min(clear)[0] < 0 else max(clear)
    return f"{name} {'costs' if delta < 0 else 'adds'} {figure(abs(delta))} of {section.metric}"


def causes_table(causes: Sequence[CauseCount]) -> Table:
    rows: list[list[Line]] = [
        [
            CAUSES[cause.cause],
            Code(clip(cause.stage, _MAX_NAME)) if cause.stage else "",
            f"{cause.labels:,}",
            "–" if cause.cause == "stale_label" else figure(cause.recall),
            joined([Code(clip(query, 30)) for query in cause.examples[:_EXAMPLES]], ", "),
        ]
        for cause in causes[:_MAX_ROWS]
    ]
    return Table(["cause", "stage", "answers", "recall lost", "such as"], rows, "llrrl")


def _row(stage: StageView) -> list[Line]:
    added = stage.contribution
    effect = added.overall if added else None
    return [
        Code(clip(stage.name, _MAX_NAME)),
        stage.role,
        figure(effect.without_it if effect else None),
        *(effect_cells(effect) if effect else ("–", "")),
        duration(stage.latency.p50 if stage.latency else None),
        TIERS[added.tier] if added else "",
    ]


def effect_cells(effect: Effect) -> tuple[str, str]:
    """What a stage adds, and what its test says. An effect that may be chance gets no figure."""
    low, high = map(signed, effect.ci)
    if effect.is_clear:
        word = "helps" if effect.delta > 0 else "harms"
        few = ", on few questions" * effect.low_power
        return f"{signed(effect.delta)} ({low}, {high})", word + few
    verdict = "too few questions to tell" if effect.low_power else "no clear effect"
    return f"({low}, {high})" if any(effect.ci) else "0", verdict


def _note(stage: StageView) -> Line:
    added, name = stage.contribution, Code(clip(stage.name, _MAX_NAME))
    if added is None:
        return ""
    reason = prose(clip(added.reason or "", 200))
    if added.measured_at:
        at = Code(clip(added.measured_at, _MAX_NAME))
        return joined([[name, " is measured at ", at, ", and later stages may undo that."], reason])
    if added.against:
        against = Code(clip(added.against, _MAX_NAME))
        return [name, " is held against its best input alone, ", against, "."]
    return [name, ": ", reason] if added.reason else ""


def _strata_rows(stages: Sequence[StageView]) -> Iterator[list[Line]]:
    for stage in stages:
        strata = stage.contribution.strata if stage.contribution else {}
        for at, (stratum, effect) in enumerate(strata.items() if len(strata) > 1 else ()):
            name = "" if at else Code(clip(stage.name, _MAX_NAME))
            yield [name, clip(stratum, _MAX_NAME), f"{effect.queries:,}", *effect_cells(effect)]


def stages_section(report: Report, links: Links) -> Section | None:
    pipeline = report.pipeline
    if pipeline is None:
        return None
    if not pipeline.metric and all(each.cause == "not_returned" for each in pipeline.causes or ()):
        return None
    blocks: list[Block] = []
    if pipeline.metric:
        blocks.append(Paragraph(f"What each stage adds to {pipeline.metric}, after this change."))
        blocks += contribution_blocks(pipeline)
    missed = count(sum(cause.labels for cause in pipeline.causes or ()), "missed answer")
    if pipeline.causes:
        blocks.append(Paragraph(f"The causes of all {missed}, old and new."))
        blocks.append(causes_table(pipeline.causes))
    summary = contribution_summary(pipeline) if pipeline.metric else f"the causes of {missed}"
    return Section("Stages", summary, blocks)
