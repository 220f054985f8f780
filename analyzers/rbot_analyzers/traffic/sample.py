"""A uniform sample of a stream of traces."""

from __future__ import annotations

import heapq
from hashlib import blake2b
from typing import Generic, TypeVar

T = TypeVar("T")


def draw(trace_id: str, seed: int = 0) -> int:
    """A trace's random number. It is the same in whatever order or company the trace is read."""
    key = f"{seed}:{trace_id}".encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(key, digest_size=8).digest())


class Sample(Generic[T]):
    """Keeps the items with the highest draws."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._heap: list[tuple[int, int, T]] = []
        self._added = 0

    def wants(self, number: int) -> bool:
        return len(self._heap) < self._size or (self._size > 0 and number > self._heap[0][0])

    def add(self, number: int, item: T) -> None:
        self._added += 1
        push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
        push(self._heap, (number, self._added, item))

    def items(self) -> list[T]:
        return [item for *_, item in sorted(self._heap, reverse=True)]
