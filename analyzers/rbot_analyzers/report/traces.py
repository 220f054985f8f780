"""The findings about production traffic. Traces have no labels, so a failure is only suspected."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from rbot_analyzers.report.base import Interval, Model, Private
from rbot_retrieval.model.runs import Role

SCHEMA = 1

Signal = Literal["error", "no_results", "slow", "low_score", "churn"]
SIGNAL_NAMES: dict[Signal, str] = {
    "error": "errors",
    "no_results": "no results",
    "slow": "over the latency budget",
    "low_score": "low top score",
    "churn": "heavy churn",
}


class SignalRate(Model):
    signal: Signal
    count: int
    measured: int
    """How many traces hold what it takes to tell."""
    rate: float | None


class TrafficLatency(Model):
    """In seconds."""

    p50: float
    p95: float
    p99: float


class Day(Model):
    date: str
    traces: int
    suspected: int
    latency: TrafficLatency | None


class Segment(Model):
    name: str
    value: str
    traces: int
    suspected: int


class Hotspot(Model):
    """A segment in which a signal is significantly more common than in the rest."""

    segment: str
    value: str
    signal: Signal
    count: int
    rate: float
    elsewhere: float
    p: float


class StageSummary(Model):
    name: str
    role: Role
    calls: int
    latency: TrafficLatency | None
    errors: int
    emptied: int
    """Calls that returned nothing, though they were given hits or are a source."""
    churned: int
    slowest: int
    """Traces over the budget in which it took the longest."""


class Window(Model):
    start: str
    end: str
    traces: int


class Mover(Model):
    """A document's share of what was served, in each window."""

    doc: str
    before: float
    after: float


class TrafficShift(Model):
    """One thing compared between the windows."""

    measure: Literal["query_length", "latency", "difficulty", "documents"] | Signal
    before: float | None
    """The median (words, seconds) or the rate. None for documents."""
    after: float | None
    size: float
    """From 0 to 1: the distance between the distributions, beyond chance for documents."""
    p: float
    """Corrected for the number of measures."""
    drifted: bool


class TrafficDrift(Model):
    before: Window
    after: Window
    shifts: tuple[TrafficShift, ...]
    movers: tuple[Mover, ...] = ()

    @property
    def drifted(self) -> tuple[TrafficShift, ...]:
        return tuple(shift for shift in self.shifts if shift.drifted)


class Gap(Model):
    """A cluster of real queries with nothing like them in the suite."""

    id: str
    """`gap-1` is the largest. Numbers do not carry over from one report to the next."""
    share: float
    """Of all traffic, estimated from the sample."""
    traces: int
    """In the sample."""
    queries: int
    suspected: float
    """The share of its traces with a suspected failure."""
    documents: tuple[str, ...] = ()
    """What its queries were most often served first."""
    terms: Annotated[tuple[str, ...], Private.QUERY] = ()
    """Production text: empty without the opt-in, as are the examples."""
    examples: Annotated[tuple[str, ...], Private.QUERY] = ()


class WeightedMetric(Model):
    metric: str
    plain: float
    weighted: float
    effective_queries: float
    """How many equally weighted queries would give a mean this steady."""


class SuiteFit(Model):
    """How like the traffic the suite is."""

    sampled: int
    represented: float
    """The share of traffic that resembles some query of the suite."""
    gaps: tuple[Gap, ...]
    weights: dict[str, float]
    """By query id, the share of traffic that is nearest to it. Queries with none are left out."""
    metrics: tuple[WeightedMetric, ...] = ()


class Suspect(Model):
    """A query that often has a suspected failure. Production text."""

    query: str
    traces: int
    """In the sample."""
    signals: tuple[Signal, ...]


class StageEffect(Model):
    """What a stage added to a metric, on the labelled queries that users asked."""

    stage: str
    role: Role
    measured_at: str
    """The stage whose hits are compared. Later stages could undo the effect."""
    queries: int
    with_it: float
    without_it: float
    delta: float
    ci: Interval
    q: float
    low_power: bool
    tier: Literal["observed_ablation"] = "observed_ablation"


class ObservedAblation(Model):
    metric: str
    queries: int
    """Labelled queries that a trace asks, with the same filters."""
    unscored: int
    """More such queries, whose recorded hits cannot be held against their labels."""
    served: float | None
    """The metric of what production served for them."""
    stages: tuple[StageEffect, ...] = ()


class TrafficReport(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    traces: int
    distinct_queries: int = 0
    skipped_lines: int = 0
    first: str | None = None
    last: str | None = None
    shows_text: bool = False
    """Whether it may hold the text of production queries."""
    suspected: int = 0
    signals: tuple[SignalRate, ...] = ()
    latency: TrafficLatency | None = None
    latency_budget: float | None = None
    days: tuple[Day, ...] = ()
    segments: tuple[Segment, ...] = ()
    hotspots: tuple[Hotspot, ...] = ()
    stages: tuple[StageSummary, ...] = ()
    drift: TrafficDrift | None = None
    suite: SuiteFit | None = None
    ablation: ObservedAblation | None = None
    matches: dict[str, int] = {}
    """By suite query id, how many traces ask exactly that."""
    suspects: Annotated[tuple[Suspect, ...], Private.QUERY] = ()
    notes: tuple[str, ...] = ()
    """What was not measured, and why."""
