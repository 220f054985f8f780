"""The `[attribution]` table."""

from __future__ import annotations

from pydantic import Field

from rbot_retrieval.settings import Settings


class AttributionSettings(Settings):
    """How long the search for the cause of a change may take."""

    budget: float = Field(
        default=300,
        ge=0,
        le=86_400,
        description="The most seconds for all replays. 0 turns attribution off in `rbot check`.",
    )
