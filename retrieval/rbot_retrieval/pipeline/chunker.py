"""What every chunker provides."""

from __future__ import annotations

from abc import ABC, abstractmethod

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.system.workspace import Workspace


class ChunkerSpec(Part, ABC):
    """The config's `[chunker]` table."""

    @abstractmethod
    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        """Every document's chunks, with exact spans."""
