"""The context managers and the decorator that mark a search and its stages."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self, TypeVar, cast

from rbot.recorder.recording import Position, Recording, Session
from rbot_retrieval.model.runs import Role

F = TypeVar("F", bound=Callable[..., Any])

_QUERY_ARGUMENTS = ("query", "q", "question", "text")


class TraceScope:
    """One search. Set `hits` if what is served is not the last stage's output."""

    def __init__(
        self,
        session: Session,
        query: str,
        segments: Mapping[str, object] | None,
        filters: Mapping[str, Any] | None,
    ) -> None:
        self._session = session
        self._query = query
        self._filters = filters
        self.segments = dict(segments) if isinstance(segments, Mapping) else {}
        self.hits: Any = None

    def __enter__(self) -> Self:
        self._before = self._session.current()
        outer = None if self._before is None else self._before.recording
        if outer is not None:
            outer.handed_on = True
        self._recording = recording = Recording(self._session, outer)
        recording.request.declared = True
        recording.request.query = self._query if isinstance(self._query, str) else None
        if self._filters and recording.sampled:
            with suppress(Exception):
                recording.request.filters = deepcopy(dict(self._filters))
        self._session.position.set(Position(recording, None))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # Set, not reset: a generator may end in another context than the one it began in.
        self._session.position.set(self._before)
        self._recording.tags = self.segments
        self._recording.request.hits = self._recording.hits(self.hits)
        self._recording.end(None if kind is None else kind.__name__)


class StageScope:
    """One stage. As a context manager, set `output`; as a decorator, the result is the output.

    The output is a list of hits, the new text of a transform or the lane that a router chose.
    Outside a trace, the stage is a trace of its own.
    """

    def __init__(
        self,
        session: Session,
        name: str,
        role: Role,
        inputs: tuple[str, ...] | None,
        query: str | None,
    ) -> None:
        self._session = session
        self._name = name
        self._role = role
        self._inputs = inputs
        self._query = query
        self.output: Any = None

    def __enter__(self) -> Self:
        self._before = self._session.current()
        self._recording, parent = self._before or (Recording(self._session), None)
        self._span = self._recording.open(parent, self._name, self._role, self._inputs, self._query)
        self._session.position.set(Position(self._recording, self._span and self._span.key))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._session.position.set(self._before)
        self._recording.close(self._span, self.output, error)
        if self._before is None:
            self._recording.end()

    def __call__(self, function: F) -> F:
        def scope(args: tuple[Any, ...], kwargs: dict[str, Any]) -> StageScope:
            named = [kwargs[name] for name in _QUERY_ARGUMENTS if name in kwargs]
            query = next((value for value in (*named, *args) if isinstance(value, str)), None)
            return StageScope(self._session, self._name, self._role, self._inputs, query)

        @functools.wraps(function)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with scope(args, kwargs) as stage:
                stage.output = await function(*args, **kwargs)
            return stage.output

        @functools.wraps(function)
        def called(*args: Any, **kwargs: Any) -> Any:
            with scope(args, kwargs) as stage:
                stage.output = function(*args, **kwargs)
            return stage.output

        return cast("F", awaited if inspect.iscoroutinefunction(function) else called)
