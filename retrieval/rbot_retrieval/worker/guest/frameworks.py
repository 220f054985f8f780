"""Using LangChain's and LlamaIndex's objects as they are. Their methods identify them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any


def as_function(target: Any, job: str) -> Callable[..., Any] | None:
    """The function by which the target does its job, if it can."""
    if inspect.isclass(target):
        return None
    group = "reranker" if job in ("filter", "boost", "expansion") else job
    if not inspect.isroutine(target):
        for method, adapt in _METHODS.get(group, {}).items():
            if callable(getattr(target, method, None)):
                return adapt(target) if adapt else getattr(target, method)
    return target if callable(target) else None


def _compressor(target: Any) -> Callable[..., Any]:
    from langchain_core.documents import Document

    def rerank(query: str, hits: list[dict[str, Any]]) -> Any:
        documents = [
            Document(hit["text"] or "", id=hit["id"], metadata=_with_place(hit)) for hit in hits
        ]
        return target.compress_documents(documents, query)

    return rerank


def _with_place(hit: dict[str, Any]) -> dict[str, Any]:
    return {**hit["metadata"], "doc": hit["doc"], "start_index": hit["start"], "id": hit["id"]}


def _postprocessor(target: Any) -> Callable[..., Any]:
    from llama_index.core.schema import NodeWithScore, TextNode

    def node(hit: dict[str, Any]) -> Any:
        metadata = _with_place(hit)
        hidden = {f"excluded_{use}_metadata_keys": list(metadata) for use in ("embed", "llm")}
        text = TextNode(id_=hit["id"], text=hit["text"] or "", metadata=metadata, **hidden)
        return NodeWithScore(node=text, score=hit["score"])

    return lambda query, hits: target.postprocess_nodes(list(map(node, hits)), query_str=query)


def _embedder(passages: str, query: str) -> Callable[[Any], Callable[..., Any]]:
    def adapt(target: Any) -> Callable[..., Any]:
        def embed(texts: list[str], kind: str) -> Any:
            if kind == "query":
                return [getattr(target, query)(text) for text in texts]
            return getattr(target, passages)(texts)

        return embed

    return adapt


def _alone(method: str) -> Callable[[Any], Callable[..., Any]]:
    """Pass nothing but the query, so that a retriever keeps the `k` that it serves with."""
    return lambda target: lambda query: getattr(target, method)(query)


_METHODS: dict[str, dict[str, Callable[[Any], Callable[..., Any]] | None]] = {
    "source": {
        "invoke": _alone("invoke"),
        "synthesize": _alone("query"),
        "retrieve": None,
        "similarity_search": None,
        "search": None,
    },
    "reranker": {
        "compress_documents": _compressor,
        "postprocess_nodes": _postprocessor,
        "rerank": None,
    },
    "transform": {"invoke": _alone("invoke")},
    "router": {"invoke": _alone("invoke")},
    "chunker": {"split_text": None},
    "embedder": {
        "embed_documents": _embedder("embed_documents", "embed_query"),
        "get_query_embedding": _embedder("get_text_embedding_batch", "get_query_embedding"),
    },
}
