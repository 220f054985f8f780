"""The config: `rbot.toml`, or `[tool.rbot]` in `pyproject.toml`."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, InstanceOf

from rbot.config.forge import ForgeSettings, ModelSettings
from rbot.config.tables import (
    AdvisorSettings,
    AttributionSettings,
    BenchSettings,
    ExposureSettings,
    TracesSettings,
)
from rbot.config.values import Encoding, MetricName, Path, Paths
from rbot_analyzers.gates.policy import GateSettings
from rbot_retrieval.formats.columns import FieldSettings
from rbot_retrieval.pipeline.parts import ChunkerSpec
from rbot_retrieval.pipeline.stage import StageSpec
from rbot_retrieval.system.settings import Settings

MAX_K = 10_000


class LockSettings(Settings):
    """The config's `[lock]` table."""

    path: Path | None = None
    """By default `retrieval.lock`; for a config called `NAME.toml`, `retrieval.NAME.lock`."""
    scores: bool = False
    """Whether to keep scores. One edited document can change all of them, and so every line."""


class ReportSettings(Settings):
    """The config's `[report]` table."""

    text: Literal["show", "hide"] | None = None
    """`hide` leaves out passages and queries. By default passages show if git tracks them."""
    max_queries: int = Field(default=1000, ge=0, strict=True)
    """How many queries, the worst first, keep their hits and passages in a report."""


class Config(Settings):
    """One suite, the pipeline that answers it, and the gates. Paths are relative to the file."""

    name: str | None = Field(default=None, min_length=1, max_length=200)
    """What reports call the project. By default it is made from the config's path."""
    corpus: Paths = ()
    """Folders, globs or JSONL files. Leave it out if the documents live only in a store."""
    exclude: Paths = ()
    """Globs of files to leave out of the corpus."""
    documents: bool = False
    """Whether folders and globs also give PDF, Word and PowerPoint files, notebooks and tables."""
    queries: Path
    """The queries: JSON, YAML, a table, one a line, or another tool's golden set."""
    labels: Paths = ()
    """Label files, such as qrels. Labels may also stand in the queries file, or be absent."""
    encoding: Encoding | None = None
    """The encoding of documents, queries and labels that are not Unicode. By default a guess."""
    workload: Path | None = None
    """More queries for the exposure audit: a query log, a queries file or a folder of traces."""
    k: int = Field(default=10, ge=1, le=MAX_K, strict=True)
    """How many hits the pipeline returns."""
    drop_self_hits: bool = False
    """BEIR's rule for queries that are documents too: a hit with its query's id is dropped."""
    metrics: tuple[MetricName, ...] | None = None
    """By default `recall@K`, `ndcg@K` and `mrr@K`, and with a chunker also `recall@4000c`."""
    min_grade: float = Field(default=1, gt=0)
    """The lowest grade that makes a label positive."""
    chunker: InstanceOf[ChunkerSpec] | None = None
    """How documents are cut. Without it, a document is one chunk."""
    stages: dict[str, InstanceOf[StageSpec]]
    """The pipeline's stages, by name. By default one `bm25` stage."""
    fields: FieldSettings = Field(default_factory=FieldSettings)
    gates: GateSettings = Field(default_factory=GateSettings)
    lock: LockSettings = Field(default_factory=LockSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    exposure: ExposureSettings = Field(default_factory=ExposureSettings)
    attribution: AttributionSettings = Field(default_factory=AttributionSettings)
    bench: BenchSettings = Field(default_factory=BenchSettings)
    forge: ForgeSettings = Field(default_factory=ForgeSettings)
    model: ModelSettings | None = None
    """A language model for Forge and for judging. Without it, none is ever asked."""
    traces: TracesSettings = Field(default_factory=TracesSettings)
    advisor: AdvisorSettings = Field(default_factory=AdvisorSettings)
