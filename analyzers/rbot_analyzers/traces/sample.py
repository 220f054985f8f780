"""A uniform sample of a stream of traces."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, Generic, NamedTuple, Self, TypeVar

from rbot_retrieval.system.digests import utf8
from rbot_retrieval.traces.model import Trace

SAMPLE_SIZE = 5000

T = TypeVar("T")


class Sampled(NamedTuple):
    """What is kept of a sampled trace."""

    position: int
    id: str
    query: str
    filters: Mapping[str, Any]
    time: float | None
    first_served: str | None

    @classmethod
    def of(cls, position: int, trace: Trace) -> Self:
        first = (trace.hits[0].doc or trace.hits[0].id) if trace.hits else None
        return cls(position, trace.id, trace.query, trace.filters, trace.time, first)


def draw(trace_id: str) -> int:
    """A trace's random number. It is the same in whatever order or company the trace is read."""
    key = utf8(trace_id)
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


def sample_of(traces: Iterable[Trace], size: int = SAMPLE_SIZE) -> list[Sampled]:
    """At the default size, the sample from which a report on the same traces finds its gaps."""
    sample: Sample[Sampled] = Sample(size)
    for position, trace in enumerate(traces):
        if sample.wants(number := draw(trace.id)):
            sample.add(number, Sampled.of(position, trace))
    return sample.items()
