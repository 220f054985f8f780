"""The `qdrant` stage."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.model.filters import Condition, Scalar
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import StageContext
from rbot_retrieval.stages.adapters.records import Record
from rbot_retrieval.stages.adapters.remote import Backend
from rbot_retrieval.stages.adapters.store import CollectionSpec, Store
from rbot_retrieval.system.dates import instant
from rbot_retrieval.system.errors import missing_extra
from rbot_retrieval.system.web import Secrets, ServiceError, status_error
from rbot_retrieval.system.workspace import Workspace

_DISTANCES = ("Euclid", "Manhattan")


class Qdrant(CollectionSpec):
    """Vector search in a Qdrant collection."""

    TRAITS = Traits(matching="dense", extra="qdrant")

    vector: str | None = None
    """The named vector to search, where the collection has several."""
    ef_search: int | None = Field(default=None, ge=1)
    """The search depth of the server's HNSW index. By default the collection's."""
    exact: bool = False
    """Whether the server searches without its index."""

    @model_validator(mode="after")
    def _local_search_is_exact(self) -> Self:
        if self.path:
            self._refuse(("ef_search", "exact"), "`path`")
        return self

    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        return _Qdrant(self, secrets).opened(context.workspace)


class _Qdrant(Store):
    NAME = "Qdrant"

    def __init__(self, spec: Qdrant, secrets: Secrets) -> None:
        super().__init__(spec, secrets)
        self._spec = spec

    def _open(self, workspace: Workspace) -> None:
        try:
            from qdrant_client import QdrantClient
        except ImportError:
            raise missing_extra("qdrant", "A `qdrant` stage") from None
        spec = self._spec
        options: dict[str, Any]
        if spec.path:
            folder = self._copy(spec.path, "meta.json", workspace)
            options = {"path": folder, "force_disable_check_same_thread": True}
        else:
            options = {
                "url": self._secrets.expand(spec.url or ""),
                "api_key": spec.api_key_env and self._secrets.read(spec.api_key_env),
                "timeout": math.ceil(spec.timeout),
                "check_compatibility": False,
            }
        with warnings.catch_warnings(action="ignore"):
            self._client = self._call(lambda: QdrantClient(**options))
        self._resources.callback(self._client.close)
        self._vector, settings = self._call(self._chosen_vector)
        self._size = settings.size
        self._sign = -1 if settings.distance.value in _DISTANCES else 1

    def _chosen_vector(self) -> tuple[str | None, Any]:
        vectors = self._client.get_collection(self._spec.collection).config.params.vectors
        named = vectors if isinstance(vectors, dict) else {"": vectors} if vectors else {}
        name = self._spec.vector or (next(iter(named)) if len(named) == 1 else "")
        if name not in named:
            raise ServiceError(
                f"`vector` must name one of the collection's dense vectors: {listing(list(named))}"
            )
        return name or None, named[name]

    def _sample(self) -> Record | None:
        points, _ = self._client.scroll(self._spec.collection, limit=1)
        return _record(points[0]) if points else None

    def _search(
        self, vector: list[float], conditions: Sequence[Condition], limit: int
    ) -> Sequence[Record]:
        from qdrant_client import models

        spec = self._spec
        if len(vector) != self._size:
            raise ServiceError(
                f"the query's vector has {len(vector)} dimensions, and the collection's have "
                f"{self._size}. Use the model that filled it."
            )
        tuned = models.SearchParams(hnsw_ef=spec.ef_search, exact=spec.exact)
        tests = [_test(self._path_of(each.field), each) for each in conditions]
        found = self._client.query_points(
            spec.collection,
            query=vector,
            using=self._vector,
            query_filter=models.Filter.model_validate({"must": tests}) if tests else None,
            search_params=tuned if spec.ef_search or spec.exact else None,
            limit=limit,
        )
        return [{**_record(point), "score": self._sign * point.score} for point in found.points]

    def _error(self, error: Exception) -> ServiceError:
        from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
        from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

        if isinstance(error, ResourceExhaustedResponse):
            return status_error(self.NAME, 429, "", {"Retry-After": str(error.retry_after_s)})
        if isinstance(error, UnexpectedResponse):
            detail = self._secrets.brief(error.content.decode("utf-8", "replace"))
            return status_error(self.NAME, error.status_code or 0, detail, error.headers)
        return self._service_error(error, transient=isinstance(error, ResponseHandlingException))


def _record(point: Any) -> Record:
    payload = dict(point.payload or {})
    # LlamaIndex keeps a node's text and offsets in one string of JSON.
    if isinstance(node := payload.get("_node_content"), str):
        payload["_node_content"] = json.loads(node)
    return {"id": point.id, **payload}


def _test(key: str, condition: Condition) -> dict[str, Any]:
    """One condition in Qdrant's filter language."""
    value = condition.value

    def equal(wanted: Scalar) -> dict[str, Any]:
        dated = condition.field == "timestamp" and instant(wanted) is not None
        if dated or isinstance(wanted, float):  # `match` takes neither.
            return {"key": key, "range": dict.fromkeys(("gte", "lte"), _bound(wanted))}
        return {"key": key, "match": {"value": wanted}}

    if isinstance(value, tuple):
        # An empty `should` would let everything through.
        return {"should": [equal(each) for each in value]} if value else {"has_id": []}
    if condition.op == "eq":
        return equal(value)
    if condition.op == "ne":
        return {"must_not": [equal(value)]}
    return {"key": key, "range": {condition.op: _bound(value)}}


def _bound(value: Scalar) -> object:
    if not isinstance(value, str):
        return value
    if (moment := instant(value)) is None:
        raise ServiceError(f"Qdrant orders only numbers and dates, and a filter has {value!r}")
    return moment
