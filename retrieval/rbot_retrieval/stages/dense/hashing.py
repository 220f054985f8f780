"""An embedder with no model: each word adds to a few dimensions that its hash picks."""

from __future__ import annotations

import hashlib
import math
import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rbot_retrieval.stages.dense.vectors import Vectors, unit

DIMENSIONS = 1024
VERSION = "hashing-1"
"""Part of the cache's keys. It must change whenever the vectors do."""

# Scripts written without spaces count by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_LONG_WORD = 8


def hashed(texts: Sequence[str], dimensions: int) -> Vectors:
    """Unit vectors that are close when the texts share words, and the same on every machine."""
    vectors = np.zeros((len(texts), dimensions), np.float32)
    places: dict[str, list[tuple[int, int]]] = {}
    for row, text in enumerate(texts):
        sums = [0.0] * dimensions
        words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
        for word, count in Counter(words).items():
            if word not in places:
                places[word] = _places(word, dimensions)
            # Length stands in for rarity, which would make a vector depend on the corpus.
            weight = math.sqrt(count) * min(len(word), _LONG_WORD)
            for place, sign in places[word]:
                sums[place] += sign * weight
        vectors[row] = sums
    return unit(vectors)


def _places(word: str, dimensions: int) -> list[tuple[int, int]]:
    """A word's two signed dimensions. With one, a collision would make two words equal."""
    numbers = struct.unpack("<2I", hashlib.blake2b(word.encode(), digest_size=8).digest())
    return [((number >> 1) % dimensions, 1 if number & 1 else -1) for number in numbers]
