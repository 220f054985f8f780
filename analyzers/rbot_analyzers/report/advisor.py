"""What the Advisor found, as it is stored and shown.

In every sentence, backticks mark code. Queries are named by id.
"""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from rbot_analyzers.report.base import Model, Private, QueryText
from rbot_analyzers.report.change import SettingChange
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.misses import Cause
from rbot_analyzers.report.stability import LatencySection

SCHEMA = 1
KNOBS, GO_BACK = "knobs", "go-back"
"""The ids of the recommendations for the knobs' best values, and for those before a decline."""

Group = Literal["metric", "stratum", "forge", "context", "exposure", "labels", "latency"]
Unit = Literal["score", "characters", "seconds"]
Source = Literal["misses", "labels", "exposure", "forge", "traffic", "knobs", "history"]
Status = Literal["holds", "gated", "more_context", "no_gain", "untested"]


class RunRef(Model):
    """One run of the history."""

    commit: str
    time: AwareDatetime | None = None
    title: str = ""
    url: str | None = None
    scheduled: bool = False


class Trend(Model):
    """One series. Where it has queries, each run is compared on those that it shares."""

    key: str
    """Such as `recall@10`, `stratum:billing`, `forge:typos`, `gini` or `latency-p95`."""
    title: str
    group: Group
    unit: Unit = "score"
    higher_is_better: bool = True
    runs: tuple[int, ...]
    """Indexes into the advice's `runs`."""
    values: tuple[float, ...]
    """The last is as measured. Earlier ones leave out what edits to the suite did."""


class Shift(Model):
    """A change in a series that is neither chance nor negligible."""

    id: str
    """What `advisor.mute` calls it. The series that moved at one commit share it."""
    kind: Literal["step", "erosion"]
    trend: str
    """The key of its trend."""
    start: int
    end: int
    """The last run before it and the first after it, as indexes into the advice's `runs`."""
    before: float
    after: float
    p: float
    """Corrected for every series and place that was looked at."""
    worse: bool
    standing: bool
    """Whether it did harm that has not been made good, and is not muted."""
    suspects: tuple[int, ...] = ()
    """For a step, other runs that noise does not rule out. For erosion, the runs that lost most."""
    queries: tuple[str, ...] = ()
    """Those that moved with it, the most first."""
    summary: str


class Option(Model):
    """One value of a setting, on the half of the queries that chooses."""

    name: str
    gain: float | None = None
    """Null if it could not be run."""
    fair_gain: float | None = None
    """The gain in recall at equal context, where it returns more text."""
    chosen: bool = False


class KnobChange(Model):
    """Another value for one setting. The file's path is from the config's folder."""

    file: str
    key: str
    before: bool | int | float | str
    after: bool | int | float | str


class Question(Model):
    id: str
    text: QueryText = None


class HeldOut(Model):
    """The tests that the held-out queries have served for. Each run hands it to the next."""

    queries: tuple[str, ...]
    """The held-out queries when the record began."""
    tests: tuple[str, ...] = ()
    """In order, a hash of each change that passed and of each outcome that did not."""


class Trial(Model):
    """A fix chosen on one half of the queries. All else is measured on the other half.

    In each pair of figures, `base` is the current pipeline and `head` has the fix.
    """

    metric: str
    chosen_on: int
    options: tuple[Option, ...]
    complete: bool = True
    """False if the time ran out before every option was tried."""
    settings: tuple[SettingChange, ...] = ()
    knobs: tuple[KnobChange, ...] = ()
    diff: str = ""
    """A unified diff of the config, or of the knobs' files."""
    gain: MetricChange | None = None
    """Null if no option gained on the first half."""
    p: float | None = None
    """One-sided, of the gain, corrected for the number of trials unless there is a `level`."""
    level: float | None = None
    """The p-value that the gain had to reach."""
    fair_metric: str | None = None
    fair_gain: MetricChange | None = None
    """If it returns more text: against the current pipeline with `k` raised to return as much."""
    context: MetricChange | None = None
    latency: LatencySection | None = None
    now_work: tuple[Question, ...] = ()
    """Some held-out queries that scored 0 and no longer do."""


class Recommendation(Model):
    id: str
    """What `advisor.mute` calls it, such as `chunk-size` or `forge:typos`."""
    source: Source
    title: str
    evidence: str
    action: str
    affected: int
    """How many queries: the suite's, Forge's, or traces, as `source` says."""
    queries: tuple[str, ...] = ()
    """The suite's queries that it concerns."""
    causes: tuple[Cause, ...] = ()
    status: Status = "untested"
    result: str
    """What the trial showed, or why there was none."""
    trial: Trial | None = None
    standing: bool = False
    """Whether it needs attention: a fault that can be cleared, or a fix whose gain holds."""
    examples: Annotated[tuple[str, ...], Private.QUERY] = ()
    """Production text, only under `traces.show_text`."""


class ScorePart(Model):
    key: str
    title: str
    weight: float
    value: float | None
    """From 0 to 1. Null if it was not measured."""
    formula: str
    reason: str | None = None
    """Why it was not measured."""


class Reliability(Model):
    score: float | None
    """From 0 to 100. Null if quality was not measured."""
    measured: float
    """The share of the weights that was measured. Scores compare only over the same parts."""
    formula: str
    parts: tuple[ScorePart, ...]


class Concern(Model):
    """A finding, as one query's story tells it."""

    id: str
    title: str
    detail: str


class Advice(Model):
    """It is stored as `advice.json`."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    project: str
    commit: str | None = None
    metric: str | None = None
    reliability: Reliability
    recommendations: tuple[Recommendation, ...] = ()
    """Fixes that hold come first, by their gain, and those that did not come last."""
    runs: tuple[RunRef, ...] = ()
    """The oldest first."""
    trends: tuple[Trend, ...] = ()
    shifts: tuple[Shift, ...] = ()
    """Those that stand first, then the latest."""
    broken: dict[str, str] = {}
    """By part of the scheduled job, why it broke down."""
    notes: tuple[str, ...] = ()
    held_out: HeldOut | None = None

    @model_validator(mode="after")
    def _runs_exist(self) -> Self:
        named = [at for trend in self.trends for at in trend.runs]
        named += [at for each in self.shifts for at in (each.start, each.end, *each.suspects)]
        if not all(0 <= at < len(self.runs) for at in named):
            raise ValueError("a trend or a shift names a run that is not in `runs`")
        if any(len(trend.runs) != len(trend.values) for trend in self.trends):
            raise ValueError("a trend's runs and values differ in number")
        return self

    @property
    def standing(self) -> int:
        """How many findings need attention."""
        shifts = {shift.id for shift in self.shifts if shift.standing}
        return len(shifts) + sum(each.standing for each in self.recommendations) + len(self.broken)

    def concerning(self, query_id: str) -> tuple[Concern, ...]:
        """The standing shifts that moved a query, and the advice that might help it.

        Their figures are those of many queries, and each detail says so.
        """
        found: dict[str, Concern] = {}
        for shift in self.shifts:
            if shift.standing and query_id in shift.queries:
                title = "It fell in a step" if shift.kind == "step" else "It fell in a slow decline"
                detail = f"For the questions together: {shift.summary}"
                found.setdefault(shift.id, Concern(id=shift.id, title=title, detail=detail))
        for each in self.recommendations:
            if each.status in ("holds", "untested") and query_id in each.queries:
                tried = "Tried on many questions together: " * (each.status == "holds")
                detail = f"{each.action} {tried}{each.result}".strip()
                found[each.id] = Concern(id=each.id, title=each.title, detail=detail)
        return tuple(found.values())


class QueryMove(Model):
    id: str
    before: float
    after: float


class Figure(Model):
    """Something measured on each run's whole suite."""

    title: str
    unit: Unit
    before: float
    after: float


class RunComparison(Model):
    """Any two runs, on the queries that they share."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    before: RunRef
    after: RunRef
    metric: str
    shared: int
    only_before: int
    only_after: int
    """A query whose text or labels differ counts on both sides."""
    metrics: dict[str, MetricChange]
    strata: dict[str, MetricChange] = {}
    figures: tuple[Figure, ...] = ()
    moved: tuple[QueryMove, ...] = ()
    """The worst first."""
