"""The settings that embedders and rerankers share: which model, and what runs it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from rbot_retrieval.pipeline.stage import StageSpec, UnavailableError
from rbot_retrieval.stages.dense.hosted import HostedModel
from rbot_retrieval.stages.dense.model_files import ModelFiles, find_model, is_path
from rbot_retrieval.stages.dense.onnx_models import Network, token_limit
from rbot_retrieval.stages.dense.torch_models import TorchModel
from rbot_retrieval.system.errors import RbotError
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
    """All that its results depend on."""


class ModelSpec(StageSpec):
    """A stage that uses a model, from Hugging Face, a folder or an API."""

    API: ClassVar[tuple[str, str, str]]
    """The `backend` that names its API, with that API's own endpoint and key variable."""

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
