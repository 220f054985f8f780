"""The stage graph: how it is declared, and how queries run through it."""

from __future__ import annotations

from rbot_retrieval.pipeline.graph import PipelineSpec
from rbot_retrieval.pipeline.running import Pipeline

__all__ = ["Pipeline", "PipelineSpec"]
