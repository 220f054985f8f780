"""Which part of the change moved the metric."""

from __future__ import annotations

from typing import Literal

from rbot_analyzers.report.base import Interval, Location, Model

Tier = Literal["exact", "observed_ablation", "not_replayable"]


class AxisShare(Model):
    axis: str
    """A config key, `corpus`, or a changed file's path."""
    delta: float | None
    tier: Tier
    ci: Interval | None = None
    reason: str | None = None
    """Why it could not be replayed."""
    location: Location | None = None


class AttributionSection(Model):
    metric: str
    unexplained: float
    axes: tuple[AxisShare, ...]
