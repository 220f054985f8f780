"""Finding many strings in much text, without reading the text again for each."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

_LOW = np.uint64(0xFFFFFFFF)
_ODD = 0x9E3779B97F4A7C15
_AT_ONCE = 4096
"""How many blocks fit the processor's cache."""
_PROBES = 4
"""How many of a string's blocks are looked up at each alignment. The rarest is followed."""


class BlockIndex:
    """The hashes of texts cut into blocks. A string of `shortest` bytes covers a block."""

    def __init__(self, texts: Iterable[bytes | bytearray], block: int) -> None:
        self.shortest = 2 * block - 1
        self._block = block
        self._weights = np.array([pow(_ODD, n + 1, 2**64) for n in range(block)], np.uint64)
        self._windows = np.arange(_PROBES * block)[:, None] + np.arange(block)
        keys, self._firsts = bytearray(), [0]
        for text in texts:
            blocks = np.frombuffer(text, np.uint8, len(text) // block * block).reshape(-1, block)
            for at in range(0, len(blocks), _AT_ONCE):
                keys += self._keys(blocks[at : at + _AT_ONCE]).tobytes()
            self._firsts.append(self._firsts[-1] + len(blocks))
        # Each entry is a block's hash above its number.
        self._entries = np.frombuffer(keys, np.uint64)
        self._entries |= np.arange(len(self._entries), dtype=np.uint32)
        self._entries.sort()

    def candidates(self, needle: bytes) -> Iterator[tuple[int, int]]:
        """Each text, by its position, and offset at which a string may start. Some are false."""
        block = self._block
        probes = min((len(needle) + 1) // block - 1, _PROBES)
        keys = self._keys(np.frombuffer(needle, np.uint8)[self._windows[: probes * block]])
        firsts = self._entries.searchsorted(keys)
        counts = (self._entries.searchsorted(keys | _LOW, "right") - firsts).reshape(probes, block)
        for shift in np.nonzero(counts.all(axis=0))[0].tolist():
            at = shift + block * int(counts[:, shift].argmin())
            for entry in self._entries[firsts[at] : firsts[at] + counts.flat[at]].tolist():
                number = entry & 0xFFFFFFFF
                text = bisect_right(self._firsts, number) - 1
                if (start := (number - self._firsts[text]) * block - at) >= 0:
                    yield text, start

    def _keys(self, blocks: NDArray[np.uint8]) -> NDArray[np.uint64]:
        keys: NDArray[np.uint64] = blocks @ self._weights & ~_LOW
        return keys
