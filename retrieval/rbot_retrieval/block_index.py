"""Finding many strings in much text, without reading the text again for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

_LOW = np.uint64(0xFFFFFFFF)
_ODD = 0x9E3779B97F4A7C15
_PROBES = 4
"""How many of a string's blocks are looked up at each alignment. The rarest is followed."""


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


class BlockIndex:
    """The hashes of texts cut into blocks. A string of `shortest` characters covers a block."""

    def __init__(self, texts: Iterable[str], block: int) -> None:
        self.shortest = 2 * block - 1
        self._block = block
        self._weights = np.array([pow(_ODD, n + 1, 2**64) for n in range(block)], np.uint64)
        self._windows = np.arange(_PROBES * block)[:, None] + np.arange(block)
        parts = [
            self._keys(code_points(text[: len(text) // block * block]).reshape(-1, block))
            for text in texts
        ]
        self._firsts = np.cumsum([0, *map(len, parts)])
        # Each entry is a block's hash above its number.
        self._entries = np.concatenate([np.empty(0, np.uint64), *parts])
        self._entries |= np.arange(len(self._entries), dtype=np.uint32)
        self._entries.sort()

    def candidates(self, needle: str) -> Iterator[tuple[int, int]]:
        """Each text, by its position, and offset at which a string may start. Some are false."""
        block = self._block
        probes = min((len(needle) + 1) // block - 1, _PROBES)
        codes = code_points(needle[: (probes + 1) * block])
        keys = self._keys(codes[self._windows[: probes * block]])
        firsts = self._entries.searchsorted(keys)
        counts = (self._entries.searchsorted(keys | _LOW, "right") - firsts).reshape(probes, block)
        for shift in counts.all(axis=0).nonzero()[0].tolist():
            at = shift + block * int(counts[:, shift].argmin())
            for entry in self._entries[firsts[at] : firsts[at] + counts.flat[at]].tolist():
                number = entry & 0xFFFFFFFF
                text = int(self._firsts.searchsorted(number, "right")) - 1
                if (start := (number - self._firsts.item(text)) * block - at) >= 0:
                    yield text, start

    def _keys(self, blocks: NDArray[np.uint32]) -> NDArray[np.uint64]:
        keys: NDArray[np.uint64] = blocks @ self._weights & ~_LOW
        return keys
