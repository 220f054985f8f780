"""Hashed word counts. They stand in for a model, so that the app needs no key and no download."""

import math
import re
import zlib
from collections import Counter

DIMENSIONS = 2048
COMMON = re.compile(
    "a|an|and|are|as|at|be|by|can|do|does|for|from|has|have|how|i|if|in|is|it|my|of|on|or|our|"
    "that|the|their|they|this|to|we|what|when|which|who|why|with|you|your"
)


def embed(text: str) -> list[float]:
    words = (word for word in re.findall(r"\w+", text.lower()) if not COMMON.fullmatch(word))
    vector = [0.0] * DIMENSIONS
    for stem, count in Counter(word.removesuffix("s")[:5] for word in words).items():
        vector[zlib.crc32(stem.encode()) % DIMENSIONS] += 1 + math.log(count)
    # As with a real model, no two texts are equally near a query. A store orders ties by chance.
    vector[0] += 0.1 + zlib.crc32(text.encode()) / 2**35
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]
