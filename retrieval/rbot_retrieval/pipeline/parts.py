"""Chunkers and stages as config, with the traits that tell a check what it may assume."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.system.registry import plugin_of
from rbot_retrieval.system.settings import Settings
from rbot_retrieval.system.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Traits:
    reads: tuple[str, ...] = ()
    """Paths and globs of the project's files that the part reads. The lock fingerprints them."""
    index: tuple[str, ...] = ()
    """The files and folders that hold an index which something else made."""
    reads_anything: bool = False
    """User code without `watch`: any file may matter, beyond those in `reads`."""
    user_code: bool = False
    replayable: bool = True
    """Whether the part may be run on other versions of the tree."""
    external: bool = False
    """Whether the part asks a store or a service, which can change while no file does."""
    store: bool = False
    """Whether the part's store holds its own copy of the documents, which git cannot roll back."""
    builds: bool = False
    """Whether a `build` command makes the part's index."""
    saved: bool = False
    """Whether the part looks up saved results, and so cannot answer a new query."""
    self_contained: bool = False
    """Whether the part is a whole app, which sees no chunks and may give fewer hits than asked."""
    any_language: bool = False
    """Whether packages of languages other than Python can change the part's results."""
    searches_chunks: bool = False
    """Whether the part searches the chunker's chunks, and applies filters as rbot does."""
    matching: Literal["lexical", "dense"] | None = None
    """How a source finds its hits, if that is known."""
    extra: str | None = None
    """The extra of rbot that holds the part's client library."""


class Part(Settings):
    """The config of a chunker or a stage."""

    TRAITS: ClassVar[Traits] = Traits()
    """The traits that hold whatever the part's settings are."""

    type: str

    @property
    def traits(self) -> Traits:
        return self.own_traits

    @property
    def own_traits(self) -> Traits:
        """`TRAITS` and the traits that follow from the settings, before any `build`."""
        return self.TRAITS

    def identity(self) -> dict[str, Any]:
        """The settings that can change results, as JSON, without those left at their default.

        Leaving defaults out keeps locks valid when a release adds a setting. A plug-in's part
        also gives its package and version.
        """
        values = self.model_dump(mode="json", exclude_defaults=True, exclude=OPERATIONAL_KEYS)
        plugin = plugin_of(type(self))
        return {**values, "type": self.type, **({"plug-in": plugin} if plugin else {})}


# Keys that say how to run a part, and have no bearing on what it returns.
OPERATIONAL_KEYS = {
    "timeout",
    "startup_timeout",
    "build_timeout",
    "concurrency",
    "retries",
    "python",
    "replay",
    "watch",
}


class ChunkerSpec(Part, ABC):
    """The config's `[chunker]` table."""

    @abstractmethod
    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        """Every document's chunks, with exact spans."""
