"""The `[traces]` table."""

from __future__ import annotations

from pydantic import Field

from rbot_retrieval.settings import Settings

_PATH = "^[^\0]+$"


class TracesSettings(Settings):
    """Where production traces are, and what makes one a suspected failure. No check reads it."""

    path: str = Field(
        default=".rbot/traces",
        pattern=_PATH,
        description="The folder of traces, OpenTelemetry exports and query logs, at any depth.",
    )
    latency_budget: float = Field(
        default=1.0, gt=0, description="A search that takes more seconds than this is slow."
    )
    min_score: float | None = Field(
        default=None,
        description="A top score worse than this is low. By default, an outlier is.",
    )
    max_churn: float = Field(
        default=0.8,
        ge=0,
        le=1,
        description="A stage churns if more than this share of its first `k` hits were in the "
        "first `k` of none of its inputs.",
    )
    window_days: float = Field(
        default=7, gt=0, description="The length of each of the two windows that drift compares."
    )
    show_text: bool = Field(
        default=False,
        description="Whether the text of production queries may appear in findings, and so in "
        "the history and on the site.",
    )
    difficulty_model: str = Field(
        default="retrieval.difficulty.json",
        pattern=_PATH,
        description="The file that `rbot difficulty train` writes. If it exists, traffic is "
        "segmented by predicted difficulty.",
    )
