"""Turning queries and passages into vectors, paying only for texts that are new."""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rbot_retrieval.formats.text import well_formed
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.built import BuiltStage
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import StageContext
from rbot_retrieval.stages.dense import hashing
from rbot_retrieval.stages.dense.models import ModelSpec
from rbot_retrieval.stages.dense.onnx_models import recipe_of
from rbot_retrieval.stages.dense.vectors import Vectors, as_vectors, read_vectors, unit
from rbot_retrieval.system import globs
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import digest, digest_of, file_digest
from rbot_retrieval.system.web import ServiceError
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker import Pool, python_program
from rbot_retrieval.worker.settings import Target

Kind = Literal["query", "passage"]
HASHING = "hashing"
_REFUSED = (400, 413, 422)
"""The statuses with which an API refuses a text, or a batch, that is too long."""
_REMEDIES = {
    "passage": "If it is too long for the model, set a `[chunker]` with a smaller `size`.",
    "query": "If it is too long for the model, shorten it.",
}


@dataclass(frozen=True)
class Encoder:
    """One way to compute vectors. It may raise `ServiceError`, which fails the queries."""

    encode: Callable[[Sequence[str], Kind], Vectors]
    identity: object = None
    """All that the encoder's vectors depend on. With None, they are not cached."""
    batch_size: int = 256
    """How many texts are encoded at once. Vectors are cached after each batch."""
    close: Callable[[], None] = lambda: None


class EmbeddingSpec(ModelSpec, BuiltStage, ABC):
    """A stage that searches by vector: the `dense` stage and the stores."""

    API = ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY")

    model: str | None = None
    """The embedding model: one on Hugging Face, a `./folder`, its name at an API, or `hashing`."""
    backend: Literal["onnx", "sentence-transformers", "openai"] | None = None
    """What runs the model. By default `endpoint`, else ONNX, else sentence-transformers."""
    query_prefix: str = ""
    """Put before each query, such as `query: ` for E5."""
    dimensions: int | None = Field(default=None, ge=1, le=65536)
    """The length of the vectors, for models that can be shortened."""
    embedder: Target | None = None
    """Your own embedder, as `file.py:name`, in place of `model`."""
    query_vectors: str | None = None
    """A file of precomputed vectors by query id, in place of `model`."""
    python: str | None = None
    """The interpreter for `embedder` and `build`. By default the active environment's."""
    watch: tuple[str, ...] | None = None
    """Globs for all that `embedder` and `build` read. Without them, no vectors are cached."""
    replay: bool | None = None
    """Whether the stage may rerun on other versions. By default, unless it runs your code."""

    @model_validator(mode="after")
    def _one_embedder(self) -> Self:
        if not self.embeds:
            self._refuse(("model", "embedder", "query_vectors"), "that no vector is sent")
        elif sum(bool(source) for source in (self.model, self.embedder, self.query_vectors)) != 1:
            raise ValueError("give exactly one of `model`, `embedder` and `query_vectors`")
        if not self.model or (self.model == HASHING and not self.hosted):
            unused = ("backend", "endpoint", "model_revision", "onnx", "max_tokens")
            self._refuse(unused, "that no model is run")
        if not self.embedder and not self.build:
            self._refuse(("python", "watch"), "that there is no `embedder`")
        if self.query_vectors:
            self._refuse(("query_prefix", "dimensions", "inputs"), "`query_vectors`")
        return self

    @property
    def embeds(self) -> bool:
        """Whether the stage needs the queries' vectors."""
        return True

    @property
    def own_traits(self) -> Traits:
        files = [self.query_vectors] if self.query_vectors else []
        if self.embedder and ".py:" in self.embedder:
            files.append(self.embedder.rpartition(":")[0])
        return replace(
            self.TRAITS,
            reads=(*self.model_folders, *files, *(self.watch or ())),
            reads_anything=bool(self.embedder) and self.watch is None,
            user_code=bool(self.embedder),
            replayable=not self.embedder if self.replay is None else self.replay,
            external=self.hosted,
        )


class Embedder:
    """Embeds with a stage's settings. Nothing is loaded or started while the cache can answer."""

    def __init__(self, spec: EmbeddingSpec, context: StageContext) -> None:
        workspace = context.workspace
        self._spec = spec
        self._context = context
        self._saved = None
        if spec.query_vectors:
            self._saved = read_vectors(workspace.path(spec.query_vectors), spec.query_vectors)
        self._encoder = encoder_of(spec, context)
        identity = digest_of([self._encoder.identity, spec.revision, spec.dimensions], 24)
        folder = None if self._encoder.identity is None else workspace.cache
        self._caches = {
            "passage": Cache(folder, f"vectors-1/passage/{identity}"),
            "query": Cache(folder if context.reuse else None, f"vectors-1/query/{identity}"),
        }

    def queries(self, queries: Sequence[Query]) -> Vectors:
        if self._saved is not None:
            return self._saved.take([query.id for query in queries])
        texts = [self._spec.query_prefix + query.text for query in queries]
        return self._embed(texts, "query", lambda at: f"the query `{queries[at].id}`")

    def passages(self, texts: Sequence[str], name_of: Callable[[int], str] = str) -> Vectors:
        """The vectors of texts that already bear their prefix. An error names one by `name_of`."""
        return self._embed(texts, "passage", name_of)

    def close(self) -> None:
        self._encoder.close()

    def _embed(self, texts: Sequence[str], kind: Kind, name_of: Callable[[int], str]) -> Vectors:
        cache, keys = self._caches[kind], [digest(text, 32) for text in texts]
        known = cache.get_many(keys)
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        # Texts of like length share a batch, so that little of it is padding.
        waiting = sorted(new, key=lambda key: (-len(new[key]), key))
        size, progress = self._encoder.batch_size, self._context.workspace.progress
        task = f"Embedding {'queries' if kind == 'query' else 'chunks'} for {self._context.name}"

        def encoded(batch: Sequence[str]) -> Vectors:
            """A refused batch is halved, until the parts fit or one text is to blame."""
            try:
                return self._encoder.encode([well_formed(new[key]) for key in batch], kind)
            except ServiceError as error:
                if error.status not in _REFUSED:
                    raise
                if half := len(batch) // 2:
                    return np.concatenate([encoded(batch[:half]), encoded(batch[half:])])
                # If one word is refused too, the fault lies in the settings.
                self._encoder.encode(["word"], kind)
                text = f"{name_of(keys.index(batch[0]))} ({len(new[batch[0]]):,} characters)"
                raise ServiceError(f"the model refuses {text}. {_REMEDIES[kind]} {error}") from None

        for at in range(0, len(waiting), size):
            progress(task, at, len(new))
            batch = waiting[at : at + size]
            vectors = encoded(batch)
            rows = (row.astype("<f4").tobytes() for row in self._shortened(vectors))
            fresh = dict(zip(batch, rows, strict=True))
            cache.put_many(fresh)
            known.update(fresh)
        if new:
            progress(task, len(new), len(new))
        if len({len(row) for row in known.values()}) > 1:
            raise ServiceError(
                "the embedder gave vectors of different lengths. "
                "If the model has changed, change the stage's `revision`."
            )
        joined = bytearray().join(known[key] for key in keys)
        return np.frombuffer(joined, "<f4").reshape(len(keys), -1 if keys else 0)

    def _shortened(self, vectors: Vectors) -> Vectors:
        wanted, length = self._spec.dimensions, vectors.shape[1]
        if wanted and wanted > length:
            raise ServiceError(f"`dimensions` is {wanted}, but the model's vectors have {length}")
        return unit(vectors[:, :wanted]) if wanted and wanted < length else vectors


def encoder_of(spec: EmbeddingSpec, context: StageContext) -> Encoder:
    """The encoder that a stage's settings name. No model is loaded yet."""
    if spec.embedder:
        code = UserEmbedder(spec.embedder, spec.python, spec.timeout, context.workspace)
        identity = None if spec.watch is None else code.identity(spec.traits.reads)
        return Encoder(code.embed, identity, batch_size=32, close=code.close)
    if spec.hosted:
        api = spec.hosted_model()
        return Encoder(
            lambda texts, _: api.embed(texts, spec.dimensions),
            identity=api.identity,
            batch_size=32,
            close=api.client.close,
        )
    if spec.model in (HASHING, None):
        dimensions = spec.dimensions or hashing.DIMENSIONS
        return Encoder(lambda texts, _: hashing.hashed(texts, dimensions), hashing.VERSION, 4096)
    files = spec.model_files(context.workspace)
    recipe = recipe_of(files)
    model = spec.local_model(files, context.workspace, fits_onnx=recipe is not None)
    return Encoder(lambda texts, _: model.runner.embed(texts), [*model.identity, recipe])


class UserEmbedder:
    """The user's embedder. Its worker starts with the first text that the cache lacks."""

    def __init__(
        self, target: str, python: str | None, timeout: float, workspace: Workspace
    ) -> None:
        self._program = python_program(target, "embedder", workspace, python)
        self._timeout = timeout
        self._pool: Pool | None = None

    def identity(self, reads: Sequence[str]) -> object:
        """All that the embedder's vectors depend on, if it reads only the files in `reads`.

        None if a pattern matches nothing: it is then most likely a slip for a file that matters.
        """
        program = self._program
        patterns = (pattern for pattern in reads if not pattern.startswith("!"))
        if not all(globs.expand(program.workspace.root, [pattern]) for pattern in patterns):
            return None
        names = globs.expand(program.workspace.root, reads)
        files = {name: file_digest(program.workspace.path(name)) for name in names}
        return program.name, program.arguments[0], files

    def embed(self, texts: Sequence[str], kind: str) -> Vectors:
        if self._pool is None:
            self._pool = Pool(self._program, timeout=self._timeout)
        outcome = self._pool.call({"texts": list(texts), "kind": kind})
        if outcome.error is not None:
            raise ServiceError(f"the embedder `{self._program.name}` failed: {outcome.error}")
        try:
            return as_vectors(outcome.result, len(texts))
        except ValueError as error:
            raise ServiceError(f"the embedder `{self._program.name}` returned {error}") from None

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
