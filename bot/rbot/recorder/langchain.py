"""The hook for LangChain."""

from __future__ import annotations

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from rbot.recorder.calls import Calls
from rbot.recorder.recording import Session


class LangChainHandler(BaseCallbackHandler):  # type: ignore[misc]
    """Records retrievers. Chains and tools only tell it which retrievers belong together."""

    # In the caller's context, where the application's own trace can be seen.
    run_inline = True

    def __init__(self, session: Session) -> None:
        self._calls = Calls(session)

    def on_retriever_start(
        self,
        serialized: Any,
        query: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        name: str | None = None,
        **_: Any,
    ) -> None:
        asked = query if isinstance(query, str) else None
        self._calls.enter(run_id, parent_run_id, name or "retriever", query=asked)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **_: Any) -> None:
        self._calls.leave(run_id, documents)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._calls.leave(run_id, error=error)

    def on_chain_start(
        self, *_args: Any, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        self._calls.enter(run_id, parent_run_id)

    def on_chain_end(self, *_args: Any, run_id: UUID, **_: Any) -> None:
        self._calls.leave(run_id)

    on_tool_start = on_chain_start
    on_chain_error = on_tool_end = on_tool_error = on_chain_end
