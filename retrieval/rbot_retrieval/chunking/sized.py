"""Chunkers that cut by length, and the plainest of them: windows of a fixed size."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.pipeline.chunker import ChunkerSpec
from rbot_retrieval.system.registry import blaming, plugin_of
from rbot_retrieval.system.workspace import Workspace


class SizedChunker(ChunkerSpec):
    size: int = Field(default=800, gt=0, strict=True)
    """The most characters in a chunk."""
    overlap: int = Field(default=0, ge=0, strict=True)
    """The most characters that a chunk repeats from the one before it."""

    @model_validator(mode="after")
    def _overlap_is_less_than_size(self) -> Self:
        if self.overlap >= self.size:
            raise ValueError(f"`overlap` ({self.overlap}) must be less than `size` ({self.size})")
        return self

    @abstractmethod
    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        """The start and end of each chunk of one text, in order."""

    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        offsets: list[int] = []
        counts = []
        with blaming(plugin_of(type(self))):
            for done, document in enumerate(corpus, 1):
                before, length = len(offsets), len(document.text)
                for start, end in self.spans(document.text):
                    if not 0 <= start <= end <= length:
                        raise ValueError(f"{start} to {end} is not a span of {document.id}.")
                    offsets += start, end
                counts.append((len(offsets) - before) // 2)
                if done % 1000 == 0 or done == len(corpus):
                    workspace.progress("Chunking", done, len(corpus))
        starts, ends = np.array(offsets, dtype=np.int64).reshape(-1, 2).T.copy()
        return Chunks(
            corpus, np.repeat(np.arange(len(corpus), dtype=np.int64), counts), starts, ends
        )


class Fixed(SizedChunker):
    """Cuts every `size` characters, whatever stands there."""

    type: Literal["fixed"] = "fixed"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(0, max(len(text) - self.overlap, 1), self.size - self.overlap):
            end = min(start + self.size, len(text))
            if text[start:end].strip():
                yield start, end
