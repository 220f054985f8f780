"""The `[bench]` table."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from rbot.config.values import MetricName
from rbot_retrieval.settings import Settings

Builtin = Literal["bm25", "dense", "hybrid"]


class BenchSettings(Settings):
    """The pipelines that `rbot bench` runs beside yours. No check reads it."""

    builtins: tuple[Builtin, ...] = Field(
        default=("bm25", "dense", "hybrid"), description="The built-in pipelines to run."
    )
    model: str | None = Field(
        default=None,
        min_length=1,
        description="The embedding model of the built-in `dense` and `hybrid`. By default that of "
        "your own `dense` stage, or else `hashing`, which needs no download and knows no meaning.",
    )
    sweep: dict[str, Any] = Field(
        default={},
        description="A list of values to try for each key of `k`, `chunker` or `stages`.",
    )
    grid: bool = Field(
        default=False,
        description="Whether every mix of the swept values is run, and not one key at a time.",
    )
    combinations: dict[str, Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]] = Field(
        default={},
        description="By name, a list of steps. A step is a table of keys to set, with those to "
        "take out listed in `remove`. The pipeline is run after each step.",
    )
    metric: MetricName | None = Field(
        default=None, description="What pipelines are compared by. By default `ndcg@K`."
    )
    sample: int | None = Field(
        default=None,
        ge=1,
        strict=True,
        description="How many of the labelled queries to run. By default all.",
    )
    seed: int = Field(default=0, strict=True, description="Decides which queries are sampled.")
    faithfulness: int = Field(
        default=30,
        ge=0,
        strict=True,
        description="How many of each pipeline's generated answers the `[model]` judges.",
    )
