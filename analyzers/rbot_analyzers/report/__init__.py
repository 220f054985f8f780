"""The one typed result of a check. Every view only renders it."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.base import Model, Private, Verdict
from rbot_analyzers.report.change import InputChanges, LockInfo, ProjectInfo, Version
from rbot_analyzers.report.exposure import ExposureSection
from rbot_analyzers.report.gates import Acceptance, Gate
from rbot_analyzers.report.labels import LabelsSection
from rbot_analyzers.report.metrics import MetricChange, Stratum
from rbot_analyzers.report.pipeline import PipelineSection
from rbot_analyzers.report.queries import DiffSummary, Fate, QueryReport, SuiteSummary
from rbot_analyzers.report.stability import LatencySection, Noise, StoreDrift

SCHEMA = 1


class Report(Model):
    """What a change did to retrieval. What was not measured is null."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    verdict: Verdict
    strict: bool = False
    """Whether an inconclusive verdict blocks."""
    rbot: str
    """The release that wrote it."""
    project: ProjectInfo
    base: Version | None = None
    """Null for the change that adds rbot, and when there is no valid baseline."""
    head: Version | None = None
    """Null for a change that removes the config."""
    changed: bool = False
    """Whether results, queries or labels moved, or a gate did not pass or was accepted."""
    metric: str | None = None
    """The metric that leads the review."""
    metrics: dict[str, MetricChange] = {}
    context: MetricChange | None = None
    """The mean number of characters returned for a query."""
    strata: dict[str, Stratum] = {}
    gates: tuple[Gate, ...] = ()
    """The worst first."""
    acceptances: tuple[Acceptance, ...] = ()
    changes: InputChanges | None = None
    suite: SuiteSummary = Field(default_factory=SuiteSummary)
    diff: DiffSummary | None = None
    labels: LabelsSection | None = None
    exposure: ExposureSection | None = None
    attribution: AttributionSection | None = None
    pipeline: PipelineSection | None = None
    latency: LatencySection | None = None
    noise: Noise | None = None
    store_drift: StoreDrift | None = None
    lock: LockInfo | None = None
    not_measured: dict[str, str] = {}
    """Why a section or a metric is null, by its key."""
    warnings: tuple[str, ...] = ()
    text: Literal["show", "queries", "hide"] = "show"
    """Which text the report holds: all, only that of queries, or none."""
    queries: tuple[QueryReport, ...] = ()
    """The worst first."""
    passages: Annotated[dict[str, str], Private.PASSAGE] = {}
    """The text of hits, stored once however many queries return it."""

    @property
    def fates(self) -> Counter[Fate]:
        """`suite.answers`, also for a report from before that was stored."""
        return Counter(self.suite.answers or filter(None, (query.fate for query in self.queries)))

    @property
    def blocks(self) -> bool:
        """Whether the change should not be merged: exit code 1, a failed check run."""
        return self.verdict == "fail" or (self.strict and self.verdict == "inconclusive")
