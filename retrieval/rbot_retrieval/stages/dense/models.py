"""The model of an embedder or a reranker: its settings, and running it by API or by torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from rbot_retrieval.pipeline.stage import StageSpec, UnavailableError
from rbot_retrieval.stages.dense.model_files import ModelFiles, find_model, is_path
from rbot_retrieval.stages.dense.onnx_models import Network, token_limit
from rbot_retrieval.stages.dense.vectors import Vectors, as_vectors
from rbot_retrieval.system.errors import RbotError, missing_extra
from rbot_retrieval.system.web import Client, ServiceError, without_secret
from rbot_retrieval.system.workspace import Workspace

VARIABLE_NAME = r"^[A-Za-z_][A-Za-z0-9_]*$"

_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
# Exports of the same weights, for mirrors of the hub that hold a model without its ONNX files.
_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}


@dataclass(frozen=True)
class LocalModel:
    runner: Network | TorchModel
    identity: tuple[object, ...]
    """All that the model's results depend on."""


class ModelSpec(StageSpec):
    """A stage that uses a model, from Hugging Face, a folder or an API."""

    API: ClassVar[tuple[str, str, str]]
    """The `backend` that names the stage's API, with that API's own endpoint and key variable."""

    model: str | None = None
    """A model on Hugging Face, a `./folder`, or the model's name at an API."""
    backend: str | None = None
    """What runs the model."""
    model_revision: str | None = None
    """The model's commit, tag or branch on Hugging Face. By default its latest."""
    onnx: str | None = None
    """An ONNX file in the model's repository, or another repository or `./folder` with one."""
    max_tokens: int | None = Field(default=None, ge=8)
    """Where texts are cut off. By default, at the model's own limit."""
    endpoint: str | None = None
    """The base URL of a compatible API. `${NAME}` is read from the environment."""
    endpoint_key_env: str | None = Field(default=None, pattern=VARIABLE_NAME)
    """The name of the environment variable that holds the key for the model's API."""
    timeout: float = Field(default=60, gt=0)
    """How many seconds one request may take."""
    retries: int = Field(default=3, ge=0, le=10)
    """How often a request is repeated after a timeout, a server's error or throttling."""

    _holds_no_secret = field_validator("endpoint", "url", check_fields=False)(without_secret)

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if self.endpoint and self.backend not in (None, self.API[0]):
            raise ValueError(f"`endpoint` does not go with the backend `{self.backend}`")
        if self.onnx and self.backend == "sentence-transformers":
            raise ValueError("`onnx` does not go with the backend `sentence-transformers`")
        local = ("model_revision", "onnx", "max_tokens")
        self._refuse(local if self.hosted else ("endpoint_key_env",), "where this model runs")
        return self

    def _refuse(self, keys: tuple[str, ...], given: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` has no effect, given {given}")

    @property
    def hosted(self) -> bool:
        return self.endpoint is not None or self.backend == self.API[0]

    @property
    def model_folders(self) -> tuple[str, ...]:
        """Globs for the model's files in the project."""
        names = () if self.hosted else (self.model, self.onnx)
        folders = (name for name in names if name and is_path(name) and not _is_graph(name))
        return tuple(f"{name.removeprefix('./').rstrip('/')}/**" for name in folders)

    def hosted_model(self) -> HostedModel:
        # A provider's key is never sent to another endpoint unless the config names it.
        _, endpoint, own_key = self.API
        variable = self.endpoint_key_env or (None if self.endpoint else own_key)
        client = Client(timeout=self.timeout, retries=self.retries)
        # Read now, so that a missing secret fails alike with a cold cache and a warm one.
        try:
            key = variable and client.secrets.read(variable)
            address = client.secrets.expand(self.endpoint or endpoint)
        except ServiceError as error:
            raise UnavailableError(str(error)) from None
        return HostedModel(client, address, key, self.model or "")

    def model_files(self, workspace: Workspace) -> ModelFiles:
        return find_model(self.model or "", self.model_revision, workspace)

    def local_model(self, files: ModelFiles, workspace: Workspace, fits_onnx: bool) -> LocalModel:
        """The model under ONNX Runtime if its files allow, and else under sentence-transformers."""
        limit = self.max_tokens or token_limit(files)
        identity = (files.revision, limit)
        needed_for = f"The model `{files.name}`"
        if self.backend != "sentence-transformers":
            if fits_onnx and (found := self._graph(files, workspace)):
                network = Network(files, *found, limit)
                return LocalModel(network, (*identity, found[0].revision, found[1]))
            lack = "has no ONNX file" if fits_onnx else "has layers beyond its ONNX file"
            if self.backend or self.onnx:
                raise RbotError(
                    f"{needed_for} {lack}.",
                    fix='Name an export in `onnx`, or set `backend = "sentence-transformers"`.',
                )
            needed_for += f" {lack}, so it"
        return LocalModel(TorchModel(files, self.max_tokens, needed_for), (*identity, "torch"))

    def _graph(self, files: ModelFiles, workspace: Workspace) -> tuple[ModelFiles, str] | None:
        if self.onnx and _is_graph(self.onnx):
            return files, self.onnx.removeprefix("./")
        if self.onnx:
            files = find_model(self.onnx, None, workspace)
        elif files.files.isdisjoint(_ONNX_FILES) and files.name in _EXPORTS:
            files = find_model(_EXPORTS[files.name], None, workspace)
        return next(((files, file) for file in _ONNX_FILES if file in files.files), None)


def _is_graph(name: str) -> bool:
    return name.endswith(".onnx")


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


class TorchModel:
    """A model that is loaded when the first text comes. Code in its repository is never run."""

    def __init__(self, model: ModelFiles, max_tokens: int | None, needed_for: str) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self._needed_for = needed_for

    def embed(self, texts: Sequence[str]) -> Vectors:
        # An empty prompt keeps a model's default one from joining the configured prefix.
        vectors = self._encoder.encode(list(texts), prompt="", show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Each pair's logits. A sigmoid would round the best ones to a tie."""
        logits = self._cross_encoder.predict(
            list(pairs), activation_fn=lambda logits: logits, show_progress_bar=False
        )
        return np.asarray(logits, np.float32).reshape(len(pairs), -1)

    @cached_property
    def _encoder(self) -> Any:
        encoder = self._load("SentenceTransformer")
        if self._max_tokens:
            encoder.max_seq_length = self._max_tokens
        return encoder

    @cached_property
    def _cross_encoder(self) -> Any:
        return self._load("CrossEncoder", max_length=self._max_tokens)

    def _load(self, kind: str, **options: object) -> Any:
        try:
            import sentence_transformers
        except ImportError:
            raise missing_extra("sentence-transformers", self._needed_for) from None
        model = self._model
        source, revision = (model.name, model.revision) if model.on_hub else (model.folder, None)
        try:
            return getattr(sentence_transformers, kind)(str(source), revision=revision, **options)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise RbotError(
                f"sentence-transformers cannot load the model `{model.name}`: {str(error)[:300]}",
                fix="A model that needs code of its own can be loaded in your own Python file.",
            ) from None
