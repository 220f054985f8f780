"""What differs between runs for reasons other than the change."""

from __future__ import annotations

from rbot_analyzers.report.base import Interval, Model
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.queries import DiffSummary


class StoreDrift(Model):
    """The base's lock against the base's code run now: what the store did on its own."""

    diff: DiffSummary
    metrics: dict[str, MetricChange]


class Latency(Model):
    """Seconds for one query."""

    p50: float
    p95: float


class LatencySection(Model):
    base: Latency | None = None
    """Only when the base ran in the same job."""
    head: Latency
    queries: int = 0
    """How many were timed."""
    rounds: int = 0
    """How often they were timed after a warm-up. With 0, the times are the review's own run's."""


class SelfDifference(Model):
    """How several runs of one version differ."""

    queries: int
    unstable: int
    """How many queries got other hits, or another order, in some run."""
    ids: tuple[str, ...] = ()
    """The first of those."""
    rbo: float
    """The mean rank-biased overlap of one run with the next."""
    metrics: dict[str, Interval] = {}
    """Each metric's lowest and highest mean."""


class Noise(Model):
    """How much the retriever differs from itself."""

    repeats: int
    head: SelfDifference
    base: SelfDifference | None = None
    """Null if the base could not be rerun."""
    explains_change: bool = False
    """Whether the head differs from the base no more than the base does from itself."""
