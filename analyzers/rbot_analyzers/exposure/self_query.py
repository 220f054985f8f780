"""Self-query: does a passage surface when it is asked for in its own keywords?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rbot_analyzers.exposure.listing import excerpt
from rbot_analyzers.exposure.spread import evenly
from rbot_analyzers.exposure.terms import Vocabulary
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.exposure import Obstacle, SelfQuery, Unsurfaced
from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.text.quotes import squeeze

Ask = Callable[[Sequence[Query]], Run]

_BATCH = 2000


class Target(NamedTuple):
    """A chunk or, where chunks are whole documents, a stretch of one."""

    chunk: int
    span: tuple[int, int] | None = None


def self_query(
    chunks: Chunks,
    ask: Ask,
    targets: Sequence[Target] | None = None,
    *,
    limit: int | None = None,
    listed: int | None = None,
) -> SelfQuery:
    """Ask for the targets, by default every chunk, or for `limit` of them, evenly spaced."""
    total = len(chunks) if targets is None else len(targets)
    chosen = evenly(total, limit)
    vocabulary = Vocabulary(chunks)
    unsurfaced: list[Unsurfaced] = []
    missed = 0
    for first in range(0, len(chosen), _BATCH):
        passages = [
            _Passage(chunks, Target(at) if targets is None else targets[at], vocabulary)
            for at in chosen[first : first + _BATCH].tolist()
        ]
        queries = {passage.query.id: passage.query for passage in passages if passage.query.text}
        run = ask(list(queries.values()))
        for passage in passages:
            result = run[passage.query.id]
            if obstacle := passage.obstacle(result):
                missed += 1
                if listed is None or len(unsurfaced) < listed:
                    unsurfaced.append(passage.finding(obstacle, result))
    scope: Literal["corpus", "change"] = "corpus" if targets is None else "change"
    return SelfQuery(
        scope=scope,
        passages=total,
        asked=len(chosen),
        surfaced=len(chosen) - missed,
        unsurfaced=tuple(unsurfaced),
    )


class _Passage:
    def __init__(self, chunks: Chunks, target: Target, vocabulary: Vocabulary) -> None:
        at = target.chunk
        self._corpus, self._document, self._id = chunks.corpus, chunks.document(at), chunks.id(at)
        self._start, self._end = target.span or (int(chunks.starts[at]), int(chunks.ends[at]))
        whole = target.span is None
        self._text = chunks.text(at) if whole else self._document.text[self._start : self._end]
        words = vocabulary.keywords(self._text)
        self.query = Query(f"self-query:{at}:{self._start}", words)

    def obstacle(self, result: Result) -> Obstacle | None:
        if not self.query.text:
            return "no_terms"
        if result.error is not None:
            return "error"
        if any(map(self._shown_by, result.hits)):
            return None
        if not result.hits:
            return "no_results"
        own = squeeze(self._text)
        copied = any(squeeze(hit.text_in(self._corpus) or "") == own for hit in result.hits)
        return "duplicate" if copied else "outranked"

    def finding(self, obstacle: Obstacle, result: Result) -> Unsurfaced:
        document = self._document
        place = document.source if self._start == UNLOCATED else document.place_of(self._start)
        return Unsurfaced(
            id=self._id,
            doc=document.id,
            obstacle=obstacle,
            query=self.query.text or None,
            instead=result.hits[0].name if result.hits else None,
            location=Location.of(place),
            text=excerpt(self._text),
        )

    def _shown_by(self, hit: Hit) -> bool:
        """Whether a hit holds half of the passage, or lies half inside it."""
        if hit.doc != self._document.id:
            return False
        if hit.start is None or hit.end is None or self._start == UNLOCATED:
            # Two texts that could not be placed must be equal. Otherwise the document is enough.
            both_loose = self._start == UNLOCATED and hit.start is None and hit.text is not None
            return not both_loose or squeeze(hit.text or "") == squeeze(self._text)
        shared = min(hit.end, self._end) - max(hit.start, self._start)
        return shared > 0 and 2 * shared >= min(hit.end - hit.start, self._end - self._start)
