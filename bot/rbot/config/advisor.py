"""The `[advisor]` table."""

from __future__ import annotations

from pydantic import Field

from rbot_retrieval.settings import Settings


class AdvisorSettings(Settings):
    """What `rbot advise` and the scheduled job look at and try. No check reads it."""

    window: int = Field(
        default=60, ge=2, le=200, strict=True, description="How many runs the trends cover."
    )
    min_change: float = Field(
        default=0.02,
        gt=0,
        le=1,
        description="The smallest change in a metric or a share that is worth a finding.",
    )
    budget: float = Field(
        default=600,
        ge=0,
        le=86_400,
        description="After this many seconds of trials, no more start. 0 turns trials off.",
    )
    external: bool = Field(
        default=False,
        description="Whether fixes are tried on a pipeline that asks a store or a hosted model, "
        "which may bill for it.",
    )
    model: str | None = Field(
        default=None,
        min_length=1,
        description="The embedding model to try a dense arm with. By default `bench.model`.",
    )
    mute: tuple[str, ...] = Field(
        default=(),
        description="The ids of findings that you have decided to live with. They are not tried, "
        "and keep no issue open.",
    )
