"""The `expand` stage."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable, Iterator
from typing import Literal, Self
from urllib.parse import unquote

import numpy as np
from pydantic import Field, model_validator

from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.filters import allows, field_of, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import Locator
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext
from rbot_retrieval.stages.light import LightStage

_MARKDOWN_LINK = re.compile(r"\]\(<?([^()\s#?<>]+)")


class Expand(LightStage):
    """Follows each hit with its neighbours and the documents that it links to, at its score."""

    ROLE = "expansion"

    type: Literal["expand"] = "expand"
    neighbors: int = Field(default=0, ge=0, description="How many chunks to add on each side.")
    join: bool = Field(
        default=False, description="Whether a hit and its neighbours become one longer hit."
    )
    links: str | None = Field(
        default=None, description="A metadata key that holds the ids of linked documents."
    )
    markdown_links: bool = Field(
        default=False, description="Whether the Markdown links in a hit's text are followed."
    )
    linked_chunks: int = Field(
        default=1, ge=1, description="How many chunks to add from the start of a linked document."
    )
    top: int | None = Field(
        default=None, ge=1, description="How many of the best hits to expand. By default, all."
    )

    @model_validator(mode="after")
    def _adds_something(self) -> Self:
        if not (self.neighbors or self.links or self.markdown_links):
            raise ValueError("give `neighbors`, `links` or `markdown_links`")
        if self.join and not self.neighbors:
            raise ValueError("`join` needs `neighbors`")
        return self

    def open(self, context: StageContext) -> Stage:
        # A missing corpus is an error of the config, and not of each query.
        context.chunks()
        return super().open(context)

    def answer(self, request: Request, context: StageContext) -> Reply:
        chunks, conditions = context.chunks(), parse_filters(request.query.filters)
        found: dict[Hashable, Hit] = {}
        for rank, hit in enumerate(request.inputs[0], 1):
            if len(found) > request.k:
                break
            added: list[int] = []
            if hit.doc in chunks.corpus and rank <= (self.top or rank):
                added = list(self._linked(hit, chunks))
                near = self._near(hit, chunks)
                if self.join:
                    hit = _joined(hit, near, chunks)
                else:
                    added = near + added
            found.setdefault(Locator.identity(hit), hit)
            for each in (chunks.hit(index, hit.score) for index in added):
                if allows(conditions, each, chunks.corpus):
                    found.setdefault(Locator.identity(each), each)
        return Reply(tuple(found.values()))

    def _near(self, hit: Hit, chunks: Chunks) -> list[int]:
        """The chunks around a hit, in the order of the text. It need not be a chunk itself."""
        if not self.neighbors or hit.start is None or hit.end is None:
            return []
        indices = np.array(chunks.of_document(hit.name), np.intp)
        indices = indices[chunks.starts[indices] != UNLOCATED]
        starts, ends = chunks.starts[indices], chunks.ends[indices]
        before = indices[(starts < hit.start) & (ends < hit.end)][-self.neighbors :]
        after = indices[(starts > hit.start) & (ends > hit.end)][: self.neighbors]
        return [*before.tolist(), *after.tolist()]

    def _linked(self, hit: Hit, chunks: Chunks) -> Iterator[int]:
        for doc in self.linked_documents(hit, chunks.corpus):
            yield from chunks.of_document(doc)[: self.linked_chunks]

    def linked_documents(self, hit: Hit, corpus: Corpus) -> list[str]:
        """The other documents that a hit links to."""
        named = field_of(self.links, hit, corpus) if self.links else None
        names = [] if named is None else named if isinstance(named, list | tuple) else [named]
        found = (n if n in corpus else _at_path(n, hit.name, corpus) for n in map(str, names))
        docs = [doc for doc in found if doc]
        if self.markdown_links:
            paths = map(unquote, _MARKDOWN_LINK.findall(hit.text_in(corpus) or ""))
            docs += (doc for path in paths if (doc := _at_path(path, hit.name, corpus)))
        return [doc for doc in docs if doc != hit.doc]


def _joined(hit: Hit, near: list[int], chunks: Chunks) -> Hit:
    if not near or hit.start is None or hit.end is None:
        return hit
    start, end = (
        min(hit.start, int(chunks.starts[near[0]])),
        max(hit.end, int(chunks.ends[near[-1]])),
    )
    return Hit(hit.doc, start, end, hit.score, metadata=hit.metadata)


def _at_path(path: str, origin: str, corpus: Corpus) -> str | None:
    """The document that a link in `origin` leads to. Site generators let it omit `.md`."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(origin), path)).lstrip("/")
    forms = (target, f"{target}.md", f"{target}/index.md")
    return next((form for form in forms if form in corpus), None)
