"""The `dense` stage: the corpus's chunks, searched by their vectors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.filters import Condition, allowed_chunks, allows, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, UnavailableError
from rbot_retrieval.stages.dense.embedder import HASHING, Embedder, EmbeddingSpec, encoder_of
from rbot_retrieval.stages.dense.search import Index, Mask, Metric, read_index
from rbot_retrieval.stages.dense.vectors import Vectors, read_vectors
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.web import ServiceError

Conditions = tuple[Condition, ...]

_EF_SEARCH = 64
_NPROBE = 8


class Dense(EmbeddingSpec):
    """Vector search over the corpus with FAISS."""

    TRAITS = Traits(searches_chunks=True, matching="dense")

    passage_prefix: str = ""
    """Put before each chunk, such as `passage: ` for E5."""
    vectors: str | None = None
    """A file of precomputed vectors by chunk id. Only the queries are then embedded."""
    metric: Metric | None = None
    """How vectors are compared. By default `cosine`, or as the `index_file` does."""
    index: Literal["exact", "hnsw", "ivf"] = "exact"
    """The kind of index to build."""
    m: int = Field(default=32, ge=2, le=512)
    """HNSW: the links of each node."""
    ef_construction: int = Field(default=100, ge=1)
    """HNSW: the search depth while building."""
    ef_search: int | None = Field(default=None, ge=1)
    """HNSW: the search depth, at least the hits wanted. By default 64, or the file's own."""
    nlist: int | None = Field(default=None, ge=1)
    """IVF: the number of lists. By default the square root of the number of chunks."""
    nprobe: int | None = Field(default=None, ge=1)
    """IVF: how many lists are searched. By default 8, or the file's own."""
    index_file: str | None = None
    """A FAISS index to search as it is. Only the queries are then embedded."""
    index_ids: str | None = None
    """A file with the id of each row of `index_file`, unless that is an IndexIDMap."""

    @model_validator(mode="after")
    def _one_index(self) -> Self:
        if self.query_vectors and not (self.vectors or self.index_file):
            raise ValueError("`query_vectors` needs `vectors` or `index_file` for the chunks")
        if self.vectors or self.index_file:
            self._refuse(("passage_prefix",), "that the chunks are already embedded")
        if self.index_file:
            self._refuse(("vectors", "index", "m", "ef_construction", "nlist"), "`index_file`")
            return self
        self._refuse(("index_ids",), "that there is no `index_file`")
        if self.index != "hnsw":
            self._refuse(("m", "ef_construction", "ef_search"), f"the index `{self.index}`")
        if self.index != "ivf":
            self._refuse(("nlist", "nprobe"), f"the index `{self.index}`")
        return self

    @property
    def own_traits(self) -> Traits:
        traits = super().own_traits
        files = tuple(filter(None, (self.vectors, self.index_file, self.index_ids)))
        return replace(traits, reads=(*traits.reads, *files), index=files)

    def cache_key(self, context: StageContext) -> object:
        from importlib.metadata import version

        approximate = self.index != "exact" or self.index_file
        return encoder_of(self, context).identity, approximate and version("faiss-cpu")

    def open(self, context: StageContext) -> Stage:
        return _DenseStage(self, context)


@dataclass(frozen=True)
class _Collection:
    """An index, and what its rows stand for."""

    index: Index
    hit: Callable[[int, float], Hit]
    allowed: Callable[[Conditions], Mask]


class _DenseStage(Stage):
    def __init__(self, spec: Dense, context: StageContext) -> None:
        self._name = context.name
        self._embedder = Embedder(spec, context)
        self._collection: _Collection | None = None
        try:
            if spec.index_file:
                self._collection = _saved(spec, spec.index_file, context)
            elif len(chunks := context.chunks()):
                self._collection = _built(spec, chunks, self._passages(spec, chunks, context))
        except ServiceError as error:
            self.close()
            raise UnavailableError(str(error)) from None
        except BaseException:
            self.close()
            raise

    def run(self, requests: Sequence[Request]) -> Sequence[Reply]:
        replies = [Reply()] * len(requests)
        if self._collection is None or not requests:
            return replies
        try:
            vectors = self._embedder.queries([request.query for request in requests])
        except ServiceError as error:
            return [Reply(error=str(error))] * len(requests)
        index, hit = self._collection.index, self._collection.hit
        if vectors.shape[1] != index.dimensions:
            raise RbotError(
                f"The stage `{self._name}` has vectors of {vectors.shape[1]} dimensions for its "
                f"queries, and of {index.dimensions} for its chunks.",
                fix="Embed both with the same model.",
            )
        for (k, conditions), alike in _groups(requests).items():
            allowed = self._collection.allowed(conditions) if conditions else None
            for at, found in zip(alike, index.search(vectors[alike], k, allowed), strict=True):
                hits = tuple(map(hit, found.rows.tolist(), found.scores.tolist()))
                replies[at] = Reply(hits, tied=found.tied)
        return replies

    def close(self) -> None:
        self._embedder.close()

    def _passages(self, spec: Dense, chunks: Chunks, context: StageContext) -> Vectors:
        rows = range(len(chunks))
        if spec.vectors:
            saved = read_vectors(context.workspace.path(spec.vectors), spec.vectors)
            return saved.take([chunks.id(row) for row in rows])
        prefix = spec.passage_prefix
        texts = [prefix + chunks.indexed_text(row) for row in rows]
        return self._embedder.passages(texts, lambda row: f"a text of `{chunks.document(row).id}`")


def _groups(requests: Sequence[Request]) -> dict[tuple[int, Conditions], list[int]]:
    """The positions of the requests that can share one search."""
    groups = defaultdict(list)
    for at, request in enumerate(requests):
        groups[request.k, parse_filters(request.query.filters)].append(at)
    return groups


def _built(spec: Dense, chunks: Chunks, vectors: Vectors) -> _Collection:
    metric = spec.metric or "cosine"
    # Hashed texts that share no word score 0.
    lexical = spec.model == HASHING and not spec.hosted and metric != "l2"
    index = Index(vectors, metric, floor=0 if lexical else -np.inf)
    if spec.index == "hnsw":
        index.approximate(f"HNSW{spec.m}", spec.ef_search or _EF_SEARCH, spec.ef_construction)
    elif spec.index == "ivf":
        lists = min(spec.nlist or math.isqrt(len(chunks)), len(chunks))
        index.approximate(f"IVF{lists},Flat", spec.nprobe or _NPROBE)
    return _Collection(index, chunks.hit, lambda conditions: allowed_chunks(chunks, conditions))


def _saved(spec: Dense, name: str, context: StageContext) -> _Collection:
    import faiss

    index, ids = read_index(name, spec.index_ids, context.workspace)
    own: Metric = "l2" if index.metric_type == faiss.METRIC_L2 else "dot"
    metric = spec.metric or own
    if (metric == "l2") != (own == "l2"):
        raise RbotError(f"was built for `{own}`, not `{metric}`.", path=name, fix="Drop `metric`.")

    def hit(label: int, score: float) -> Hit:
        if label not in ids:
            raise RbotError(
                f"has no id for the label {label} of {name}.",
                path=spec.index_ids,
                fix="For an index with labels of its own, write a JSON object of label and id.",
            )
        return Hit(id=ids[label], score=score)

    def allowed(conditions: Conditions) -> Mask:
        chunks = context.chunks()
        if not 0 <= min(ids, default=0) <= max(ids, default=0) < 2**31:
            raise RbotError("cannot be filtered: its labels are too large.", path=name)
        mask = np.zeros(max(ids, default=0) + 1, bool)
        for label, key in ids.items():
            row = chunks.index_of(key)
            known = Hit(doc=key) if row is None else chunks.hit(row)
            mask[label] = allows(conditions, known, chunks.corpus)
        return mask

    return _Collection(Index.of_faiss(index, metric, spec.ef_search or spec.nprobe), hit, allowed)
