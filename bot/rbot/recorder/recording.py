"""The state of one request while it is being recorded."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter, time
from typing import Any, NamedTuple

from rbot.recorder.writer import Writer
from rbot_retrieval.model.runs import Hit, Role
from rbot_retrieval.traces.privacy import without_passages
from rbot_retrieval.traces.results import hits_of
from rbot_retrieval.traces.spans import MAX_SPANS, TracedRequest, TraceSpan


class Position(NamedTuple):
    """Where the running code is: in which request, and inside which stage."""

    recording: Recording
    stage: Hashable | None


@dataclass(frozen=True, slots=True)
class Session:
    """What the parts of one recorder share."""

    writer: Writer
    sample: float
    passages: bool
    position: ContextVar[Position | None]

    def current(self) -> Position | None:
        """The open request, if any. A task can outlive the request that started it."""
        position = self.position.get()
        return None if position is None or position.recording.ended else position


class Recording:
    """No method raises. One that was not sampled does nothing, and keeps its stages silent."""

    __slots__ = ("_clock", "_session", "ended", "handed_on", "outer", "request", "sampled", "tags")

    def __init__(self, session: Session, outer: Recording | None = None) -> None:
        self._session = session
        # The system's randomness leaves the application's seeded generator alone, and differs
        # between forked workers.
        draw = os.urandom(16)
        chance = int.from_bytes(draw[:6]) / (1 << 48)
        self.sampled: bool = chance < session.sample if outer is None else outer.sampled
        self.outer = outer
        self.ended = self.handed_on = False
        self.tags: Mapping[str, object] = {}
        self.request = TracedRequest(draw[6:].hex(), time())
        self._clock = self.request.start - perf_counter()

    def open(
        self,
        parent: Hashable | None,
        name: str,
        role: Role | None,
        inputs: tuple[str, ...] | None = None,
        asked: str | None = None,
    ) -> TraceSpan | None:
        if not self.sampled:
            return None
        return TraceSpan(object(), parent, name, role, self._now(), inputs=inputs, asked=asked)

    def close(
        self, span: TraceSpan | None, output: Any, error: BaseException | None = None
    ) -> None:
        """End a span. Its output is copied now, since the next stage may change it in place."""
        if span is None or self.ended or len(self.request.spans) >= MAX_SPANS:
            return
        span.end = self._now()
        span.error = None if error is None else type(error).__name__
        if isinstance(output, str):
            if span.role == "router":
                span.lane = output
            else:
                span.query = output
        elif span.role == "transform":
            if isinstance(output, list | tuple) and all(isinstance(q, str) for q in output):
                span.query = "\n".join(output)
        else:
            span.hits = self.hits(output)
        self.request.spans.append(span)

    def hits(self, output: Any) -> tuple[Hit, ...] | None:
        if output is None or not self.sampled:
            return None
        try:
            hits = hits_of(output)
            if hits is None:
                kind = type(output).__name__
                self._session.writer.warn(f"hits are read from a list, and a stage gave a {kind}")
            return hits if hits is None or self._session.passages else without_passages(hits)
        except Exception as error:
            self._session.writer.warn(f"reading a stage's hits raised {type(error).__name__}")
            return None

    def end(self, error: str | None = None) -> None:
        """Hand the request to the writer, unless it made no search of its own."""
        request, was_open, self.ended = self.request, not self.ended, True
        searched = request.spans or request.declared or (request.query and not self.handed_on)
        if not (was_open and self.sampled and searched):
            return
        try:
            request.seconds = self._now() - request.start
            request.error = error
            request.segments = self._segments()
            self._session.writer.put(request)
        except Exception as failure:
            self._session.writer.warn(f"ending a trace raised {type(failure).__name__}")

    def _segments(self) -> dict[str, str]:
        own = {str(key): str(value) for key, value in self.tags.items() if value is not None}
        return own if self.outer is None else self.outer._segments() | own

    def _now(self) -> float:
        return self._clock + perf_counter()
