"""What differs between runs for reasons other than the change."""

from __future__ import annotations

from rbot_analyzers.report.base import Model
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


class Noise(Model):
    """How much the head's retriever differs from itself."""

    repeats: int
