"""How the metrics moved, overall and by stratum."""

from __future__ import annotations

from rbot_analyzers.report.base import Interval, Model


class Bounds(Model):
    """What split chunk labels leave open. The plain values are the middles of these."""

    base: Interval | None = None
    head: Interval
    delta: Interval | None = None


class MetricChange(Model):
    """One metric on the base's queries and labels; without a base, on the head's."""

    base: float | None = None
    head: float | None = None
    delta: float | None = None
    ci: Interval | None = None
    """The 95% interval of `delta`."""
    p: float | None = None
    """The one-sided p-value of a drop, before any correction."""
    queries: int = 0
    better: int | None = None
    worse: int | None = None
    detectable: float | None = None
    """The smallest drop that this suite would find four times in five."""
    tolerance: float | None = None
    """The drop that the gates allow."""
    from_labels: float | None = None
    """What the answers that this change removes would cost as misses. It is no part of `delta`."""
    bounds: Bounds | None = None
    suite: float | None = None
    """The mean over the head's whole suite, new queries included."""
    suite_ci: Interval | None = None


class Stratum(Model):
    queries: int
    metrics: dict[str, MetricChange]
