"""The hook for LlamaIndex, on its instrumentation dispatcher."""

from __future__ import annotations

from inspect import BoundArguments
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.span_handlers import NullSpanHandler
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from rbot.recorder.calls import Calls
from rbot.recorder.recording import Session
from rbot_retrieval.model.runs import Role


class LlamaIndexHandler(NullSpanHandler):  # type: ignore[misc]
    """Records retrievers and postprocessors. The dispatcher swallows a handler's errors."""

    calls: Any = None
    stages: Any = None
    """The object behind each open call, so that one calling its base class counts once."""

    def span_enter(
        self,
        id_: str,
        bound_args: BoundArguments,
        instance: object = None,
        parent_id: str | None = None,
        **_: Any,
    ) -> None:
        name = type(instance).__name__
        method = id_.partition("-")[0].rpartition(".")[2]
        role: Role | None = None
        if isinstance(instance, BaseNodePostprocessor) and method.endswith("postprocess_nodes"):
            role = "reranker" if "rank" in name.lower() or "reorder" in name.lower() else "filter"
        elif not (isinstance(instance, BaseRetriever) and method in ("retrieve", "aretrieve")):
            self.calls.enter(id_, parent_id)
            return
        again = self.stages.get(parent_id) is instance
        self.stages[id_] = instance
        self.calls.enter(id_, parent_id, None if again else name, role, _query(bound_args))

    def span_exit(self, id_: str, result: object = None, **_: Any) -> None:
        self.stages.pop(id_, None)
        self.calls.leave(id_, result)

    def span_drop(self, id_: str, err: BaseException | None = None, **_: Any) -> None:
        self.stages.pop(id_, None)
        self.calls.leave(id_, error=err)


def install(session: Session) -> None:
    """Add a handler for the session, unless it has one."""
    dispatcher = get_dispatcher()
    handlers = [
        handler for handler in dispatcher.span_handlers if isinstance(handler, LlamaIndexHandler)
    ]
    if not any(handler.calls.session is session for handler in handlers):
        handler = LlamaIndexHandler()
        handler.calls, handler.stages = Calls(session), {}
        dispatcher.add_span_handler(handler)


def _query(arguments: BoundArguments) -> str | None:
    texts = (getattr(value, "query_str", value) for value in arguments.arguments.values())
    return next((text for text in texts if isinstance(text, str)), None)
