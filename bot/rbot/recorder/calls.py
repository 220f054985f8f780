"""Follows a framework's nested calls by their ids, which hold across its threads and tasks."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from rbot.recorder.recording import Position, Recording, Session
from rbot_retrieval.model.runs import Role
from rbot_retrieval.traces.spans import TraceSpan

# A cancelled call may never be reported as ended, so the oldest are forgotten.
_MAX_OPEN = 20_000


class _Call(NamedTuple):
    position: Position
    span: TraceSpan | None
    outermost: bool


class Calls:
    """The outermost call is one request, unless the application has one open already."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._open: dict[Hashable, _Call] = {}
        self._lock = threading.Lock()

    def enter(
        self,
        call: Hashable,
        caller: Hashable | None,
        stage: str | None = None,
        role: Role | None = None,
        query: str | None = None,
    ) -> None:
        """Note a call. Without a `stage` name it only holds others together, as a chain does."""
        outer = self._open.get(caller)
        position = self.session.current() if outer is None else outer.position
        recording, parent = position or (Recording(self.session), None)
        span = None if stage is None else recording.open(parent, stage, role, asked=query)
        inside = Position(recording, parent if span is None else span.key)
        with self._lock:
            self._open[call] = _Call(inside, span, outermost=position is None)
            if len(self._open) > _MAX_OPEN:
                del self._open[next(iter(self._open))]

    def leave(self, call: Hashable, output: Any = None, error: BaseException | None = None) -> None:
        with self._lock:
            ended = self._open.pop(call, None)
        if ended is not None:
            ended.position.recording.close(ended.span, output, error)
            if ended.outermost:
                ended.position.recording.end()
