"""The object that an application creates once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

from rbot.recorder.asgi import App, Middleware
from rbot.recorder.recording import Session
from rbot.recorder.scopes import StageScope, TraceScope
from rbot.recorder.writer import Counts, Writer
from rbot_retrieval.model.runs import Role
from rbot_retrieval.traces.lines import ROLES


class Recorder:
    """Writes a sample of searches to a folder. Only its constructor raises, for a bad setting.

    `redact` gets each query, segment, filter and passage before it is written; if it raises,
    that trace is dropped. Passages are written only with `passages=True`. A file is closed at
    `file_bytes` or at midnight UTC, and the oldest are deleted beyond `folder_bytes`. At most
    `buffer` traces wait for the disk.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".rbot/traces",
        *,
        sample: float = 1.0,
        redact: Callable[[str], str] | None = None,
        passages: bool = False,
        file_bytes: int = 32_000_000,
        folder_bytes: int = 2_000_000_000,
        buffer: int = 10_000,
    ) -> None:
        if not 0 <= sample <= 1:
            raise ValueError(f"`sample` is the share of searches to keep, 0 to 1, not {sample}.")
        if min(file_bytes, folder_bytes, buffer) < 1:
            raise ValueError("`file_bytes`, `folder_bytes` and `buffer` must be positive.")
        self._writer = Writer(Path(folder).absolute(), redact, file_bytes, folder_bytes, buffer)
        position: ContextVar[Any] = ContextVar("rbot_position", default=None)
        self._session = Session(self._writer, sample, passages, position)

    def trace(
        self,
        query: str,
        *,
        segments: Mapping[str, object] | None = None,
        filters: Mapping[str, Any] | None = None,
    ) -> TraceScope:
        """A context manager around one search. Segments are groups to compare, such as a locale."""
        return TraceScope(self._session, query, segments, filters)

    def stage(
        self,
        name: str,
        role: Role = "source",
        *,
        inputs: Iterable[str] | None = None,
        query: str | None = None,
    ) -> StageScope:
        """A context manager or decorator around one stage. `inputs` names those that it reads."""
        if role not in ROLES:
            self._writer.warn(f"{role!r} is not one of {', '.join(ROLES)}; using source")
            role = "source"
        if inputs is not None:
            inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        asked = query if isinstance(query, str) else None
        return StageScope(self._session, str(name), role, inputs, asked)

    def asgi(self, app: App, *, parameters: Iterable[str] = ("q", "query")) -> Middleware:
        """ASGI middleware that traces each request with a stage, or a query in its URL."""
        return Middleware(app, self._session, tuple(parameters))

    def langchain(self) -> Any:
        """A callback handler that records each LangChain retriever as a stage."""
        return self._langchain

    def llamaindex(self) -> None:
        """From now on, record each LlamaIndex retriever and postprocessor as a stage."""
        from rbot.recorder.llamaindex import install

        install(self._session)

    def flush(self) -> Counts:
        """Wait until every finished trace is written or dropped."""
        self._writer.flush()
        return self.counts

    @property
    def counts(self) -> Counts:
        return self._writer.counts

    @cached_property
    def _langchain(self) -> Any:
        from rbot.recorder.langchain import LangChainHandler

        return LangChainHandler(self._session)
