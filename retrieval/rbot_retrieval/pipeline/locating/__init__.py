"""Resolving what a retriever or a splitter returned to spans of the corpus."""

from __future__ import annotations

from rbot_retrieval.pipeline.locating.chunks import chunks_from_hits
from rbot_retrieval.pipeline.locating.hits import Located, Locator

__all__ = ["Located", "Locator", "chunks_from_hits"]
