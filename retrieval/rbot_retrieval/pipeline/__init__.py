"""The stage graph: how it is declared, and how queries run through it."""

from __future__ import annotations

from rbot_retrieval.pipeline.execution import Pipeline
from rbot_retrieval.pipeline.graph import PipelineSpec

__all__ = ["Pipeline", "PipelineSpec"]
