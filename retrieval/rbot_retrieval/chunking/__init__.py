"""Chunkers: ways to cut documents, each keeping exact spans."""

from __future__ import annotations

from rbot_retrieval.pipeline.chunker import ChunkerSpec
from rbot_retrieval.system.registry import Registry

CHUNKERS: Registry[type[ChunkerSpec]] = Registry(
    "rbot.chunkers",
    {
        "fixed": "chunking.sized:Fixed",
        "recursive": "chunking.recursive:Recursive",
        "markdown": "chunking.markdown:Markdown",
        "python": "chunking.python:PythonChunker",
        "file": "chunking.file:FileChunker",
    },
    ChunkerSpec,
)
