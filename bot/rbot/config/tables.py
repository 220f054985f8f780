"""The config's tables for single features: Advisor, attribution, bench, exposure and traces."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from rbot.config.knobs import Value, parser_of
from rbot.config.values import MetricName, Path
from rbot_retrieval.system.globs import tidy
from rbot_retrieval.system.settings import Settings


def _settings_file(path: str) -> str:
    if parser_of(path) is None:
        raise ValueError(
            f"{path!r} is no file of settings\nName a .yaml, .toml, .json, .env or .py file."
        )
    return tidy(path)


class KnobSettings(Settings):
    """A setting of your own app that the Advisor may try."""

    file: Annotated[Path, AfterValidator(_settings_file)]
    """A YAML, TOML, JSON, `.env` or Python file that git tracks."""
    key: str = Field(min_length=1)
    """The dotted path of the value. In Python, a constant at the top of the module."""
    values: tuple[Value, ...] = Field(min_length=1, max_length=50)
    """The numbers, strings or booleans to try."""


class AdvisorSettings(Settings):
    """What `rbot advise` and the scheduled job look at and try. No check reads it."""

    window: int = Field(default=60, ge=2, le=200, strict=True)
    """How many runs the trends cover."""
    min_change: float = Field(default=0.02, gt=0, le=1)
    """The smallest change in a metric or a share that is worth a finding."""
    budget: float = Field(default=600, ge=0, le=86_400)
    """After this many seconds of trials, no more start. 0 turns trials off."""
    external: bool = False
    """Whether fixes are tried on a pipeline that asks a store or a hosted model, which may bill for
    it."""
    model: str | None = Field(default=None, min_length=1)
    """The embedding model to try a dense arm with. By default `bench.model`."""
    mute: tuple[str, ...] = ()
    """The ids of findings that you have decided to live with. They are not tried, and keep no issue
    open."""
    knobs: tuple[KnobSettings, ...] = Field(default=(), max_length=20)
    """The settings of your own app to try, each as an `[[advisor.knobs]]` table."""

    @field_validator("knobs")
    @classmethod
    def _each_once(cls, knobs: tuple[KnobSettings, ...]) -> tuple[KnobSettings, ...]:
        if len({(knob.file, knob.key) for knob in knobs}) < len(knobs):
            raise ValueError("one key is named twice\nList all of its values in one table.")
        return knobs


class AttributionSettings(Settings):
    """How long the search for the cause of a change may take."""

    budget: float = Field(default=300, ge=0, le=86_400)
    """The most seconds for all replays. 0 turns attribution off in `rbot check`."""


Builtin = Literal["bm25", "dense", "hybrid"]


class BenchSettings(Settings):
    """The pipelines that `rbot bench` runs beside yours. No check reads it."""

    builtins: tuple[Builtin, ...] = ("bm25", "dense", "hybrid")
    """The built-in pipelines to run."""
    model: str | None = Field(default=None, min_length=1)
    """The embedding model of the built-in `dense` and `hybrid`. By default that of your own `dense`
    stage, or else `hashing`, which needs no download and knows no meaning."""
    sweep: dict[str, Any] = {}
    """A list of values to try for each key of `k`, `chunker` or `stages`."""
    grid: bool = False
    """Whether every mix of the swept values is run, and not one key at a time."""
    combinations: dict[str, Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]] = {}
    """By name, a list of steps. A step is a table of keys to set, with those to take out listed in
    `remove`. The pipeline is run after each step."""
    metric: MetricName | None = None
    """What pipelines are compared by. By default `ndcg@K`."""
    sample: int | None = Field(default=None, ge=1, strict=True)
    """How many of the labelled queries to run. By default all."""
    seed: int = Field(default=0, strict=True)
    """Decides which queries are sampled."""
    faithfulness: int = Field(default=30, ge=0, strict=True)
    """How many of each pipeline's generated answers the `[model]` judges."""


class ExposureSettings(Settings):
    """How many queries the exposure audit may ask beyond the suite's."""

    max_workload: int = Field(default=2000, ge=1, strict=True)
    """How many of the workload's distinct queries are run, the most frequent first."""
    max_self_queries: int = Field(default=100, ge=0, strict=True)
    """How many added or edited passages a check asks for in their own words. 0 turns that off."""


_PATH = "^[^\0]+$"


class TracesSettings(Settings):
    """Where production traces are, and what makes one a suspected failure. No check reads it."""

    path: str = Field(default=".rbot/traces", pattern=_PATH)
    """The folder of traces, OpenTelemetry exports and query logs, at any depth."""
    latency_budget: float = Field(default=1.0, gt=0)
    """A search that takes more seconds than this is slow."""
    min_score: float | None = None
    """A top score worse than this is low. By default, an outlier is."""
    max_churn: float = Field(default=0.8, ge=0, le=1)
    """A stage churns if more than this share of its first `k` hits were in the first `k` of none of
    its inputs."""
    window_days: float = Field(default=7, gt=0)
    """The length of each of the two windows that drift compares."""
    show_text: bool = False
    """Whether the text of production queries may appear in findings, and so in the history and on
    the site."""
    difficulty_model: str = Field(default="retrieval.difficulty.json", pattern=_PATH)
    """The file that `rbot difficulty train` writes. If it exists, traffic is segmented by predicted
    difficulty."""
