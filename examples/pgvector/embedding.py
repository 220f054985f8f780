"""The embedder that both ingest.py and rbot use."""

import re
import zlib


def embed(text: str) -> list[float]:
    """Word counts stand in for a model, so that this runs with no key and no download."""
    vector = [0.0] * 512
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


def embed_all(texts: list[str]) -> list[list[float]]:
    return [embed(text) for text in texts]
