"""A pipeline's stages, what each adds, and why labels were missed."""

from __future__ import annotations

from dataclasses import dataclass

from rbot_analyzers.report.misses import Cause
from rbot_analyzers.report.pipeline import Effect, PipelineSection, StageView
from rbot_site.charts.graph import NODE_HEIGHT, NODE_WIDTH, Graph, stage_graph
from rbot_site.charts.rows import Column, Estimate, bars, intervals


@dataclass(frozen=True, slots=True)
class PipelineView:
    section: PipelineSection
    report_url: str | None = ""
    """The page that lists its queries: by default, the same one."""
    node_width = NODE_WIDTH
    node_height = NODE_HEIGHT

    @property
    def graph(self) -> Graph:
        return stage_graph(self.section.stages)

    @property
    def contributions(self) -> Column | None:
        effects = [self.effect(stage) for stage in self.section.stages]
        if not any(effects):
            return None
        estimates = [Estimate(each.delta, each.ci) if each else Estimate(None) for each in effects]
        return intervals(f"{self.section.metric} that it adds", estimates)

    @property
    def losses(self) -> Column:
        return bars("recall lost", [cause.recall for cause in self.section.causes or ()])

    def queries_url(self, cause: Cause) -> str | None:
        return None if self.report_url is None else f"{self.report_url}#queries&cause={cause}"

    @staticmethod
    def effect(stage: StageView) -> Effect | None:
        return stage.contribution.overall if stage.contribution else None
