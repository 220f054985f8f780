"""The head's stage graph, and what each stage adds."""

from __future__ import annotations

from rbot_analyzers.report.attribution import Tier
from rbot_analyzers.report.base import Interval, Model
from rbot_analyzers.report.misses import CauseCount
from rbot_analyzers.report.stability import Latency
from rbot_analyzers.statistics import ALPHA
from rbot_retrieval.model.runs import Role


class Effect(Model):
    """A metric with a stage and without it, on the same queries."""

    queries: int
    with_it: float
    without_it: float
    delta: float
    """Above 0, the stage helps."""
    ci: Interval
    q: float
    """Two-sided, by Benjamini–Hochberg: over the stages, or over all of their strata."""
    low_power: bool
    """Whether the queries are too few to conclude from."""

    @property
    def is_clear(self) -> bool:
        """Whether its test tells it from chance. If not, `delta` is neither a gain nor a harm."""
        return self.q <= ALPHA


class Contribution(Model):
    """What a stage adds. Under `not_replayable` there is a reason, and no number."""

    tier: Tier
    reason: str | None = None
    """Why it could not be measured at the output."""
    measured_at: str | None = None
    """The stage whose hits are compared, if not the output. Later ones could undo the effect."""
    against: str | None = None
    """For a fusion or a router: its best single input, which stands in for it."""
    overall: Effect | None = None
    strata: dict[str, Effect] = {}


class StageView(Model):
    name: str
    """A stage that user code reports from inside itself is `outer/inner`."""
    type: str
    """Its type in the config, or `inner`."""
    role: Role
    inputs: tuple[str, ...] = ()
    queries: int | None = None
    """How many queries it ran for."""
    latency: Latency | None = None
    """Its own seconds for a query. A batch's time is shared out evenly."""
    contribution: Contribution | None = None


class PipelineSection(Model):
    stages: tuple[StageView, ...]
    """Each stage comes after those that it reads. The last is the output."""
    metric: str | None = None
    """What the contributions are measured in. Null if none was looked for."""
    causes: tuple[CauseCount, ...] | None = None
    """Why labels were missed, the costliest first. Null if causes were not looked for."""
