"""Chunkers: ways to cut documents, each keeping exact spans."""

from __future__ import annotations

from rbot_retrieval.pipeline.parts import ChunkerSpec
from rbot_retrieval.system.registry import Registry

CHUNKERS: Registry[type[ChunkerSpec]] = Registry(
    "rbot.chunkers",
    {
        "fixed": "chunking.sized:Fixed",
        "recursive": "chunking.sized:Recursive",
        "markdown": "chunking.sized:Markdown",
        "python": "chunking.python:PythonChunker",
        "file": "chunking.file:FileChunker",
    },
    ChunkerSpec,
)
