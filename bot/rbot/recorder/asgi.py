"""The hook for FastAPI, Starlette and any other ASGI application."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, MutableMapping
from typing import Any
from urllib.parse import parse_qs

from rbot.recorder.recording import Position, Recording, Session

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


class Middleware:
    """Joins the stages of a request into one trace. It never reads a body or a header."""

    def __init__(self, app: App, session: Session, parameters: tuple[str, ...]) -> None:
        self.app = app
        self._session = session
        self._parameters = parameters

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._request(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    async def _request(self, scope: Message, receive: Receive, send: Send) -> None:
        recording = Recording(self._session)
        if recording.sampled:
            recording.request.query = self._query(scope)
            recording.tags = _Route(scope)
        error = None

        async def watched(message: Message) -> None:
            nonlocal error
            status = message.get("status", 0) if message["type"] == "http.response.start" else 0
            if status >= 500:
                error = f"HTTP {status}"
            elif status >= 300 and not recording.request.spans:
                # Redirected or refused: nothing was searched.
                recording.request.query = None
            await send(message)

        token = self._session.position.set(Position(recording, None))
        try:
            await self.app(scope, receive, watched)
        except Exception as failure:
            error = type(failure).__name__
            raise
        finally:
            self._session.position.reset(token)
            recording.end(error)

    async def _lifespan(self, scope: Message, receive: Receive, send: Send) -> None:
        async def flushing(message: Message) -> None:
            # After this message a server may end by its signal, which waits for no thread.
            if message["type"].startswith("lifespan.shutdown"):
                self._session.writer.flush()
            await send(message)

        await self.app(scope, receive, flushing)

    def _query(self, scope: Message) -> str | None:
        if not (raw := scope.get("query_string")):
            return None
        values = parse_qs(raw.decode("utf-8", "replace"))
        query = next((values[name][0] for name in self._parameters if name in values), "")
        return query if query.strip() else None


class _Route(Mapping[str, object]):
    """The route's template as a segment. It is read late, since the router has yet to set it."""

    def __init__(self, scope: Message) -> None:
        self._scope = scope

    def __getitem__(self, key: str) -> object:
        return getattr(self._scope.get(key), "path", None)

    def __iter__(self) -> Iterator[str]:
        yield "route"

    def __len__(self) -> int:
        return 1
