"""What the vector stores share: filters, retries, the tie rule, and opening a store on disk."""

from __future__ import annotations

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import ClassVar, Self, TypeVar, cast

from pydantic import Field, model_validator

from rbot_retrieval.model.filters import Condition, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request
from rbot_retrieval.stages.adapters.records import Record
from rbot_retrieval.stages.adapters.remote import Backend, RemoteSpec, within
from rbot_retrieval.stages.dense.models import VARIABLE_NAME
from rbot_retrieval.stages.dense.vectors import Vectors
from rbot_retrieval.stages.light import Where
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.web import Secrets, ServiceError, retrying
from rbot_retrieval.system.workspace import Workspace

T = TypeVar("T")

# How far past the cutoff a tie is followed.
_TIE_DEPTH = 50


class StoreSpec(RemoteSpec, ABC):
    """A vector store. rbot embeds the queries, so `model` must be the one that filled it."""

    filters: Where = {}
    """Conditions that every hit must meet, beside those of the query."""


class CollectionSpec(StoreSpec, ABC):
    """A store that is either a server or a folder."""

    collection: str
    """The collection to search."""
    path: str | None = None
    """The folder of a local store, in place of `url`."""
    api_key_env: str | None = Field(default=None, pattern=VARIABLE_NAME)
    """The name of the environment variable that holds the server's key."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.url) == bool(self.path):
            raise ValueError("give exactly one of `url` and `path`")
        if self.path:
            self._refuse(("api_key_env", "concurrency"), "`path`")
        return self

    @property
    def local(self) -> bool:
        return bool(self.path) or super().local

    @property
    def own_traits(self) -> Traits:
        return replace(super().own_traits, index=(self.path,) if self.path else ())


class Store(Backend):
    """An open vector store. Subclasses speak to the client; this gives them all one behaviour."""

    NAME: ClassVar[str]

    def __init__(self, spec: StoreSpec, secrets: Secrets) -> None:
        self._store = spec
        self._secrets = secrets
        self._resources = ExitStack()
        self._paths: dict[str, str] = {}

    def opened(self, workspace: Workspace) -> Self:
        """Connect, and learn from one record where the parts of a hit are."""
        try:
            self._open(workspace)
            sample = self._call(self._sample)
            if sample is None:
                raise ServiceError(f"{self.NAME} has nothing to search. Fill it before rbot runs.")
        except BaseException:
            self.close()
            raise
        self._paths = self._store.fields.paths(sample)
        return self

    def ask(self, request: Request, vector: Vectors | None) -> Reply:
        assert vector is not None, "a store's config names an embedder"
        if not vector.any():
            return Reply()
        conditions = (*parse_filters(self._store.filters), *parse_filters(request.query.filters))
        k = request.k

        def nearest(limit: int) -> list[Hit]:
            records = self._call(lambda: self._search(vector.tolist(), conditions, limit))
            return self._store.fields.hits(records)

        hits = nearest(k + 1)
        tied = len(hits) > k and hits[k].score == hits[k - 1].score
        if tied:
            hits = nearest(k + _TIE_DEPTH)
        short = len(hits) < k and self._call(lambda: self._shortfall(conditions, len(hits)))
        return Reply(_ties_ordered(hits)[:k], tied=tied, warnings=(short,) if short else ())

    def close(self) -> None:
        self._resources.close()

    @abstractmethod
    def _open(self, workspace: Workspace) -> None:
        """Make the client, and leave what must be closed in `_resources`."""

    @abstractmethod
    def _sample(self) -> Record | None:
        """Any one record, or None if there is none."""

    @abstractmethod
    def _search(
        self, vector: list[float], conditions: Sequence[Condition], limit: int
    ) -> Sequence[Record]:
        """The nearest records, best first, each with a `score` that is higher when better."""

    @abstractmethod
    def _error(self, error: Exception) -> ServiceError:
        """The client's error as one that says whether asking again may help."""

    def _shortfall(self, conditions: Sequence[Condition], found: int) -> str | None:
        """A warning, if the index returned too few hits although the store has more."""
        return None

    def _call(self, work: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return within(self._store.timeout, self.NAME, work)
            except (ServiceError, RbotError):
                raise
            except Exception as error:  # The clients' errors share no base class.
                raise self._error(error) from None

        return cast("T", retrying(attempt, self._store.retries))

    def _service_error(self, error: BaseException, *, transient: bool = False) -> ServiceError:
        detail = self._secrets.brief(str(error)) or type(error).__name__
        return ServiceError(f"{self.NAME}: {detail}", transient=transient)

    def _path_of(self, field: str) -> str:
        """Where the store keeps a field that a filter names."""
        if field == "doc":
            if "doc" not in self._paths:
                raise ServiceError("a filter on `doc` needs `fields.doc`, the field that holds it")
            return self._paths["doc"]
        return f"{self._paths['metadata']}.{field}" if "metadata" in self._paths else field

    def _copy(self, name: str, marker: str, workspace: Workspace) -> str:
        """A scratch copy of a store on disk, as the clients lock and write to what they open."""
        if not (workspace.path(name) / marker).is_file():
            raise ServiceError(
                f"`{name}` is not a {self.NAME} folder: it has no {marker}. "
                "Set the stage's `build` to the command that makes it."
            )
        scratch = tempfile.TemporaryDirectory(prefix="rbot-store-", ignore_cleanup_errors=True)
        target = Path(self._resources.enter_context(scratch)) / "store"
        return str(shutil.copytree(workspace.path(name), target))


def _ties_ordered(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """Equal scores go by document, offset and text, and not by the order of insertion."""

    def place(hit: Hit) -> tuple[str, int, str, str]:
        return hit.doc or "", hit.start or 0, hit.text or "", hit.id or ""

    runs = groupby(hits, key=lambda hit: hit.score)
    return tuple(hit for _, run in runs for hit in sorted(run, key=place))
