"""What a pipeline returned: hits, for each query and at each stage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from rbot_retrieval.model.documents import Corpus, text_digest

Role = Literal[
    "source", "fusion", "expansion", "filter", "transform", "reranker", "boost", "router"
]


class Hit(NamedTuple):
    """One result. With a span it is located; otherwise it is known by its text or its id."""

    doc: str | None = None
    start: int | None = None
    end: int | None = None
    score: float | None = None
    id: str | None = None
    """The retriever's own id for the hit."""
    text: str | None = None
    """The hit's text, only where it differs from the document's slice."""
    metadata: Mapping[str, Any] | None = None
    """The hit's own metadata, beyond its document's."""
    digest: str | None = None
    """The hash of the text. With `length`, it stands in for the text of a hit from a lock."""
    length: int | None = None

    @property
    def name(self) -> str:
        """The name to show in a message."""
        return self.doc or self.id or "(unnamed)"

    @property
    def size(self) -> int | None:
        """How many characters were returned, if that is known."""
        if self.text is not None:
            return len(self.text)
        if self.length is not None or self.start is None or self.end is None:
            return self.length
        return self.end - self.start

    @property
    def is_blank(self) -> bool:
        """Whether the hit came with a text that holds nothing to read."""
        return self.text is not None and not self.text.strip()

    def text_in(self, corpus: Corpus | None) -> str | None:
        """The hit's text, given the corpus that it was retrieved from."""
        if self.text is not None or corpus is None or self.start is None:
            return self.text
        document = corpus.get(self.doc)
        return None if document is None else document.text[self.start : self.end]

    def digest_in(self, corpus: Corpus | None) -> str | None:
        """A short hash of the hit's text that ignores differences in white space."""
        if self.digest is not None:
            return self.digest
        if self.text is not None:
            return text_digest(self.text)
        if corpus is None or self.start is None or (document := corpus.get(self.doc)) is None:
            return None
        return document.digest_of_span(self.start, self.end)


class Usage(NamedTuple):
    """What a retriever says that a query cost."""

    tokens: int | None = None
    cost: float | None = None


class Surplus(NamedTuple):
    """What an app returned beyond `k`. No metric sees it, and it counts as context."""

    hits: int = 0
    size: int = 0
    """The total length of the surplus hits, in characters."""


NO_SURPLUS = Surplus()


@dataclass(frozen=True, slots=True)
class StageRecord:
    """What one stage did for one query, in a run or in a production trace."""

    name: str
    """A stage that a black box reports from inside itself is `outer/inner`."""
    role: Role
    hits: tuple[Hit, ...] = ()
    inputs: tuple[str, ...] = ()
    seconds: float | None = None
    query: str | None = None
    """The text that a transform put out."""
    lane: str | None = None
    """The input that a router chose."""
    error: str | None = None
    surplus: Surplus = NO_SURPLUS


@dataclass(frozen=True, slots=True)
class Result:
    """The answer to one query, best hit first. A query that failed has an error and no hits."""

    hits: tuple[Hit, ...] = ()
    error: str | None = None
    unknown_ids: tuple[str, ...] = ()
    """Returned ids that match nothing in the corpus. Their hits keep their ranks."""
    tied: bool = False
    """Whether the last hit has the same score as the first one left out."""
    seconds: float | None = None
    stages: tuple[StageRecord, ...] = ()
    usage: Usage | None = None
    answer: str | None = None
    """The answer that the retriever generated, if it also does that."""
    surplus: Surplus | None = NO_SURPLUS
    """None for a result from a lock that does not record it."""

    def surplus_differs(self, other: Result) -> bool:
        """Whether two results are known to differ in how much they hold beyond `k`."""
        return None not in (self.surplus, other.surplus) and self.surplus != other.surplus


NO_RESULT = Result()


@dataclass(frozen=True, slots=True)
class Run:
    """Results by query id, each cut to `k` hits."""

    k: int
    results: Mapping[str, Result]
    warnings: tuple[str, ...] = ()
    failed_build: str | None = None
    """The last output of a build that failed, and so failed every query."""

    def __getitem__(self, query_id: str) -> Result:
        """A query that the run lacks has no hits: it scores 0 and stays in the mean."""
        return self.results.get(query_id, NO_RESULT)
