"""The `[exposure]` table."""

from __future__ import annotations

from pydantic import Field

from rbot_retrieval.settings import Settings


class ExposureSettings(Settings):
    """How many queries the exposure audit may ask beyond the suite's."""

    max_workload: int = Field(
        default=2000,
        ge=1,
        strict=True,
        description="How many of the workload's distinct queries are run, the most frequent first.",
    )
    max_self_queries: int = Field(
        default=100,
        ge=0,
        strict=True,
        description="How many added or edited passages a check asks for in their own words. "
        "0 turns that off.",
    )
