"""Models behind an API: OpenAI's for embeddings, and Cohere's for reranking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rbot_retrieval.stages.dense.vectors import Vectors, as_vectors
from rbot_retrieval.system.web import Client, ServiceError


@dataclass(frozen=True)
class HostedModel:
    client: Client
    endpoint: str = field(repr=False)
    key: str | None = field(repr=False)
    model: str

    @property
    def identity(self) -> tuple[str, str]:
        """Which model answers. It may hold a secret, so only its hash may be kept."""
        return self.endpoint, self.model

    def embed(self, texts: Sequence[str], dimensions: int | None) -> Vectors:
        # OpenAI refuses an empty input.
        body: dict[str, object] = {"input": [text or " " for text in texts]}
        body["encoding_format"] = "float"
        if dimensions:
            body["dimensions"] = dimensions
        return self._in_order(self._post("embeddings", body), "data", "embedding", len(texts))

    def score(self, query: str, passages: Sequence[str]) -> Vectors:
        body = {"query": query, "documents": [passage or " " for passage in passages]}
        reply = self._post("rerank", {**body, "top_n": len(passages)})
        return self._in_order(reply, "results", "relevance_score", len(passages))

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        base, mark, query = self.endpoint.partition("?")
        url = f"{base.rstrip('/').removesuffix(f'/{path}')}/{path}{mark}{query}"
        return self.client.post(url, {"model": self.model, **body}, headers)

    def _in_order(self, reply: Any, listing: str, key: str, count: int) -> Vectors:
        """Both APIs number their answers by input, and may give them in any order."""
        try:
            items = {item.get("index", at): item[key] for at, item in enumerate(reply[listing])}
            values = [items[index] for index in range(count)]
            return as_vectors([v if isinstance(v, list) else [v] for v in values], count)
        except (KeyError, TypeError, AttributeError):
            problem = f"no `{listing}[].{key}` for each of the {count} texts"
        except ValueError as error:
            problem = str(error)
        raise ServiceError(f"the model `{self.model}` answered with {problem}")
