"""Chunks that the project has already cut and saved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from rbot_retrieval.formats.fields import as_mapping, located
from rbot_retrieval.formats.hits import parse_chunk
from rbot_retrieval.formats.jsonlines import read_json
from rbot_retrieval.formats.snapshot import is_snapshot, snapshot_hits
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Place
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import chunks_from_hits
from rbot_retrieval.pipeline.parts import ChunkerSpec, Traits
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace


class FileChunker(ChunkerSpec):
    """Reads ready chunks and locates each in its document."""

    type: Literal["file"] = "file"
    path: str
    """A JSONL file of chunks, each with `doc` and either `text` or `start` and `end`."""

    @property
    def own_traits(self) -> Traits:
        return Traits(reads=(self.path,))

    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        hits = list(self._hits(workspace))
        if not hits:
            raise RbotError("holds no chunks.", path=self.path)
        return chunks_from_hits(corpus, hits)

    def _hits(self, workspace: Workspace) -> Iterator[Hit]:
        for line, value in read_json(workspace.path(self.path), self.path):
            with located(Place(self.path, line)):
                record = as_mapping(value, "a chunk")
                for hit in snapshot_hits(record) if is_snapshot(record) else [parse_chunk(record)]:
                    if hit.text is None and None in (hit.start, hit.end):
                        raise ValueError("a chunk needs its `text`, or its `start` and `end`")
                    yield hit
