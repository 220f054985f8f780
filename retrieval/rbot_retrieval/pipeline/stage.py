"""The one shape that every stage takes and returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import NO_SURPLUS, Hit, Role, StageRecord, Surplus, Usage
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace


class UnavailableError(RbotError):
    """A part cannot work here, as when a secret is missing. It fails every query of the stage."""


@dataclass(frozen=True, slots=True)
class Request:
    """One query, as a stage receives it."""

    query: Query
    """The query, after any transform that the stage reads. It carries no labels."""
    k: int
    """How many hits are wanted."""
    inputs: tuple[tuple[Hit, ...], ...] = ()
    """The hits of each input that gives hits, in the order of the config."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A stage's answer to one request. The pipeline locates the hits and cuts them to `k`."""

    hits: tuple[Hit, ...] = ()
    error: str | None = None
    seconds: float | None = None
    """This query's own time. Without it, a batch's time is shared out evenly."""
    tied: bool = False
    query: str | None = None
    """A transform's new text."""
    lane: str | None = None
    """The input that a router chose."""
    inner: tuple[StageRecord, ...] = ()
    usage: Usage | None = None
    answer: str | None = None
    warnings: tuple[str, ...] = ()
    served: bool = False
    """Whether the app itself chose how many hits to give, so that those beyond `k` count too."""
    surplus: Surplus = NO_SURPLUS
    """What the pipeline cut from hits that were served."""


@dataclass(frozen=True, slots=True)
class StageContext:
    """What a stage is opened with."""

    name: str
    workspace: Workspace
    corpus: Corpus | None
    chunks: Callable[[], Chunks]
    """Cuts the corpus on first use. Without a corpus it raises an error that names the stage."""
    rankings: tuple[str, ...] = ()
    """The names of the inputs that give the stage hits, which for a router are its lanes."""
    reuse: bool = True
    """False while time or noise is measured: nothing about a query may come from the cache."""


class Stage(ABC):
    """An open stage: its index is built, or its process or connection is up."""

    batch_size: int = 512
    """The most requests in one call. Progress is shown, and replies cached, between calls."""

    @abstractmethod
    def run(self, requests: Sequence[Request]) -> Sequence[Reply]:
        """One reply for each request. A query that fails is a reply with an error."""

    def close(self) -> None:  # noqa: B027
        """Release any process or connection."""


class StageSpec(Part, ABC):
    """The config of one stage: a `[stages.NAME]` table."""

    ROLE: ClassVar[Role] = "source"

    inputs: tuple[str, ...] = Field(default=(), description="The stages that this stage reads.")
    depth: int | None = Field(
        default=None,
        ge=1,
        description="How many hits to pass on. By default `k` for the output, else at least 100.",
    )
    revision: str | None = Field(
        default=None,
        description="A version for what files cannot show, such as a hosted model. Update it.",
    )

    @property
    def kind(self) -> Role:
        """The role that the stage plays in the graph."""
        return self.ROLE

    def cache_key(self, context: StageContext) -> object:
        """What the stage's replies depend on beyond settings, files, chunks and requests, as JSON.

        None turns caching off. It is only asked of rbot's own stages, and never of one that
        runs user code or is external.
        """
        return ()

    def check_inputs(self, rankings: Sequence[str]) -> None:
        """Raise `RbotError` if the stage's settings do not fit the inputs that give it hits."""

    @abstractmethod
    def open(self, context: StageContext) -> Stage:
        """Get ready to answer. Bad settings raise `RbotError`."""
