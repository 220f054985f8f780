"""Chunkers: ways to cut documents, each keeping exact spans."""

from __future__ import annotations

from rbot_retrieval.chunking.base import ChunkerSpec
from rbot_retrieval.registry import Registry

CHUNKERS: Registry[type[ChunkerSpec]] = Registry(
    "rbot.chunkers",
    {
        "fixed": "chunking.fixed:Fixed",
        "recursive": "chunking.recursive:Recursive",
        "markdown": "chunking.markdown:Markdown",
        "python": "chunking.python:PythonChunker",
        "file": "chunking.file:FileChunker",
    },
    ChunkerSpec,
)
