"""What `rbot ablate` and `rbot bench` found, as it is stored and shown."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Interval, Model, PassageText, QueryText
from rbot_analyzers.report.judgements import Faithfulness
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.misses import CauseCount, Miss
from rbot_analyzers.report.pipeline import PipelineSection
from rbot_analyzers.report.stability import Latency

SCHEMA = 1

Kind = Literal["current", "prefix", "builtin", "sweep", "combination"]
Phase = Literal["retrieval", "ranking", "generation"]


class Ablation(PipelineSection):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    queries: int
    """How many were scored."""
    value: float
    """The whole pipeline's value of the metric."""


class BenchPipeline(Model):
    """One pipeline on the bench. In each `MetricChange`, `base` is the current pipeline's."""

    name: str
    kind: Kind
    settings: dict[str, str | None] = {}
    """The edits that make it of the config: dotted keys to TOML values. Null removes a key."""
    extends: str | None = None
    """For a step of a combination, the pipeline without that step."""
    step: MetricChange | None = None
    """What that step alone changed in the bench's metric."""
    metrics: dict[str, MetricChange]
    q: float | None = None
    """Of the change in the bench's metric: two-sided, by Benjamini–Hochberg over the pipelines."""
    ndcg_given_hit: float | None = None
    """The mean nDCG of the queries that found an answer."""
    context: float | None = None
    latency: Latency | None = None
    tokens: float | None = None
    cost: float | None = None
    """With `tokens`, the mean for a query of what the retriever reports."""
    errors: int = 0
    """Failed queries. They score 0, and keep the pipeline off the frontier."""
    strata: dict[str, MetricChange] = {}
    """The bench's metric."""
    faithfulness: Faithfulness | None = None


class NotRun(Model):
    name: str
    reason: str
    error: QueryText = None


class Loss(Model):
    """What one phase of the current pipeline loses.

    Retrieval and ranking sum to 1 − nDCG. Generation is the share of unsupported claims.
    """

    phase: Phase
    value: float
    ci: Interval
    stage: str | None = None
    """The stage that loses most of it."""


class BenchReport(Model):
    """Pipelines side by side. It is stored as `bench.json`."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    k: int
    metric: str
    """What the pipelines are compared by."""
    queries: int
    """How many were scored."""
    sampled_from: int | None = None
    """The number of labelled queries, if only a sample of them was run."""
    seed: int = 0
    pipelines: tuple[BenchPipeline, ...]
    """The current one first."""
    not_run: tuple[NotRun, ...] = ()
    frontier: tuple[str, ...] = ()
    """The pipelines that no other beats on the metric, context, latency and cost. Best first."""
    losses: tuple[Loss, ...] = ()
    """The largest first."""
    causes: tuple[CauseCount, ...] = ()
    """Why the current pipeline missed labels, the costliest first."""
    bottleneck: Phase | None = None
    """Null if no phase stands out, or the queries are too few."""
    best: str | None = None
    """The alternative that gained most, among those whose gain is more than chance."""
    conclusion: str
    """One sentence, in which backticks mark code."""
    notes: tuple[str, ...] = ()


class MissRecord(Miss):
    """One line of the dump of misses."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    query: str
    text: QueryText = None
    stratum: str | None = None
    quote: PassageText = None
    rescued_by: tuple[str, ...] = ()
    """The other pipelines that found it."""
