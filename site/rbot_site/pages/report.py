"""A report's page: the summary, the queries, the labels, exposure and the pipeline."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from rbot_analyzers.history.runs import Entry
from rbot_analyzers.report import Report
from rbot_analyzers.report.exposure import Unit
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.misses import Cause
from rbot_analyzers.report.pipeline import Effect, PipelineSection, StageView
from rbot_reporter.views import labels
from rbot_reporter.views.attribution import attribution_section
from rbot_reporter.views.diagnosis import effect_cells, stages_section
from rbot_reporter.views.exposure import (
    ExposureView,
    blast_radius_csv,
    exposure_section,
    exposure_summary,
)
from rbot_reporter.views.gates import gate_marks, gates_section
from rbot_reporter.views.headline import headline
from rbot_reporter.views.labels import labels_section
from rbot_reporter.views.links import THIS_PAGE, Links
from rbot_reporter.views.metrics import strata_section, worst_strata
from rbot_reporter.views.queries import queries_section
from rbot_reporter.views.review import SECTIONS, review_view
from rbot_site.charts import exposure, rows
from rbot_site.charts.graph import NODE_HEIGHT, NODE_WIDTH, Graph, stage_graph
from rbot_site.charts.plot import Chart
from rbot_site.charts.rows import ChartColumn, Whisker, bars, intervals
from rbot_site.charts.spread import spread
from rbot_site.pages.frame import Frame, render
from rbot_site.pages.parts import Parts
from rbot_site.pages.queries import PAGE_SIZE, Queries

_ROWS = 15
_MOST_STRATA = 60
_MOST_LABELS = 200
# The comment's sections that the page draws in its own way. It shows any other as it is.
_DRAWN = {
    queries_section,
    labels_section,
    exposure_section,
    strata_section,
    gates_section,
    attribution_section,
    stages_section,
}


@dataclass(frozen=True)
class ReportPage:
    report: Report
    frame: Frame
    parts: Parts
    entry: Entry | None = None
    lineages: Mapping[str, str] = field(default_factory=dict)

    def html(self) -> str:
        report = self.report
        return render(
            "report/page.html",
            page=self,
            frame=self.frame,
            parts=self.parts,
            entry=self.entry,
            report=report,
            headline=headline(report),
            review=review_view(report, self._links, (s for s in SECTIONS if s not in _DRAWN)),
            strata=dict(worst_strata(report)[:_MOST_STRATA]),
            marks=gate_marks(report),
            queries=Queries(report, self._links, self.parts, self.lineages),
            pipeline=report.pipeline and PipelineView(report.pipeline),
            spread=spread(report),
            metric_intervals=rows.metric_intervals,
            waterfall=rows.waterfall,
            exposure_summary=exposure_summary,
            labels=labels,
            page_size=PAGE_SIZE,
            most_labels=_MOST_LABELS,
            most_strata=_MOST_STRATA,
        )

    @property
    def metrics(self) -> dict[str, MetricChange]:
        return {name: each for name, each in self.report.metrics.items() if each.head is not None}

    @property
    def exposure(self) -> ExposureView | None:
        section = self.report.exposure
        return (
            ExposureView(section, _ROWS, partial(self._links.to, self.report)) if section else None
        )

    @property
    def exposure_charts(self) -> list[Chart]:
        section = self.report.exposure
        if section is None:
            return []
        units: list[Unit] = [section.unit]
        if section.unit == "document" and section.head.total != section.head.by("document").total:
            units.append("chunk")
        return [draw(section, u) for u in units for draw in (exposure.lorenz, exposure.histogram)]

    @property
    def chunk_map(self) -> Chart | None:
        return exposure.chunk_map(self.report.exposure) if self.report.exposure else None

    @property
    def blast_radius_url(self) -> str | None:
        section = self.report.exposure
        if section is None or not section.blasts:
            return None
        return self.parts.add_csv(blast_radius_csv(section), self.frame)

    @cached_property
    def _links(self) -> Links:
        if self.entry is None:
            return Links(page=THIS_PAGE)
        return Links(self.entry.repository_url, self.entry.commit, THIS_PAGE)


@dataclass(frozen=True, slots=True)
class PipelineView:
    section: PipelineSection
    report_url: str | None = ""
    """The page that lists the pipeline's queries: by default, the same one."""
    node_width = NODE_WIDTH
    node_height = NODE_HEIGHT
    effect_cells = staticmethod(effect_cells)

    @property
    def graph(self) -> Graph:
        return stage_graph(self.section.stages)

    @property
    def contributions(self) -> ChartColumn | None:
        effects = [self.effect(stage) for stage in self.section.stages]
        if not any(effects):
            return None
        estimates = [
            Whisker(each.delta, each.ci, doubtful=not each.is_clear) if each else Whisker(None)
            for each in effects
        ]
        return intervals(f"{self.section.metric} that it adds", estimates)

    @property
    def losses(self) -> ChartColumn:
        return bars("recall lost", [cause.recall for cause in self.section.causes or ()])

    def queries_url(self, cause: Cause) -> str | None:
        return None if self.report_url is None else f"{self.report_url}#queries&cause={cause}"

    @staticmethod
    def effect(stage: StageView) -> Effect | None:
        return stage.contribution.overall if stage.contribution else None


def single_page(report: Report) -> str:
    return str(ReportPage(report, Frame(), Parts()).html())
