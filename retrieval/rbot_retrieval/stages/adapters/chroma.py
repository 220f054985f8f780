"""The `chroma` stage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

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

_SAMPLE = 100


class Chroma(CollectionSpec):
    """Vector search in a Chroma collection."""

    TRAITS = Traits(matching="dense", extra="chroma")

    tenant: str = "default_tenant"
    """The tenant that owns the database."""
    database: str = "default_database"
    """The database that holds the collection."""

    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        return _Chroma(self, secrets).opened(context.workspace)


class _Chroma(Store):
    NAME = "Chroma"

    def __init__(self, spec: Chroma, secrets: Secrets) -> None:
        super().__init__(spec, secrets)
        self._spec = spec
        self._examples: dict[str, object] = {}
        """A value of each metadata key. A filter of the wrong kind would just match nothing."""
        self._fractional: set[str] = set()

    def _open(self, workspace: Workspace) -> None:
        try:
            import chromadb
        except ImportError:
            raise missing_extra("chroma", "A `chroma` stage") from None
        spec = self._spec
        options: dict[str, Any] = {"tenant": spec.tenant, "database": spec.database}
        options["settings"] = chromadb.Settings(anonymized_telemetry=False)
        if spec.path:
            folder = self._copy(spec.path, "chroma.sqlite3", workspace)
            client = self._call(lambda: chromadb.PersistentClient(folder, **options))
        else:
            url = self._secrets.expand(spec.url or "")
            if spec.api_key_env:
                options["headers"] = {"x-chroma-token": self._secrets.read(spec.api_key_env)}
            client = self._call(lambda: chromadb.HttpClient(url, **options))
        self._resources.callback(client.close)
        self._collection = self._call(
            lambda: client.get_collection(spec.collection, embedding_function=None)
        )
        config = self._collection.configuration_json
        index = config.get("hnsw") or config.get("spann") or {}
        # Its cosine and inner-product distances are both 1 less the similarity.
        self._best = 0 if index.get("space", "l2") == "l2" else 1

    def _sample(self) -> Record | None:
        found = self._collection.get(limit=_SAMPLE, include=["documents", "metadatas"])
        for metadata in found["metadatas"]:
            for key, value in (metadata or {}).items():
                self._examples[key] = value
                if isinstance(value, float):
                    self._fractional.add(key)
        records = map(_record, found["ids"], found["documents"], found["metadatas"])
        return next(records, None)

    def _search(
        self, vector: list[float], conditions: Sequence[Condition], limit: int
    ) -> Sequence[Record]:
        if any(condition.value == () for condition in conditions):
            return []  # Chroma refuses an empty `$in`.
        found = self._collection.query(
            query_embeddings=[vector],
            n_results=limit,
            where=_joined("$and", [self._test(condition) for condition in conditions]),
            include=["documents", "metadatas", "distances"],
        )
        records = map(_record, found["ids"][0], found["documents"][0], found["metadatas"][0])
        scores = (self._best - distance for distance in found["distances"][0])
        return [{**record, "score": score} for record, score in zip(records, scores, strict=True)]

    def _test(self, condition: Condition) -> dict[str, Any] | None:
        key, op = self._path_of(condition.field), condition.op
        example = self._examples.get(key)
        values = condition.value if isinstance(condition.value, tuple) else (condition.value,)
        if op not in ("eq", "ne", "in"):
            if isinstance(example, str | list):
                raise ServiceError(
                    f"Chroma orders only numbers, and `{key}` is not one there. "
                    "Store a date as seconds since 1970."
                )
            bound = _number(values[0])
            # Against whole numbers, Chroma would drop the bound's fraction.
            if isinstance(example, int) and key not in self._fractional and bound % 1:
                op, bound = "gt" if op in ("gt", "gte") else "lte", math.floor(bound)
            return {key: {f"${op}": bound}}
        if condition.field == "timestamp" and isinstance(example, int | float):
            values = tuple(map(_number, values))
        equal, unequal = (
            ("$contains", "$not_contains") if isinstance(example, list) else ("$eq", "$ne")
        )
        return _joined("$or", [{key: {unequal if op == "ne" else equal: v}} for v in values])

    def _error(self, error: Exception) -> ServiceError:
        import httpx

        # The client wraps what went wrong in errors of its own, which lack the status.
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, httpx.HTTPStatusError):
                response = cause.response
                detail = self._secrets.brief(response.text)
                return status_error(self.NAME, response.status_code, detail, response.headers)
            if isinstance(cause, httpx.TransportError):
                return self._service_error(cause, transient=True)
            cause = cause.__context__
        return self._service_error(error)


def _record(key: str, text: str | None, metadata: Record | None) -> Record:
    return {"id": key, **(metadata or {}), **({"text": text} if text else {})}


def _joined(operator: str, tests: Sequence[dict[str, Any] | None]) -> dict[str, Any] | None:
    """Chroma refuses `$and` and `$or` of fewer than two."""
    return {operator: list(tests)} if len(tests) > 1 else next(iter(tests), None)


def _number(value: Scalar) -> float:
    if not isinstance(value, str):
        return value
    if (moment := instant(value)) is None:
        raise ServiceError(f"Chroma orders only numbers and dates, and a filter has {value!r}")
    return moment.timestamp()
