"""Windows of a fixed number of characters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from rbot_retrieval.chunking.sized import SizedChunker


class Fixed(SizedChunker):
    """Cuts every `size` characters, whatever stands there."""

    type: Literal["fixed"] = "fixed"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(0, max(len(text) - self.overlap, 1), self.size - self.overlap):
            end = min(start + self.size, len(text))
            if text[start:end].strip():
                yield start, end
